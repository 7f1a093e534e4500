#pragma once

#include "Lowering.h"

#include "triton/Layout/WarpConversion.h"

namespace mlir::triton::gpu {

/// Carries out `plan` on the `elements` that this thread holds in the layout `from`.
Registers convertWithinWarps(Emitter &emit, const nereid::WarpConversion &plan, const Layout &from,
                             const Registers &elements);

} // namespace mlir::triton::gpu
