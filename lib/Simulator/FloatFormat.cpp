#include "FloatFormat.h"

#include <algorithm>
#include <limits>

namespace nereid::sim {
namespace {

struct Format {
  int exponentBits;
  int mantissaBits;
  /// Unused bits below the mantissa.
  int padding = 0;
  /// Without one, the top exponent holds numbers too, and only all ones is NaN.
  bool hasInfinity = true;

  int minExponent() const { return 2 - (1 << (exponentBits - 1)); }
  uint64_t signBit() const { return 1ULL << (exponentBits + mantissaBits); }
  uint64_t nan() const { return signBit() - 1; }
  uint64_t overflow() const { return hasInfinity ? lowBits(exponentBits) << mantissaBits : nan(); }
};

Format formatOf(Type type) {
  switch (type) {
  case Type::F16:
    return {5, 10};
  case Type::BF16:
    return {8, 7};
  case Type::TF32:
    return {8, 10, 13};
  case Type::F64:
    return {11, 52};
  case Type::E4M3:
    return {4, 3, 0, false};
  case Type::E5M2:
    return {5, 2};
  default:
    return {8, 23};
  }
}

/// `dropped` is the fraction of a last place that was cut off, in units of 2^-64.
bool roundsAway(uint64_t kept, uint64_t dropped, bool negative, Rounding rounding) {
  constexpr uint64_t half = 1ULL << 63;
  switch (rounding) {
  case Rounding::NearestEven:
    return dropped > half || (dropped == half && (kept & 1));
  case Rounding::NearestAway:
    return dropped >= half;
  case Rounding::Down:
    return dropped && negative;
  case Rounding::Up:
    return dropped && !negative;
  case Rounding::Zero:
    break;
  }
  return false;
}

/// Rounds `significand * 2^exponent`.
uint64_t encode(uint64_t significand, int exponent, bool negative, Format format, Rounding rounding,
                bool finite) {
  uint64_t bits = 0;
  if (significand) {
    int top = std::max(exponent + 63 - std::countl_zero(significand), format.minExponent());
    int cut = top - format.mantissaBits - exponent;
    uint64_t kept = cut <= 0 ? significand << -cut : cut < 64 ? significand >> cut : 0;
    uint64_t dropped = cut <= 0 ? 0 : cut <= 64 ? significand << (64 - cut) : 1;
    // The leading one of a normal number, and a carry out of the mantissa, add to the exponent.
    bits = (static_cast<uint64_t>(top - format.minExponent()) << format.mantissaBits) + kept +
           roundsAway(kept, dropped, negative, rounding);
    if (bits >= format.overflow())
      bits = format.overflow() - (finite || !roundsAway(0, ~0ULL, negative, rounding));
  }
  return (bits | (negative ? format.signBit() : 0)) << format.padding;
}

} // namespace

double decodeFloat(uint64_t bits, Type type) {
  auto word = static_cast<uint32_t>(bits);
  switch (type) {
  case Type::F64:
    return std::bit_cast<double>(bits);
  case Type::F16:
    return floatFromHalf(word);
  case Type::BF16:
    return floatFromBfloat(word);
  case Type::E5M2:
    return floatFromHalf(word << 8);
  case Type::E4M3:
    if ((word & 0x7f) == 0x7f)
      return std::numeric_limits<double>::quiet_NaN();
    return floatFromHalf((word & 0x80) << 8 | (word & 0x7f) << 7) * 256.0;
  case Type::TF32:
    return std::bit_cast<float>(word & 0xffffe000);
  default:
    return std::bit_cast<float>(word);
  }
}

uint64_t encodeFloat(double value, Type type, Rounding rounding, bool finite) {
  auto bits = std::bit_cast<uint64_t>(value);
  if (type == Type::F64)
    return bits;
  Format format = formatOf(type);
  bool negative = std::signbit(value);
  if (std::isnan(value))
    return format.nan() << format.padding;
  if (std::isinf(value))
    return ((format.overflow() - finite) | (negative ? format.signBit() : 0)) << format.padding;
  int field = static_cast<int>(bits >> 52 & 0x7ff);
  uint64_t significand = (bits & lowBits(52)) | (field ? 1ULL << 52 : 0);
  return encode(significand, std::max(field, 1) - 1075, negative, format, rounding, finite);
}

uint64_t encodeInteger(uint64_t magnitude, bool negative, Type type, Rounding rounding) {
  return encode(magnitude, 0, negative, formatOf(type), rounding, false);
}

uint64_t flushSubnormal(uint64_t bits, Type type) {
  Format format = formatOf(type);
  bool subnormal =
      (bits >> (format.mantissaBits + format.padding) & lowBits(format.exponentBits)) == 0;
  return subnormal ? bits & format.signBit() << format.padding : bits;
}

} // namespace nereid::sim
