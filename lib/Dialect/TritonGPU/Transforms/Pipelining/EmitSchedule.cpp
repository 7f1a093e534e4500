// Carries out any schedule. Nothing here makes a choice.

#include "Schedule.h"

namespace mlir::triton::gpu {
namespace {

class ScheduleEmitter {
public:
  ScheduleEmitter(const Schedule &schedule, scf::ForOp loop, Rings &rings)
      : schedule(schedule), loop(loop), rings(rings), builder(rings.builder), freeSlot(rings.slot) {
  }

  void run(Operation *start);

private:
  Value i32(int64_t value) { return arith::ConstantIntOp::create(builder, value, 32); }
  /// What `view` shows of its own slot, in `slot`.
  Value viewIn(Value view, Value slot);

  void emit(ArrayRef<Schedule::Action> actions);
  void emit(Schedule::WaitForCopies wait) { rings.waitForCopies(wait.pending); }
  void emit(Schedule::Barrier) { BarrierOp::create(builder); }
  void emit(Schedule::Refill);
  void emit(Schedule::RunEarly early);
  void emit(Schedule::RunLate late);
  void emit(Schedule::DropSignals) { SignalDropOp::create(builder, rings.signals); }

  void startAcrossTiles(ArrayRef<Operation *> prologue, scf::ForOp fill);

  const Schedule &schedule;
  scf::ForOp loop;
  Rings &rings;
  ImplicitLocOpBuilder &builder;
  /// The slot that is refilled during the running trip.
  Value freeSlot;
  LoopSlice::Cursor cursor;
  /// The op that the actions before the loop follow.
  Operation *beforeActions = nullptr;
};

Value ScheduleEmitter::viewIn(Value view, Value slot) {
  auto copy = cast<ViewOp>(builder.clone(*view.getDefiningOp()));
  copy.getSlotMutable().assign(slot);
  return copy;
}

void ScheduleEmitter::emit(ArrayRef<Schedule::Action> actions) {
  for (const Schedule::Action &action : actions)
    std::visit([&](auto each) { emit(each); }, action);
}

void ScheduleEmitter::emit(Schedule::Refill) {
  for (auto [carried, next] : llvm::zip(cursor, rings.refill(cursor, freeSlot)))
    setNext(carried, next);
}

void ScheduleEmitter::emit(Schedule::RunEarly early) {
  auto readFrom = [&](Value slot) -> Value {
    return LocalLoadOp::create(builder, early.read.getLoc(), viewIn(early.read.getView(), slot));
  };
  Value next = readFrom(rings.nextSlot);
  OpBuilder::InsertionGuard restore(builder);
  builder.setInsertionPoint(loop);
  BlockArgument fetched = carry(loop, readFrom(i32(0)));
  early.read.replaceAllUsesWith(Value(fetched));
  setNext(fetched, next);
}

void ScheduleEmitter::emit(Schedule::RunLate late) {
  WarpgroupDotOp dot = late.dot;
  auto zeros = [&](Type tile) -> Value {
    return arith::ConstantOp::create(builder, builder.getZeroAttr(tile));
  };
  auto multiply = [&](Value a, Value slot, Value sum) {
    auto product = WarpgroupDotOp::create(builder, dot.getLoc(), a, viewIn(dot.getB(), slot), sum);
    sum.replaceAllUsesExcept(product, product);
  };
  OpBuilder::InsertPoint inTrip = builder.saveInsertionPoint();

  builder.setInsertionPointAfter(beforeActions);
  Value spare = ViewOp::create(builder, dot.getB().getDefiningOp<ViewOp>().getBuffer(),
                               i32(rings.plan.slots - 1));
  LocalStoreOp::create(builder, zeros(getTile(spare.getType())), spare);
  unsigned position = dot->use_begin()->getOperandNumber();
  BlockArgument factor = carry(loop, zeros(dot.getA().getType()));
  setNext(factor, dot.getA());
  setNext(loop.getRegionIterArg(position), dot.getC());

  builder.setInsertionPointAfter(loop);
  multiply(loop.getTiedLoopResult(factor), loop.getTiedLoopResult(cast<BlockArgument>(freeSlot)),
           loop.getResult(position));
  builder.restoreInsertionPoint(inTrip);
  multiply(factor, freeSlot, loop.getRegionIterArg(position));
  dot.erase();
}

/// Moves `prologue` one trip of the outer loop ahead, to the builder's place behind this loop, so
/// that a tile's first copies overlap the epilogue of the tile before.
void ScheduleEmitter::startAcrossTiles(ArrayRef<Operation *> prologue, scf::ForOp fill) {
  auto outer = cast<scf::ForOp>(loop->getParentOp());
  auto start = [&](const LoopSlice::Cursor &tile, SmallVector<Value> &started) {
    return rings.plan.outer->run(builder, tile, [&](IRMapping &ahead) {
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
  LoopSlice::Cursor tile = start(rings.plan.outer->start(builder), started);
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

void ScheduleEmitter::run(Operation *start) {
  Operation *behindLoop = loop->getNextNode();
  for (WarpgroupDotOp dot : schedule.lasting)
    dot.setOverlapsTrips(true);

  builder.setInsertionPointAfter(start);
  scf::ForOp fill = rings.fill(schedule.distance, schedule.readsPastEnd);
  SmallVector<Operation *> prologue;
  for (Operation *op = start; op != fill;)
    prologue.push_back(op = op->getNextNode());
  for (Value started : fill.getResults())
    cursor.push_back(carry(loop, started));
  if (schedule.lags) {
    builder.setInsertionPoint(loop);
    freeSlot = carry(loop, i32(rings.plan.slots - 1));
    setNext(freeSlot, rings.slot);
  }

  beforeActions = loop->getPrevNode();
  builder.setInsertionPoint(loop);
  emit(schedule.beforeLoop);
  for (const Schedule::Stop &stop : schedule.inTrip) {
    builder.setInsertionPoint(stop.behind ? stop.behind->getNextNode()
                                          : loop.getBody()->getTerminator());
    emit(stop.actions);
  }
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(*loop.getBody())))
    if (isOpTriviallyDead(&op))
      op.erase();
  builder.setInsertionPoint(behindLoop);
  emit(schedule.afterLoop);
  if (rings.plan.outer) {
    startAcrossTiles(prologue, fill);
    emit(schedule.afterLoop);
  }
}

} // namespace

void emitSchedule(const Schedule &schedule, scf::ForOp loop, Rings &rings, Operation *start) {
  ScheduleEmitter(schedule, loop, rings).run(start);
}

} // namespace mlir::triton::gpu
