// The reading side of a pipelined loop: where in a trip it waits, and where it frees a slot.

#include "Rings.h"
#include "Staging.h"

#include "triton/Analysis/DotUnit.h"
#include "triton/Dialect/TritonGPU/Transforms/Passes.h"

using namespace nereid;

namespace mlir::triton::gpu {

#define GEN_PASS_DEF_PIPELINEPASS
#include "triton/Dialect/TritonGPU/Transforms/Passes.h.inc"

namespace {

/// Copies fill with zeros, so any other fill value is put in when the tile is read.
void separateFillValue(LoadOp load) {
  Value other = load.getOther();
  if (!other || matchPattern(other, m_Zero()) || matchPattern(other, m_PosZeroFloat()))
    return;
  OpBuilder builder(load->getNextNode());
  auto filled = arith::SelectOp::create(builder, load.getLoc(), load.getMask(), load, other);
  load.getResult().replaceAllUsesExcept(filled, filled);
}

/// Rewrites one loop as its plan says.
class Pipeliner {
public:
  Pipeliner(scf::ForOp loop, PipelinePlan &plan)
      : loop(loop), plan(plan), builder(loop.getLoc(), loop), rings(builder, plan) {}

  void run();

private:
  Value i32(int64_t value) { return arith::ConstantIntOp::create(builder, value, 32); }
  /// Like `carry`, and leaves the builder ahead of the loop.
  BlockArgument addVariable(Value initial);
  bool isRing(Value view) const;
  SmallVector<Operation *> findReaders() const;

  void countSlots();
  void readFromRings();
  DotOp findSoleDot() const;
  bool overlapTrips();
  WarpgroupDotOp findDeferrableDot();
  void deferToNextTrip(WarpgroupDotOp last);
  void overlapFragments(DotOp dot);
  Value readStep(DotOp dot, unsigned operand, Value from, unsigned step);

  void refill();
  void endTrip(bool isBusy);
  void startAcrossTiles(ArrayRef<Operation *> prologue, scf::ForOp fill);

  scf::ForOp loop;
  PipelinePlan &plan;
  ImplicitLocOpBuilder builder;
  Rings rings;
  /// The slots of the running trip, of the next, and of the one that is refilled during this one.
  Value slot, nextSlot, freeSlot;
  /// How many trips ahead the copies run.
  unsigned filled = 0;

  LoopSlice::Cursor cursor;
};

BlockArgument Pipeliner::addVariable(Value initial) {
  BlockArgument variable = carry(loop, initial);
  builder.setInsertionPoint(loop);
  return variable;
}

bool Pipeliner::isRing(Value view) const {
  auto viewed = view.getDefiningOp<ViewOp>();
  return viewed && llvm::is_contained(rings.buffers, viewed.getAlloc());
}

SmallVector<Operation *> Pipeliner::findReaders() const {
  SmallVector<Operation *> readers;
  loop->walk([&](Operation *op) {
    if (isa<LocalLoadOp, WarpgroupDotOp>(op) &&
        llvm::any_of(op->getOperands(), [&](Value v) { return isRing(v); }))
      readers.push_back(op);
  });
  return readers;
}

void Pipeliner::countSlots() {
  freeSlot = slot = addVariable(i32(0));
  Value phase = rings.signals ? addVariable(i32(0)) : Value();
  builder.setInsertionPointToStart(loop.getBody());
  Value following = arith::AddIOp::create(builder, slot, i32(1));
  Value wraps =
      arith::CmpIOp::create(builder, arith::CmpIPredicate::eq, following, i32(plan.slots));
  nextSlot = arith::SelectOp::create(builder, wraps, i32(0), following);
  setNext(slot, nextSlot);
  if (!phase)
    return;
  SignalWaitOp::create(builder, ViewOp::create(builder, rings.signals, slot), phase);
  setNext(phase, arith::XOrIOp::create(builder, phase,
                                       arith::ExtUIOp::create(builder, phase.getType(), wraps)));
}

void Pipeliner::readFromRings() {
  for (auto [load, ring] : llvm::zip(plan.loads, rings.buffers)) {
    if (auto masked = dyn_cast<LoadOp>(load))
      separateFillValue(masked);
    readFromBuffer(load->getResult(0), ring, slot);
  }
  loop.walk([](DotOp dot) {
    if (getUnit(dot) == DotUnit::Wgmma)
      convertToWarpgroupDot(dot);
    else
      pairColumnsIfBytes(dot);
  });
}

/// The `mma.sync` dot that is the only reader of the rings and takes several steps along `k`.
DotOp Pipeliner::findSoleDot() const {
  SmallVector<Operation *> readers = findReaders();
  if (plan.slots < 2 || rings.signals || readers.size() != 2 || !readers[0]->hasOneUse())
    return {};
  auto dot = dyn_cast<DotOp>(*readers[0]->user_begin());
  if (!dot || dot->getParentOp() != loop || !getMmaFragments(dot) ||
      !llvm::is_contained(readers, dot.getA().getDefiningOp()) ||
      !llvm::is_contained(readers, dot.getB().getDefiningOp()))
    return {};
  unsigned stepBits = MmaFragments::depthBits(getElementBytes(dot.getA().getType()));
  return getDotBits(dot).k > stepBits ? dot : DotOp();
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
void Pipeliner::overlapFragments(DotOp dot) {
  using Fragments = std::array<Value, 2>;
  auto fetch = [&](Value from, unsigned step) {
    return Fragments{readStep(dot, 0, from, step), readStep(dot, 1, from, step)};
  };
  Fragments first = fetch(i32(0), 0);
  Fragments carried{addVariable(first[0]), addVariable(first[1])};

  builder.setInsertionPoint(dot);
  unsigned steps = getShape(dot.getA().getType()).back() / getShape(first[0].getType()).back();
  Fragments current = carried;
  Value sum = dot.getC();
  for (unsigned step : llvm::seq(steps)) {
    bool isLast = step + 1 == steps;
    if (isLast) {
      rings.waitForCopies(filled - 2);
      BarrierOp::create(builder);
    }
    Fragments next = isLast ? fetch(nextSlot, 0) : fetch(slot, step + 1);
    if (isLast)
      refill();
    Operation *part = builder.clone(*dot);
    part->setOperands({current[0], current[1], sum});
    sum = part->getResult(0);
    current = next;
  }
  setNext(carried[0], current[0]);
  setNext(carried[1], current[1]);
  dot.replaceAllUsesWith(sum);
  dot.erase();
}

/// Lets the warpgroup dots that only accumulate run on into the next trip, if there are any.
bool Pipeliner::overlapTrips() {
  bool overlaps = false;
  for (auto dot : loop.getOps<WarpgroupDotOp>()) {
    auto isKept = [&](Value factor) {
      return isa<ViewType>(factor.getType()) &&
             (isRing(factor) || loop.isDefinedOutsideOfLoop(factor));
    };
    if (plan.slots > 1 && isKept(dot.getA()) && isKept(dot.getB()) &&
        isa<BlockArgument>(dot.getC()) && dot->hasOneUse() &&
        isa<scf::YieldOp>(*dot->user_begin())) {
      dot.setOverlapsTrips(true);
      overlaps = true;
    }
  }
  return overlaps;
}

/// The second of two warpgroup dots, if it accumulates what is computed from the first's result.
WarpgroupDotOp Pipeliner::findDeferrableDot() {
  constexpr unsigned kOtherRegisters = 48;
  auto dots = llvm::to_vector(loop.getOps<WarpgroupDotOp>());
  if (plan.slots < 3 || dots.size() != 2)
    return {};
  WarpgroupDotOp last = dots[1];
  if (!isTile(last.getA().getType()) || !isRing(last.getB()) || !last->hasOneUse() ||
      *last->user_begin() != loop.getBody()->getTerminator())
    return {};
  BlockArgument sum = loop.getRegionIterArg(last->use_begin()->getOperandNumber());
  bool isNeededEarly = llvm::any_of(sum.getUsers(), [&](Operation *user) {
    return !dots[0]->isBeforeInBlock(loop.getBody()->findAncestorOpInBlock(*user));
  });
  // Two generations of its first factor are live at once.
  Launch launch(loop);
  unsigned registers = launch.registersFor(dots[0].getType()) +
                       launch.registersFor(last.getType()) +
                       2 * launch.registersFor(last.getA().getType());
  bool fits = registers + kOtherRegisters <= launch.maxRegisters();
  return fits && !isNeededEarly ? last : WarpgroupDotOp();
}

/// Starts `last` right behind the next trip's first dot, so that it runs while that one's result is
/// worked on. The first trip multiplies zeros instead, and the last product follows the loop.
void Pipeliner::deferToNextTrip(WarpgroupDotOp last) {
  auto zeros = [&](Type tile) -> Value {
    return arith::ConstantOp::create(builder, builder.getZeroAttr(tile));
  };
  auto view = last.getB().getDefiningOp<ViewOp>();
  Value spare = ViewOp::create(builder, view.getBuffer(), i32(plan.slots - 1));
  LocalStoreOp::create(builder, zeros(getTile(spare.getType())), spare);
  unsigned position = last->use_begin()->getOperandNumber();
  BlockArgument factor = addVariable(zeros(last.getA().getType()));
  auto multiply = [&](Value a, Value from, Value sum) {
    auto b = cast<ViewOp>(builder.clone(*view));
    b.getSlotMutable().assign(from);
    auto product = WarpgroupDotOp::create(builder, last.getLoc(), a, b, sum);
    sum.replaceAllUsesExcept(product, product);
  };

  OpBuilder::InsertionGuard restore(builder);
  setNext(factor, last.getA());
  setNext(loop.getRegionIterArg(position), last.getC());
  builder.setInsertionPointAfter(*loop.getOps<WarpgroupDotOp>().begin());
  multiply(factor, freeSlot, loop.getRegionIterArg(position));
  builder.setInsertionPointAfter(loop);
  multiply(loop.getTiedLoopResult(factor), loop.getTiedLoopResult(cast<BlockArgument>(freeSlot)),
           loop.getResult(position));
  last.erase();
}

void Pipeliner::refill() {
  for (auto [carried, next] : llvm::zip(cursor, rings.refill(cursor, freeSlot)))
    setNext(carried, next);
}

/// One barrier both frees a slot and publishes the next. It takes two where the next is the one
/// being refilled, and two are better where busy tensor cores hide them and copies start earlier.
void Pipeliner::endTrip(bool isBusy) {
  Operation *end = loop.getBody()->getTerminator();
  bool hasOneBarrier = filled > 1 && !isBusy;
  builder.setInsertionPoint(end);
  if (SmallVector<Operation *> readers = findReaders(); plan.slots == 1 && !readers.empty())
    builder.setInsertionPointAfter(loop.getBody()->findAncestorOpInBlock(*readers.back()));
  if (hasOneBarrier)
    rings.waitForCopies(filled - 2);
  BarrierOp::create(builder);
  refill();
  if (hasOneBarrier || !rings.hasAsyncCopies())
    return;
  builder.setInsertionPoint(end);
  rings.waitForCopies(filled - 1);
  BarrierOp::create(builder);
}

/// Moves `prologue` one trip of the outer loop ahead, to the builder's place behind this loop, so
/// that a tile's first copies overlap the epilogue of the tile before.
void Pipeliner::startAcrossTiles(ArrayRef<Operation *> prologue, scf::ForOp fill) {
  auto outer = cast<scf::ForOp>(loop->getParentOp());
  auto start = [&](const LoopSlice::Cursor &tile, SmallVector<Value> &started) {
    return plan.outer->run(builder, tile, [&](IRMapping &ahead) {
      for (Operation *op : prologue)
        builder.clone(*op, ahead);
      auto copy = cast<scf::ForOp>(ahead.lookup(fill.getOperation()));
      OpOperand &exists = copy.getInitArgsMutable()[1];
      OpBuilder before(copy);
      exists.set(
          arith::AndIOp::create(before, copy.getLoc(), exists.get(), LoopSlice::exists(tile)));
      started = copy.getResults();
    });
  };

  OpBuilder::InsertPoint behindLoop = builder.saveInsertionPoint();
  for (AllocOp buffer : rings.buffers)
    buffer->moveBefore(outer);
  if (rings.signals)
    rings.signals->moveBefore(outer);
  builder.setInsertionPoint(outer);
  SmallVector<Value> started;
  LoopSlice::Cursor tile = start(plan.outer->start(builder), started);
  for (Value &value : llvm::concat<Value>(tile, started))
    value = carry(outer, value);

  builder.restoreInsertionPoint(behindLoop);
  BarrierOp::create(builder);
  SmallVector<Value> startedNext;
  for (auto [carried, next] : llvm::zip(tile, start(tile, startedNext)))
    setNext(carried, next);
  for (auto [carried, next] : llvm::zip(started, startedNext))
    setNext(carried, next);
  fill->replaceAllUsesWith(started);
  for (Operation *op : llvm::reverse(prologue))
    if (op->use_empty())
      op->erase();
  builder.setInsertionPointAfter(outer);
}

void Pipeliner::run() {
  Operation *behindLoop = loop->getNextNode();
  Operation *lastAllocation = loop->getPrevNode();
  countSlots();
  readFromRings();
  DotOp sole = findSoleDot();
  WarpgroupDotOp deferred = findDeferrableDot();
  bool isBusy = !deferred && overlapTrips();
  // A dot that lasts into the next trip keeps its slot one trip longer.
  bool lags = deferred || isBusy;
  filled = plan.slots - lags;

  // The copies start before any factor that is staged for the whole loop is waited for. Overlapping
  // fragments reads one slot past the last trip, which must then hold something.
  builder.setInsertionPointAfter(lastAllocation);
  scf::ForOp fill = rings.fill(filled, /*zeroes=*/sole != nullptr);
  SmallVector<Operation *> prologue;
  for (Operation *op = lastAllocation; op != fill;)
    prologue.push_back(op = op->getNextNode());
  for (Value started : fill.getResults())
    cursor.push_back(addVariable(started));
  if (lags) {
    freeSlot = addVariable(i32(plan.slots - 1));
    setNext(freeSlot, slot);
  }
  if (deferred)
    deferToNextTrip(deferred);
  builder.setInsertionPoint(loop);
  rings.waitForCopies(filled - 1);
  if (rings.hasAsyncCopies() || deferred)
    BarrierOp::create(builder);

  if (sole)
    overlapFragments(sole);
  else
    endTrip(isBusy);
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(*loop.getBody())))
    if (isOpTriviallyDead(&op))
      op.erase();

  auto finish = [&] {
    // Slots that no trip needed may still be receiving their zeros.
    if (sole)
      rings.waitForCopies(0);
    if (rings.signals)
      SignalDropOp::create(builder, rings.signals);
  };
  builder.setInsertionPoint(behindLoop);
  finish();
  if (plan.outer) {
    startAcrossTiles(prologue, fill);
    finish();
  }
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
      SmallVector<std::pair<scf::ForOp, PipelinePlan>, 0> plans;
      for (scf::ForOp loop : loops)
        if (std::optional<PipelinePlan> plan = planPipeline(loop, axes, roots))
          plans.emplace_back(loop, std::move(*plan));
      for (auto &[loop, plan] : plans)
        Pipeliner(loop, plan).run();
    }
  }
};

} // namespace
} // namespace mlir::triton::gpu
