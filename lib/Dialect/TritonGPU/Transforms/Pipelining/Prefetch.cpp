// Before: scf.for { tt.reduce(tt.load %p) }
// After:  scf.for iter_args(%x = tt.load %p_first) { %next = tt.load %p_next; tt.reduce %x }

#include "Prefetch.h"

namespace mlir::triton::gpu {

std::optional<LoopSlice> planPrefetch(scf::ForOp loop, const PointerRoots &roots,
                                      const std::optional<PipelinePlan> &copies) {
  bool hasDot = hasOp(loop, llvm::IsaPred<DotOp>);
  if (!(hasDot || hasOp(loop, llvm::IsaPred<ReduceOp, ScanOp>)) || hasInnerLoop(loop) ||
      ordersAccesses(loop) || loop->hasAttr(kLoopStagesAttr))
    return std::nullopt;
  LoopSlice slice(loop, roots);
  auto isCopied = [&](const LoopSlice &larger) {
    return copies &&
           llvm::any_of(copies->loads, [&](Operation *op) { return larger.contains(op); });
  };
  unsigned spareRegisters = hasDot ? 4 : 16;
  for (LoadOp load : loop.getOps<LoadOp>()) {
    unsigned need = std::max(1U, Launch(load).registersFor(load.getType()));
    // What the rings' addresses need runs ahead already.
    if (need > spareRegisters || (copies && copies->producer.contains(load)))
      continue;
    if (LoopSlice larger = slice; larger.extend({load}) && !isCopied(larger)) {
      slice = std::move(larger);
      spareRegisters -= need;
    }
  }
  // The rings' plan would be left with loads that are gone.
  bool isShared = copies && llvm::any_of(loop.getOps<LoadOp>(), [&](LoadOp load) {
                    return slice.contains(load) && copies->producer.contains(load);
                  });
  return slice.hasLoads() && !isShared ? std::optional(slice) : std::nullopt;
}

void prefetch(scf::ForOp &loop, LoopSlice &slice) {
  auto loads = llvm::filter_to_vector(loop.getOps<LoadOp>(),
                                      [&](LoadOp load) { return slice.contains(load); });
  ImplicitLocOpBuilder builder(loop.getLoc(), loop);
  auto fetch = [&](const LoopSlice::Cursor &cursor) {
    SmallVector<Value> fetched;
    LoopSlice::Cursor state = slice.run(builder, cursor, [&](IRMapping &ahead) {
      for (LoadOp load : loads)
        fetched.push_back(ahead.lookup(load.getResult()));
    });
    state.append(fetched);
    return state;
  };
  LoopSlice::Cursor state = fetch(slice.start(builder));
  for (Value &value : state)
    value = carry(loop, value);
  builder.setInsertionPointToStart(loop.getBody());
  LoopSlice::Cursor cursor(ArrayRef(state).drop_back(loads.size()));
  for (auto [carried, next] : llvm::zip(state, fetch(cursor)))
    setNext(carried, next);
  for (auto [load, fetched] : llvm::zip(loads, ArrayRef(state).take_back(loads.size()))) {
    load.replaceAllUsesWith(fetched);
    load.erase();
  }
}

} // namespace mlir::triton::gpu
