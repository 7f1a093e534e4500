// The part of a kernel that one warp can run by itself to compute some scalars.

#pragma once

#include "triton/Analysis/PointerRoots.h"

namespace mlir::triton::gpu {

/// Some scalars, all that they are computed from, and the loops and branches around all those.
class ScalarSlice {
public:
  ScalarSlice(FuncOp function, const PointerRoots &roots)
      : roots(roots), written(roots.writtenIn(function)) {}

  /// Fails if `values` need a tile, a `while` loop, or memory that the kernel writes.
  bool add(ValueRange values);
  /// Adds what decides how often `op` runs.
  bool addControl(Operation *op);
  bool contains(Operation *op) const { return ops.contains(op); }

  /// One mapping for each program whose values are computed. They take the same path.
  using Programs = MutableArrayRef<IRMapping>;
  /// Copies the slice's part of `source`, and lets `visit` add code in the place of any other op.
  /// The second program, if there is one, is the other of a pair.
  void clone(OpBuilder &builder, Block &source, Programs programs,
             function_ref<void(Operation *)> visit) const;

private:
  bool addOp(Operation *op, SmallVectorImpl<Value> &pending);
  void cloneControl(OpBuilder &builder, Operation *op, Programs programs,
                    function_ref<void(Operation *)> visit) const;

  const PointerRoots &roots;
  PointerRoots::Set written;
  DenseSet<Operation *> ops;
  /// The results of loops and branches that are needed, which stand for their variables.
  DenseSet<Value> variables;
};

} // namespace mlir::triton::gpu
