#include "PipelinePlan.h"

namespace mlir::triton::gpu {
namespace {

constexpr unsigned kNarrowestCopy = 4;
/// Shared memory that is left for reductions and the like.
constexpr unsigned kScratchMargin = 2048;
/// The registers that a loop needs besides its accumulators, at the very least.
constexpr unsigned kBaseRegisters = 32;

/// Whether the body has an op that no load may be moved across.
bool ordersAccesses(scf::ForOp loop) {
  return loop
      .walk([](Operation *op) {
        bool orders = isa<BarrierOp, AssertOp>(op) || acquiresForProgram(op) ||
                      (isa<ElementwiseInlineAsmOp>(op) && !isMemoryEffectFree(op));
        return orders ? WalkResult::interrupt() : WalkResult::advance();
      })
      .wasInterrupted();
}

bool hasInnerLoop(scf::ForOp loop) {
  return loop.getBody()
      ->walk([](LoopLikeOpInterface) { return WalkResult::interrupt(); })
      .wasInterrupted();
}

bool feedsDot(LoadOp load) {
  llvm::SetVector<Operation *> reached;
  reached.insert(load);
  for (size_t next = 0; next < reached.size(); ++next)
    for (OpOperand &use : reached[next]->getUses()) {
      Operation *user = use.getOwner();
      if (isa<DotOp>(user) && use.getOperandNumber() < 2)
        return true;
      if (isElementwise(user) || getSourceMap(user) || isa<JoinOp, SplitOp>(user))
        reached.insert(user);
    }
  return false;
}

class Planner {
public:
  Planner(scf::ForOp loop, const PointerRoots &roots)
      : loop(loop), roots(roots), written(roots.writtenIn(loop)) {}

  bool readsStableMemory(LoadOp load) const {
    return !load.getIsVolatile() && !roots.of(load.getPtr()).anyCommon(written);
  }

  /// Adds what `values` need to `slice`, unless some of that cannot run ahead.
  bool extend(LoopSlice &slice, SmallVector<Value> values) const;

private:
  bool canRunAhead(Operation *op) const;

  mutable scf::ForOp loop;
  const PointerRoots &roots;
  PointerRoots::Set written;
};

bool Planner::canRunAhead(Operation *op) const {
  if (auto load = dyn_cast<LoadOp>(op))
    return readsStableMemory(load);
  // Repeating anything heavier would cost more than prefetching gains.
  return isMemoryEffectFree(op) &&
         !op->walk([](Operation *inner) {
              bool isHeavy =
                  isa<DotOp, ScanOp, GatherOp, HistogramOp, ReduceOp, LoopLikeOpInterface>(inner);
              return isHeavy ? WalkResult::interrupt() : WalkResult::advance();
            }).wasInterrupted();
}

bool Planner::extend(LoopSlice &slice, SmallVector<Value> values) const {
  LoopSlice larger = slice;
  while (!values.empty()) {
    Value value = values.pop_back_val();
    if (!value || value.getParentBlock() != loop.getBody() || value == loop.getInductionVar())
      continue;
    if (auto carried = dyn_cast<BlockArgument>(value)) {
      if (larger.carried.insert(carried))
        values.push_back(loop.getTiedLoopYieldedValue(carried)->get());
    } else if (Operation *op = value.getDefiningOp(); larger.ops.insert(op).second) {
      if (!canRunAhead(op))
        return false;
      op->walk([&](Operation *inner) { llvm::append_range(values, inner->getOperands()); });
    }
  }
  slice = std::move(larger);
  return true;
}

/// `stages` counts the trip being computed, whose slot is refilled as soon as it has been read.
/// One more slot lets copies run a trip longer, and is taken where it displaces no program.
unsigned chooseSlots(scf::ForOp loop, ArrayRef<LoadOp> loads, unsigned stages) {
  Launch launch(loop);
  unsigned slotBytes = 0;
  for (LoadOp load : loads)
    slotBytes += getTileBytes(load.getType());
  unsigned registers = kBaseRegisters;
  unsigned otherBytes = 0;
  loop.walk([&](DotOp dot) {
    registers += getTileBytes(dot.getType()) / 4 / launch.numThreads();
    for (Value factor : {dot.getA(), dot.getB()})
      if (loop.isDefinedOutsideOfLoop(factor))
        otherBytes += getTileBytes(factor.getType());
  });
  auto resident = [&](unsigned bytes) {
    return launch.target.residentPrograms(launch.numWarps, registers, bytes);
  };
  unsigned with = resident(stages * slotBytes + otherBytes + kScratchMargin);
  return with > 0 && with == resident((stages - 1) * slotBytes + otherBytes) ? stages : stages - 1;
}

} // namespace

std::optional<PipelinePlan> planPipeline(scf::ForOp loop, const AxisAnalysis &axes,
                                         const PointerRoots &roots) {
  constexpr unsigned kMostStages = 64;
  auto requested = loop->getAttrOfType<IntegerAttr>(kLoopStagesAttr);
  int64_t stages = requested ? requested.getInt() : Launch(loop).numStages;
  if (stages < 2 || hasInnerLoop(loop) || ordersAccesses(loop))
    return std::nullopt;

  Planner planner(loop, roots);
  PipelinePlan plan;
  for (LoadOp load : loop.getOps<LoadOp>()) {
    GlobalAccess access{load.getPtr(), load.getMask()};
    if (isTile(load.getType()) && (requested || feedsDot(load)) &&
        planner.readsStableMemory(load) &&
        (access.elementBytes() << axes.getVectorBits(access).size()) >= kNarrowestCopy &&
        planner.extend(plan.producer, {access.pointer, access.mask}))
      plan.loads.push_back(load);
  }
  // A load that only the producer needs would be made twice.
  llvm::erase_if(plan.loads, [&](LoadOp load) { return plan.producer.ops.contains(load); });
  if (plan.loads.empty())
    return std::nullopt;
  for (LoadOp load : plan.loads)
    load->setAttr(kVectorAttr,
                  toAttribute(load.getContext(), axes.getVectorBits(*GlobalAccess::of(load))));
  plan.slots = chooseSlots(loop, plan.loads, std::min<int64_t>(stages, kMostStages));
  return plan;
}

} // namespace mlir::triton::gpu
