// Loads that are made one trip ahead, into registers.

#pragma once

#include "PipelinePlan.h"

namespace mlir::triton::gpu {

/// Those of `loop`'s loads that are small and whose wait other work would hide, with what they
/// need. `copies` is the loop's plan for rings, if it has one.
std::optional<LoopSlice> planPrefetch(scf::ForOp loop, const PointerRoots &roots,
                                      const std::optional<PipelinePlan> &copies);

/// `loop` is replaced.
void prefetch(scf::ForOp &loop, LoopSlice &slice);

} // namespace mlir::triton::gpu
