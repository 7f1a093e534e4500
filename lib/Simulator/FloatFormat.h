// Conversions between numbers and the bits of every floating-point type.

#pragma once

#include "Type.h"

#include <bit>
#include <cmath>

namespace nereid::sim {

enum class Rounding : uint8_t { NearestEven, Zero, Down, Up, NearestAway };

/// `type` is not packed, here and below. Bits beyond its size are ignored.
double decodeFloat(uint64_t bits, Type type);

/// With `finite`, whatever is too large becomes the largest finite value.
uint64_t encodeFloat(double value, Type type, Rounding rounding = Rounding::NearestEven,
                     bool finite = false);

uint64_t encodeInteger(uint64_t magnitude, bool negative, Type type, Rounding rounding);

/// Replaces a subnormal by the zero of its sign.
uint64_t flushSubnormal(uint64_t bits, Type type);

// The common conversions again, without branches, so that loops over lanes vectorise.

inline float floatFromHalf(uint32_t bits) {
  uint32_t magnitude = bits & 0x7fff;
  float subnormal = static_cast<float>(static_cast<int32_t>(magnitude)) * 0x1p-24F;
  uint32_t rebased = (magnitude << 13) + (magnitude >= 0x7c00 ? 224U << 23 : 112U << 23);
  uint32_t result = magnitude < 0x400 ? std::bit_cast<uint32_t>(subnormal) : rebased;
  return std::bit_cast<float>(result | (bits & 0x8000) << 16);
}

inline uint32_t halfFromFloat(float value) {
  auto bits = std::bit_cast<uint32_t>(value);
  uint32_t magnitude = bits & 0x7fffffff;
  // Adding one half leaves a subnormal's bits, rounded, at the bottom of the mantissa.
  uint32_t subnormal = std::bit_cast<uint32_t>(std::fabs(value) + 0.5F) - (126U << 23);
  uint32_t normal = (magnitude - (112U << 23) + 0xfff + (magnitude >> 13 & 1)) >> 13;
  uint32_t result = magnitude < 113U << 23 ? subnormal : normal < 0x7c00 ? normal : 0x7c00;
  return magnitude > 0x7f800000 ? 0x7fff : result | (bits >> 16 & 0x8000);
}

inline float floatFromBfloat(uint32_t bits) { return std::bit_cast<float>(bits << 16); }

inline uint32_t bfloatFromFloat(float value) {
  auto bits = std::bit_cast<uint32_t>(value);
  return std::isnan(value) ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

/// A GPU's single-precision arithmetic gives one NaN only.
inline float canonical(float value) {
  return std::isnan(value) ? std::bit_cast<float>(0x7fffffffU) : value;
}

} // namespace nereid::sim
