#include "RunAhead.h"

namespace mlir::triton::gpu {

BlockArgument carry(scf::ForOp &loop, Value initial) {
  IRRewriter rewriter(loop);
  SmallVector<Value> inits(loop.getInits());
  inits.push_back(initial);
  auto longer = scf::ForOp::create(rewriter, loop.getLoc(), loop.getLowerBound(),
                                   loop.getUpperBound(), loop.getStep(), inits);
  longer->setDiscardableAttrs(loop->getDiscardableAttrDictionary());
  longer.getRegion().takeBody(loop.getRegion());
  BlockArgument carried = longer.getBody()->addArgument(initial.getType(), initial.getLoc());
  cast<scf::YieldOp>(longer.getBody()->getTerminator()).getResultsMutable().append(carried);
  rewriter.replaceOp(loop, longer.getResults().drop_back());
  loop = longer;
  return carried;
}

void setNext(Value carried, Value next) {
  auto loop = cast<scf::ForOp>(carried.getParentBlock()->getParentOp());
  loop.getTiedLoopYieldedValue(cast<BlockArgument>(carried))->set(next);
}

bool hasInnerLoop(scf::ForOp loop) {
  return hasOp(loop, [&](Operation *op) { return op != loop && isa<LoopLikeOpInterface>(op); });
}

bool ordersAccesses(scf::ForOp loop) {
  return loop.getUnsignedCmp() || hasOp(loop, [](Operation *op) {
           return isa<BarrierOp, AssertOp, SignalWaitOp>(op) || acquiresForProgram(op) ||
                  (isa<ElementwiseInlineAsmOp>(op) && !isMemoryEffectFree(op));
         });
}

Value maskedBy(ImplicitLocOpBuilder &builder, Value mask, Value condition, Type pointerType) {
  if (isTile(pointerType))
    condition = SplatOp::create(builder, getI1SameShape(pointerType), condition);
  return mask ? arith::AndIOp::create(builder, mask, condition) : condition;
}

bool LoopSlice::readsStableMemory(LoadOp load) const {
  return !load.getIsVolatile() && !roots->of(load.getPtr()).anyCommon(written);
}

bool LoopSlice::canRunAhead(Operation *op) const {
  if (auto load = dyn_cast<LoadOp>(op))
    return readsStableMemory(load);
  // Repeating anything heavier would cost more than prefetching gains.
  return isMemoryEffectFree(op) &&
         !hasOp(op,
                llvm::IsaPred<DotOp, ScanOp, GatherOp, HistogramOp, ReduceOp, LoopLikeOpInterface>);
}

bool LoopSlice::extend(SmallVector<Value> values) {
  LoopSlice larger = *this;
  while (!values.empty()) {
    Value value = values.pop_back_val();
    if (!value || value.getParentBlock() != body || value == loop().getInductionVar())
      continue;
    if (auto argument = dyn_cast<BlockArgument>(value)) {
      if (larger.carried.insert(argument))
        values.push_back(loop().getTiedLoopYieldedValue(argument)->get());
    } else if (Operation *op = value.getDefiningOp(); larger.ops.insert(op).second) {
      if (!canRunAhead(op))
        return false;
      op->walk([&](Operation *inner) { llvm::append_range(values, inner->getOperands()); });
    }
  }
  *this = std::move(larger);
  return true;
}

SmallVector<Value> LoopSlice::getInputs() const {
  SmallVector<Value> inputs{loop().getLowerBound(), loop().getUpperBound(), loop().getStep()};
  for (BlockArgument argument : carried)
    inputs.append(
        {loop().getTiedLoopInit(argument)->get(), loop().getTiedLoopYieldedValue(argument)->get()});
  for (Operation &op : *body)
    if (ops.contains(&op))
      op.walk([&](Operation *inner) { llvm::append_range(inputs, inner->getOperands()); });
  return inputs;
}

LoopSlice::Cursor LoopSlice::start(ImplicitLocOpBuilder &builder) {
  // The upper bound less one step, saturating, so that the test for a next trip cannot wrap.
  scf::ForOp range = loop();
  Type type = range.getStep().getType();
  Value least = arith::ConstantOp::create(
      builder,
      builder.getIntegerAttr(type, APInt::getSignedMinValue(type.getIntOrFloatBitWidth())));
  Value floor = builder.createOrFold<arith::AddIOp>(least, range.getStep());
  lastCounter = builder.createOrFold<arith::SubIOp>(
      builder.createOrFold<arith::MaxSIOp>(range.getUpperBound(), floor), range.getStep());

  Cursor cursor{range.getLowerBound(),
                builder.createOrFold<arith::CmpIOp>(arith::CmpIPredicate::slt,
                                                    range.getLowerBound(), range.getUpperBound())};
  for (BlockArgument argument : carried)
    cursor.push_back(range.getTiedLoopInit(argument)->get());
  return cursor;
}

LoopSlice::Cursor LoopSlice::run(ImplicitLocOpBuilder &builder, const Cursor &cursor,
                                 function_ref<void(IRMapping &)> use) const {
  IRMapping ahead;
  ahead.map(loop().getInductionVar(), cursor[0]);
  ahead.map(carried, ArrayRef(cursor).drop_front(2));
  bool mayDivide = false;
  for (Operation &op : *body) {
    if (!ops.contains(&op))
      continue;
    if (auto load = dyn_cast<LoadOp>(builder.clone(op, ahead))) {
      OpBuilder::InsertionGuard restore(builder);
      builder.setInsertionPoint(load);
      load.getMaskMutable().assign(
          maskedBy(builder, load.getMask(), exists(cursor), load.getPtr().getType()));
    } else {
      mayDivide |= op.getNumRegions() > 0 || !isSpeculatable(&op);
    }
  }
  use(ahead);

  Value hasNext = arith::CmpIOp::create(builder, arith::CmpIPredicate::slt, cursor[0], lastCounter);
  Cursor next{arith::AddIOp::create(builder, cursor[0], loop().getStep()),
              arith::AndIOp::create(builder, exists(cursor), hasNext)};
  for (BlockArgument argument : carried)
    next.push_back(ahead.lookupOrDefault(loop().getTiedLoopYieldedValue(argument)->get()));
  // A division must not see the values of trips that do not exist, so the slice stops short.
  for (auto [after, before] : llvm::zip(next, cursor))
    if (mayDivide && after != exists(next))
      after = arith::SelectOp::create(builder, exists(next), after, before);
  return next;
}

} // namespace mlir::triton::gpu
