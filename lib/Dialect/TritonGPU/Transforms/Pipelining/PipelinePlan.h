// What to prefetch in a loop, and how far ahead.

#pragma once

#include "RunAhead.h"

#include "triton/Analysis/AxisInfo.h"

namespace mlir::triton::gpu {

struct PipelinePlan {
  /// What the loads' addresses and masks need.
  LoopSlice producer;
  /// Each `tt.load` has its `kVectorAttr`, as the facts behind it may not show once it is copied.
  SmallVector<Operation *> loads = {};
  /// The trips that the ring of each load holds.
  unsigned slots = 0;
  /// Whether the trips that should be in flight take every slot, so that none is spare.
  bool isTight = false;
  /// For the inner loop of a flattened nest, what its first trips need of the outer loop's body.
  std::optional<LoopSlice> outer = {};
};

bool feedsDot(Operation *load);

/// Nothing if `loop` has no load that is safe and worthwhile to prefetch.
std::optional<PipelinePlan> planPipeline(scf::ForOp loop, const AxisAnalysis &axes,
                                         const PointerRoots &roots);

} // namespace mlir::triton::gpu
