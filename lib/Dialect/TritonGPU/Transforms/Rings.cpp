#include "Rings.h"

#include "Staging.h"

namespace mlir::triton::gpu {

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
  auto i32 = [&](int64_t value) -> Value {
    return arith::ConstantIntOp::create(builder, value, 32);
  };
  Cursor first = plan.producer.start(builder);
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

Rings::Cursor Rings::refill(const Cursor &cursor, Value slot, bool zeroes) {
  Value exists = LoopSlice::exists(cursor);
  return plan.producer.run(builder, cursor, [&](IRMapping &ahead) {
    auto at = [&](Value value) { return value ? ahead.lookupOrDefault(value) : Value(); };
    for (auto [op, buffer] : llvm::zip(plan.loads, buffers)) {
      Value view = ViewOp::create(builder, buffer, slot);
      if (auto block = dyn_cast<TensorLoadOp>(op)) {
        TensorCopyOp::create(builder, op->getLoc(), block.getMap(),
                             llvm::map_to_vector(block.getIndices(), at), view,
                             ViewOp::create(builder, signals, slot), exists);
        continue;
      }
      auto load = cast<LoadOp>(op);
      Value mask = zeroes ? maskedBy(builder, at(load.getMask()), exists, load.getPtr().getType())
                          : at(load.getMask());
      auto copy = AsyncCopyOp::create(builder, op->getLoc(), at(load.getPtr()), view, mask,
                                      zeroes ? Value() : exists, load.getCache(), load.getEvict());
      copy->setDiscardableAttrs(load->getDiscardableAttrDictionary());
    }
    if (hasAsyncCopies())
      AsyncCommitOp::create(builder);
  });
}

void Rings::waitForCopies(unsigned pending) {
  if (hasAsyncCopies())
    AsyncWaitOp::create(builder, pending, copied);
}

} // namespace mlir::triton::gpu
