// Keeps padding from the functions that run on each element, and from what they combine.

#pragma once

#include "TileBuilder.h"

namespace mlir::triton {

/// `op` is a `tt.reduce` or a `tt.scan`, and may be replaced. `valid` tells elements from padding.
void guardCombiner(Operation *op, Value valid);

/// Replaces `op`, a `tt.map_elementwise`, or a call or assembly that takes one element at a time.
void guardElementwise(Operation *op, Value valid);

} // namespace mlir::triton
