// Slices and reshapes of padded tiles, from the ops that tiles of powers of two have.

#pragma once

#include "TileBuilder.h"

namespace mlir::triton {

/// What `op` gives. Its operand and result are padded already.
Value expandSlice(SliceOp op, unsigned threads);

/// The same for a reshape, whose shapes were `from` and `to` before they were padded.
Value expandReshape(ReshapeOp op, ArrayRef<int64_t> from, ArrayRef<int64_t> to, unsigned threads);

} // namespace mlir::triton
