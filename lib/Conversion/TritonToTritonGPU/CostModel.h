// What each choice of layouts costs, in issue slots of one warp, and which choices are worth
// trying.

#pragma once

#include "LayoutGraph.h"

#include "triton/Analysis/AxisInfo.h"

namespace mlir::triton::gpu {

using Cost = int64_t;

class CostModel {
public:
  CostModel(const LayoutGraph &graph, const AxisAnalysis &axes, const Launch &launch,
            bool savesShared);

  Cost ofNode(unsigned node, const Layout &layout) const;
  /// Given the layouts of the nodes at its two ends.
  Cost ofEdge(const Edge &edge, const Layout &from, const Layout &to) const;

  /// A valid layout to start from.
  Layout initial(unsigned node) const;
  /// The layouts that `node`, which now has `current`, would like for its own sake.
  SmallVector<Layout> wishes(unsigned node, const Layout &current) const;

private:
  Layout coalesced(Operation *access) const;
  Cost ofAccess(Operation *access, const Layout &layout) const;

  const LayoutGraph &graph;
  const AxisAnalysis &axes;
  const Launch &launch;
  bool savesShared;
  /// In one slot of each.
  unsigned ringBytes = 0;
};

/// The layouts, one of which the buffer behind `view` must have because `wgmma` reads that view.
SmallVector<nereid::FactorLayout, 2> getRequiredLayouts(Value view);

/// Whether `node` is a reduction that can deliver its result in any layout.
bool hasFlexibleResult(const Node &node, const Layout &layout);

} // namespace mlir::triton::gpu
