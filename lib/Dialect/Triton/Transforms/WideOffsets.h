// Computes pointers and offsets a second time, in 64 bits.

#pragma once

#include "triton/Dialect/Triton/IR/Dialect.h"

namespace mlir::triton {

/// The operands of `op` through which its result is widened; none if it is taken as it is.
SmallVector<Value> getWidenedOperands(Operation *op);

struct WideningRules {
  function_ref<SmallVector<Value>(Operation *)> through = getWidenedOperands;
  /// Whether the wide values are to take the narrow ones' place. Then they keep their hints, and
  /// loops count in 64 bits.
  bool replaces = false;
};

/// The values on the way to `uses` that a 32-bit sum, difference or product may have wrapped.
DenseSet<Value> findWrapping(FuncOp function, ArrayRef<OpOperand *> uses, WideningRules rules);

/// For each use, what its value would be if nothing had wrapped on the way to it; null where
/// nothing can. Loops and branches that carry the values are replaced.
SmallVector<Value> widenOffsets(FuncOp function, ArrayRef<OpOperand *> uses,
                                WideningRules rules = {});

} // namespace mlir::triton
