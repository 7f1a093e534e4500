#include "triton/Runtime/Parameters.h"

#include <algorithm>
#include <cmath>

namespace nereid::runtime {

/// Rounds once, straight from the double, to a 16-bit format with `fractionBits` of fraction.
static uint16_t toNarrowFloat(double value, int fractionBits) {
  const int bias = (1 << (14 - fractionBits)) - 1;
  const int infinity = 0x7fff >> fractionBits << fractionBits;
  const int sign = std::signbit(value) ? 0x8000 : 0;
  if (std::isnan(value))
    return sign | infinity | 1 << (fractionBits - 1);
  if (std::isinf(value))
    return sign | infinity;
  int exponent = value == 0 ? 1 - bias : std::max(std::ilogb(value), 1 - bias);
  int units =
      static_cast<int>(std::nearbyint(std::ldexp(std::abs(value), fractionBits - exponent)));
  // `units` holds the leading one, and a carry out of it, so both add to the exponent's field.
  return sign | std::min(((exponent + bias - 1) << fractionBits) + units, infinity);
}

uint16_t toHalfBits(double value) { return toNarrowFloat(value, 10); }

uint16_t toBFloat16Bits(double value) { return toNarrowFloat(value, 7); }

} // namespace nereid::runtime
