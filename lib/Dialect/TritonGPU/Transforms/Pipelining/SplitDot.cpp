#include "SplitDot.h"

#include "triton/Dialect/TritonGPU/Policy/DotUnit.h"

using namespace nereid;

namespace mlir::triton::gpu {
namespace {

unsigned getStepBits(Value factor) {
  return MmaFragments::depthBits(getElementBytes(factor.getType()));
}

DotOp findSoleDot(scf::ForOp loop, const Rings &rings) {
  SmallVector<Operation *> readers = rings.findReaders(loop);
  if (rings.plan.slots < 2 || rings.signals || readers.size() != 2 || !readers[0]->hasOneUse())
    return {};
  auto dot = dyn_cast<DotOp>(*readers[0]->user_begin());
  if (!dot || dot->getParentOp() != loop || !getMmaFragments(dot) ||
      !llvm::is_contained(readers, dot.getA().getDefiningOp()) ||
      !llvm::is_contained(readers, dot.getB().getDefiningOp()))
    return {};
  return getDotBits(dot).k > getStepBits(dot.getA()) ? dot : DotOp();
}

/// Reads the part of a factor that one step needs.
Value readStep(ImplicitLocOpBuilder &builder, DotOp dot, unsigned operand, unsigned step) {
  auto read = dot->getOperand(operand).getDefiningOp<LocalLoadOp>();
  auto whole = read.getView().getDefiningOp<ViewOp>();
  SmallVector<int64_t> shape(getShape(read.getType()));
  unsigned axis = shape.size() - 1 - operand;
  Bits steps = depositBits(~lowBits(getStepBits(read)), axisBits(shape, axis));
  BitMatrix toWhole(splitBits(lowBits(tileBitsOf(shape)) & ~steps));
  shape[axis] = int64_t(1) << getStepBits(read);
  Value view =
      ViewOp::create(builder, whole.getBuffer(), whole.getSlot(), shape,
                     toWhole.then(whole.getMap()), whole.getMap()(depositBits(step, steps)));
  return LocalLoadOp::create(builder, read.getLoc(), view);
}

} // namespace

SmallVector<DotOp> splitSoleDot(scf::ForOp loop, Rings &rings) {
  DotOp dot = findSoleDot(loop, rings);
  if (!dot)
    return {};
  ImplicitLocOpBuilder &builder = rings.builder;
  builder.setInsertionPoint(dot);
  auto fetch = [&](unsigned step) {
    return std::array{readStep(builder, dot, 0, step), readStep(builder, dot, 1, step)};
  };
  unsigned count = getShape(dot.getA().getType()).back() >> getStepBits(dot.getA());
  SmallVector<DotOp> steps;
  std::array<Value, 2> next = fetch(0);
  Value sum = dot.getC();
  for (unsigned step : llvm::seq(count)) {
    auto [a, b] = std::exchange(next, step + 1 < count ? fetch(step + 1) : next);
    steps.push_back(cast<DotOp>(builder.clone(*dot)));
    steps.back()->setOperands({a, b, sum});
    sum = steps.back();
  }
  dot.replaceAllUsesWith(sum);
  dot.erase();
  return steps;
}

} // namespace mlir::triton::gpu
