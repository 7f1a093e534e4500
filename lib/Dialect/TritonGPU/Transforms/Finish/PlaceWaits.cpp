// Before: %d = ttg.warpgroup_dot; other work; use(%d)
// After:  %d = ttg.warpgroup_dot; other work; use(ttg.warpgroup_wait %d)

#include "triton/Dialect/TritonGPU/Transforms/Passes.h"

namespace mlir::triton::gpu {

#define GEN_PASS_DEF_PLACEWAITSPASS
#include "triton/Dialect/TritonGPU/Transforms/Passes.h.inc"

namespace {

bool feedsOnlyAccumulator(Value sum) {
  return sum.hasOneUse() && isa<WarpgroupDotOp>(*sum.user_begin()) &&
         sum.use_begin()->getOperandNumber() == 2 &&
         sum.user_begin()->getBlock() == sum.getParentBlock();
}

/// The loop's result for `dot`, if the dot does nothing but update that from trip to trip.
Value getCarriedSum(WarpgroupDotOp dot) {
  auto loop = dyn_cast<scf::ForOp>(dot->getParentOp());
  auto carried = dyn_cast<BlockArgument>(dot.getC());
  if (!dot.getOverlapsTrips() || !loop || !carried || carried.getOwner() != loop.getBody() ||
      !carried.hasOneUse() || !dot->hasOneUse() ||
      loop.getTiedLoopYieldedValue(carried)->get() != dot)
    return {};
  return loop.getTiedLoopResult(carried);
}

void insertWait(OpBuilder builder, Location loc, unsigned pending, ValueRange sums) {
  auto wait = WarpgroupWaitOp::create(builder, loc, sums.getTypes(), pending, sums);
  for (auto [sum, ready] : llvm::zip(sums, wait.getResults()))
    sum.replaceAllUsesExcept(ready, wait);
}

bool reads(WarpgroupDotOp dot, Value buffer) {
  return llvm::any_of(dot->getOperands(), [&](Value factor) {
    auto view = factor.getDefiningOp<ViewOp>();
    return view && view.getBuffer() == buffer;
  });
}

bool maySynchronise(Operation &op) {
  return isa<BarrierOp, LoopLikeOpInterface, scf::IfOp>(op) ||
         (op.hasAttr(kOffsetAttr) && !isa<AllocOp>(op));
}

/// A consumer that waited for the other while it has the turn would wait for ever.
void checkTurn(WarpgroupDotOp first) {
  bool isSafe = true;
  Operation *op = first;
  for (; op && !op->hasAttr(kPassesTurnAttr); op = op->getNextNode())
    isSafe &= !maySynchronise(*op);
  if (op && isSafe)
    return;
  first->removeAttr(kTakesTurnAttr);
  if (op)
    op->removeAttr(kPassesTurnAttr);
}

/// Lets the dots of one block run until their results are needed, or until a barrier, after which
/// other threads may overwrite their factors.
void placeWaits(Block &block) {
  SmallVector<Value> carriedSums;
  for (auto dot : block.getOps<WarpgroupDotOp>())
    if (Value sum = getCarriedSum(dot))
      carriedSums.push_back(sum);
  bool lastTripRuns = !carriedSums.empty();

  // Dots finish in the order that they were started in.
  SmallVector<WarpgroupDotOp> running;
  for (Operation &op : block) {
    auto release = dyn_cast<SignalReleaseOp>(op);
    bool synchronises = maySynchronise(op);
    bool endsOverlap = synchronises || op.hasTrait<OpTrait::IsTerminator>();
    size_t finished = 0;
    for (auto [index, dot] : llvm::enumerate(running)) {
      bool isUsed = llvm::is_contained(op.getOperands(), dot.getD()) && !feedsOnlyAccumulator(dot);
      bool isFreed = release && reads(dot, release.getRing());
      if ((isUsed || endsOverlap || isFreed) && !getCarriedSum(dot))
        finished = index + 1;
      synchronises |= isFreed && getCarriedSum(dot);
    }
    if (finished || (synchronises && lastTripRuns)) {
      SmallVector<Value> sums;
      for (WarpgroupDotOp dot : ArrayRef(running).take_front(finished))
        if (!feedsOnlyAccumulator(dot) && !getCarriedSum(dot))
          sums.push_back(dot);
      running.erase(running.begin(), running.begin() + finished);
      insertWait(OpBuilder(&op), op.getLoc(), running.size(), sums);
      lastTripRuns = false;
    }
    if (auto dot = dyn_cast<WarpgroupDotOp>(op))
      running.push_back(dot);
  }
  if (!carriedSums.empty())
    insertWait(OpBuilder(block.getParentOp()->getNextNode()), block.getParentOp()->getLoc(), 0,
               carriedSums);
}

struct PlaceWaits : impl::PlaceWaitsPassBase<PlaceWaits> {
  void runOnOperation() override {
    llvm::SetVector<Block *> blocks;
    getOperation().walk([&](WarpgroupDotOp dot) {
      blocks.insert(dot->getBlock());
      if (dot->hasAttr(kTakesTurnAttr))
        checkTurn(dot);
    });
    for (Block *block : blocks)
      placeWaits(*block);
  }
};

} // namespace
} // namespace mlir::triton::gpu
