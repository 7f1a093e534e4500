// Comparisons and selections.

#include "Decode/Decoder.h"
#include "Instructions/Lanewise.h"
#include "Instructions/Opcodes.h"

namespace nereid::sim {
namespace {

/// A comparison is the set of outcomes for which it is true.
enum Outcome : uint8_t { Less = 1, Equal = 2, Greater = 4, Unordered = 8 };
enum Combination : uint8_t { And = 0x00, Or = 0x10, Xor = 0x20 };

template <typename T, typename Convert>
[[gnu::always_inline]] inline LaneMask compare(const Warp &warp, const Instruction &instruction,
                                               Convert convert) {
  Input<T> a(warp, instruction.sources()[0]);
  Input<T> b(warp, instruction.sources()[1]);
  LaneMask less = 0;
  LaneMask equal = 0;
  LaneMask greater = 0;
  for (unsigned lane = 0; lane < warpSize; ++lane) {
    auto x = convert(a[lane]);
    auto y = convert(b[lane]);
    less |= x < y ? laneBits[lane] : 0;
    equal |= x == y ? laneBits[lane] : 0;
    greater |= x > y ? laneBits[lane] : 0;
  }
  unsigned mode = instruction.mode;
  return (mode & Less ? less : 0) | (mode & Equal ? equal : 0) | (mode & Greater ? greater : 0) |
         (mode & Unordered ? ~(less | equal | greater) : 0);
}

/// For a packed type `first` and `second` are its halves; otherwise each is the other's opposite.
void deliver(Warp &warp, const Instruction &instruction, LaneMask first, LaneMask second) {
  LaneMask other = warp.predicate(instruction.sources()[2]);
  for (LaneMask *mask : {&first, &second})
    *mask = instruction.mode & Or    ? *mask | other
            : instruction.mode & Xor ? *mask ^ other
                                     : *mask & other;
  if (instruction.type == Type::Pred) {
    warp.setPredicate(instruction.operands[0], first);
    warp.setPredicate(instruction.operands[1], second);
    return;
  }
  uint64_t truth = isFloat(instruction.type) ? encodeFloat(1, elementOf(instruction.type)) : ~0ULL;
  for (unsigned lane : SetBits{warp.active}) {
    uint64_t value = first >> lane & 1 ? truth : 0;
    if (isPacked(instruction.sourceType))
      value = (value & 0xffff) | (second >> lane & 1 ? truth << 16 : 0);
    warp.set(instruction.operands[0], lane, value);
  }
}

template <typename T>
void runCompare(Warp &warp, const Instruction &instruction) {
  LaneMask result = compare<T>(warp, instruction, std::identity());
  deliver(warp, instruction, result, ~result);
}

/// Halves, and floats with `.ftz`.
void runCompareDecoded(Warp &warp, const Instruction &instruction) {
  Type type = elementOf(instruction.sourceType);
  auto part = [&](unsigned shift) {
    return compare<uint32_t>(warp, instruction, [&](uint32_t bits) {
      return decodeFloat(instruction.flushesSubnormals ? flushSubnormal(bits >> shift, type)
                                                       : bits >> shift,
                         type);
    });
  };
  LaneMask low = part(0);
  deliver(warp, instruction, low, isPacked(instruction.sourceType) ? part(16) : ~low);
}

Handler compareHandler(Type type, bool flushes) {
  if (type == Type::F64)
    return vectorised<runCompare<double>>();
  if (isFloat(type))
    return type == Type::F32 && !flushes ? vectorised<runCompare<float>>() : runCompareDecoded;
  if (sizeOf(type) == 8)
    return isSigned(type) ? vectorised<runCompare<int64_t>>() : vectorised<runCompare<uint64_t>>();
  if (sizeOf(type) == 4)
    return isSigned(type) ? vectorised<runCompare<int32_t>>() : vectorised<runCompare<uint32_t>>();
  return isSigned(type) ? runCompare<int16_t> : runCompare<uint16_t>;
}

void decodeCompare(Decoder &decoder) {
  Instruction &instruction = decoder.instruction;
  // In the order of their sets of outcomes, from 1; the last four are the unsigned spellings.
  unsigned choice = decoder.takeOneOf({"lt", "eq", "le", "gt", "ne", "ge", "num", "nan", "ltu",
                                       "equ", "leu", "gtu", "neu", "geu", "lo", "ls", "hi", "hs"});
  constexpr unsigned unsignedOutcomes[] = {Less, Less | Equal, Greater, Greater | Equal};
  std::optional<unsigned> combination = decoder.takeAny({"and", "or", "xor"});
  instruction.mode =
      (choice < 14 ? choice + 1 : unsignedOutcomes[choice - 14]) | combination.value_or(0) * Or;
  instruction.flushesSubnormals = decoder.take("ftz");
  instruction.type = decoder.opcode() == "setp" ? Type::Pred : decoder.takeType();
  Type type = instruction.sourceType = decoder.takeType();
  decoder.require(sizeOf(elementOf(type)) >= 2 && (isFloat(type) || !isPacked(type)));
  if (instruction.type == Type::Pred)
    decoder.destinationAndPredicate(Type::Pred);
  else
    decoder.destination(instruction.type);
  decoder.source(type);
  decoder.source(type);
  combination ? decoder.source(Type::Pred) : decoder.constantSource(1, Type::Pred);
  instruction.run = compareHandler(type, instruction.flushesSubnormals);
}

void runTest(Warp &warp, const Instruction &instruction) {
  LaneMask result = 0;
  for (unsigned lane : SetBits{warp.active}) {
    uint64_t bits = warp.get(instruction.operands[1], lane);
    double value = decodeFloat(bits, instruction.type);
    bool isSubnormal = flushSubnormal(bits, instruction.type) != bits;
    bool answers[] = {std::isfinite(value),
                      std::isinf(value),
                      !std::isnan(value),
                      std::isnan(value),
                      std::isfinite(value) && !isSubnormal,
                      isSubnormal};
    result |= answers[instruction.mode] << lane;
  }
  warp.setPredicate(instruction.operands[0], result);
}

void decodeTest(Decoder &decoder) {
  Instruction &instruction = decoder.instruction;
  instruction.mode =
      decoder.takeOneOf({"finite", "infinite", "number", "notanumber", "normal", "subnormal"});
  instruction.type = decoder.takeType();
  decoder.require(instruction.type == Type::F32 || instruction.type == Type::F64);
  decoder.destination(Type::Pred);
  decoder.source(instruction.type);
  instruction.run = runTest;
}

void decodeSelect(Decoder &decoder) {
  Type type = decoder.takeType();
  decoder.require(type != Type::Pred);
  decoder.uniformOperands(type, 2);
  decoder.source(Type::Pred);
  decoder.propagatesPointers();
  decoder.instruction.run =
      sizeOf(type) == 8 ? lanewise([](uint64_t a, uint64_t b, bool p) { return p ? a : b; })
                        : lanewise([](uint32_t a, uint32_t b, bool p) { return p ? a : b; });
}

void decodeSelectBySign(Decoder &decoder) {
  Instruction &instruction = decoder.instruction;
  instruction.flushesSubnormals = decoder.take("ftz");
  instruction.type = decoder.takeType();
  instruction.sourceType = decoder.takeType();
  decoder.require(instruction.type != Type::Pred && sizeOf(instruction.sourceType) == 4);
  decoder.uniformOperands(instruction.type, 2);
  decoder.source(instruction.sourceType);
  decoder.propagatesPointers();
  useScalar(instruction, [](const Instruction &self, const Sources &in) {
    uint64_t bits = self.flushesSubnormals ? flushSubnormal(in[2], Type::F32) : in[2];
    return (isFloat(self.sourceType) ? decodeFloat(bits, Type::F32) >= 0 : !(bits >> 31)) ? in[0]
                                                                                          : in[1];
  });
}

} // namespace

void addCompareOpcodes(OpcodeTable &table) {
  table.insert({{"setp", decodeCompare},
                {"set", decodeCompare},
                {"testp", decodeTest},
                {"selp", decodeSelect},
                {"slct", decodeSelectBySign}});
}

} // namespace nereid::sim
