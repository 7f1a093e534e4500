// Before: tt.store(%p + %i); tt.load(%p + %j)
// After:  tt.store(%p + %i); gpu.barrier; tt.load(%p + %j)

#include "Hazards.h"

#include "triton/Dialect/TritonGPU/Transforms/CheckLayouts.h"
#include "triton/Dialect/TritonGPU/Transforms/Passes.h"

namespace mlir::triton::gpu {

#define GEN_PASS_DEF_PLACEBARRIERSPASS
#include "triton/Dialect/TritonGPU/Transforms/Passes.h.inc"

namespace {

/// Works from the inside out: each region is made safe on its own and then stands as one op with a
/// `Summary`, so a conflict with code before a loop costs one barrier and not one a trip.
class BarrierPlacer {
public:
  explicit BarrierPlacer(FuncOp function) : hazards(function) {}

  Summary visit(ArrayRef<Block *> sequence, Operation *loop = nullptr);

private:
  using Step = std::pair<Operation *, Summary>;

  Summary summarize(Operation *op);
  Summary separate(MutableArrayRef<Step> steps, const Effects &lastTrip, Operation *loop);
  bool anyConflict(const Effects &earlier, const Effects &later, Operation *loop);

  Hazards hazards;
};

void addNew(Effects &effects, const Effects &more) {
  for (const Effect &effect : more)
    if (effect.kind > Effect::SharedWrite || !llvm::is_contained(effects, effect))
      effects.push_back(effect);
}

bool BarrierPlacer::anyConflict(const Effects &earlier, const Effects &later, Operation *loop) {
  return llvm::any_of(later, [&](const Effect &second) {
    return llvm::any_of(earlier,
                        [&](const Effect &first) { return hazards.conflict(first, second, loop); });
  });
}

Summary BarrierPlacer::summarize(Operation *op) {
  if (auto loop = dyn_cast<scf::ForOp>(op)) {
    Summary body = visit(loop.getBody(), loop);
    body.hasBarrier = false;
    for (auto dot : loop.getOps<WarpgroupDotOp>())
      if (dot.getOverlapsTrips())
        addNew(body.trailing, hazards.summarize(dot).trailing);
    return body;
  }
  if (auto loop = dyn_cast<scf::WhileOp>(op)) {
    // The loop is left after its first region.
    Summary test = visit(loop.getBeforeBody());
    Summary trip = visit({loop.getBeforeBody(), loop.getAfterBody()}, loop);
    if (!test.hasBarrier)
      addNew(test.trailing, trip.trailing);
    return {trip.leading, test.trailing, test.hasBarrier};
  }
  if (auto branch = dyn_cast<scf::IfOp>(op)) {
    Summary either = visit(branch.thenBlock());
    Summary other = branch.elseBlock() ? visit(branch.elseBlock()) : Summary();
    addNew(either.leading, other.leading);
    addNew(either.trailing, other.trailing);
    either.hasBarrier &= other.hasBarrier;
    return either;
  }
  return hazards.summarize(op);
}

/// Puts a barrier before each step that conflicts with an earlier one, or with `lastTrip`.
Summary BarrierPlacer::separate(MutableArrayRef<Step> steps, const Effects &lastTrip,
                                Operation *loop) {
  // Each access is compared with all since the last barrier. A rare needless one bounds that work.
  constexpr size_t kMostPending = 256;
  Summary whole;
  for (auto &[op, step] : steps) {
    if ((whole.trailing.size() >= kMostPending && !step.leading.empty()) ||
        anyConflict(whole.trailing, step.leading, nullptr) ||
        (!whole.hasBarrier && anyConflict(lastTrip, step.leading, loop))) {
      OpBuilder builder(op);
      BarrierOp::create(builder, op->getLoc());
      step.leading.clear();
      step.hasBarrier = true;
    }
    if (!whole.hasBarrier)
      addNew(whole.leading, step.leading);
    if (step.hasBarrier)
      whole.trailing.clear();
    addNew(whole.trailing, step.trailing);
    whole.hasBarrier |= step.hasBarrier;
  }
  return whole;
}

Summary BarrierPlacer::visit(ArrayRef<Block *> sequence, Operation *loop) {
  SmallVector<Step> steps;
  for (Block *block : sequence)
    for (Operation &op : *block)
      if (Summary step = summarize(&op);
          step.hasBarrier || !step.leading.empty() || !step.trailing.empty())
        steps.emplace_back(&op, std::move(step));
  Summary once = separate(steps, {}, nullptr);
  return loop ? separate(steps, once.trailing, loop) : once;
}

/// An op that says nothing would count as harmless.
WalkResult checkEffectsAreDeclared(Operation *op) {
  if (isa<MemoryEffectOpInterface, BarrierOp, LLVM::AssumeOp, FuncOp, ModuleOp>(op) ||
      op->hasTrait<OpTrait::HasRecursiveMemoryEffects>())
    return WalkResult::advance();
  return op->emitOpError("does not declare its memory effects");
}

struct PlaceBarriers : impl::PlaceBarriersPassBase<PlaceBarriers> {
  void runOnOperation() override {
    if (getOperation().walk(checkEffectsAreDeclared).wasInterrupted() ||
        failed(checkLayouts(getOperation())))
      return signalPassFailure();
    for (FuncOp function : getOperation().getOps<FuncOp>())
      BarrierPlacer(function).visit(&function.getBody().front());
  }
};

} // namespace
} // namespace mlir::triton::gpu
