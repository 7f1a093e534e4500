// Proves that a load through pointers reads a box of a strided array, and makes it a tensor load.

#pragma once

#include "triton/Analysis/AxisInfo.h"
#include "triton/Analysis/PointerRoots.h"

namespace mlir::triton::gpu {

/// A constant times some scalars.
struct Stride {
  int64_t factor = 0;
  SmallVector<Value, 1> scalars = {};
  bool is(int64_t constant) const { return factor == constant && scalars.empty(); }
};

/// Rows of consecutive elements, of which the mask keeps some first rows and columns.
struct Box {
  /// The axis of the tile along which elements are consecutive.
  unsigned inner;
  BlockArgument base;
  /// The address of the first element.
  Value first;
  /// In elements. Its scalars are arguments of the kernel.
  Stride rowStride;
  /// For each axis of the tile, how many positions are read, as an `i64`; null for all.
  std::array<Value, 2> extents;
};

/// Leaves scalar ops before `load`, which are dead unless the box is used. `axes` presumes indices.
std::optional<Box> findBox(LoadOp load, const AxisAnalysis &axes, const PointerRoots &roots);

/// Replaces `load`. The kernel gets one more parameter, unless it has a map for such boxes.
TensorLoadOp loadAsTensor(LoadOp load, const Box &box);

} // namespace mlir::triton::gpu
