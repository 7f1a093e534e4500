// Conversions from and to floats. One float to another rounds once: a detour through another type
// is exact, or keeps a sticky bit. Conversions to 8 bits saturate, as the hardware's do.

#include "ElementOps.h"

namespace mlir::triton {
namespace {

constexpr auto kPure = Emitter::Effects::None;

StringRef getPTXName(Type type) {
  if (type.isFloat(8))
    return isa<Float8E5M2Type>(type) ? "e5m2" : "e4m3";
  return type.isF16() ? "f16" : type.isBF16() ? "bf16" : type.isF32() ? "f32" : "f64";
}

/// Applies `convert` to groups of `size` values, filling up the last group with copies.
Registers inGroups(ValueRange values, size_t size, function_ref<Registers(ValueRange)> convert) {
  Registers padded(values), results;
  padded.resize(llvm::alignTo(values.size(), size), values.back());
  for (size_t index = 0; index < padded.size(); index += size)
    results.append(convert(ArrayRef(padded).slice(index, size)));
  results.truncate(values.size());
  return results;
}

/// The bytes of `low` (0 to 3) and `high` (4 to 7) that the hex digits of `selector` name.
Value permuteBytes(Emitter &e, Value low, Value high, int selector) {
  return callIntrinsic(e, "llvm.nvvm.prmt", e.getI32Type(), {low, high, e.i32(selector)});
}

/// The four bytes of `word` as floats. The conversion unit takes eight times as long as an
/// addition, so each byte is set into the low bits of a power of two, which is then taken away.
Registers convertBytes(Emitter &e, Value word, Type to, bool isSigned) {
  auto number = [&](double value) {
    Value one = e.constant(e.getFloatAttr(to, value));
    return to.isF32() ? one : e.pack({one, one});
  };
  auto floats = [&](Value bits) { return e.bitcast(bits, number(0).getType()); };
  auto subtract = [&](Value a, Value b) -> Value { return LLVM::FSubOp::create(e, a, b); };
  auto biased = [&] { return isSigned ? e.bitXor(word, e.i32(0x8080'8080)) : word; };
  double bias = isSigned ? 128 : 0;

  Registers results;
  if (to.isF32()) {
    for (int selector : {0x7650, 0x7651, 0x7652, 0x7653})
      results.push_back(subtract(floats(permuteBytes(e, biased(), e.i32(0x4b00'0000), selector)),
                                 number(0x1p23 + bias)));
    return results;
  }
  for (int selector : {0x4140, 0x4342}) {
    if (to.isF16()) {
      Value sum = floats(permuteBytes(e, biased(), e.i32(0x64), selector));
      results.append(e.unpack(subtract(sum, number(1024 + bias))));
      continue;
    }
    // A bf16 has room for seven bits. The eighth lands in the exponent, and makes 128 or 256.
    Value bits = permuteBytes(e, word, e.i32(0x43), selector);
    Value low = floats(e.bitAnd(bits, e.i32(0xff7f'ff7f)));
    Value high = floats(e.bitAnd(bits, e.i32(0xff80'ff80)));
    results.append(e.unpack(subtract(low, isSigned ? high : subtract(number(256), high))));
  }
  return results;
}

/// Two f16 from two 8-bit floats of `type`, which stand in the high bytes of the halves of `word`.
Value widenHighBytes(Emitter &e, Value word, Type type) {
  auto pair = VectorType::get(2, e.getF16Type());
  if (isa<Float8E5M2Type>(type))
    return e.bitcast(word, pair);
  // One place to the right, e4m3 reads as an f16 that is 256 times too small, subnormals included.
  // Its one NaN, all ones, carries into the sign's place, and from there fills the exponent.
  Value signs = e.i32(0x8000'8000), magnitude = e.bitAnd(word, e.i32(0x7f00'7f00));
  Value isNan = e.bitAnd(e.add(magnitude, e.i32(0x0100'0100)), signs);
  Value scaled = e.bitOr(e.lshr(e.bitOr(magnitude, isNan), e.i32(1)), e.bitAnd(word, signs));
  Value scale = e.constant(e.getF16FloatAttr(256));
  return LLVM::FMulOp::create(e, e.bitcast(scaled, pair), e.pack({scale, scale}));
}

Registers convertFp8ToF16(Emitter &e, ValueRange values, Type type) {
  if (e.target.hasFp8 && isa<Float8E4M3FNType>(type))
    return inGroups(values, 2, [&](ValueRange pair) {
      Registers word = e.ptx("cvt.rn.f16x2.e4m3x2 $0, $1;", e.getI32Type(), e.toWords(pair), kPure);
      return e.fromWords(word, e.getF16Type(), 2);
    });
  return inGroups(values, 4, [&](ValueRange four) {
    Value word = e.toWords(four).front();
    Registers halves;
    for (int selector : {0x1404, 0x3424})
      halves.append(e.unpack(widenHighBytes(e, permuteBytes(e, word, e.i32(0), selector), type)));
    return halves;
  });
}

Value convertF32ToFp8(Emitter &e, Value value, FloatType type, RoundingMode rounding) {
  const llvm::fltSemantics &format = type.getFloatSemantics();
  auto bitsOf = [&](const APFloat &number) {
    return e.i32(llvm::bit_cast<int32_t>(number.convertToFloat()));
  };
  int droppedBits = 24 - static_cast<int>(APFloat::semanticsPrecision(format));
  Value smallest = bitsOf(APFloat::getSmallestNormalized(format));
  Value infinity = e.i32(0x7f80'0000);

  Value bits = e.bitcast(value, e.getI32Type());
  Value magnitude = e.bitAnd(bits, e.i32(0x7fff'ffff));
  Value clamped = LLVM::UMinOp::create(e, magnitude, bitsOf(APFloat::getLargest(format)));
  Value exponent = LLVM::UMaxOp::create(e, e.bitAnd(clamped, infinity), smallest);
  // Adding a power of two whose last place is the result's rounds to it, and leaves the count of
  // such places in the low bits. The count includes the leading one, which stands for exponent 1.
  Value bias = e.bitcast(e.add(exponent, e.i32(droppedBits << 23)), e.getF32Type());
  Value sum =
      callIntrinsic(e, rounding == RoundingMode::RTZ ? "llvm.nvvm.add.rz.f" : "llvm.nvvm.add.rn.f",
                    e.getF32Type(), {e.bitcast(clamped, e.getF32Type()), bias});
  Value code =
      e.add(e.bitcast(sum, e.getI32Type()), e.lshr(e.sub(exponent, smallest), e.i32(droppedBits)));
  code = e.bitOr(code, e.bitAnd(e.lshr(bits, e.i32(24)), e.i32(0x80)));
  code = e.select(e.icmp(LLVM::ICmpPredicate::ugt, magnitude, infinity), e.i32(0x7f), code);
  return e.resize(code, e.getI8Type(), /*isSigned=*/false);
}

Value truncateTowardZero(Emitter &e, Value value, Type to) {
  std::string text =
      llvm::formatv("cvt.rz.{0}.{1} $0, $1;", getPTXName(to), getPTXName(value.getType()));
  return e.ptx(text, to, value, kPure).front();
}

/// An f32 whose last bit is set if it is not exactly `value`, so that it rounds as `value` does.
Value roundToOdd(Emitter &e, Value value) {
  Value truncated = truncateTowardZero(e, value, e.getF32Type());
  Value inexact = LLVM::FCmpOp::create(e, LLVM::FCmpPredicate::one, value,
                                       LLVM::FPExtOp::create(e, e.getF64Type(), truncated));
  Value sticky = e.resize(inexact, e.getI32Type(), /*isSigned=*/false);
  return e.bitcast(e.bitOr(e.bitcast(truncated, e.getI32Type()), sticky), e.getF32Type());
}

/// `from` is f32, or f16 where the hardware converts.
Registers convertToFp8InHardware(Emitter &e, ValueRange values, Type from, Type to) {
  std::string text = llvm::formatv("cvt.rn.satfinite.{0}x2.{1};", getPTXName(to),
                                   from.isF16() ? "f16x2 $0, $1" : "f32 $0, $2, $1");
  auto convertPair = [&](ValueRange pair) {
    return e.ptx(text, e.getI16Type(), from.isF16() ? e.toWords(pair) : Registers(pair), kPure);
  };
  if (values.size() % 4 != 0)
    return inGroups(values, 2, [&](ValueRange pair) {
      return e.fromWords(convertPair(pair), e.getI8Type(), 2);
    });
  return inGroups(values, 4, [&](ValueRange four) {
    Registers halves = convertPair(four.take_front(2));
    halves.append(convertPair(four.take_back(2)));
    return e.fromWords(e.toWords(halves), e.getI8Type(), 4);
  });
}

} // namespace

Registers convertFloats(Emitter &e, ValueRange values, Type from, Type to, RoundingMode rounding) {
  if (from == to)
    return values;
  auto each = [&](function_ref<Value(Value)> convert) {
    return Registers(llvm::map_range(values, convert));
  };
  Type f32 = e.getF32Type();
  bool toNearest = rounding == RoundingMode::RTNE;

  if (from.isFloat(8))
    return convertFloats(e, convertFp8ToF16(e, values, from), e.getF16Type(), to, rounding);
  if (to.isFloat(8) && e.target.hasFp8 && toNearest && (from.isF16() || from.isF32()))
    return convertToFp8InHardware(e, values, from, to);
  if (from.isFloat(16)) {
    Registers wide = each([&](Value x) -> Value { return LLVM::FPExtOp::create(e, f32, x); });
    return convertFloats(e, wide, f32, to, rounding);
  }
  if (from.isF64() && (to.isFloat(8) || to.isBF16()))
    return convertFloats(e, each([&](Value x) { return roundToOdd(e, x); }), f32, to, rounding);
  if (to.isFloat(8))
    return each([&](Value x) { return convertF32ToFp8(e, x, cast<FloatType>(to), rounding); });
  if (to.isF64())
    return each([&](Value x) -> Value { return LLVM::FPExtOp::create(e, to, x); });
  // NVPTX converts two values with one instruction where they are packed next.
  return each([&](Value x) -> Value {
    return toNearest ? LLVM::FPTruncOp::create(e, to, x) : truncateTowardZero(e, x, to);
  });
}

Registers convertFromIntegers(Emitter &e, ValueRange values, Type to, bool isSigned) {
  if (values.front().getType().isInteger(8) && values.size() >= 4 && !to.isF64())
    return inGroups(values, 4, [&](ValueRange four) {
      return convertBytes(e, e.toWords(four).front(), to, isSigned);
    });
  return llvm::map_to_vector(values, [&](Value x) {
    return isSigned ? Value(LLVM::SIToFPOp::create(e, to, x))
                    : Value(LLVM::UIToFPOp::create(e, to, x));
  });
}

// LLVM's own conversion gives poison for a value out of range, and so could leave 300 in an `i8`.
Registers convertToIntegers(Emitter &e, ValueRange values, Type from, Type to, bool isSigned) {
  Type source =
      from.isFloat(8) || (from.isBF16() && !e.target.hasBf16Arithmetic) ? e.getF32Type() : from;
  IntegerType result = e.getIntegerType(std::max(16U, to.getIntOrFloatBitWidth()));
  std::string text = llvm::formatv("cvt.rzi.{0}{1}.{2} $0, $1;", isSigned ? "s" : "u",
                                   result.getWidth(), getPTXName(source));
  return llvm::map_to_vector(convertFloats(e, values, from, source), [&](Value x) {
    return e.resize(e.ptx(text, result, x, kPure).front(), to, isSigned);
  });
}

} // namespace mlir::triton
