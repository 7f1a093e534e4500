#include "PipelinePlan.h"

#include "triton/Dialect/TritonGPU/Policy/DotUnit.h"
#include "triton/Dialect/TritonGPU/Policy/Registers.h"
#include "triton/Dialect/TritonGPU/Policy/Scratch.h"

namespace mlir::triton::gpu {
namespace {

/// Shared memory that is left for reductions and the like.
constexpr unsigned kScratchMargin = 2048;

} // namespace

bool feedsDot(Operation *load) {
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

namespace {

/// The operands that say where a load reads.
SmallVector<Value> getPlace(Operation *op) {
  if (auto load = dyn_cast<LoadOp>(op))
    return {load.getPtr(), load.getMask()};
  return op->getOperands();
}

bool canCopy(Operation *op, const LoopSlice &slice, const AxisAnalysis &axes) {
  // A tensor copy starts on a row of banks, which the second slot of a smaller block would not.
  if (auto block = dyn_cast<TensorLoadOp>(op))
    return getTileBytes(block.getType()) >= nereid::kBankRowBytes;
  auto load = dyn_cast<LoadOp>(op);
  if (!load || !isTile(load.getType()))
    return false;
  GlobalAccess access = *GlobalAccess::of(load);
  return slice.readsStableMemory(load) &&
         (access.elementBytes() << axes.getVectorBits(access).size()) >= nereid::kWordBytes;
}

/// What the loop around `loop` must run ahead for its next trip's first copies to start early.
std::optional<LoopSlice> planOuterSlice(scf::ForOp loop, const PipelinePlan &plan,
                                        const PointerRoots &roots) {
  auto outer = dyn_cast<scf::ForOp>(loop->getParentOp());
  if (!outer || !outer->hasAttr(kLoopFlattenAttr) || ordersAccesses(outer))
    return std::nullopt;
  LoopSlice slice(outer, roots);
  SmallVector<Value> needed = plan.producer.getInputs();
  for (Operation &op : *loop.getBody()) {
    bool isLoaded = llvm::is_contained(plan.loads, &op);
    if (auto load = dyn_cast<LoadOp>(op);
        load && (isLoaded || plan.producer.contains(load)) && !slice.readsStableMemory(load))
      return std::nullopt;
    if (isLoaded)
      llvm::append_range(needed, getPlace(&op));
  }
  return slice.extend(needed) ? std::optional(slice) : std::nullopt;
}

/// `stages` counts the trip being computed. Its slot is refilled as soon as it has been read into
/// registers, so one slot fewer will do; the last is taken where it displaces no program.
unsigned chooseSlots(scf::ForOp loop, const PipelinePlan &plan, unsigned stages) {
  // Upstream shares the stages between a load and the load of its addresses, so kernels that were
  // tuned there have room for only that many slots.
  if (savesShared(loop))
    return plan.producer.hasLoads() ? std::max(1U, (stages - 1) / 2) : stages - 1;
  Launch launch(loop);
  unsigned slotBytes = 0;
  for (Operation *load : plan.loads)
    slotBytes += getTileBytes(load->getResult(0).getType());
  SmallVector<Type> sums;
  unsigned otherBytes = 0;
  bool isReadInPlace = false;
  auto isCopied = [&](Value factor) {
    while (isa_and_nonnull<TransOp, ReshapeOp>(factor.getDefiningOp()))
      factor = factor.getDefiningOp()->getOperand(0);
    return llvm::is_contained(plan.loads, factor.getDefiningOp());
  };
  auto staysInRegisters = [&](DotOp dot, Value factor) {
    return getUnit(dot) == DotUnit::Wgmma && factor != dot.getB() &&
           !loop.isDefinedOutsideOfLoop(factor);
  };
  loop.walk([&](DotOp dot) {
    isReadInPlace |= getUnit(dot) == DotUnit::Wgmma;
    sums.push_back(dot.getType());
    for (Value factor : {dot.getA(), dot.getB()})
      if (!isCopied(factor) && !staysInRegisters(dot, factor))
        otherBytes += getTileBytes(factor.getType());
  });
  unsigned storedBytes = 0;
  loop.walk([&](StoreOp store) {
    storedBytes = std::max(storedBytes, getTileBytes(store.getValue().getType()));
  });
  loop.walk([&](LocalStoreOp store) { otherBytes += getTileBytes(store.getSrc().getType()); });
  auto resident = [&](unsigned bytes) {
    return launch.target.residentPrograms(launch.numWarps, estimateRegisters(launch, sums), bytes);
  };
  unsigned with = resident(stages * slotBytes + otherBytes + std::max(storedBytes, kScratchMargin));
  bool isFree = !plan.outer && with > 0 && with == resident((stages - 1) * slotBytes + otherBytes);
  // `wgmma` reads a slot for the whole trip, so it does without the last only if that cannot fit.
  return (isReadInPlace && resident(stages * slotBytes + otherBytes) > 0) || isFree ? stages
                                                                                    : stages - 1;
}

} // namespace

std::optional<PipelinePlan> planPipeline(scf::ForOp loop, const AxisAnalysis &axes,
                                         const PointerRoots &roots) {
  constexpr unsigned kMostStages = 64;
  auto requested = loop->getAttrOfType<IntegerAttr>(kLoopStagesAttr);
  int64_t stages = requested ? requested.getInt() : Launch(loop).numStages;
  if (stages < 2 || hasInnerLoop(loop) || ordersAccesses(loop))
    return std::nullopt;

  PipelinePlan plan{LoopSlice(loop, roots)};
  for (Operation &op : *loop.getBody())
    if (canCopy(&op, plan.producer, axes) && (requested || feedsDot(&op)) &&
        plan.producer.extend(getPlace(&op)))
      plan.loads.push_back(&op);
  // A load that the producer itself needs would be made twice.
  llvm::erase_if(plan.loads, [&](Operation *load) { return plan.producer.contains(load); });
  if (plan.loads.empty())
    return std::nullopt;
  for (Operation *load : plan.loads)
    if (std::optional<GlobalAccess> access = GlobalAccess::of(load))
      load->setAttr(kVectorAttr, toAttribute(load->getContext(), axes.getVectorBits(*access)));
  plan.outer = planOuterSlice(loop, plan, roots);
  unsigned trips = kMostStages;
  if (std::optional<APInt> known = loop.getStaticTripCount())
    trips = std::max<unsigned>(1, known->getLimitedValue(kMostStages));
  stages = std::min<int64_t>(stages, trips + 1);
  plan.slots = std::min(trips, chooseSlots(loop, plan, stages));
  plan.isTight = plan.slots < std::min<int64_t>(stages, trips);
  return plan;
}

} // namespace mlir::triton::gpu
