// Splits an `mma.sync` dot along `k`, so that fetching fragments overlaps multiplying them.

#pragma once

#include "Rings.h"

namespace mlir::triton::gpu {

/// Applies to a dot of several steps that is the only reader of `rings`. Gives one dot for each
/// step, whose fragments are fetched ahead of the step before; none if there is no such dot.
SmallVector<DotOp> splitSoleDot(scf::ForOp loop, Rings &rings);

} // namespace mlir::triton::gpu
