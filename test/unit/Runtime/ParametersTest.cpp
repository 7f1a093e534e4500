#include "triton/Runtime/Parameters.h"

#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <limits>

using namespace nereid::runtime;

namespace {

TEST(Parameters, AlignsEachToItsSize) {
  Parameters parameters;
  parameters.append(uint8_t{1});
  parameters.append(uint16_t{2});
  parameters.append(uint64_t{3});
  parameters.append(4.0F);
  parameters.append(TensorMap{});
  std::vector<ptrdiff_t> offsets;
  for (void *start : parameters.pointers())
    offsets.push_back(static_cast<std::byte *>(start) - parameters.bytes().data());
  EXPECT_EQ(offsets, (std::vector<ptrdiff_t>{0, 2, 8, 16, 64}));
  EXPECT_EQ(parameters.bytes().size(), 192U);
}

TEST(Parameters, RefusesMoreThanAKernelTakes) {
  Parameters wide;
  for (int index = 0; index < 512; ++index)
    wide.append(uint64_t{0});
  EXPECT_THROW(wide.append(uint8_t{0}), std::length_error);

  Parameters many;
  for (int index = 0; index < 1024; ++index)
    many.append(uint8_t{0});
  EXPECT_THROW(many.append(uint8_t{0}), std::length_error);
}

double halfValue(int bits) {
  int exponent = bits >> 10;
  int fraction = bits & 0x3ff;
  return exponent ? std::ldexp(1024 + fraction, exponent - 25) : std::ldexp(fraction, -24);
}

double bfloat16Value(int bits) {
  // The next power of two stands where infinity is, as rounding takes it to.
  return bits == 0x7f80 ? 0x1p128 : std::bit_cast<float>(bits << 16);
}

void expectNearestEven(uint16_t (*convert)(double), double (*value)(int), int infinity) {
  for (int bits = 0; bits < infinity; ++bits) {
    double middle = (value(bits) + value(bits + 1)) / 2;
    ASSERT_EQ(convert(value(bits)), bits);
    ASSERT_EQ(convert(-value(bits)), bits | 0x8000);
    ASSERT_EQ(convert(std::nextafter(middle, 0)), bits);
    ASSERT_EQ(convert(middle), bits + bits % 2);
    ASSERT_EQ(convert(std::nextafter(middle, 1e300)), bits + 1);
  }
  EXPECT_EQ(convert(1e300), infinity);
  EXPECT_EQ(convert(-std::numeric_limits<double>::infinity()), infinity | 0x8000);
  EXPECT_GT(convert(std::numeric_limits<double>::quiet_NaN()) & 0x7fff, infinity);
}

TEST(NarrowFloats, HalfRoundsToNearestEven) { expectNearestEven(toHalfBits, halfValue, 0x7c00); }

TEST(NarrowFloats, BFloat16RoundsToNearestEven) {
  expectNearestEven(toBFloat16Bits, bfloat16Value, 0x7f80);
}

} // namespace
