// The simulator's form of the 128-byte tensor map. Its address, fill and sizes lie where the code
// from `ptxas` for `tensormap.replace` puts them, as kernels read those. The rest is its own.

#pragma once

#include "Type.h"

#include <string>

namespace nereid::sim {

/// The unit in which wgmma and bulk copies move and swizzle data.
constexpr uint32_t chunkBytes = 16;

/// Permutes the chunks of a line of `lineBytes` (16 for no swizzle) by the address's bits from 7
/// up.
constexpr uint32_t swizzle(uint32_t address, uint32_t lineBytes) {
  return address ^ (address >> 3 & (lineBytes - chunkBytes));
}

/// `tensormap.replace` checks nothing, so any field can be wrong.
struct TensorMap {
  static constexpr unsigned maxRank = 5;
  static constexpr unsigned nanFillBit = 15;

  uint64_t address;
  uint32_t fill;
  std::array<uint32_t, maxRank> box;
  std::array<uint32_t, maxRank> sizesLessOne;
  std::array<uint32_t, maxRank> elementStrides;
  std::array<uint64_t, maxRank - 1> strides;
  uint32_t rankLessOne;
  uint32_t elementKind;
  uint32_t interleave;
  uint32_t swizzleMode;
  std::array<uint32_t, 2> unused;

  /// Empty if the map is valid, which the other functions need.
  std::string findProblem() const;

  Type elementType() const;
  uint32_t size(unsigned axis) const { return sizesLessOne[axis] + 1; }
  bool fillsWithNan() const { return fill != 0; }
  bool flushesSubnormals() const { return elementKind == 8 || elementKind == 12; }
  uint32_t lineBytes() const { return chunkBytes << swizzleMode; }
};

static_assert(sizeof(TensorMap) == 128);

} // namespace nereid::sim
