// Moves between registers, and between kinds of address.

#include "Decode/Decoder.h"
#include "Instructions/Lanewise.h"
#include "Instructions/Opcodes.h"
#include "Machine/Program.h"

#include <chrono>

namespace nereid::sim {
namespace {

using syntax::Expression;

/// The host's clock in nanoseconds stands for both time and cycles.
void runReadClock(Warp &warp, const Instruction &instruction) {
  std::chrono::nanoseconds now = std::chrono::steady_clock::now().time_since_epoch();
  for (unsigned lane : SetBits{warp.active})
    warp.set(instruction.operands[0], lane, static_cast<uint64_t>(now.count()) >> instruction.mode);
  warp.program.activity.progressed = true;
}

bool decodeClock(Decoder &decoder, Type type) {
  std::string_view name = decoder.peek(1).name;
  bool isHigh = name == "%clock_hi" || name == "%globaltimer_hi";
  if (!isHigh && name != "%clock" && name != "%clock64" && name != "%globaltimer" &&
      name != "%globaltimer_lo")
    return false;
  decoder.destination(type);
  decoder.next();
  decoder.instruction.mode = isHigh ? 32 : 0;
  decoder.instruction.run = runReadClock;
  return true;
}

/// A compiler makes an undefined value by reading a register of such a name that it never writes.
bool decodeMarker(Decoder &decoder, Type type) {
  std::string_view name = decoder.peek(1).name;
  if (type != Type::B32 || (name != "%undefined_lane" && name != "%undefined_gather"))
    return false;
  decoder.destination(type);
  decoder.next();
  decoder.constantSource(0, type);
  decoder.instruction.mode = name == "%undefined_gather";
  decoder.instruction.spread = Spread::Marker;
  decoder.instruction.run = lanewise([](uint32_t zero) { return zero; });
  return decoder.assembly.module.marksUndefinedValues = true;
}

Type partOf(Decoder &decoder, Type whole, const Expression &vector) {
  size_t count = decoder.instruction.count = vector.parts.size();
  decoder.require((vector.parts.size() == 2 || vector.parts.size() == 4) && sizeOf(whole) >= count);
  size_t size = sizeOf(whole) / count;
  return decoder.instruction.sourceType = size == 1 ? Type::B8 : size == 2 ? Type::B16 : Type::B32;
}

template <typename Whole>
void runUnpack(Warp &warp, const Instruction &instruction) {
  Lanes<Whole> whole;
  std::copy_n(warp.lanesOf<Whole>(instruction.sources()[0]), warpSize, whole.begin());
  for (unsigned shift = 0; Operand destination : instruction.destinations()) {
    mapLanes(
        warp, destination, [shift](Whole value) { return static_cast<uint32_t>(value >> shift); },
        whole.data());
    shift += bitsOf(instruction.sourceType);
  }
}

template <typename Whole>
void runPack(Warp &warp, const Instruction &instruction) {
  Lanes<Whole> whole{};
  unsigned width = bitsOf(instruction.sourceType);
  auto mask = static_cast<Whole>(lowBits(width));
  for (unsigned shift = 0; Operand source : instruction.sources()) {
    const auto *part = warp.lanesOf<uint32_t>(source);
    for (unsigned lane = 0; lane < warpSize; ++lane)
      whole[lane] |= (part[lane] & mask) << shift;
    shift += width;
  }
  warp.write(instruction.operands[0], whole);
}

void decodeMove(Decoder &decoder) {
  Instruction &instruction = decoder.instruction;
  Type type = instruction.type = decoder.takeType();
  bool isWide = sizeOf(type) == 8;
  instruction.isMove = type != Type::Pred;
  auto isPacking = [](const Expression &operand) {
    return operand.kind == Expression::Kind::Vector && operand.parts.size() != 1;
  };
  if (isPacking(decoder.peek(0))) {
    Type part = partOf(decoder, type, decoder.peek(0));
    decoder.destinations(instruction.count, part);
    decoder.source(type);
    instruction.run =
        isWide ? vectorised<runUnpack<uint64_t>>() : vectorised<runUnpack<uint32_t>>();
  } else if (isPacking(decoder.peek(1))) {
    Type part = partOf(decoder, type, decoder.peek(1));
    decoder.destination(type);
    decoder.sources(instruction.count, part);
    decoder.destinationsComeFrom({0, true});
    instruction.run = isWide ? vectorised<runPack<uint64_t>>() : vectorised<runPack<uint32_t>>();
  } else if (type == Type::Pred) {
    decoder.uniformOperands(type, 1);
    instruction.run = [](Warp &warp, const Instruction &self) {
      warp.setPredicate(self.operands[0], warp.predicate(self.operands[1]));
    };
  } else if (!decodeClock(decoder, type) && !decodeMarker(decoder, type)) {
    bool isNamed = decoder.peek(1).kind == Expression::Kind::Name;
    decoder.destinations(1, type);
    decoder.sources(1, type);
    decoder.propagatesPointers();
    decoder.destinationsComeFrom({0, isNamed && decoder.addedOperands()[1].isConstant()});
    instruction.run =
        isWide ? lanewise([](uint64_t a) { return a; }) : lanewise([](uint32_t a) { return a; });
  }
}

void decodeConvertAddress(Decoder &decoder) {
  bool leavesGeneric = decoder.take("to");
  Space space = decoder.takeSpace();
  decoder.require(space != Space::Generic && decoder.takeType() == Type::U64);
  decoder.uniformOperands(Type::U64, 1);
  decoder.constantSource(leavesGeneric ? -windowOf(space) : windowOf(space), Type::U64);
  decoder.propagatesPointers();
  decoder.instruction.run =
      lanewise([](uint64_t address, uint64_t window) { return address + window; });
}

void decodeIsInSpace(Decoder &decoder) {
  decoder.instruction.space = decoder.takeSpace();
  decoder.destination(Type::Pred);
  decoder.source(Type::U64);
  decoder.instruction.run = [](Warp &warp, const Instruction &self) {
    LaneMask result = 0;
    for (unsigned lane : SetBits{warp.active})
      result |= (spaceOf(warp.get(self.operands[1], lane)) == self.space) << lane;
    warp.setPredicate(self.operands[0], result);
  };
}

/// The same place in the shared memory of another block of the cluster.
void decodeMapAddress(Decoder &decoder) {
  decoder.takeSharedSpace();
  Type type = decoder.takeType();
  decoder.uniformOperands(type, 1);
  decoder.source(Type::U32);
  decoder.instruction.run = [](Warp &warp, const Instruction &self) {
    for (unsigned lane : SetBits{warp.active}) {
      uint64_t rank = warp.get(self.operands[2], lane);
      if (rank >= warp.program.blockCount)
        warp.fault(FaultKind::OutOfBounds, lane,
                   "the cluster has no block " + std::to_string(rank));
      warp.set(self.operands[0], lane,
               (warp.get(self.operands[1], lane) & ~(0xffULL << sharedRankShift)) |
                   (rank + 1) << sharedRankShift);
    }
  };
}

} // namespace

void addMoveOpcodes(OpcodeTable &table) {
  table.insert({{"mov", decodeMove},
                {"cvta", decodeConvertAddress},
                {"isspacep", decodeIsInSpace},
                {"mapa", decodeMapAddress}});
}

} // namespace nereid::sim
