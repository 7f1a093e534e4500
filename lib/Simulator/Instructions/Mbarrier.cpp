// Barriers in shared memory. Their state is kept beside it; their bytes only take part in the
// checks for races.

#include "Instructions/Mbarrier.h"

#include "Decode/Decoder.h"
#include "Instructions/Opcodes.h"
#include "Machine/Access.h"

#include <utility>

namespace nereid::sim {
namespace {

constexpr uint32_t mbarrierBytes = 8;
constexpr uint32_t maxCount = (1 << 20) - 1;

uint32_t offsetOf(Warp &warp, unsigned lane, const Operand *address, Space space) {
  return locateShared(warp, lane, space, warp.addressOf(address, lane), mbarrierBytes,
                      mbarrierBytes);
}

void completePhaseIfDue(const Warp &warp, Mbarrier &mbarrier) {
  if (mbarrier.pending != 0 || mbarrier.pendingBytes != 0)
    return;
  ++mbarrier.phase;
  mbarrier.pending = mbarrier.expected;
  warp.timeline.join(mbarrier.completed, mbarrier.arrived);
}

/// Lets bulk copies land, as few as will complete the phase.
void landCopies(const Warp &warp, Mbarrier &mbarrier) {
  for (uint64_t phase = mbarrier.phase; phase == mbarrier.phase && !mbarrier.copies.empty();
       mbarrier.copies.pop_front()) {
    mbarrier.pendingBytes -= mbarrier.copies.front().bytes;
    mbarrier.arrived[mbarrier.agent] = mbarrier.copies.front().time;
    completePhaseIfDue(warp, mbarrier);
  }
}

/// With a count of 0, this invalidates.
void runInitialise(Warp &warp, const Instruction &instruction) {
  Program &program = warp.program;
  Actor actor = warp.actor(Queue::Threads);
  for (unsigned lane : SetBits{warp.active}) {
    uint32_t offset = offsetOf(warp, lane, instruction.operands, instruction.space);
    uint64_t count = warp.get(instruction.operands[2], lane);
    if (instruction.mode && (count == 0 || count > maxCount))
      warp.fault(FaultKind::OutOfBounds, lane,
                 "an mbarrier cannot expect " + std::to_string(count) + " arrivals");
    actor.stamp.lanes = 1U << lane;
    program.trackSharedWrite(warp, actor, offset, mbarrierBytes,
                             reinterpret_cast<const std::byte *>(&count));
    std::memcpy(program.shared.data() + offset, &count, mbarrierBytes);
    program.mbarriers.erase(offset);
    if (!count)
      continue;
    Mbarrier &mbarrier = program.mbarriers[offset];
    mbarrier.agent = program.mbarriersMade++ % mbarrierAgents;
    mbarrier.pending = mbarrier.expected = count;
  }
}

enum ArriveMode : uint8_t { Drops = 1, ExpectsBytes = 2 };

void runArrive(Warp &warp, const Instruction &instruction) {
  const Operand *sources = instruction.sources().data();
  for (unsigned lane : SetBits{warp.active}) {
    Mbarrier &mbarrier = findMbarrier(warp, 1U << lane, sources, instruction.space);
    if (mbarrier.pending == 0)
      landCopies(warp, mbarrier);
    uint32_t count = warp.get(sources[2], lane);
    if (instruction.mode & ExpectsBytes)
      mbarrier.pendingBytes += std::exchange(count, 1);
    if (instruction.mode & Drops)
      mbarrier.expected -= count;
    warp.set(instruction.operands[0], lane, mbarrier.phase);
    if (instruction.releases)
      warp.timeline.release(mbarrier.arrived);
    arriveAtMbarrier(warp, lane, mbarrier, count);
  }
}

void runCountBytes(Warp &warp, const Instruction &instruction) {
  for (unsigned lane : SetBits{warp.active}) {
    Mbarrier &mbarrier = findMbarrier(warp, 1U << lane, instruction.operands, instruction.space);
    auto bytes = static_cast<int64_t>(warp.get(instruction.operands[2], lane));
    mbarrier.pendingBytes += instruction.mode ? -bytes : bytes;
    completePhaseIfDue(warp, mbarrier);
  }
}

/// The source after the address is a phase's parity, or the number that an arrival returned.
void runWait(Warp &warp, const Instruction &instruction) {
  const Operand *sources = instruction.sources().data();
  LaneMask passed = 0;
  for (LaneMask rest = warp.active; rest;) {
    unsigned leader = std::countr_zero(rest);
    uint64_t phase = warp.get(sources[2], leader);
    LaneMask together = 0;
    for (unsigned lane : SetBits{rest})
      together |= (warp.get(sources[0], lane) == warp.get(sources[0], leader) &&
                   warp.get(sources[2], lane) == phase)
                  << lane;
    rest &= ~together;

    Mbarrier &mbarrier = findMbarrier(warp, together, sources, instruction.space);
    auto isOver = [&] { return (mbarrier.phase ^ phase) & 1; };
    if (!isOver())
      landCopies(warp, mbarrier);
    if (isOver()) {
      warp.timeline.acquire(mbarrier.completed);
      passed |= together;
    }
  }
  warp.setPredicate(instruction.operands[0], passed);
  if (passed != warp.active)
    warp.notePoll();
}

void decodeMbarrier(Decoder &decoder) {
  Instruction &instruction = decoder.instruction;
  decoder.takeOrdering();
  instruction.releases |= !instruction.isStrong;
  instruction.isStrong = false;
  instruction.space = decoder.takeSharedSpace();
  decoder.require(decoder.takeType() == Type::B64);

  if (std::optional<unsigned> drops = decoder.takeAny({"arrive", "arrive_drop"})) {
    decoder.take("noComplete");
    instruction.mode = *drops | (decoder.take("expect_tx") ? ExpectsBytes : 0);
    decoder.destination(Type::B64);
    decoder.address(instruction.space);
    decoder.operandsLeft() ? decoder.source(Type::U32) : decoder.constantSource(1, Type::U32);
    instruction.run = runArrive;
  } else if (decoder.takeAny({"test_wait", "try_wait"})) {
    decoder.destination(Type::Pred);
    decoder.address(instruction.space);
    decoder.source(decoder.take("parity") ? Type::U32 : Type::B64);
    if (decoder.operandsLeft())
      decoder.source(Type::U32); // A hint of how long to wait.
    instruction.run = runWait;
  } else if (std::optional<unsigned> completes = decoder.takeAny({"expect_tx", "complete_tx"})) {
    instruction.mode = *completes;
    decoder.address(instruction.space);
    decoder.source(Type::U32);
    instruction.run = runCountBytes;
  } else {
    instruction.mode = decoder.takeOneOf({"inval", "init"});
    decoder.address(instruction.space);
    instruction.mode ? decoder.source(Type::U32) : decoder.constantSource(0, Type::U32);
    decoder.writesMemory(Space::Shared, mbarrierBytes);
    instruction.run = runInitialise;
  }
}

} // namespace

Mbarrier &findMbarrier(Warp &warp, LaneMask lanes, const Operand *address, Space space) {
  return findMbarrier(warp, lanes, offsetOf(warp, std::countr_zero(lanes), address, space));
}

Mbarrier &findMbarrier(Warp &warp, LaneMask lanes, uint32_t offset) {
  Program &program = warp.program;
  unsigned lane = std::countr_zero(lanes);
  auto found = program.mbarriers.find(offset);
  if (found == program.mbarriers.end())
    warp.fault(FaultKind::Uninitialized, lane,
               "the mbarrier at byte " + std::to_string(offset) +
                   " of shared memory is not initialised");
  Actor actor = warp.actor(Queue::Threads);
  actor.stamp.lanes = lanes;
  actor.isStrong = true;
  program.trackSharedRead(warp, actor, offset, mbarrierBytes);
  return found->second;
}

void arriveAtMbarrier(Warp &warp, unsigned lane, Mbarrier &mbarrier, uint32_t count) {
  if (mbarrier.pending == 0)
    landCopies(warp, mbarrier);
  if (count > mbarrier.pending)
    warp.fault(FaultKind::Race, lane, "an mbarrier gets more arrivals than its phase expects");
  mbarrier.pending -= count;
  completePhaseIfDue(warp, mbarrier);
}

void addMbarrierOpcodes(OpcodeTable &table) { table["mbarrier"] = decodeMbarrier; }

} // namespace nereid::sim
