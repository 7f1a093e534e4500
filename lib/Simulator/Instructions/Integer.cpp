// Integer arithmetic. Opcodes that floats share are passed on by their type.

#include "Decode/Decoder.h"
#include "Instructions/Lanewise.h"
#include "Instructions/Opcodes.h"

namespace nereid::sim {
namespace {

__extension__ using Wide = __int128;
__extension__ using UnsignedWide = unsigned __int128;

enum Part : uint8_t { Low, High, Whole };

Wide valueOf(const Instruction &instruction, uint64_t bits) {
  Type type = elementOf(instruction.type);
  return isSigned(type) ? Wide{static_cast<int64_t>(extend(bits, type))} : Wide{extend(bits, type)};
}

uint64_t finish(const Instruction &instruction, Wide value) {
  return instruction.saturates ? std::clamp<Wide>(value, INT32_MIN, INT32_MAX) : value;
}

uint64_t product(const Instruction &instruction, uint64_t a, uint64_t b, unsigned part) {
  UnsignedWide whole = static_cast<UnsignedWide>(valueOf(instruction, a)) * valueOf(instruction, b);
  return part == High ? whole >> bitsOf(instruction.type) : whole;
}

Type widened(Type type) { return sizeOf(type) == 2 ? Type::B32 : Type::B64; }

// Extended precision: add, sub and mad with a carry flag in, out or both.

enum CarryMode : uint8_t {
  CarryIn = 1,
  CarryOut = 2,
  Subtracts = 4,
  Multiplies = 8,
  TakesHigh = 16
};

void runWithCarry(Warp &warp, const Instruction &instruction) {
  unsigned mode = instruction.mode;
  std::span<const Operand> sources = instruction.sources();
  LaneMask carriesIn = mode & CarryIn ? warp.predicate(sources.back()) : 0;
  LaneMask carriesOut = 0;
  uint64_t mask = lowBits(bitsOf(instruction.type));
  for (unsigned lane : SetBits{warp.active}) {
    uint64_t a = warp.get(sources[0], lane);
    uint64_t b = warp.get(sources[1], lane);
    if (mode & Multiplies) {
      a = product(instruction, a, b, mode & TakesHigh ? High : Low);
      b = warp.get(sources[2], lane);
    }
    Wide term = Wide{b & mask} + (carriesIn >> lane & 1);
    Wide sum = Wide{a & mask} + (mode & Subtracts ? -term : term);
    carriesOut |= (sum < 0 || sum > mask) << lane;
    warp.set(instruction.operands[0], lane, sum);
  }
  if (mode & CarryOut)
    warp.setPredicate(instruction.operands[1], carriesOut);
}

/// Returns false if the instruction has nothing to do with the carry flag.
bool decodeWithCarry(Decoder &decoder, unsigned mode) {
  mode |= (decoder.opcode().ends_with('c') ? CarryIn : 0) | (decoder.take("cc") ? CarryOut : 0);
  if (!(mode & (CarryIn | CarryOut)))
    return false;
  Instruction &instruction = decoder.instruction;
  decoder.uniformOperands(instruction.type, mode & Multiplies ? 3 : 2);
  if (mode & CarryOut)
    decoder.carryFlag(true);
  if (mode & CarryIn)
    decoder.carryFlag(false);
  instruction.mode = mode;
  instruction.run = runWithCarry;
  return true;
}

void decodeAddOrSub(Decoder &decoder) {
  bool subtracts = decoder.opcode().starts_with("sub");
  if (decodeWithCarry(decoder, subtracts ? Subtracts : 0))
    return;
  Instruction &instruction = decoder.instruction;
  instruction.saturates = instruction.type == Type::S32 && decoder.take("sat");
  instruction.mode = subtracts;
  decoder.uniformOperands(instruction.type, 2);
  decoder.propagatesPointers();
  if (instruction.saturates || isPacked(instruction.type))
    useScalar(instruction, [](const Instruction &self, const Sources &in) {
      Wide b = valueOf(self, in[1]);
      return finish(self, valueOf(self, in[0]) + (self.mode ? -b : b));
    });
  else if (sizeOf(instruction.type) == 8)
    instruction.run = subtracts ? lanewise([](uint64_t a, uint64_t b) { return a - b; })
                                : lanewise([](uint64_t a, uint64_t b) { return a + b; });
  else
    instruction.run = subtracts ? lanewise([](uint32_t a, uint32_t b) { return a - b; })
                                : lanewise([](uint32_t a, uint32_t b) { return a + b; });
}

/// `mul` is `mad` with an addend of zero.
void decodeMultiply(Decoder &decoder) {
  Instruction &instruction = decoder.instruction;
  Type type = instruction.type;
  unsigned part = instruction.mode = decoder.takeOneOf({"lo", "hi", "wide"});
  bool adds = decoder.opcode() != "mul";
  decoder.require(!isPacked(type) && (part != Whole || sizeOf(type) < 8));
  if (adds && part != Whole &&
      decodeWithCarry(decoder, Multiplies | (part == High ? TakesHigh : 0)))
    return;
  instruction.saturates = adds && part == High && type == Type::S32 && decoder.take("sat");
  Type result = part == Whole ? widened(type) : type;
  decoder.destination(result);
  decoder.source(type);
  decoder.source(type);
  adds ? decoder.source(result) : decoder.constantSource(0, result);
  decoder.propagatesPointers(2);

  if (part == Low && sizeOf(type) == 8)
    instruction.run = lanewise([](uint64_t a, uint64_t b, uint64_t c) { return a * b + c; });
  else if (part == Low)
    instruction.run = lanewise([](uint32_t a, uint32_t b, uint32_t c) { return a * b + c; });
  else if (part == Whole && type == Type::S32)
    instruction.run =
        lanewise([](int32_t a, int32_t b, uint64_t c) -> uint64_t { return int64_t{a} * b + c; });
  else if (part == Whole && type == Type::U32)
    instruction.run =
        lanewise([](uint32_t a, uint32_t b, uint64_t c) { return uint64_t{a} * b + c; });
  else if (part == High && type == Type::U32)
    instruction.run = lanewise(
        [](uint32_t a, uint32_t b, uint32_t c) -> uint32_t { return (uint64_t{a} * b >> 32) + c; });
  else
    useScalar(instruction, [](const Instruction &self, const Sources &in) {
      uint64_t term = product(self, in[0], in[1], self.mode);
      return self.saturates ? finish(self, valueOf(self, term) + valueOf(self, in[2]))
                            : term + in[2];
    });
}

void decodeMultiply24(Decoder &decoder) {
  Instruction &instruction = decoder.instruction;
  instruction.mode = decoder.takeOneOf({"lo", "hi"});
  instruction.saturates = decoder.take("sat");
  decoder.uniformOperands(instruction.type, decoder.opcode() == "mad24" ? 3 : 2);
  useScalar(instruction, [](const Instruction &self, const Sources &in) {
    Wide whole = (valueOf(self, in[0] << 8) >> 8) * (valueOf(self, in[1] << 8) >> 8);
    return finish(self, (self.mode == High ? whole >> 16 : whole) + valueOf(self, in[2]));
  });
}

/// Division by zero gives all ones and leaves the dividend, as GPUs do in practice.
void decodeDivide(Decoder &decoder) {
  Instruction &instruction = decoder.instruction;
  instruction.mode = decoder.opcode() == "rem";
  decoder.uniformOperands(instruction.type, 2);
  useScalar(instruction, [](const Instruction &self, const Sources &in) -> uint64_t {
    uint64_t a = extend(in[0], self.type);
    uint64_t b = extend(in[1], self.type);
    uint64_t quotient = b == 0                 ? ~0ULL
                        : !isSigned(self.type) ? a / b
                        : b == ~0ULL           ? -a
                                               : static_cast<int64_t>(a) / static_cast<int64_t>(b);
    return self.mode ? a - quotient * b : quotient;
  });
}

void decodeMinOrMax(Decoder &decoder) {
  Instruction &instruction = decoder.instruction;
  bool isMax = instruction.mode = decoder.opcode() == "max";
  instruction.clampsNegative = decoder.take("relu");
  decoder.uniformOperands(instruction.type, 2);
  decoder.propagatesPointers();
  if (instruction.type == Type::S32 && !instruction.clampsNegative)
    instruction.run = isMax ? lanewise([](int32_t a, int32_t b) { return a > b ? a : b; })
                            : lanewise([](int32_t a, int32_t b) { return a < b ? a : b; });
  else
    useScalar(instruction, [](const Instruction &self, const Sources &in) -> uint64_t {
      Wide a = valueOf(self, in[0]);
      Wide b = valueOf(self, in[1]);
      Wide result = self.mode ? std::max(a, b) : std::min(a, b);
      return self.clampsNegative && result < 0 ? 0 : result;
    });
}

void decodeNegate(Decoder &decoder) {
  Instruction &instruction = decoder.instruction;
  instruction.mode = decoder.opcode() == "abs";
  decoder.uniformOperands(instruction.type, 1);
  decoder.propagatesPointers();
  useScalar(instruction, [](const Instruction &self, const Sources &in) {
    return self.mode && valueOf(self, in[0]) >= 0 ? in[0] : -in[0];
  });
}

void decodeSad(Decoder &decoder) {
  decoder.uniformOperands(decoder.instruction.type, 3);
  useScalar(decoder.instruction, [](const Instruction &self, const Sources &in) -> uint64_t {
    Wide difference = valueOf(self, in[0]) - valueOf(self, in[1]);
    return in[2] + (difference < 0 ? -difference : difference);
  });
}

void decodeDotProduct(Decoder &decoder) {
  Instruction &instruction = decoder.instruction;
  bool isFourWay = decoder.opcode() == "dp4a";
  bool signedA = isSigned(instruction.type);
  instruction.sourceType =
      isFourWay ? (signedA ? Type::S8 : Type::U8) : (signedA ? Type::S16 : Type::U16);
  instruction.secondSourceType = isSigned(decoder.takeType()) ? Type::S8 : Type::U8;
  instruction.mode = isFourWay ? 0 : 16 * decoder.takeOneOf({"lo", "hi"});
  decoder.uniformOperands(Type::B32, 3);
  useScalar(instruction, [](const Instruction &self, const Sources &in) {
    uint64_t sum = in[2];
    for (unsigned index = 0, width = bitsOf(self.sourceType); index * width < 32; ++index)
      sum += extend(in[0] >> index * width, self.sourceType) *
             extend(in[1] >> (self.mode + 8 * index), self.secondSourceType);
    return sum;
  });
}

template <DecodeFunction DecodeInteger>
void byType(Decoder &decoder) {
  Type type = decoder.instruction.type = decoder.takeType();
  decoder.require(sizeOf(type) >= 2);
  isFloat(type) ? decodeFloatArithmetic(decoder, type) : DecodeInteger(decoder);
}

void refuse(Decoder &decoder) { decoder.require(false); }

} // namespace

void addArithmeticOpcodes(OpcodeTable &table) {
  auto add = [&](std::initializer_list<std::string_view> opcodes, DecodeFunction decode) {
    for (std::string_view opcode : opcodes)
      table[opcode] = decode;
  };
  add({"add", "addc", "sub", "subc"}, byType<decodeAddOrSub>);
  add({"mul", "mad", "madc"}, byType<decodeMultiply>);
  add({"mul24", "mad24"}, byType<decodeMultiply24>);
  add({"div", "rem"}, byType<decodeDivide>);
  add({"min", "max"}, byType<decodeMinOrMax>);
  add({"neg", "abs"}, byType<decodeNegate>);
  add({"sad"}, byType<decodeSad>);
  add({"dp4a", "dp2a"}, byType<decodeDotProduct>);
  add({"fma", "copysign", "rcp", "sqrt", "rsqrt", "sin", "cos", "lg2", "ex2", "tanh"},
      byType<refuse>);
}

} // namespace nereid::sim
