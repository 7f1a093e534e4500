// Which instructions carry out a dot.

#pragma once

#include "triton/Dialect/TritonGPU/IR/Dialect.h"
#include "triton/Layout/Fragments.h"

namespace mlir::triton::gpu {

nereid::DotBits getDotBits(Operation *dot);

/// The fragments of `dot` if it runs on `mma.sync`. Any other runs on fused multiply-adds, in
/// whatever layout its accumulator has.
std::optional<nereid::MmaFragments> getMmaFragments(DotOp dot);

/// The layouts that the operands `a` and `b` must have for this layout of the accumulator.
std::array<Layout, 2> getOperandLayouts(DotOp dot, const Layout &accumulator);

/// The PTX names of the elements of a factor and of an accumulator on the tensor cores.
StringRef getFactorTypeName(Type tile);
StringRef getSumTypeName(Type tile);

/// How `op`, which reads or writes a view, sees its tile.
nereid::SharedUser getSharedUser(Operation *op);

} // namespace mlir::triton::gpu
