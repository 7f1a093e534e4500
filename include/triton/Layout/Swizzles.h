// The shared layouts that the hardware itself reads and writes, for `wgmma` and tensor copies.

#pragma once

#include "triton/Layout/Layout.h"

#include <optional>

namespace nereid {

/// Rows of up to 128 bytes, in which the 16-byte pieces are permuted by the row's number. A tile
/// with longer rows is cut into columns of that width, which lie one after the other.
struct HardwareLayout {
  /// The length of a row; 0 if nothing is permuted.
  unsigned swizzleBytes;
  /// From tile bits to an element's index before the permutation, which instructions are given.
  BitMatrix unswizzled;
  unsigned elementBytes;

  /// From tile bits to the element's real index.
  BitMatrix address() const;
  /// As a tensor map numbers it.
  unsigned swizzleMode() const { return swizzleBytes ? log2Exact(swizzleBytes) - 4 : 0; }
};

/// How a factor of `wgmma` lies in shared memory.
struct FactorLayout : HardwareLayout {
  /// Whether rows run along the factor's own axis and not along `k`.
  bool isTransposed;
  /// The descriptor, but for its start address.
  uint64_t descriptorFields;
};

/// The layouts that `wgmma` can read for a tile whose `k` axis has the tile bits `depth`.
llvm::SmallVector<FactorLayout, 2> getFactorLayouts(unsigned tileBits, Bits depth,
                                                    unsigned elementBytes);

/// How a block is copied by the tensor memory accelerator: in boxes of one shape.
struct BoxLayout : HardwareLayout {
  llvm::SmallVector<int64_t> box;
  /// The tile bits that number the boxes.
  Bits boxes;
};

BoxLayout getBoxLayout(Shape block, unsigned elementBytes);

} // namespace nereid
