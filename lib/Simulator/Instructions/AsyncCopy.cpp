// cp.async, and the groups in which all kinds of asynchronous work are awaited.

#include "Decode/Decoder.h"
#include "Instructions/Mbarrier.h"
#include "Instructions/Opcodes.h"
#include "Machine/Access.h"

namespace nereid::sim {
namespace {

/// The last source is a size, or with `mode` a predicate that says to read nothing.
void runCopy(Warp &warp, const Instruction &instruction) {
  unsigned size = instruction.count;
  Operand limit = instruction.operands[4];
  Lanes<uint32_t> lengths{};
  LaneMask reading = 0;
  for (unsigned lane : SetBits{warp.active}) {
    lengths[lane] = !instruction.mode                   ? warp.get(limit, lane)
                    : warp.predicate(limit) >> lane & 1 ? 0
                                                        : size;
    if (lengths[lane] > size)
      warp.fault(FaultKind::OutOfBounds, lane,
                 "a cp.async of " + std::to_string(size) + " bytes has a source size of " +
                     std::to_string(lengths[lane]));
    reading |= (lengths[lane] != 0) << lane;
  }
  Access from(warp, instruction.operands + 2, Space::Global, size, Intent::Read, reading,
              lengths.data());
  Access to(warp, instruction.operands, Space::Shared, size, Intent::Write, warp.active);
  from.countTraffic(Intent::Read);
  to.countTraffic(Intent::Write);
  from.trackReads(Queue::Copies);
  Actor actor = warp.actor(Queue::Copies);
  for (unsigned lane : SetBits{warp.active}) {
    std::array<std::byte, 16> data{};
    if (lengths[lane] == data.size())
      std::memcpy(data.data(), from.host[lane], data.size());
    else if (lengths[lane])
      std::memcpy(data.data(), from.host[lane], lengths[lane]);
    to.store(actor, lane, data.data());
  }
}

void decodeCopy(Decoder &decoder) {
  Instruction &instruction = decoder.instruction;
  decoder.takeOneOf({"ca", "cg"});
  decoder.takeCacheHints();
  decoder.require(decoder.takeSpace() == Space::Shared && decoder.takeSpace() == Space::Global);
  decoder.address(Space::Shared);
  decoder.address(Space::Global);
  unsigned size = instruction.count = decoder.immediate(16);
  decoder.require(size == 4 || size == 8 || size == 16);
  instruction.mode = decoder.operandsLeft() && !decoder.peek().isNumber() &&
                     decoder.find(decoder.peek()).type == Type::Pred;
  if (decoder.operandsLeft())
    decoder.source(instruction.mode ? Type::Pred : Type::U32);
  else
    decoder.constantSource(size, Type::U32);
  decoder.writesMemory(Space::Shared, size);
  instruction.spread = Spread::Copy;
  instruction.run = runCopy;
}

/// Whoever waits for the phase has then waited for this thread's copies.
void runArriveAfterCopies(Warp &warp, const Instruction &instruction) {
  uint32_t time = warp.timeline.cut(Queue::Copies);
  for (unsigned lane : SetBits{warp.active}) {
    Mbarrier &mbarrier = findMbarrier(warp, 1U << lane, instruction.operands, instruction.space);
    mbarrier.arrived[agentOf(warp.index, Queue::Copies)] = time;
    if (instruction.mode)
      arriveAtMbarrier(warp, lane, mbarrier, 1);
  }
}

void decodeBulk(Decoder &decoder) {
  Instruction &instruction = decoder.instruction;
  if (decoder.take("commit_group")) {
    instruction.run = [](Warp &warp, const Instruction &) {
      warp.timeline.commitGroup(Queue::BulkCopies);
      warp.timeline.commitGroup(Queue::BulkWrites);
    };
  } else if (decoder.take("wait_group")) {
    decodeWaitGroup(decoder, Queue::BulkCopies);
    if (!decoder.take("read"))
      instruction.run = [](Warp &warp, const Instruction &self) {
        warp.timeline.waitForGroups(Queue::BulkCopies, self.count);
        warp.timeline.waitForGroups(Queue::BulkWrites, self.count);
      };
  } else {
    decodeBulkCopy(decoder);
  }
}

void decodeAsync(Decoder &decoder) {
  Instruction &instruction = decoder.instruction;
  decoder.require(decoder.take("async"));
  if (decoder.take("bulk"))
    return decodeBulk(decoder);
  if (decoder.take("commit_group"))
    return decodeCommitGroup(decoder, Queue::Copies);
  if (decoder.take("wait_group"))
    return decodeWaitGroup(decoder, Queue::Copies);

  if (decoder.take("wait_all")) {
    instruction.run = [](Warp &warp, const Instruction &) {
      warp.timeline.commitGroup(Queue::Copies);
      warp.timeline.waitForGroups(Queue::Copies, 0);
    };
  } else if (decoder.take("mbarrier")) {
    decoder.require(decoder.take("arrive") && decoder.takeType() == Type::B64);
    instruction.mode = decoder.take("noinc");
    instruction.space = decoder.address(decoder.takeSharedSpace());
    instruction.run = runArriveAfterCopies;
  } else {
    decodeCopy(decoder);
  }
}

} // namespace

void decodeCommitGroup(Decoder &decoder, Queue queue) {
  decoder.instruction.mode = static_cast<uint16_t>(queue);
  decoder.instruction.run = [](Warp &warp, const Instruction &self) {
    warp.timeline.commitGroup(static_cast<Queue>(self.mode));
  };
}

void decodeWaitGroup(Decoder &decoder, Queue queue) {
  decoder.instruction.mode = static_cast<uint16_t>(queue);
  decoder.instruction.count = std::min<uint64_t>(decoder.immediate(UINT32_MAX), maxPendingGroups);
  decoder.instruction.run = [](Warp &warp, const Instruction &self) {
    warp.timeline.waitForGroups(static_cast<Queue>(self.mode), self.count);
  };
}

void addCopyOpcodes(OpcodeTable &table) { table["cp"] = decodeAsync; }

} // namespace nereid::sim
