// The filling side of a pipelined loop.

#pragma once

#include "PipelinePlan.h"

namespace mlir::triton::gpu {

/// One ring of buffers for each load of a plan, and the ops that fill them and wait for them.
class Rings {
public:
  using Cursor = LoopSlice::Cursor;

  Rings(ImplicitLocOpBuilder &builder, PipelinePlan &plan);

  /// In the order of the plan's loads.
  SmallVector<AllocOp> buffers;
  /// The mbarriers of the tensor copies; null if there are none.
  AllocOp signals;
  bool hasAsyncCopies() const { return !copied.empty(); }

  /// Emits a loop that starts the copies of the first `count` trips. Its results are the cursor.
  /// With `zeroes`, the slots of trips that do not exist are zeroed, and not left alone.
  scf::ForOp fill(unsigned count, bool zeroes);
  /// Starts the copies of the trip at `cursor`, and gives the next one.
  Cursor refill(const Cursor &cursor, Value slot, bool zeroes = false);
  /// Waits for this thread's `cp.async` copies, but for those of the last `pending` trips.
  void waitForCopies(unsigned pending);

private:
  ImplicitLocOpBuilder &builder;
  PipelinePlan &plan;
  SmallVector<Value> copied;
};

} // namespace mlir::triton::gpu
