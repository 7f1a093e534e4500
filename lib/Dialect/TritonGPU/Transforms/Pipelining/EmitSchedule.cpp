// Carries out any schedule. Nothing here makes a choice.

#include "Schedule.h"

#include "Overlap.h"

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
};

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
    return LocalLoadOp::create(builder, early.read.getLoc(),
                               viewIn(builder, early.read.getView(), slot));
  };
  Value next = readFrom(rings.nextSlot);
  OpBuilder::InsertionGuard restore(builder);
  builder.setInsertionPoint(loop);
  BlockArgument fetched = carry(loop, readFrom(i32(0)));
  early.read.replaceAllUsesWith(Value(fetched));
  setNext(fetched, next);
}

void ScheduleEmitter::emit(Schedule::RunLate late) {
  auto slot = cast<BlockArgument>(rings.slot);
  WarpgroupDotOp last = deferDot(builder, loop, late.dot, slot)[1];
  // Its tile lies where the next trip's would.
  OpBuilder::InsertionGuard restore(builder);
  builder.setInsertionPoint(last);
  if (rings.signals)
    SignalWaitOp::create(builder,
                         ViewOp::create(builder, rings.signals, loop.getTiedLoopResult(slot)),
                         loop.getTiedLoopResult(rings.phase));
  if (rings.hasAsyncCopies())
    emit(ArrayRef<Schedule::Action>{Schedule::WaitForCopies{0}, Schedule::Barrier{}});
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
  rings.late = schedule.lateRing;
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
