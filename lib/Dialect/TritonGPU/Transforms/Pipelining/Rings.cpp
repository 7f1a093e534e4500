#include "Rings.h"

#include "../Staging.h"

#include "triton/Dialect/TritonGPU/Policy/DotUnit.h"

namespace mlir::triton::gpu {

/// Copies fill with zeros, so any other fill value is put in when the tile is read.
static void separateFillValue(LoadOp load) {
  Value other = load.getOther();
  if (!other || matchPattern(other, m_Zero()) || matchPattern(other, m_PosZeroFloat()))
    return;
  OpBuilder builder(load->getNextNode());
  auto filled = arith::SelectOp::create(builder, load.getLoc(), load.getMask(), load, other);
  load.getResult().replaceAllUsesExcept(filled, filled);
}

Rings::Rings(ImplicitLocOpBuilder &builder, PipelinePlan &plan) : builder(builder), plan(plan) {
  for (Operation *load : plan.loads) {
    Type tile = load->getResult(0).getType();
    if (auto block = dyn_cast<TensorLoadOp>(load)) {
      buffers.push_back(allocateForBlocks(builder, tile, block.getMap().getType(), plan.slots));
    } else {
      buffers.push_back(AllocOp::create(builder, tile, plan.slots));
      buffers.back()->setAttr(kVectorAttr, load->getAttr(kVectorAttr));
      copied.push_back(buffers.back());
    }
    buffers.back().setPipelined(true);
  }
  if (copied.size() < buffers.size())
    signals = allocateSignals(builder, plan.slots);
}

scf::ForOp Rings::fill(unsigned count, bool zeroes) {
  Cursor first = plan.producer.start(builder);
  if (late) {
    Cursor none = first;
    none[1] = arith::ConstantIntOp::create(builder, 0, 1);
    first.append(none);
  }
  if (signals) {
    SignalInitOp::create(builder, signals, buffers.size() - copied.size());
    BarrierOp::create(builder);
  }
  Value zero = i32(0);
  Value end = i32(count);
  auto loop = scf::ForOp::create(builder, zero, end, i32(1), first);
  OpBuilder::InsertionGuard restore(builder);
  builder.setInsertionPointToStart(loop.getBody());
  scf::YieldOp::create(builder,
                       refill(Cursor(loop.getRegionIterArgs()), loop.getInductionVar(), zeroes));
  return loop;
}

Rings::Cursor Rings::startCopies(const Cursor &cursor, Value into, bool zeroes, bool areLate) {
  Value exists = LoopSlice::exists(cursor);
  return plan.producer.run(builder, cursor, [&](IRMapping &ahead) {
    auto at = [&](Value value) { return value ? ahead.lookupOrDefault(value) : Value(); };
    for (auto [op, buffer] : llvm::zip(plan.loads, buffers)) {
      if ((buffer == late) != areLate)
        continue;
      Value view = ViewOp::create(builder, buffer, into);
      if (auto block = dyn_cast<TensorLoadOp>(op)) {
        TensorCopyOp::create(builder, op->getLoc(), block.getMap(),
                             llvm::map_to_vector(block.getIndices(), at), view,
                             ViewOp::create(builder, signals, into), exists, Value(), bool(late));
        continue;
      }
      auto load = cast<LoadOp>(op);
      Value mask = zeroes ? maskedBy(builder, at(load.getMask()), exists, load.getPtr().getType())
                          : at(load.getMask());
      auto copy = AsyncCopyOp::create(builder, op->getLoc(), at(load.getPtr()), view, mask,
                                      zeroes ? Value() : exists, load.getCache(), load.getEvict());
      copy->setDiscardableAttrs(load->getDiscardableAttrDictionary());
    }
    if (hasAsyncCopies() && areLate == bool(late))
      AsyncCommitOp::create(builder);
  });
}

Rings::Cursor Rings::refill(const Cursor &cursor, Value into, bool zeroes) {
  if (!late)
    return startCopies(cursor, into, zeroes, /*areLate=*/false);
  const auto *middle = cursor.begin() + cursor.size() / 2;
  Cursor next = startCopies({cursor.begin(), middle}, into, zeroes, /*areLate=*/false);
  startCopies({middle, cursor.end()}, into, zeroes, /*areLate=*/true);
  next.append(cursor.begin(), middle);
  return next;
}

void Rings::waitForCopies(unsigned pending) {
  if (hasAsyncCopies())
    AsyncWaitOp::create(builder, pending, copied);
}

void Rings::countSlots(scf::ForOp &loop) {
  auto addCounter = [&] {
    builder.setInsertionPoint(loop);
    return carry(loop, i32(0));
  };
  slot = addCounter();
  phase = signals ? addCounter() : BlockArgument();
  builder.setInsertionPointToStart(loop.getBody());
  Value following = arith::AddIOp::create(builder, slot, i32(1));
  Value wraps =
      arith::CmpIOp::create(builder, arith::CmpIPredicate::eq, following, i32(plan.slots));
  nextSlot = arith::SelectOp::create(builder, wraps, i32(0), following);
  setNext(slot, nextSlot);
  if (!phase)
    return;
  SignalWaitOp::create(builder, ViewOp::create(builder, signals, slot), phase);
  setNext(phase, arith::XOrIOp::create(builder, phase,
                                       arith::ExtUIOp::create(builder, phase.getType(), wraps)));
}

void Rings::replaceLoads(scf::ForOp loop) {
  for (auto [load, buffer] : llvm::zip(plan.loads, buffers)) {
    if (auto masked = dyn_cast<LoadOp>(load))
      separateFillValue(masked);
    readFromBuffer(load->getResult(0), buffer, slot);
  }
  loop.walk([](DotOp dot) {
    if (getUnit(dot) == DotUnit::Wgmma)
      convertToWarpgroupDot(dot);
    else
      pairColumnsIfBytes(dot);
  });
}

bool Rings::isViewed(Value view) const {
  auto viewed = view.getDefiningOp<ViewOp>();
  return viewed && llvm::is_contained(buffers, viewed.getAlloc());
}

SmallVector<Operation *> Rings::findReaders(scf::ForOp loop) const {
  SmallVector<Operation *> readers;
  loop->walk([&](Operation *op) {
    if (isa<LocalLoadOp, WarpgroupDotOp>(op) &&
        llvm::any_of(op->getOperands(), [&](Value operand) { return isViewed(operand); }))
      readers.push_back(op);
  });
  return readers;
}

} // namespace mlir::triton::gpu
