// The shared memory of a pipelined loop.

#pragma once

#include "PipelinePlan.h"

namespace mlir::triton::gpu {

/// One ring of buffers for each load of a plan, and the ops that fill, await and read them.
class Rings {
public:
  using Cursor = LoopSlice::Cursor;

  Rings(ImplicitLocOpBuilder &builder, PipelinePlan &plan);

  ImplicitLocOpBuilder &builder;
  PipelinePlan &plan;
  /// In the order of the plan's loads.
  SmallVector<AllocOp> buffers;
  /// The mbarriers of the tensor copies; null if there are none.
  AllocOp signals;
  /// The ring, if any, that gets each trip's tile in the slot of the next trip. The cursor is then
  /// followed by that of the trip before.
  AllocOp late;
  bool hasAsyncCopies() const { return !copied.empty(); }

  /// Emits a loop that starts the copies of the first `count` trips. Its results are the cursor.
  /// With `zeroes`, the slots of trips that do not exist are zeroed, and not left alone.
  scf::ForOp fill(unsigned count, bool zeroes);
  /// Starts the copies of the trip at `cursor`, and gives the next one.
  Cursor refill(const Cursor &cursor, Value into, bool zeroes = false);
  /// Waits for this thread's `cp.async` copies, but for those of the last `pending` trips.
  void waitForCopies(unsigned pending);

  /// The slots of the running trip and of the next, once `countSlots` has been called.
  Value slot, nextSlot;
  /// Of the signals.
  BlockArgument phase;
  /// Makes `loop`, which is replaced, step through the slots and await each one's tensor copies.
  void countSlots(scf::ForOp &loop);
  /// Makes the users of the plan's loads read the running trip's slot.
  void replaceLoads(scf::ForOp loop);
  bool isViewed(Value view) const;
  SmallVector<Operation *> findReaders(scf::ForOp loop) const;

private:
  Cursor startCopies(const Cursor &cursor, Value into, bool zeroes, bool areLate);
  Value i32(int64_t value) { return arith::ConstantIntOp::create(builder, value, 32); }

  SmallVector<Value> copied;
};

} // namespace mlir::triton::gpu
