#pragma once

#include "CostModel.h"

namespace mlir::triton::gpu {

/// A layout for each node of `graph`, at a low total cost.
///
/// Each wish of a node spreads along the edges, as the layouts that would need no conversion. A
/// minimum cut then finds the best set of nodes to adopt them, given what all the others have.
SmallVector<Layout, 0> solveLayouts(const LayoutGraph &graph, const CostModel &costs);

} // namespace mlir::triton::gpu
