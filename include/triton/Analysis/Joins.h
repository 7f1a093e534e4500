// Where structured control flow merges values. MLIR's `RegionBranchOpInterface` maps the same
// edges, but only for a whole op at once, where the analyses ask about one use at a time.

#pragma once

#include "mlir/IR/Operation.h"

namespace mlir::triton {

/// One variable of a loop or conditional: each of `outputs` takes the value of one of `inputs`.
struct Join {
  SmallVector<OpOperand *, 2> inputs;
  SmallVector<Value, 2> outputs;
};

/// The joins of an `scf.for`, `scf.while` or `scf.if`; none for any other op.
SmallVector<Join> getJoins(Operation *op);

/// The values that may take the value of `use` unchanged, because it is the input of a join.
SmallVector<Value, 2> getJoinedValues(OpOperand &use);

/// How many loops are around `op`.
unsigned getLoopDepth(Operation *op);

} // namespace mlir::triton
