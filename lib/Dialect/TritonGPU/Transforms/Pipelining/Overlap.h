// The warpgroup dots that can run beside the rest of their loop.

#pragma once

#include "RunAhead.h"

namespace mlir::triton::gpu {

/// Whether a view shows a slot of one of the loop's rings.
using RingTest = function_ref<bool(Value)>;

/// The dots that only accumulate, from factors that stay in shared memory.
SmallVector<WarpgroupDotOp> findLastingDots(scf::ForOp loop, RingTest isInRing);

/// The second of two dots, if it accumulates what is computed from the first's result, and is the
/// only reader of its ring.
WarpgroupDotOp findDeferrableDot(scf::ForOp loop, RingTest isInRing);

/// Has each trip but the first run `dot` for the trip before, at the builder's place in the loop,
/// on the slot that the loop carries in `slot`. Gives that op, and the last trip's, behind the
/// loop.
std::array<WarpgroupDotOp, 2> deferDot(ImplicitLocOpBuilder &builder, scf::ForOp &loop,
                                       WarpgroupDotOp dot, BlockArgument slot);

/// What `view` shows of its own slot, in `slot`.
Value viewIn(OpBuilder &builder, Value view, Value slot);

} // namespace mlir::triton::gpu
