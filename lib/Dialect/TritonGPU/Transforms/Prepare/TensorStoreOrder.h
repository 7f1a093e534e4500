// Tensor stores land in any order, unless the thread that starts them waits in between.

#pragma once

#include "triton/Analysis/PointerRoots.h"

namespace mlir::triton::gpu {

/// Those of the descriptor `stores` and reductions, given in program order, that have to wait for
/// the earlier ones to land.
DenseSet<Operation *> findWaitingStores(ArrayRef<Operation *> stores, const PointerRoots &roots);

} // namespace mlir::triton::gpu
