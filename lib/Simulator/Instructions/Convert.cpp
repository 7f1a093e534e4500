// cvt, between any two types.

#include "Decode/Decoder.h"
#include "Instructions/Lanewise.h"
#include "Instructions/Opcodes.h"

namespace nereid::sim {
namespace {

/// The mode of a conversion that rounds to a whole number.
constexpr unsigned roundsToWhole = 1;

uint64_t lowest(Type type) { return isSigned(type) ? ~lowBits(bitsOf(type) - 1) : 0; }
uint64_t highest(Type type) { return lowBits(bitsOf(type) - isSigned(type)); }

double readFloat(const Instruction &instruction, uint64_t bits) {
  Type type = elementOf(instruction.sourceType);
  double value = decodeFloat(
      instruction.flushesSubnormals && type == Type::F32 ? flushSubnormal(bits, type) : bits, type);
  if (instruction.mode != roundsToWhole)
    return value;
  switch (instruction.rounding) {
  case Rounding::Zero:
    return std::trunc(value);
  case Rounding::Down:
    return std::floor(value);
  case Rounding::Up:
    return std::ceil(value);
  default:
    return std::nearbyint(value);
  }
}

uint64_t floatToFloat(const Instruction &instruction, uint64_t bits) {
  double value = readFloat(instruction, bits);
  if (instruction.saturates)
    value = value > 0 ? std::min(value, 1.0) : 0;
  if (instruction.clampsNegative && value <= 0)
    value = 0;
  Type type = elementOf(instruction.type);
  uint64_t result = encodeFloat(value, type, instruction.rounding, instruction.saturatesToFinite);
  return instruction.flushesSubnormals && type == Type::F32 ? flushSubnormal(result, type) : result;
}

uint64_t convertFloats(const Instruction &instruction, const Sources &in) {
  if (!isPacked(instruction.type))
    return floatToFloat(instruction, in[0]);
  bool isPair = isPacked(instruction.sourceType);
  uint64_t high = isPair ? in[0] >> bitsOf(elementOf(instruction.sourceType)) : in[0];
  return floatToFloat(instruction, high) << bitsOf(elementOf(instruction.type)) |
         floatToFloat(instruction, isPair ? in[0] : in[1]);
}

uint64_t floatToInteger(const Instruction &instruction, const Sources &in) {
  Type type = instruction.type;
  double value = readFloat(instruction, in[0]);
  if (std::isnan(value))
    return sizeOf(type) == 8 || instruction.sourceType == Type::F64
               ? extend(1ULL << (bitsOf(type) - 1), type)
               : 0;
  if (value >= static_cast<double>(highest(type)))
    return highest(type);
  if (value <= static_cast<double>(static_cast<int64_t>(lowest(type))))
    return lowest(type);
  return value < 0 ? static_cast<uint64_t>(static_cast<int64_t>(value))
                   : static_cast<uint64_t>(value);
}

uint64_t convertInteger(const Instruction &instruction, const Sources &in) {
  Type type = instruction.type;
  uint64_t value = extend(in[0], instruction.sourceType);
  bool negative = isSigned(instruction.sourceType) && value >> 63;
  if (isFloat(type) && instruction.saturates)
    return encodeFloat(!negative && value, type);
  if (isFloat(type))
    return encodeInteger(negative ? -value : value, negative, type, instruction.rounding);
  if (instruction.saturates)
    value = !negative        ? std::min(value, highest(type))
            : isSigned(type) ? std::max(value, lowest(type))
                             : 0;
  return extend(value, type);
}

/// Null unless the conversion is a common one.
Handler vectorHandler(Type to, Type from) {
  using enum Type;
  if (isInteger(to) && isInteger(from)) {
    if (sizeOf(to) == 8 && from == S32)
      return lanewise([](int32_t a) { return int64_t{a}; });
    if (sizeOf(to) == 8 && from == U32)
      return lanewise([](uint32_t a) { return uint64_t{a}; });
    if (sizeOf(to) == 4 && sizeOf(from) == 8)
      return lanewise([](uint64_t a) { return static_cast<uint32_t>(a); });
    if ((sizeOf(to) == 4 && from == U16) || (to == U16 && sizeOf(from) == 4))
      return lanewise([](uint16_t a) { return a; });
  }
  if (to == F32 && from == S32)
    return lanewise([](int32_t a) { return static_cast<float>(a); });
  if (to == F32 && from == F16)
    return lanewise([](uint32_t a) { return canonical(floatFromHalf(a)); });
  if (to == F32 && from == BF16)
    return lanewise([](uint32_t a) { return floatFromBfloat(a); });
  if (from != F32)
    return nullptr;
  switch (to) {
  case F16:
    return lanewise([](float a) { return halfFromFloat(a); });
  case BF16:
    return lanewise([](float a) { return bfloatFromFloat(a); });
  case F16x2:
    return lanewise([](float a, float b) { return halfFromFloat(a) << 16 | halfFromFloat(b); });
  case BF16x2:
    return lanewise([](float a, float b) { return bfloatFromFloat(a) << 16 | bfloatFromFloat(b); });
  default:
    return nullptr;
  }
}

/// Two saturated integers, shifted in below the third source if there is room for it.
void decodePack(Decoder &decoder) {
  Instruction &instruction = decoder.instruction;
  instruction.saturates = decoder.take("sat");
  instruction.type = decoder.takeType();
  instruction.sourceType = decoder.takeType();
  unsigned size = sizeOf(instruction.type);
  decoder.require(isInteger(instruction.type) && instruction.sourceType == Type::S32 &&
                  (size == 2 || (size == 1 && decoder.take("b32"))));
  decoder.uniformOperands(Type::B32, size == 1 ? 3 : 2);
  useScalar(instruction, [](const Instruction &self, const Sources &in) {
    unsigned bits = bitsOf(self.type);
    auto narrow = [&](uint64_t value) { return convertInteger(self, {value}) & lowBits(bits); };
    return (in[2] << bits | narrow(in[0])) << bits | narrow(in[1]);
  });
}

void decodeConvert(Decoder &decoder) {
  if (decoder.take("pack"))
    return decodePack(decoder);
  Instruction &instruction = decoder.instruction;
  if (std::optional<unsigned> whole = decoder.takeAny({"rni", "rzi", "rmi", "rpi"})) {
    instruction.mode = roundsToWhole;
    instruction.rounding = static_cast<Rounding>(*whole);
  } else if (!decoder.takeRounding() && decoder.take("rna")) {
    instruction.rounding = Rounding::NearestAway;
  }
  instruction.flushesSubnormals = decoder.take("ftz");
  instruction.saturates = decoder.take("sat");
  instruction.saturatesToFinite = decoder.take("satfinite");
  instruction.clampsNegative = decoder.take("relu");
  Type to = instruction.type = decoder.takeType();
  Type from = instruction.sourceType = decoder.takeType();
  decoder.require(to != Type::Pred && from != Type::Pred &&
                  (isPacked(to) ? isFloat(to) && isFloat(from) : !isPacked(from)));
  decoder.destination(to, Fit::OrWider);
  decoder.source(from, Fit::OrWider);
  if (isPacked(to) && !isPacked(from))
    decoder.source(from, Fit::OrWider);
  decoder.propagatesPointers(sizeOf(from) == 8 ? 0 : 1);

  instruction.scalar = !isFloat(from) ? convertInteger
                       : isFloat(to)  ? convertFloats
                                      : floatToInteger;
  instruction.run = runScalar;
  std::span<const Operand> operands = decoder.addedOperands();
  bool isPlain =
      !instruction.mode && instruction.rounding == Rounding::NearestEven &&
      !instruction.flushesSubnormals && !instruction.saturates && !instruction.saturatesToFinite &&
      !instruction.clampsNegative && operands[0].isWide() == (sizeOf(to) == 8) &&
      std::ranges::all_of(operands.subspan(1),
                          [&](Operand source) { return source.isWide() == (sizeOf(from) == 8); });
  if (Handler handler = isPlain ? vectorHandler(to, from) : nullptr)
    instruction.run = handler;
}

} // namespace

void addConvertOpcodes(OpcodeTable &table) { table["cvt"] = decodeConvert; }

} // namespace nereid::sim
