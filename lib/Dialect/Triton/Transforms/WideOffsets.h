// Computes pointers and offsets a second time, in 64 bits.

#pragma once

#include "triton/Dialect/Triton/IR/Dialect.h"

namespace mlir::triton {

/// The operands of `op` through which its result is widened; none if it is taken as it is.
SmallVector<Value> getWidenedOperands(Operation *op);

/// For each use, what its value would be if no 32-bit sum, difference or product had wrapped on the
/// way to it; null where there is no such op. Loops and branches that carry the values are
/// replaced.
SmallVector<Value> widenOffsets(FuncOp function, ArrayRef<OpOperand *> uses);

} // namespace mlir::triton
