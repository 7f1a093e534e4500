#include "PipelinePlan.h"

#include "triton/Analysis/DotUnit.h"
#include "triton/Dialect/TritonGPU/Transforms/Passes.h"

using namespace nereid;

namespace mlir::triton::gpu {

#define GEN_PASS_DEF_PIPELINEPASS
#include "triton/Dialect/TritonGPU/Transforms/Passes.h.inc"

namespace {

bool mayDivide(Operation *op) {
  return op->getNumRegions() > 0 || op->hasAttr(kCheckedAttr) ||
         (!isa<LoadOp>(op) && !isSpeculatable(op));
}

/// Rewrites one loop as its plan says.
class Pipeliner {
public:
  Pipeliner(scf::ForOp loop, PipelinePlan plan)
      : loop(loop), plan(std::move(plan)), builder(loop.getLoc(), loop) {}

  void run();

private:
  /// Where the producer stands: its counter, whether the loop has that trip, and the values that it
  /// carries.
  using Cursor = SmallVector<Value>;

  Value i32(int64_t value) { return arith::ConstantIntOp::create(builder, value, 32); }
  Value maskedBy(Value mask, Value condition, Type pointerType);
  Value carry(Value initial);
  void setNext(Value carried, Value next);

  void separateFillValue(LoadOp load);
  void readFromRing(Value tile, Value ring, const BitMatrix &toBuffer);
  DotOp findSoleDot();
  Cursor emitPrologue(bool fillEverySlot);
  Cursor produce(const Cursor &cursor, Value into, bool fillEverySlot);
  void emitWait(unsigned pending);
  void refill(const Cursor &cursor);
  void overlapFragments(DotOp dot, const Cursor &cursor);
  Value readStep(DotOp dot, unsigned operand, Value from, unsigned step);

  scf::ForOp loop;
  PipelinePlan plan;
  ImplicitLocOpBuilder builder;
  /// The producer's ops, in order.
  SmallVector<Operation *> producer;
  SmallVector<Value> rings;
  SmallVector<LocalLoadOp> reads;
  /// Counters from this one up have no trip after theirs.
  Value lastCounter;
  /// The slot of the running trip, and that of the next.
  Value slot, nextSlot;
};

Value Pipeliner::maskedBy(Value mask, Value condition, Type pointerType) {
  if (isTile(pointerType))
    condition = SplatOp::create(builder, getI1SameShape(pointerType), condition);
  return mask ? arith::AndIOp::create(builder, mask, condition) : condition;
}

/// Adds a variable to the loop. It keeps its value until `setNext` says otherwise.
Value Pipeliner::carry(Value initial) {
  IRRewriter rewriter(builder.getContext());
  OpBuilder::InsertPoint point = builder.saveInsertionPoint();
  bool isAtLoop = point.getPoint() == Block::iterator(loop);
  auto longer = scf::ForOp::create(
      rewriter, loop.getLoc(), loop.getLowerBound(), loop.getUpperBound(), loop.getStep(),
      llvm::to_vector(llvm::concat<Value>(loop.getInits(), ValueRange(initial))));
  loop->getBlock()->getOperations().insert(Block::iterator(loop), longer);
  longer->setDiscardableAttrs(loop->getDiscardableAttrDictionary());
  longer.getRegion().takeBody(loop.getRegion());
  Value carried = longer.getBody()->addArgument(initial.getType(), initial.getLoc());
  cast<scf::YieldOp>(longer.getBody()->getTerminator()).getResultsMutable().append(carried);
  rewriter.replaceOp(loop, longer.getResults().drop_back());
  loop = longer;
  if (isAtLoop)
    builder.setInsertionPoint(loop);
  return carried;
}

void Pipeliner::setNext(Value carried, Value next) {
  loop.getTiedLoopYieldedValue(cast<BlockArgument>(carried))->set(next);
}

/// Copies fill with zeros, so any other fill value is put in when the tile is read.
void Pipeliner::separateFillValue(LoadOp load) {
  Value other = load.getOther();
  if (!other || matchPattern(other, m_Zero()) || matchPattern(other, m_PosZeroFloat()))
    return;
  builder.setInsertionPointAfter(load);
  auto filled = arith::SelectOp::create(builder, load.getLoc(), load.getMask(), load, other);
  load.getResult().replaceAllUsesExcept(filled, filled);
}

/// Each dot reads its own copy, through any transposition, as each wants a layout of its own.
void Pipeliner::readFromRing(Value tile, Value ring, const BitMatrix &toBuffer) {
  auto read = [&] {
    Value view = ViewOp::create(builder, ring, slot, getShape(tile.getType()), toBuffer, 0);
    return reads.emplace_back(LocalLoadOp::create(builder, tile.getLoc(), view));
  };
  Value common;
  for (OpOperand &use : llvm::make_early_inc_range(tile.getUses())) {
    Operation *user = use.getOwner();
    if (isa<TransOp, ReshapeOp, ExpandDimsOp>(user)) {
      readFromRing(user->getResult(0), ring, getSourceMap(user)->then(toBuffer));
      user->erase();
    } else if (isa<DotOp>(user) && use.getOperandNumber() < 2) {
      builder.setInsertionPoint(user);
      use.set(read());
    } else {
      builder.setInsertionPointAfterValue(tile);
      use.set(common = common ? common : read());
    }
  }
}

/// The dot that is the only reader of the rings and takes several steps along `k`, if there is one.
DotOp Pipeliner::findSoleDot() {
  if (plan.slots < 2 || reads.size() != 2 || !reads[0]->hasOneUse())
    return {};
  auto dot = dyn_cast<DotOp>(*reads[0]->user_begin());
  if (!dot || dot->getBlock() != loop.getBody() || !getMmaFragments(dot) ||
      !llvm::is_contained(reads, dot.getA().getDefiningOp()) ||
      !llvm::is_contained(reads, dot.getB().getDefiningOp()))
    return {};
  unsigned stepBits = MmaFragments::depthBits(getElementBytes(dot.getA().getType()));
  return getDotBits(dot).k > stepBits ? dot : DotOp();
}

/// Starts the copies of the trip at `cursor`. If the loop has no such trip, the slot is left alone,
/// or with `fillEverySlot` zeroed.
Pipeliner::Cursor Pipeliner::produce(const Cursor &cursor, Value into, bool fillEverySlot) {
  Value counter = cursor[0];
  Value exists = cursor[1];
  IRMapping ahead;
  ahead.map(loop.getInductionVar(), counter);
  ahead.map(plan.producer.carried, ArrayRef(cursor).drop_front(2));
  for (Operation *op : producer)
    if (auto load = dyn_cast<LoadOp>(builder.clone(*op, ahead))) {
      OpBuilder::InsertionGuard restore(builder);
      builder.setInsertionPoint(load);
      load.getMaskMutable().assign(maskedBy(load.getMask(), exists, load.getPtr().getType()));
    }

  for (auto [load, ring] : llvm::zip(plan.loads, rings)) {
    Value pointer = ahead.lookupOrDefault(load.getPtr());
    Value mask = load.getMask() ? ahead.lookupOrDefault(load.getMask()) : Value();
    if (fillEverySlot)
      mask = maskedBy(mask, exists, pointer.getType());
    auto copy = AsyncCopyOp::create(
        builder, load.getLoc(), pointer, ViewOp::create(builder, ring, into), mask,
        fillEverySlot ? Value() : exists, load.getCache(), load.getEvict());
    copy->setAttr(kVectorAttr, load->getAttr(kVectorAttr));
  }
  AsyncCommitOp::create(builder);

  Value hasNext = arith::CmpIOp::create(builder, arith::CmpIPredicate::slt, counter, lastCounter);
  Cursor next{arith::AddIOp::create(builder, counter, loop.getStep()),
              arith::AndIOp::create(builder, exists, hasNext)};
  for (BlockArgument carried : plan.producer.carried)
    next.push_back(ahead.lookupOrDefault(loop.getTiedLoopYieldedValue(carried)->get()));
  // A division must not see the values of trips that do not exist, so the producer stops short.
  if (llvm::any_of(producer, mayDivide))
    for (auto [after, before] : llvm::zip(next, cursor))
      if (&after != &next[1])
        after = arith::SelectOp::create(builder, next[1], after, before);
  return next;
}

Pipeliner::Cursor Pipeliner::emitPrologue(bool fillEverySlot) {
  // The upper bound less one step, saturating, so that the test for a next trip cannot wrap.
  Type type = loop.getStep().getType();
  Value least = arith::ConstantOp::create(
      builder,
      builder.getIntegerAttr(type, APInt::getSignedMinValue(type.getIntOrFloatBitWidth())));
  Value floor = builder.createOrFold<arith::AddIOp>(least, loop.getStep());
  lastCounter = builder.createOrFold<arith::SubIOp>(
      builder.createOrFold<arith::MaxSIOp>(loop.getUpperBound(), floor), loop.getStep());

  Cursor cursor{loop.getLowerBound(),
                builder.createOrFold<arith::CmpIOp>(arith::CmpIPredicate::slt, loop.getLowerBound(),
                                                    loop.getUpperBound())};
  for (BlockArgument carried : plan.producer.carried)
    cursor.push_back(loop.getTiedLoopInit(carried)->get());
  auto fill = scf::ForOp::create(builder, i32(0), i32(plan.slots), i32(1), cursor);
  OpBuilder::InsertionGuard restore(builder);
  builder.setInsertionPointToStart(fill.getBody());
  scf::YieldOp::create(
      builder, produce(Cursor(fill.getRegionIterArgs()), fill.getInductionVar(), fillEverySlot));
  return Cursor(fill.getResults());
}

void Pipeliner::emitWait(unsigned pending) {
  AsyncWaitOp::create(builder, pending, rings);
  BarrierOp::create(builder);
}

/// Refills the running trip's slot, which every thread must have finished reading.
void Pipeliner::refill(const Cursor &cursor) {
  for (auto [carried, next] : llvm::zip(cursor, produce(cursor, slot, /*fillEverySlot=*/false)))
    setNext(carried, next);
}

/// Reads the part of an operand that one `mma.sync` step along `k` needs, from the slot `from`.
Value Pipeliner::readStep(DotOp dot, unsigned operand, Value from, unsigned step) {
  auto read = dot->getOperand(operand).getDefiningOp<LocalLoadOp>();
  auto whole = read.getView().getDefiningOp<ViewOp>();
  SmallVector<int64_t> shape(getShape(read.getType()));
  unsigned axis = shape.size() - 1 - operand;
  unsigned stepBits = MmaFragments::depthBits(getElementBytes(read.getType()));
  Bits steps = depositBits(~lowBits(stepBits), axisBits(shape, axis));
  BitMatrix toWhole(splitBits(lowBits(tileBitsOf(shape)) & ~steps));
  shape[axis] = int64_t(1) << stepBits;
  Value view = ViewOp::create(builder, whole.getBuffer(), from, shape, toWhole.then(whole.getMap()),
                              whole.getMap()(depositBits(step, steps)));
  return LocalLoadOp::create(builder, read.getLoc(), view);
}

/// Splits `dot` into steps along `k`, and fetches each one's fragments during the step before. The
/// last step then overlaps the barrier, the refill and the first fetch of the next trip.
void Pipeliner::overlapFragments(DotOp dot, const Cursor &cursor) {
  using Fragments = std::array<Value, 2>;
  auto fetch = [&](Value from, unsigned step) {
    return Fragments{readStep(dot, 0, from, step), readStep(dot, 1, from, step)};
  };
  builder.setInsertionPoint(loop);
  Fragments first = fetch(i32(0), 0);
  Fragments carried{carry(first[0]), carry(first[1])};

  builder.setInsertionPoint(dot);
  unsigned steps = getShape(dot.getA().getType()).back() / getShape(first[0].getType()).back();
  Fragments current = carried;
  Value sum = dot.getC();
  for (unsigned step : llvm::seq(steps)) {
    bool isLast = step + 1 == steps;
    if (isLast)
      emitWait(plan.slots - 2);
    Fragments next = isLast ? fetch(nextSlot, 0) : fetch(slot, step + 1);
    if (isLast)
      refill(cursor);
    Operation *part = builder.clone(*dot);
    part->setOperands({current[0], current[1], sum});
    sum = part->getResult(0);
    current = next;
  }
  setNext(carried[0], current[0]);
  setNext(carried[1], current[1]);
  dot.replaceAllUsesWith(sum);
  dot.erase();

  // Slots that no trip needed may still be receiving their zeros.
  builder.setInsertionPointAfter(loop);
  AsyncWaitOp::create(builder, 0, rings);
}

void Pipeliner::run() {
  for (Operation &op : *loop.getBody())
    if (plan.producer.ops.contains(&op))
      producer.push_back(&op);
  for (LoadOp load : plan.loads) {
    auto tile = cast<RankedTensorType>(load.getType());
    rings.push_back(AllocOp::create(builder, load.getLoc(),
                                    BufferType::get(builder.getContext(), plan.slots, tile),
                                    DenseI32ArrayAttr()));
  }
  slot = carry(i32(0));
  builder.setInsertionPointToStart(loop.getBody());
  Value following = arith::AddIOp::create(builder, slot, i32(1));
  Value wraps =
      arith::CmpIOp::create(builder, arith::CmpIPredicate::eq, following, i32(plan.slots));
  nextSlot = arith::SelectOp::create(builder, wraps, i32(0), following);
  setNext(slot, nextSlot);

  for (auto [load, ring] : llvm::zip(plan.loads, rings)) {
    separateFillValue(load);
    readFromRing(load, ring, BitMatrix::identity(getTileBits(load.getType())));
  }
  DotOp sole = findSoleDot();

  builder.setInsertionPoint(loop);
  // Overlapping reads one slot past the last trip, which must then hold something.
  Cursor cursor = emitPrologue(/*fillEverySlot=*/sole != nullptr);
  emitWait(plan.slots - 1);
  for (Value &value : cursor)
    value = carry(value);

  Operation *end = loop.getBody()->getTerminator();
  if (sole) {
    overlapFragments(sole, cursor);
  } else if (plan.slots > 1) {
    builder.setInsertionPoint(end);
    emitWait(plan.slots - 2);
    refill(cursor);
  } else {
    Operation *lastRead = &loop.getBody()->front();
    for (LocalLoadOp read : reads)
      if (Operation *op = loop.getBody()->findAncestorOpInBlock(*read);
          lastRead->isBeforeInBlock(op))
        lastRead = op;
    builder.setInsertionPointAfter(lastRead);
    BarrierOp::create(builder);
    refill(cursor);
    builder.setInsertionPoint(end);
    emitWait(0);
  }
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(*loop.getBody())))
    if (isOpTriviallyDead(&op))
      op.erase();
}

struct Pipeline : impl::PipelinePassBase<Pipeline> {
  void runOnOperation() override {
    for (FuncOp function : getOperation().getOps<FuncOp>()) {
      SmallVector<scf::ForOp> loops;
      function.walk<WalkOrder::PreOrder>([&](Operation *op) {
        if (auto loop = dyn_cast<scf::ForOp>(op))
          loops.push_back(loop);
        return hasPerElementRegion(op) ? WalkResult::skip() : WalkResult::advance();
      });
      if (loops.empty())
        continue;
      // All the plans first: a rewrite adds values that the analyses have not seen.
      AxisAnalysis axes(function, {});
      PointerRoots roots(function);
      SmallVector<std::pair<scf::ForOp, PipelinePlan>> plans;
      for (scf::ForOp loop : loops)
        if (std::optional<PipelinePlan> plan = planPipeline(loop, axes, roots))
          plans.emplace_back(loop, std::move(*plan));
      for (auto &[loop, plan] : plans)
        Pipeliner(loop, std::move(plan)).run();
    }
  }
};

} // namespace
} // namespace mlir::triton::gpu
