// The wording of faults.

#include "Machine/Program.h"

namespace nereid::sim {
namespace {

constexpr unsigned maxCallers = 20;

std::string toString(const Dim3 &point) {
  return "(" + std::to_string(point[0]) + ", " + std::to_string(point[1]) + ", " +
         std::to_string(point[2]) + ")";
}

/// The unfinished work that made an access, or nothing if that was a thread.
std::string_view nameAsynchronousWork(const Conflict &conflict) {
  Agent agent = conflict.earlier->agent;
  if (agent == agentOf(conflict.warp, Queue::Threads))
    return "";
  if (agent == agentOf(conflict.warp, Queue::Copies))
    return "a cp.async";
  return agent == agentOf(conflict.warp, Queue::Wgmmas) ? "a wgmma" : "a bulk copy";
}

} // namespace

std::string_view toString(FaultKind kind) {
  constexpr std::string_view names[] = {"out-of-bounds", "misaligned",        "uninitialized",
                                        "race",          "divergent-barrier", "deadlock",
                                        "assert",        "undefined",         "division-by-zero",
                                        "gather",        "overflow",          "false-hint"};
  return names[static_cast<size_t>(kind)];
}

std::string Program::nameThread(unsigned thread) const {
  std::string name = "thread " + toString(coordinatesOf(thread % blockThreads, launch.block));
  return blockCount == 1 ? name : name + " of block " + std::to_string(thread / blockThreads);
}

std::string Program::nameLine(const Instruction &instruction) const {
  std::string ptxLine = "PTX line " + std::to_string(instruction.ptxLine);
  SourceLine source = module.userLine(instruction.location);
  return source.line ? source.file + ":" + std::to_string(source.line) + " (" + ptxLine + ")"
                     : ptxLine;
}

KernelFault Warp::describe(FaultKind kind, unsigned lane, const std::string &what) const {
  std::string report = std::string(toString(kind)) + ": " + what;
  uint32_t location = current->location;
  for (unsigned depth = 0; location && depth < maxCallers; ++depth) {
    auto [file, line, caller] = module.locations[location];
    if (line)
      report += (depth ? "\n  called from " : "\n  at ") + module.files[file] + ":" +
                std::to_string(line);
    location = caller;
  }
  report += "\n  in kernel " + module.name + ", program " +
            toString(program.coordinatesOfBlock(block)) + ", " +
            program.nameThread(threadOf(lane)) + ", PTX line " + std::to_string(current->ptxLine);
  KernelFault fault(kind, report);
  fault.source = module.userLine(current->location);
  fault.ptxLine = current->ptxLine;
  fault.program = program.coordinatesOfBlock(block);
  fault.thread = coordinatesOf(threadOf(lane) % program.blockThreads, program.launch.block);
  return fault;
}

void Warp::fault(FaultKind kind, unsigned lane, const std::string &what) const {
  throw describe(kind, lane, what);
}

/// Names one of the earlier access's lanes that is not among `lanes`, if there is any.
std::string Program::nameEarlierAccess(const Conflict &conflict, LaneMask lanes) const {
  LaneMask others = conflict.earlier->lanes & ~lanes;
  LaneMask named = others ? others : conflict.earlier->lanes;
  std::string thread = nameThread(conflict.warp * warpSize + (named ? std::countr_zero(named) : 0));
  std::string place = " at " + nameLine(module.code[conflict.earlier->instruction]);
  std::string use = conflict.kind == Conflict::Kind::WithRead ? "read" : "write";
  std::string_view work = nameAsynchronousWork(conflict);
  if (conflict.kind == Conflict::Kind::Unfenced)
    return " has no fence.proxy.async between it and the write by " + thread + place;
  if (work.empty())
    return " has no barrier between it and a " + use + " by " + thread + place;
  return " does not wait for the " + use + " by " + std::string(work) + " that " + thread +
         " started" + place;
}

void Program::reportShared(Warp &warp, const Actor &actor, const Conflict &conflict, bool isWrite) {
  if (observer || (conflict.kind == Conflict::Kind::Unwritten && unwrittenRead))
    return;
  unsigned lane = actor.stamp.lanes ? std::countr_zero(actor.stamp.lanes) : 0;
  std::string what = (isWrite ? "a write of byte " : "a read of byte ") +
                     std::to_string(conflict.offset % sharedStride) + " of shared memory";
  if (conflict.kind != Conflict::Kind::Unwritten)
    warp.fault(
        FaultKind::Race, lane,
        what + nameEarlierAccess(conflict, conflict.warp == warp.index ? actor.stamp.lanes : 0));
  unwrittenRead =
      warp.describe(FaultKind::Uninitialized, lane, what + ", which nothing has written");
}

void Program::reportGlobal(Warp &warp, unsigned lane, const Conflict &conflict, bool isWrite,
                           uint64_t address, uint64_t otherProgram) const {
  std::string what = (isWrite ? "a write of " : "a read of ") +
                     global.describe(warp.current->origin, address) + ",";
  const Instruction &earlier = module.code[conflict.earlier->instruction];
  bool isWithWrite = conflict.kind == Conflict::Kind::WithWrite;
  SourceLine line = module.userLine(warp.current->location);
  if (otherProgram != index)
    what += std::string(" has no release and acquire between it and a ") +
            (isWithWrite ? "write" : "read") + " by program " +
            toString(coordinatesOf(otherProgram * blockCount, launch.grid)) + " at " +
            nameLine(earlier);
  else if (isWrite && isWithWrite && nameAsynchronousWork(conflict).empty() && line.line &&
           module.userLine(earlier.location).line == line.line)
    what += " is one of two with different values that go there, in no order, from the store at " +
            nameLine(earlier);
  else
    what += nameEarlierAccess(conflict, 0);
  warp.fault(FaultKind::Race, lane, what);
}

} // namespace nereid::sim
