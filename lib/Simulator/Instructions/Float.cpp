// Floating-point arithmetic. Approximate instructions give the nearest value, or one next to it.

#include "Decode/Decoder.h"
#include "Instructions/Lanewise.h"
#include "Instructions/Opcodes.h"

#include <cfenv>
#include <limits>

namespace nereid::sim {
namespace {

enum Operation : uint8_t {
  Add,
  Sub,
  Mul,
  Fma,
  Div,
  Rcp,
  Sqrt,
  Rsqrt,
  Sin,
  Cos,
  Lg2,
  Ex2,
  Tanh,
  Min,
  Max,
  Neg,
  Abs,
  Copysign
};

constexpr unsigned operationMask = 0xff;
constexpr unsigned propagatesNan = 0x100;
constexpr unsigned xorsSigns = 0x200;
constexpr unsigned choosesOfThree = 0x400;

template <typename T>
T minimum(T a, T b) {
  return std::isnan(b) || a < b || (a == b && std::signbit(a)) ? a : b;
}
template <typename T>
T maximum(T a, T b) {
  return std::isnan(b) || a > b || (a == b && std::signbit(b)) ? a : b;
}

/// `a * b + c` with an exact product, rounded to odd so that a second rounding does no harm.
double fmaToOdd(double a, double b, double c) {
  double product = a * b;
  double sum = product + c;
  double fromC = sum - product;
  double error = (product - (sum - fromC)) + (c - fromC);
  if (error == 0 || !std::isfinite(sum) || std::bit_cast<uint64_t>(sum) & 1)
    return sum;
  return std::nextafter(sum, std::copysign(std::numeric_limits<double>::infinity(), error));
}

double choose(unsigned mode, double a, double b) {
  if (mode & propagatesNan && std::isunordered(a, b))
    return a + b;
  auto pick = (mode & operationMask) == Min ? minimum<double> : maximum<double>;
  if (!(mode & xorsSigns))
    return pick(a, b);
  return std::copysign(pick(std::fabs(a), std::fabs(b)),
                       std::signbit(a) != std::signbit(b) ? -1.0 : 1.0);
}

/// A double is wide enough that rounding these results again, to any narrower type, is exact.
double evaluate(const Instruction &instruction, double a, double b, double c) {
  switch (instruction.mode & operationMask) {
  case Add:
    return a + b;
  case Sub:
    return a - b;
  case Mul:
    return a * b;
  case Fma:
    return instruction.type != Type::F64 && instruction.rounding == Rounding::NearestEven
               ? fmaToOdd(a, b, c)
               : std::fma(a, b, c);
  case Div:
    return a / b;
  case Rcp:
    return 1 / a;
  case Sqrt:
    return std::sqrt(a);
  case Rsqrt:
    return 1 / std::sqrt(a);
  case Sin:
    return std::sin(a);
  case Cos:
    return std::cos(a);
  case Lg2:
    return std::log2(a);
  case Ex2:
    return std::exp2(a);
  case Tanh:
    return std::tanh(a);
  default:
    a = choose(instruction.mode, a, b);
    return instruction.mode & choosesOfThree ? choose(instruction.mode, a, c) : a;
  }
}

uint64_t evaluateBits(const Instruction &instruction, const Sources &in) {
  Type type = elementOf(instruction.type);
  auto flush = [&](uint64_t bits) {
    return instruction.flushesSubnormals ? flushSubnormal(bits, type) : bits;
  };
  uint64_t sign = 1ULL << (bitsOf(type) - 1);
  if (instruction.mode == Neg)
    return flush(in[0]) ^ sign;
  if (instruction.mode == Abs)
    return flush(in[0]) & ~sign;
  if (instruction.mode == Copysign)
    return (in[0] & sign) | (in[1] & ~sign);

  double result = evaluate(instruction, decodeFloat(flush(in[0]), instruction.sourceType),
                           decodeFloat(flush(in[1]), instruction.secondSourceType),
                           decodeFloat(flush(in[2]), type));
  if (instruction.saturates)
    result = result > 0 ? std::min(result, 1.0) : 0;
  if (instruction.clampsNegative && result <= 0)
    result = 0;
  return flush(encodeFloat(result, type, instruction.rounding));
}

void runWithDirectedRounding(Warp &warp, const Instruction &instruction) {
  constexpr int modes[] = {FE_TONEAREST, FE_TOWARDZERO, FE_DOWNWARD, FE_UPWARD};
  std::fesetround(modes[static_cast<size_t>(instruction.rounding)]);
  runScalar(warp, instruction);
  std::fesetround(FE_TONEAREST);
}

// Vector forms, for rounding to nearest.

[[gnu::always_inline]] inline float exp2Lane(float x) {
  double clamped = x > -160 ? (x < 160 ? x : 160) : -160;
  // Adding this leaves the nearest integer in the low bits.
  constexpr double rounder = 0x1.8p52;
  double shifted = clamped + rounder;
  double t = (clamped - (shifted - rounder)) * 0.6931471805599453;
  double series = 1.0 / 40320;
  for (double coefficient : {1.0 / 5040, 1.0 / 720, 1.0 / 120, 1.0 / 24, 1.0 / 6, 0.5, 1.0, 1.0})
    series = series * t + coefficient;
  double scale = std::bit_cast<double>((std::bit_cast<uint64_t>(shifted) + 1023) << 52);
  return std::isnan(x) ? x : static_cast<float>(series * scale);
}

template <typename Lambda>
void runSingle(Warp &warp, const Instruction &instruction) {
  float smallest = instruction.flushesSubnormals ? std::numeric_limits<float>::min() : 0;
  auto flush = [smallest](float x) { return std::fabs(x) < smallest ? std::copysign(0.0F, x) : x; };
  LambdaTraits<decltype(&Lambda::operator())>::map(
      warp, instruction, [flush](auto... x) __attribute__((always_inline)) {
        return canonical(flush(Lambda()(flush(x)...)));
      });
}

template <typename Lambda>
Handler single(Lambda) {
  return vectorised<runSingle<Lambda>>();
}

Handler singleHandler(unsigned mode) {
  switch (mode) {
  case Add:
    return single([](float a, float b) { return a + b; });
  case Sub:
    return single([](float a, float b) { return a - b; });
  case Mul:
    return single([](float a, float b) { return a * b; });
  case Fma:
    return single([](float a, float b, float c) { return std::fma(a, b, c); });
  case Div:
    return single([](float a, float b) { return a / b; });
  case Rcp:
    return single([](float a) { return 1 / a; });
  case Sqrt:
    return single([](float a) { return std::sqrt(a); });
  case Ex2:
    return single([](float a) { return exp2Lane(a); });
  case Min:
    return single([](float a, float b) { return minimum(a, b); });
  case Max:
    return single([](float a, float b) { return maximum(a, b); });
  case Neg:
    return single([](float a) { return -a; });
  case Abs:
    return single([](float a) { return std::fabs(a); });
  default:
    return nullptr;
  }
}

Handler doubleHandler(unsigned mode) {
  switch (mode) {
  case Add:
    return lanewise([](double a, double b) { return a + b; });
  case Mul:
    return lanewise([](double a, double b) { return a * b; });
  case Fma:
    return lanewise([](double a, double b, double c) { return std::fma(a, b, c); });
  default:
    return nullptr;
  }
}

/// A lone half runs as a pair too, since the upper bits of its register mean nothing.
template <typename Function>
void runHalves(Warp &warp, const Instruction &instruction) {
  auto half = [](uint32_t a, uint32_t b) __attribute__((always_inline)) {
    return halfFromFloat(Function()(floatFromHalf(a), floatFromHalf(b)));
  };
  mapLanes(
      warp, instruction.operands[0],
      [half](uint32_t a, uint32_t b)
          __attribute__((always_inline)) { return half(a, b) | half(a >> 16, b >> 16) << 16; },
      Input<uint32_t>(warp, instruction.operands[1]),
      Input<uint32_t>(warp, instruction.operands[2]));
}

Handler halfHandler(unsigned mode) {
  switch (mode) {
  case Add:
    return vectorised<runHalves<std::plus<float>>>();
  case Sub:
    return vectorised<runHalves<std::minus<float>>>();
  case Mul:
    return vectorised<runHalves<std::multiplies<float>>>();
  default:
    return nullptr;
  }
}

Handler vectorHandler(const Instruction &instruction) {
  if (instruction.saturates || instruction.clampsNegative ||
      instruction.sourceType != elementOf(instruction.type))
    return nullptr;
  if (instruction.type == Type::F32)
    return singleHandler(instruction.mode);
  if (instruction.flushesSubnormals)
    return nullptr;
  if (instruction.type == Type::F64)
    return doubleHandler(instruction.mode);
  return elementOf(instruction.type) == Type::F16 ? halfHandler(instruction.mode) : nullptr;
}

/// From sm_100 on, a sum or a fused product in fp32 may take 16-bit floats but for its last source.
void takeOperands(Decoder &decoder, Type type, unsigned sources) {
  Instruction &instruction = decoder.instruction;
  instruction.sourceType = instruction.secondSourceType = elementOf(type);
  bool mayMix = type == Type::F32 && !instruction.flushesSubnormals &&
                (instruction.mode == Add || instruction.mode == Sub || instruction.mode == Fma);
  std::optional<unsigned> narrow = mayMix ? decoder.takeAny({"f16", "bf16"}) : std::nullopt;
  if (!narrow)
    return decoder.uniformOperands(type, sources);
  instruction.sourceType = *narrow == 0 ? Type::F16 : Type::BF16;
  decoder.destination(type);
  decoder.source(instruction.sourceType);
  if (instruction.mode == Fma)
    decoder.source(instruction.secondSourceType = instruction.sourceType);
  decoder.source(type);
}

} // namespace

void decodeFloatArithmetic(Decoder &decoder, Type type) {
  struct Form {
    Operation operation;
    unsigned sources;
  };
  static const std::unordered_map<std::string_view, Form> forms = {
      {"add", {Add, 2}},     {"sub", {Sub, 2}},   {"mul", {Mul, 2}},          {"fma", {Fma, 3}},
      {"mad", {Fma, 3}},     {"div", {Div, 2}},   {"rcp", {Rcp, 1}},          {"sqrt", {Sqrt, 1}},
      {"rsqrt", {Rsqrt, 1}}, {"sin", {Sin, 1}},   {"cos", {Cos, 1}},          {"lg2", {Lg2, 1}},
      {"ex2", {Ex2, 1}},     {"tanh", {Tanh, 1}}, {"min", {Min, 2}},          {"max", {Max, 2}},
      {"neg", {Neg, 1}},     {"abs", {Abs, 1}},   {"copysign", {Copysign, 2}}};
  auto form = forms.find(decoder.opcode());
  decoder.require(form != forms.end() && sizeOf(elementOf(type)) >= 2 && type != Type::TF32);
  auto [operation, sources] = form->second;

  Instruction &instruction = decoder.instruction;
  instruction.mode = operation;
  instruction.flushesSubnormals = decoder.take("ftz");
  if (operation <= Sqrt)
    decoder.takeRounding();
  if (operation >= Div && operation <= Tanh)
    decoder.takeAny({"approx", "full"});
  if (operation <= Fma) {
    instruction.saturates = decoder.take("sat");
    instruction.clampsNegative = decoder.take("relu");
  }
  if (operation == Min || operation == Max) {
    instruction.mode |= decoder.take("NaN") ? propagatesNan : 0;
    instruction.mode |= decoder.take("xorsign") && decoder.take("abs") ? xorsSigns : 0;
    if (type == Type::F32 && !(instruction.mode & xorsSigns) && decoder.operandsLeft() == 4) {
      instruction.mode |= choosesOfThree;
      ++sources;
    }
  }
  takeOperands(decoder, type, sources);

  useScalar(instruction, evaluateBits);
  if (instruction.rounding != Rounding::NearestEven) {
    decoder.require(!isPacked(type));
    instruction.run = runWithDirectedRounding;
  } else if (Handler handler = vectorHandler(instruction)) {
    instruction.run = handler;
  }
}

} // namespace nereid::sim
