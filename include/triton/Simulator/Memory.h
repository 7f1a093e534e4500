// How a launch describes its tensors, to the simulator and to any other device.

#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace nereid::sim {

/// What memory that nothing has written holds in every two bytes: a NaN in all types of float.
constexpr uint16_t unwrittenPattern = 0x7ff5;

/// The elements of a tensor that has not all of its allocation: runs of bytes, which repeat along
/// axes that do not overlap.
struct View {
  uint64_t begin = 0;
  uint64_t runBytes = 0;
  /// The stride in bytes and the length of each, the greatest stride first.
  std::vector<std::pair<uint64_t, uint64_t>> axes;
};

/// The memory behind a pointer argument: the whole allocation, of which the argument may be a view.
struct Buffer {
  /// The argument's name, for fault reports.
  std::string_view name;
  uint64_t begin = 0;
  uint64_t size = 0;
  /// The address that the kernel receives; reports give offsets from here.
  uint64_t pointer = 0;
  uint32_t elementSize = 1;
  bool writable = true;
  bool isFloat = false;
  /// If it is set, the bytes between and around the elements are out of bounds too.
  std::optional<View> view{};
};

/// The arguments of `cuTensorMapEncodeTiled` for a tensor that is not interleaved and of which
/// every element is copied. The enumerations have the values of `cuda.h`.
struct TiledTensor {
  uint32_t dataType = 0;
  uint32_t rank = 0;
  uint64_t address = 0;
  /// Innermost dimension first.
  std::array<uint64_t, 5> shape{};
  /// In bytes, of dimensions 1 and up.
  std::array<uint64_t, 4> strides{};
  std::array<uint32_t, 5> box{};
  uint32_t swizzle = 0;
  uint32_t outOfBoundsFill = 0;
};

} // namespace nereid::sim
