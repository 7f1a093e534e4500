// Instructions through which the lanes of a warp exchange values.

#include "Instructions/Atomic.h"
#include "Instructions/Lanewise.h"
#include "Instructions/Opcodes.h"

namespace nereid::sim {
namespace {

void addMembers(Decoder &decoder) {
  decoder.require(decoder.take("sync"));
  decoder.source(Type::B32);
  decoder.instruction.gather = Gather::Members;
}

LaneMask membersOf(const Warp &warp, const Instruction &instruction, unsigned lane) {
  return warp.get(instruction.sources().back(), lane) & warp.active;
}

enum Shuffle : uint8_t { Up, Down, Butterfly, Indexed };

void runShuffle(Warp &warp, const Instruction &instruction) {
  const auto *values = warp.lanesOf<uint32_t>(instruction.operands[2]);
  const auto *amounts = warp.lanesOf<int32_t>(instruction.operands[3]);
  const auto *limits = warp.lanesOf<int32_t>(instruction.operands[4]);
  Lanes<int32_t> from;
  LaneMask inRange = 0;
  unsigned mode = instruction.mode;
  for (int32_t lane = 0; lane < static_cast<int32_t>(warpSize); ++lane) {
    int32_t amount = amounts[lane] & 31;
    int32_t segment = limits[lane] >> 8 & 31;
    int32_t bound = (lane & segment) | (limits[lane] & 31 & ~segment);
    int32_t source = mode == Up          ? lane - amount
                     : mode == Down      ? lane + amount
                     : mode == Butterfly ? lane ^ amount
                                         : (lane & segment) | (amount & ~segment);
    bool isValid = mode == Up ? source >= bound : source <= bound;
    from[lane] = isValid ? source : lane;
    inRange |= isValid ? laneBits[lane] : 0;
  }
  mapLanes(
      warp, instruction.operands[0], [values](int32_t source) { return values[source]; },
      from.data());
  warp.setPredicate(instruction.operands[1], inRange);
}

void decodeShuffle(Decoder &decoder) {
  decoder.instruction.mode = decoder.takeOneOf({"up", "down", "bfly", "idx"});
  decoder.require(decoder.takeType() == Type::B32);
  decoder.destinationAndPredicate(Type::B32);
  for (unsigned index = 0; index < 3; ++index)
    decoder.source(Type::B32);
  addMembers(decoder);
  decoder.instruction.run = vectorised<runShuffle>();
}

enum Vote : uint8_t { All, Any, Uniform, Ballot };

void runVote(Warp &warp, const Instruction &instruction) {
  LaneMask votes = warp.predicate(instruction.operands[1]);
  LaneMask result = 0;
  for (unsigned lane : SetBits{warp.active}) {
    LaneMask members = membersOf(warp, instruction, lane);
    LaneMask ayes = votes & members;
    if (instruction.mode == Ballot)
      warp.set(instruction.operands[0], lane, ayes);
    else
      result |=
          (instruction.mode == Any ? ayes != 0
                                   : ayes == members || (instruction.mode == Uniform && !ayes))
          << lane;
  }
  if (instruction.mode != Ballot)
    warp.setPredicate(instruction.operands[0], result);
}

void decodeVote(Decoder &decoder) {
  unsigned mode = decoder.instruction.mode = decoder.takeOneOf({"all", "any", "uni", "ballot"});
  Type type = decoder.takeType();
  decoder.require(type == (mode == Ballot ? Type::B32 : Type::Pred));
  decoder.destination(type);
  decoder.source(Type::Pred);
  addMembers(decoder);
  decoder.instruction.run = runVote;
}

void runMatch(Warp &warp, const Instruction &instruction) {
  Lanes<uint32_t> results{};
  LaneMask unanimous = 0;
  for (unsigned lane : SetBits{warp.active}) {
    LaneMask members = membersOf(warp, instruction, lane);
    LaneMask equal = 0;
    for (unsigned other : SetBits{members})
      equal |= (warp.get(instruction.operands[2], other) == warp.get(instruction.operands[2], lane))
               << other;
    unanimous |= (equal == members) << lane;
    results[lane] = instruction.mode == Any || equal == members ? equal : 0;
  }
  warp.write(instruction.operands[0], results);
  warp.setPredicate(instruction.operands[1], unanimous);
}

void decodeMatch(Decoder &decoder) {
  decoder.instruction.mode = decoder.takeOneOf({"all", "any"});
  Type type = decoder.takeType();
  decoder.require(sizeOf(type) >= 4);
  decoder.destinationAndPredicate(Type::B32);
  decoder.source(type);
  addMembers(decoder);
  decoder.instruction.run = runMatch;
}

void runReduce(Warp &warp, const Instruction &instruction) {
  AtomicUpdate update{static_cast<AtomicUpdate::Operation>(instruction.mode), instruction.type};
  const auto *values = warp.lanesOf<uint32_t>(instruction.operands[1]);
  Lanes<uint32_t> results{};
  LaneMask known = 0;
  uint64_t total = 0;
  for (unsigned lane : SetBits{warp.active}) {
    if (LaneMask members = membersOf(warp, instruction, lane) | 1U << lane; members != known) {
      known = members;
      total = values[lane];
      for (unsigned other : SetBits{members & ~(1U << lane)})
        total = update.combine(total, values[other], 0);
    }
    results[lane] = total;
  }
  warp.write(instruction.operands[0], results);
}

void decodeReduce(Decoder &decoder) {
  Instruction &instruction = decoder.instruction;
  AtomicUpdate::Operation operation = AtomicUpdate::take(decoder);
  instruction.mode = static_cast<uint16_t>(operation);
  instruction.type = decoder.takeType();
  decoder.require(operation <= AtomicUpdate::Operation::Xor && isInteger(instruction.type) &&
                  sizeOf(instruction.type) == 4);
  decoder.uniformOperands(instruction.type, 1);
  addMembers(decoder);
  instruction.run = runReduce;
}

void runElect(Warp &warp, const Instruction &instruction) {
  LaneMask elected = 0;
  for (unsigned lane : SetBits{warp.active}) {
    unsigned leader = std::countr_zero(membersOf(warp, instruction, lane) | 1U << lane);
    warp.set(instruction.operands[0], lane, leader);
    elected |= 1U << leader;
  }
  warp.setPredicate(instruction.operands[1], elected);
}

void decodeElect(Decoder &decoder) {
  decoder.destinationAndPredicate(Type::B32);
  addMembers(decoder);
  decoder.instruction.run = runElect;
}

void decodeActiveMask(Decoder &decoder) {
  decoder.require(decoder.takeType() == Type::B32);
  decoder.destination(Type::B32);
  decoder.instruction.run = [](Warp &warp, const Instruction &self) {
    mapLanes(warp, self.operands[0], [&] { return warp.active; });
  };
}

} // namespace

void addCollectiveOpcodes(OpcodeTable &table) {
  table.insert({{"shfl", decodeShuffle},
                {"vote", decodeVote},
                {"match", decodeMatch},
                {"redux", decodeReduce},
                {"elect", decodeElect},
                {"activemask", decodeActiveMask}});
}

} // namespace nereid::sim
