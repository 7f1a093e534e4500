#pragma once

#include "triton/Layout/Layout.h"

/// How reductions and scans pass partial results between warps.
namespace nereid {

/// Partial results form a tile of their own, which goes once through shared memory to a layout in
/// which no warp bit lies on the axis.
struct PartialExchange {
  /// The source's tile bits that were combined within each warp beforehand.
  Bits combined;
  /// What is left of the axis, in the partial tile's bits.
  Bits axis;
  Layout from;
  Layout to;
};

inline bool crossesWarps(const Layout &layout, Bits axis) { return (layout.inWarps() & axis) != 0; }

/// For a reduction along `axis` that crosses warps. Its result may be given any layout.
PartialExchange planReduceExchange(const Layout &source, Bits axis, const Layout &result);

/// For a scan along `axis` that crosses warps: the totals of the runs that lie within one warp.
PartialExchange planScanExchange(const Layout &source, Bits axis);

/// A layout like `source` in which fewer of the thread bits in `threadBits` lie on `axis`, because
/// they have traded places with register bits that do not.
Layout moveOffAxis(const Layout &source, Bits axis, Bits threadBits);

} // namespace nereid
