// What to prefetch in a loop, and how far ahead.

#pragma once

#include "triton/Analysis/AxisInfo.h"
#include "triton/Analysis/PointerRoots.h"

namespace mlir::triton::gpu {

/// The part of a loop's body that computes some values, in this trip and in all later ones.
struct LoopSlice {
  DenseSet<Operation *> ops;
  llvm::SetVector<BlockArgument> carried;
};

struct PipelinePlan {
  /// Each has its `kVectorAttr`, as the facts behind it may not show in the rewritten loop.
  SmallVector<LoadOp> loads;
  /// What their addresses and masks need. It has no effect but to read memory that the loop leaves
  /// alone, so it can run ahead.
  LoopSlice producer;
  /// The trips that the ring of each load holds.
  unsigned slots = 0;
};

/// Nothing if `loop` has no load that is safe and worthwhile to prefetch.
std::optional<PipelinePlan> planPipeline(scf::ForOp loop, const AxisAnalysis &axes,
                                         const PointerRoots &roots);

} // namespace mlir::triton::gpu
