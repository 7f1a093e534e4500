#include "triton/Layout/Swizzles.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/Sequence.h"

#include <algorithm>

namespace nereid {
namespace {

constexpr unsigned kPieceBytes = 16;
constexpr unsigned kShortestRow = 32;
constexpr unsigned kLongestRow = 128;
/// The pattern repeats after this many rows.
constexpr unsigned kPatternRows = 8;
constexpr int64_t kLongestBoxSide = 256;

/// Gives the address bits to each of `groups` of tile bits in turn.
BitMatrix inOrder(unsigned tileBits, std::initializer_list<Bits> groups) {
  BitList order;
  for (Bits group : groups)
    llvm::append_range(order, splitBits(group));
  return BitMatrix(order).transposed(tileBits);
}

/// The length of a row along `inner`, or 0 if the tile is too small for the pattern.
unsigned chooseRowBytes(unsigned tileBits, Bits inner, unsigned elementBytes) {
  unsigned bytes = elementBytes << std::popcount(inner);
  bool fits = bytes >= kShortestRow && (1U << (tileBits - std::popcount(inner))) >= kPatternRows;
  return fits ? std::min(bytes, kLongestRow) : 0;
}

} // namespace

BitMatrix HardwareLayout::address() const {
  BitMatrix swizzled = unswizzled;
  for (unsigned bit : llvm::seq(swizzleBytes ? swizzled.size() : 0))
    swizzled[bit] ^=
        (swizzled[bit] * elementBytes / kPatternRows & (swizzleBytes - kPieceBytes)) / elementBytes;
  return swizzled;
}

llvm::SmallVector<FactorLayout, 2> getFactorLayouts(unsigned tileBits, Bits depth,
                                                    unsigned elementBytes) {
  llvm::SmallVector<FactorLayout, 2> layouts;
  for (bool isTransposed : {false, true}) {
    Bits inner = isTransposed ? lowBits(tileBits) & ~depth : depth;
    Bits outer = lowBits(tileBits) & ~inner;
    unsigned rowBytes = chooseRowBytes(tileBits, inner, elementBytes);
    if (!rowBytes || (isTransposed && elementBytes != 2))
      continue;
    Bits inRow = depositBits(rowBytes / elementBytes - 1, inner);
    uint64_t nextColumn = uint64_t(rowBytes) << std::popcount(outer);
    uint64_t nextPattern = uint64_t(rowBytes) * kPatternRows;
    uint64_t mode = 1 + log2Exact(kLongestRow / rowBytes);
    layouts.push_back({{rowBytes, inOrder(tileBits, {inRow, outer, inner & ~inRow}), elementBytes},
                       isTransposed,
                       (isTransposed ? nextColumn / kPieceBytes : 1) << 16 |
                           nextPattern / kPieceBytes << 32 | mode << 62});
  }
  return layouts;
}

BoxLayout getBoxLayout(Shape block, unsigned elementBytes) {
  unsigned tileBits = tileBitsOf(block);
  Bits inner = axisBits(block, block.size() - 1);
  unsigned rowBytes = chooseRowBytes(tileBits, inner, elementBytes);
  llvm::SmallVector<int64_t> box;
  Bits inBox = 0;
  for (auto [axis, extent] : llvm::enumerate(block)) {
    bool isRow = rowBytes && axis + 1 == block.size();
    box.push_back(isRow ? rowBytes / elementBytes : std::min(extent, kLongestBoxSide));
    inBox |= depositBits(box.back() - 1, axisBits(block, axis));
  }
  Bits boxes = lowBits(tileBits) & ~inBox;
  return {{rowBytes, inOrder(tileBits, {inBox, boxes & ~inner, boxes & inner}), elementBytes},
          box,
          boxes};
}

} // namespace nereid
