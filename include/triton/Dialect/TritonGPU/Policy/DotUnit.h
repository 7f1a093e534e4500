// Which instructions carry out a dot.

#pragma once

#include "triton/Dialect/TritonGPU/IR/Dialect.h"
#include "triton/Layout/Fragments.h"

namespace mlir::triton::gpu {

nereid::DotBits getDotBits(Operation *dot);

/// The best instructions that the target, the types, the shape and the number of warps allow.
DotUnit chooseUnit(DotOp dot);
/// What `ttg-prepare-dots` has chosen, or for a pass that runs alone what it would.
DotUnit getUnit(DotOp dot);

/// The shared layouts that `wgmma` can read factor `operand` in, given its view's type.
SmallVector<nereid::FactorLayout, 2> getFactorLayouts(Type view, unsigned operand);

/// The fragments of `op` if it is a dot on the tensor cores. Any other dot runs on fused
/// multiply-adds, in whatever layout its accumulator has.
std::optional<nereid::MmaFragments> getMmaFragments(Operation *op);

/// The layouts that the operands `a` and `b` must have for this layout of the accumulator.
std::array<Layout, 2> getOperandLayouts(Operation *dot, const Layout &accumulator);

/// The PTX names of the elements of a factor and of an accumulator on the tensor cores.
StringRef getFactorTypeName(Type tile);
StringRef getSumTypeName(Type tile);

/// How `op`, which reads or writes a view, sees its tile.
nereid::SharedUser getSharedUser(Operation *op);

} // namespace mlir::triton::gpu
