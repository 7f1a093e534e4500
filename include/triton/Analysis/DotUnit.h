// Which instructions carry out a dot.

#pragma once

#include "triton/Dialect/TritonGPU/IR/Dialect.h"
#include "triton/Layout/Fragments.h"

namespace mlir::triton::gpu {

/// On a tf32 dot whose `a` comes from another dot: see `MmaFragments::Form::Chained`.
constexpr llvm::StringLiteral kChainedAttr = "ttg.chained";

nereid::DotBits getDotBits(Operation *dot);

/// Whether the target, the shape and the number of warps let `dot` run on `wgmma`.
bool suitsWarpgroups(DotOp dot);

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
