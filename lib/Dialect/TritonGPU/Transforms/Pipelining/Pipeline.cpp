// Before: scf.for { use(tt.load %p) }
// After:  scf.for %slot { ttg.async_copy %p_ahead into %ring[%slot] }
//         scf.for { use(ttg.local_load %ring[%slot]); wait; barrier; refill %ring[%slot] }

#include "Prefetch.h"
#include "Schedule.h"
#include "SplitDot.h"

#include "triton/Dialect/TritonGPU/Transforms/Passes.h"

namespace mlir::triton::gpu {

#define GEN_PASS_DEF_PIPELINEPASS
#include "triton/Dialect/TritonGPU/Transforms/Passes.h.inc"

namespace {

void pipeline(scf::ForOp loop, PipelinePlan &plan) {
  ImplicitLocOpBuilder builder(loop.getLoc(), loop);
  Rings rings(builder, plan);
  // The copies start before any factor that is staged for the whole loop is waited for.
  Operation *start = loop->getPrevNode();
  rings.countSlots(loop);
  rings.replaceLoads(loop);
  SmallVector<DotOp> steps = splitSoleDot(loop, rings);
  emitSchedule(chooseSchedule(loop, rings, steps), loop, rings, start);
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
      SmallVector<std::optional<PipelinePlan>, 0> rings;
      SmallVector<std::optional<LoopSlice>, 0> prefetched;
      for (scf::ForOp loop : loops)
        prefetched.push_back(
            planPrefetch(loop, roots, rings.emplace_back(planPipeline(loop, axes, roots))));
      for (auto [loop, plan, slice] : llvm::zip(loops, rings, prefetched)) {
        if (slice)
          prefetch(loop, *slice);
        if (plan)
          pipeline(loop, *plan);
      }
    }
  }
};

} // namespace
} // namespace mlir::triton::gpu
