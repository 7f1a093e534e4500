// The bytes that a kernel receives.

#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <stdexcept>

namespace nereid::runtime {

/// A `CUtensorMap`.
struct alignas(64) TensorMap {
  std::array<std::byte, 128> bytes;
};

/// Parameters in order, each at its natural alignment, as a PTX entry lays them out. It lives on
/// the stack of a launch, so it allocates nothing and leaves its unused bytes uninitialised.
class Parameters {
public:
  /// What every supported GPU and driver accepts.
  static constexpr size_t maxBytes = 4096;
  static constexpr size_t maxCount = 1024;

  // NOLINTNEXTLINE(modernize-use-equals-default): that would let `Parameters{}` zero the arrays.
  Parameters() {}
  Parameters(const Parameters &) = delete;
  Parameters &operator=(const Parameters &) = delete;

  template <typename T>
  void append(const T &value) {
    size_t offset = (size + alignof(T) - 1) & ~(alignof(T) - 1);
    if (offset + sizeof(T) > maxBytes || count == maxCount)
      throw std::length_error("a kernel takes at most 1024 parameters, of 4096 bytes in all");
    std::memcpy(&data[offset], &value, sizeof(T));
    starts[count++] = &data[offset];
    size = offset + sizeof(T);
  }

  std::span<const std::byte> bytes() const { return {data.data(), size}; }
  std::span<void *const> pointers() const { return {starts.data(), count}; }

private:
  alignas(TensorMap) std::array<std::byte, maxBytes> data;
  std::array<void *, maxCount> starts;
  size_t size = 0;
  size_t count = 0;
};

/// The nearest half-precision and bfloat16 numbers, ties to even.
uint16_t toHalfBits(double value);
uint16_t toBFloat16Bits(double value);

} // namespace nereid::runtime
