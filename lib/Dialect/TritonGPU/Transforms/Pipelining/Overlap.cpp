#include "Overlap.h"

#include "triton/Dialect/TritonGPU/Policy/Registers.h"

namespace mlir::triton::gpu {

SmallVector<WarpgroupDotOp> findLastingDots(scf::ForOp loop, RingTest isInRing) {
  auto isKept = [&](Value factor) {
    return isa<ViewType>(factor.getType()) &&
           (isInRing(factor) || loop.isDefinedOutsideOfLoop(factor));
  };
  return llvm::filter_to_vector(loop.getOps<WarpgroupDotOp>(), [&](WarpgroupDotOp dot) {
    return isKept(dot.getA()) && isKept(dot.getB()) && isa<BlockArgument>(dot.getC()) &&
           dot->hasOneUse() && isa<scf::YieldOp>(*dot->user_begin());
  });
}

WarpgroupDotOp findDeferrableDot(scf::ForOp loop, RingTest isInRing) {
  auto dots = llvm::to_vector(loop.getOps<WarpgroupDotOp>());
  if (dots.size() != 2)
    return {};
  WarpgroupDotOp last = dots[1];
  if (!isTile(last.getA().getType()) || !isInRing(last.getB()) || !last->hasOneUse() ||
      *last->user_begin() != loop.getBody()->getTerminator())
    return {};
  bool isShared = hasOp(loop, [&](Operation *op) {
    auto view = dyn_cast<ViewOp>(op);
    return view && view.getBuffer() == last.getB().getDefiningOp<ViewOp>().getBuffer() &&
           llvm::any_of(view->getUsers(), [&](Operation *user) { return user != last; });
  });
  BlockArgument sum = loop.getRegionIterArg(last->use_begin()->getOperandNumber());
  bool isNeededEarly = llvm::any_of(sum.getUsers(), [&](Operation *user) {
    return !dots[0]->isBeforeInBlock(loop.getBody()->findAncestorOpInBlock(*user));
  });
  // Two generations of its first factor are live at once.
  Type factor = last.getA().getType();
  bool fits = fitInRegisters(Launch(loop), {dots[0].getType(), last.getType(), factor, factor});
  return fits && !isNeededEarly && !isShared ? last : WarpgroupDotOp();
}

Value viewIn(OpBuilder &builder, Value view, Value slot) {
  auto copy = cast<ViewOp>(builder.clone(*view.getDefiningOp()));
  copy.getSlotMutable().assign(slot);
  return copy;
}

std::array<WarpgroupDotOp, 2> deferDot(ImplicitLocOpBuilder &builder, scf::ForOp &loop,
                                       WarpgroupDotOp dot, BlockArgument slot) {
  OpBuilder::InsertPoint inTrip = builder.saveInsertionPoint();
  builder.setInsertionPoint(loop);
  Value zeros = arith::ConstantOp::create(builder, builder.getZeroAttr(dot.getA().getType()));
  Value no = arith::ConstantIntOp::create(builder, 0, 1);
  Value yes = arith::ConstantIntOp::create(builder, 1, 1);
  BlockArgument sum = loop.getRegionIterArg(dot->use_begin()->getOperandNumber());
  BlockArgument factor = carry(loop, zeros), isDue = carry(loop, no);
  setNext(factor, dot.getA());
  setNext(isDue, yes);
  setNext(sum, dot.getC());

  auto multiply = [&](function_ref<Value(BlockArgument)> read) {
    auto product =
        WarpgroupDotOp::create(builder, dot.getLoc(), read(factor),
                               viewIn(builder, dot.getB(), read(slot)), read(sum), read(isDue));
    product->setDiscardableAttrs(dot->getDiscardableAttrDictionary());
    read(sum).replaceAllUsesExcept(product, product);
    return product;
  };
  builder.setInsertionPointAfter(loop);
  WarpgroupDotOp last = multiply([&](BlockArgument each) { return loop.getTiedLoopResult(each); });
  builder.restoreInsertionPoint(inTrip);
  WarpgroupDotOp late = multiply([](BlockArgument each) { return each; });
  dot.erase();
  return {late, last};
}

} // namespace mlir::triton::gpu
