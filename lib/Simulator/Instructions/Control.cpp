// Branches, barriers and the other instructions that decide who runs next.

#include "Decode/Decoder.h"
#include "Instructions/Opcodes.h"
#include "Machine/Program.h"

namespace nereid::sim {
namespace {

uint32_t takeLabel(Decoder &decoder, Symbol::Kind kind) {
  Symbol symbol = decoder.find(decoder.next());
  if (symbol.kind != kind)
    decoder.fail("its target is not a label");
  return symbol.value;
}

void decodeBranch(Decoder &decoder) {
  decoder.take("uni");
  makeBranch(decoder.instruction, takeLabel(decoder, Symbol::Kind::Label));
}

void runIndexedBranch(Warp &warp, const Instruction &instruction) {
  const std::vector<uint32_t> &targets = warp.module.jumpTables[instruction.target];
  const auto *indices = warp.lanesOf<uint32_t>(instruction.operands[0]);
  for (LaneMask rest = warp.active; rest;) {
    unsigned leader = std::countr_zero(rest);
    if (indices[leader] >= targets.size())
      warp.fault(FaultKind::OutOfBounds, leader,
                 "a branch to entry " + std::to_string(indices[leader]) + " of a table of " +
                     std::to_string(targets.size()));
    LaneMask together = 0;
    for (unsigned lane : SetBits{rest})
      together |= (indices[lane] == indices[leader]) << lane;
    warp.jump(targets[indices[leader]], together);
    rest &= ~together;
  }
}

void decodeIndexedBranch(Decoder &decoder) {
  Instruction &instruction = decoder.instruction;
  decoder.require(decoder.take("idx"));
  decoder.take("uni");
  decoder.source(Type::U32);
  instruction.target = takeLabel(decoder, Symbol::Kind::JumpTable);
  instruction.flow = Flow::IndexedBranch;
  instruction.run = runIndexedBranch;
}

void decodeExit(Decoder &decoder) {
  decoder.take("uni");
  decoder.instruction.flow = Flow::Exit;
  decoder.instruction.run = [](Warp &warp, const Instruction &) { warp.exit(); };
}

void decodeTrap(Decoder &decoder) {
  decoder.instruction.flow = Flow::Exit;
  decoder.instruction.run = [](Warp &warp, const Instruction &) {
    warp.fault(FaultKind::Assert, warp.firstLane(), "the kernel reached a trap");
  };
}

/// With no variables to show, it is a trap, as it is on a GPU that has no debugger.
void decodeBreakpoint(Decoder &decoder) {
  decoder.assembly.module.hasBreakpoint = true;
  decoder.instruction.run = [](Warp &warp, const Instruction &) {
    if (warp.program.variables.empty())
      warp.fault(FaultKind::Assert, warp.firstLane(), "the kernel reached a trap");
    warp.program.pauseForHost();
  };
}

/// With events 14 and 15, which a GPU only counts, a compiler brackets the stores of one tile.
void decodeEvent(Decoder &decoder) {
  if (decoder.take("mask"))
    decoder.immediate(0xffff);
  else
    decoder.instruction.mode = decoder.immediate(15);
  decoder.instruction.run = [](Warp &warp, const Instruction &self) {
    if (warp.program.races && self.mode >= 14)
      self.mode == 14 ? warp.program.races->beginTile(warp) : warp.program.races->endTile(warp);
  };
}

enum BarrierMode : uint8_t { Sync, ReduceCount, ReduceAll, ReduceAny, Arrive };

void runBarrier(Warp &warp, const Instruction &instruction) {
  std::span<const Operand> sources = instruction.sources();
  unsigned lane = warp.firstLane();
  Arrival arrival;
  arrival.barrier = warp.get(sources[0], lane);
  arrival.threads = warp.get(sources[1], lane);
  arrival.votes = warp.predicate(sources[2]);
  arrival.waits = instruction.mode != Arrive;
  arrival.reduction = static_cast<Arrival::Reduction>(arrival.waits ? instruction.mode : 0);
  if (arrival.barrier >= barrierCount)
    warp.fault(FaultKind::OutOfBounds, lane,
               "there is no barrier " + std::to_string(arrival.barrier));
  if (arrival.threads % warpSize)
    warp.fault(FaultKind::DivergentBarrier, lane,
               "a barrier's count of threads, " + std::to_string(arrival.threads) +
                   ", is not a multiple of 32");
  ++warp.counters->barriers;
  warp.program.arrive(warp, arrival);
}

void decodeClusterBarrier(Decoder &decoder) {
  Instruction &instruction = decoder.instruction;
  decoder.takeOrdering();
  decoder.take("aligned");
  instruction.releases |= !instruction.isStrong;
  instruction.isStrong = false;
  instruction.mode = decoder.takeOneOf({"arrive", "wait"});
  instruction.gather = Gather::WholeWarp;
  instruction.isBarrier = instruction.meetsAnywhere = true;
  instruction.run = [](Warp &warp, const Instruction &self) {
    ++warp.counters->barriers;
    self.mode ? warp.program.waitInCluster(warp)
              : warp.program.arriveInCluster(warp, self.releases);
  };
}

void decodeBarrier(Decoder &decoder) {
  Instruction &instruction = decoder.instruction;
  if (decoder.take("cluster"))
    return decodeClusterBarrier(decoder);
  if (decoder.take("warp")) {
    decoder.require(decoder.take("sync"));
    decoder.source(Type::B32);
    instruction.gather = Gather::Members;
    instruction.meetsAnywhere = true;
    instruction.run = [](Warp &warp, const Instruction &) { warp.timeline.synchroniseLanes(); };
    return;
  }

  decoder.take("cta");
  unsigned form = decoder.takeOneOf({"sync", "arrive", "red"});
  bool reduces = form == 2;
  instruction.mode = reduces ? ReduceCount + decoder.takeOneOf({"popc", "and", "or"})
                             : unsigned{form ? Arrive : Sync};
  if (reduces) {
    Type type = decoder.takeType();
    decoder.require(type == (instruction.mode == ReduceCount ? Type::U32 : Type::Pred));
    decoder.destination(type);
  }
  decoder.source(Type::U32);
  decoder.operandsLeft() > (reduces ? 1 : 0) ? decoder.source(Type::U32)
                                             : decoder.constantSource(0, Type::U32);
  reduces ? decoder.source(Type::Pred) : decoder.constantSource(0, Type::Pred);
  instruction.gather = Gather::WholeWarp;
  instruction.isBarrier = true;
  instruction.meetsAnywhere = !decoder.take("aligned") && decoder.opcode() == "barrier" && !reduces;
  instruction.run = runBarrier;
}

void decodeSleep(Decoder &decoder) {
  decoder.require(decoder.takeType() == Type::U32);
  decoder.source(Type::U32);
  decoder.instruction.run = [](Warp &warp, const Instruction &) { warp.notePoll(); };
}

/// Launches run one after another, so the grid before this one has always ended.
void decodeGridDependency(Decoder &decoder) {
  decoder.takeOneOf({"wait", "launch_dependents"});
  decoder.instruction.run = doNothing;
}

void decodeSetRegisterLimit(Decoder &decoder) {
  Instruction &instruction = decoder.instruction;
  instruction.count = decoder.takeOneOf({"dec", "inc"});
  decoder.takeWarpWide();
  decoder.takeType();
  instruction.mode = decoder.immediate(256);
  decoder.require(instruction.mode >= 24 && instruction.mode % 8 == 0);
  instruction.run = [](Warp &warp, const Instruction &self) {
    warp.program.setRegisterLimit(warp, self.mode, self.count);
  };
}

} // namespace

void makeBranch(Instruction &instruction, uint32_t label) {
  instruction.flow = Flow::Branch;
  instruction.target = label;
  instruction.run = [](Warp &warp, const Instruction &self) {
    warp.jump(self.target, warp.active);
  };
}

void addControlOpcodes(OpcodeTable &table) {
  table.insert({{"bra", decodeBranch},
                {"brx", decodeIndexedBranch},
                {"ret", decodeExit},
                {"exit", decodeExit},
                {"trap", decodeTrap},
                {"brkpt", decodeBreakpoint},
                {"pmevent", decodeEvent},
                {"bar", decodeBarrier},
                {"barrier", decodeBarrier},
                {"nanosleep", decodeSleep},
                {"griddepcontrol", decodeGridDependency},
                {"setmaxnreg", decodeSetRegisterLimit}});
}

} // namespace nereid::sim
