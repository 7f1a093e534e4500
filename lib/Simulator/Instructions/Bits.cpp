// Logic, shifts and bit fields.

#include "Decode/Decoder.h"
#include "Instructions/Lanewise.h"
#include "Instructions/Opcodes.h"

namespace nereid::sim {
namespace {

/// Takes the type and adds a destination of it.
Type beginInteger(Decoder &decoder) {
  Type type = decoder.instruction.type = decoder.takeType();
  decoder.require(isInteger(type) && !isPacked(type));
  decoder.destination(type);
  return type;
}

uint64_t truncate(const Instruction &instruction, uint64_t value) {
  return value & lowBits(bitsOf(instruction.type));
}

template <template <typename> class Function>
void decodeLogic(Decoder &decoder) {
  Instruction &instruction = decoder.instruction;
  Type type = decoder.takeType();
  bool isNot = decoder.opcode() == "not";
  decoder.uniformOperands(type, isNot ? 1 : 2);
  if (isNot)
    decoder.constantSource(~0ULL, type);
  decoder.propagatesPointers();
  if (type == Type::Pred)
    instruction.run = [](Warp &warp, const Instruction &self) {
      warp.setPredicate(self.operands[0], Function<LaneMask>()(warp.predicate(self.operands[1]),
                                                               warp.predicate(self.operands[2])));
    };
  else if (sizeOf(type) == 8)
    instruction.run = lanewise([](uint64_t a, uint64_t b) { return Function<uint64_t>()(a, b); });
  else
    instruction.run = lanewise([](uint32_t a, uint32_t b) { return Function<uint32_t>()(a, b); });
}

void decodeCnot(Decoder &decoder) {
  decoder.source(beginInteger(decoder));
  useScalar(decoder.instruction, [](const Instruction &self, const Sources &in) -> uint64_t {
    return !truncate(self, in[0]);
  });
}

void decodeLop3(Decoder &decoder) {
  decoder.require(decoder.takeType() == Type::B32);
  decoder.uniformOperands(Type::B32, 4);
  decoder.instruction.run = lanewise([](uint32_t a, uint32_t b, uint32_t c, uint32_t table) {
    uint32_t result = 0;
    for (unsigned row = 0; row < 8; ++row)
      result |= -(table >> row & 1) & (row & 4 ? a : ~a) & (row & 2 ? b : ~b) & (row & 1 ? c : ~c);
    return result;
  });
}

void decodeShift(Decoder &decoder) {
  Instruction &instruction = decoder.instruction;
  Type type = beginInteger(decoder);
  decoder.source(type);
  decoder.source(Type::U32);
  if (decoder.opcode() == "shl")
    instruction.run = sizeOf(type) == 8
                          ? lanewise([](uint64_t a, uint32_t n) { return n < 64 ? a << n : 0; })
                          : lanewise([](uint32_t a, uint32_t n) { return n < 32 ? a << n : 0; });
  else if (type == Type::S32)
    instruction.run = lanewise([](int32_t a, uint32_t n) { return a >> std::min(n, 31U); });
  else if (sizeOf(type) == 4)
    instruction.run = lanewise([](uint32_t a, uint32_t n) { return n < 32 ? a >> n : 0; });
  else
    useScalar(instruction, [](const Instruction &self, const Sources &in) -> uint64_t {
      uint64_t value = extend(in[0], self.type);
      if (isSigned(self.type))
        return static_cast<int64_t>(value) >> std::min<uint64_t>(in[1], 63);
      return in[1] < 64 ? value >> in[1] : 0;
    });
}

void decodeFunnelShift(Decoder &decoder) {
  Instruction &instruction = decoder.instruction;
  instruction.mode = decoder.takeOneOf({"l", "r"});
  instruction.saturates = decoder.takeOneOf({"wrap", "clamp"});
  decoder.require(decoder.takeType() == Type::B32);
  decoder.uniformOperands(Type::B32, 3);
  useScalar(instruction, [](const Instruction &self, const Sources &in) {
    uint64_t amount = self.saturates ? std::min<uint64_t>(in[2], 32) : in[2] & 31;
    return (in[1] << 32 | in[0]) >> (self.mode ? amount : 32 - amount);
  });
}

void decodeExtract(Decoder &decoder) {
  Instruction &instruction = decoder.instruction;
  decoder.source(beginInteger(decoder));
  decoder.source(Type::U32);
  decoder.source(Type::U32);
  if (instruction.type == Type::U32) {
    instruction.run = lanewise([](uint32_t a, uint8_t start, uint8_t length) {
      return (start < 32 ? a >> start : 0) & (length < 32 ? (1U << length) - 1 : ~0U);
    });
    return;
  }
  useScalar(instruction, [](const Instruction &self, const Sources &in) -> uint64_t {
    unsigned width = bitsOf(self.type);
    unsigned start = in[1] & 0xff;
    unsigned length = in[2] & 0xff;
    if (length == 0)
      return 0;
    uint64_t mask = start < width ? lowBits(std::min(length, width - start)) : 0;
    bool negative = isSigned(self.type) && in[0] >> std::min(start + length - 1, width - 1) & 1;
    return (in[0] >> start % width & mask) | (negative ? ~mask : 0);
  });
}

void decodeInsert(Decoder &decoder) {
  Type type = beginInteger(decoder);
  for (Type source : {type, type, Type::U32, Type::U32})
    decoder.source(source);
  useScalar(decoder.instruction, [](const Instruction &, const Sources &in) {
    unsigned start = in[2] & 0xff;
    if (start >= 64)
      return in[1];
    uint64_t mask = lowBits(in[3] & 0xff) << start;
    return (in[1] & ~mask) | (in[0] << start & mask);
  });
}

/// The instructions that give a 32-bit count or position, whatever their type.
void decodeCount(Decoder &decoder, ScalarFunction function) {
  Type type = decoder.instruction.type = decoder.takeType();
  decoder.require(isInteger(type));
  decoder.destination(Type::U32);
  decoder.source(type);
  useScalar(decoder.instruction, function);
}

void decodePopc(Decoder &decoder) {
  decodeCount(decoder, [](const Instruction &self, const Sources &in) -> uint64_t {
    return std::popcount(truncate(self, in[0]));
  });
}

void decodeClz(Decoder &decoder) {
  decodeCount(decoder, [](const Instruction &self, const Sources &in) -> uint64_t {
    return bitsOf(self.type) - std::bit_width(truncate(self, in[0]));
  });
}

void decodeBfind(Decoder &decoder) {
  decoder.instruction.mode = decoder.take("shiftamt");
  decodeCount(decoder, [](const Instruction &self, const Sources &in) -> uint64_t {
    uint64_t value = extend(in[0], self.type);
    uint64_t length = std::bit_width(isSigned(self.type) && value >> 63 ? ~value : value);
    return self.mode && length ? bitsOf(self.type) - length : length - 1;
  });
}

void decodeBrev(Decoder &decoder) {
  decoder.source(beginInteger(decoder));
  useScalar(decoder.instruction, [](const Instruction &self, const Sources &in) {
    uint64_t result = 0;
    for (unsigned bit = 0; bit < bitsOf(self.type); ++bit)
      result = result << 1 | (in[0] >> bit & 1);
    return result;
  });
}

/// Finds the n-th set bit from a base.
void decodeFns(Decoder &decoder) {
  decoder.require(decoder.takeType() == Type::B32);
  decoder.uniformOperands(Type::B32, 3);
  useScalar(decoder.instruction, [](const Instruction &, const Sources &in) -> uint64_t {
    int64_t offset = static_cast<int32_t>(in[2]);
    if (offset == 0)
      return in[1] < 32 && in[0] >> in[1] & 1 ? in[1] : ~0ULL;
    int64_t left = std::abs(offset);
    for (uint64_t bit = in[1]; bit < 32; bit += offset > 0 ? 1 : -1)
      if (in[0] >> bit & 1 && --left == 0)
        return bit;
    return ~0ULL;
  });
}

uint64_t limitWidth(const Instruction &instruction, uint64_t width) {
  return instruction.saturates ? std::min<uint64_t>(width, 32) : width & 31;
}

void decodeMaskOrExtend(Decoder &decoder) {
  Instruction &instruction = decoder.instruction;
  instruction.saturates = decoder.takeOneOf({"wrap", "clamp"});
  decoder.require(sizeOf(beginInteger(decoder)) == 4);
  decoder.source(Type::B32);
  decoder.source(Type::B32);
  if (decoder.opcode() == "bmsk")
    return useScalar(instruction, [](const Instruction &self, const Sources &in) {
      return lowBits(limitWidth(self, in[1])) << limitWidth(self, in[0]);
    });
  useScalar(instruction, [](const Instruction &self, const Sources &in) {
    uint64_t width = limitWidth(self, in[1]);
    bool negative = isSigned(self.type) && width && in[0] >> (width - 1) & 1;
    return negative ? in[0] | ~lowBits(width) : in[0] & lowBits(width);
  });
}

[[gnu::always_inline]] inline uint32_t permuteBytes(uint32_t a, uint32_t b, uint32_t selectors) {
  uint32_t result = 0;
  for (unsigned index = 0; index < 4; ++index) {
    uint32_t selector = selectors >> 4 * index;
    uint32_t byte = (selector & 4 ? b : a) >> 8 * (selector & 3) & 0xff;
    result |= (selector & 8 ? (byte >> 7) * 0xff : byte) << 8 * index;
  }
  return result;
}

void decodePermute(Decoder &decoder) {
  Instruction &instruction = decoder.instruction;
  decoder.require(decoder.takeType() == Type::B32);
  decoder.uniformOperands(Type::B32, 3);
  std::optional<unsigned> mode = decoder.takeAny({"f4e", "b4e", "rc8", "ecl", "ecr", "rc16"});
  if (!mode) {
    instruction.run =
        lanewise([](uint32_t a, uint32_t b, uint32_t c) { return permuteBytes(a, b, c); });
    return;
  }
  instruction.mode = *mode;
  useScalar(instruction, [](const Instruction &self, const Sources &in) -> uint64_t {
    static constexpr uint16_t selectors[6][4] = {
        {0x3210, 0x4321, 0x5432, 0x6543}, {0x5670, 0x6701, 0x7012, 0x0123},
        {0x0000, 0x1111, 0x2222, 0x3333}, {0x3210, 0x3211, 0x3222, 0x3333},
        {0x0000, 0x1110, 0x2210, 0x3210}, {0x1010, 0x3232, 0x1010, 0x3232}};
    return permuteBytes(in[0], in[1], selectors[self.mode][in[2] & 3]);
  });
}

} // namespace

void addBitOpcodes(OpcodeTable &table) {
  table.insert({{"and", decodeLogic<std::bit_and>},
                {"or", decodeLogic<std::bit_or>},
                {"xor", decodeLogic<std::bit_xor>},
                {"not", decodeLogic<std::bit_xor>},
                {"cnot", decodeCnot},
                {"lop3", decodeLop3},
                {"shl", decodeShift},
                {"shr", decodeShift},
                {"shf", decodeFunnelShift},
                {"bfe", decodeExtract},
                {"bfi", decodeInsert},
                {"popc", decodePopc},
                {"clz", decodeClz},
                {"bfind", decodeBfind},
                {"brev", decodeBrev},
                {"fns", decodeFns},
                {"bmsk", decodeMaskOrExtend},
                {"szext", decodeMaskOrExtend},
                {"prmt", decodePermute}});
}

} // namespace nereid::sim
