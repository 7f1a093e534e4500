#include "RolePlan.h"

#include "../Pipelining/PipelinePlan.h"
#include "ScalarSlice.h"

#include "triton/Dialect/Triton/IR/SourcePosition.h"
#include "triton/Dialect/TritonGPU/Policy/DotUnit.h"
#include "triton/Dialect/TritonGPU/Policy/Registers.h"
#include "triton/Dialect/TritonGPU/Policy/Scratch.h"

namespace mlir::triton::gpu {
namespace {

/// Smaller loads stay with the consumers, and smaller sums gain nothing from a pair.
constexpr unsigned kSmallTileBytes = 1024, kPairedSumBytes = 64 * 1024;
constexpr unsigned kRoomyRegisters = 200;

void remark(Operation *op, const Twine &text) {
  auto module = op->getParentOfType<ModuleOp>();
  SmallVector<Attribute> remarks;
  if (auto known = module->getAttrOfType<ArrayAttr>(kRemarksAttr))
    llvm::append_range(remarks, known);
  std::vector<SourcePosition> chain = getCallChain(op->getLoc());
  std::string place =
      chain.empty() ? "" : chain[0].file + ":" + std::to_string(chain[0].line) + ": ";
  remarks.push_back(StringAttr::get(op->getContext(), place + text));
  module->setAttr(kRemarksAttr, ArrayAttr::get(op->getContext(), remarks));
}

/// Whether no load may run ahead of `op`. The simulator's checks guard no access.
bool ordersKernel(Operation *op) {
  if (auto check = dyn_cast<AssertOp>(op))
    return !check.getMessage().starts_with("overflow:") &&
           !check.getMessage().starts_with("false-hint:");
  return isa<BarrierOp>(op) || acquiresForProgram(op) ||
         (isa<ElementwiseInlineAsmOp, ExternElementwiseOp>(op) && !isMemoryEffectFree(op));
}

class Planner {
public:
  explicit Planner(FuncOp function)
      : function(function), module(function->getParentOp()), launch(function),
        axes(function, {.presumeIndices = true, .ignoreOffsetWrap = true}), roots(function) {}

  RolePlan run(ArrayRef<scf::ForOp> loops);

private:
  // Each gives the obstacle, or nothing.
  StringRef checkKernel() const;
  StringRef addLoop(scf::ForOp loop);
  StringRef addLoad(Operation *load, ScalarSlice &slice);
  StringRef chooseSlots();
  StringRef checkPair() const;
  void addConsumer();

  FuncOp function;
  Operation *module;
  Launch launch;
  AxisAnalysis axes;
  PointerRoots roots;
  RolePlan plan;
  unsigned stages = 0, registers = 0, sumBytes = 0;
};

StringRef Planner::checkKernel() const {
  if (!launch.target.hasWgmma)
    return "they need an sm_90";
  if (launch.numWarps != 4 && launch.numWarps != 8)
    return "they need 4 or 8 warps";
  if (module->hasAttr(kLimitsRegistersAttr))
    return "maxnreg is set";
  if (savesShared(function))
    return "the kernel would not fit in shared memory";
  return hasOp(function, ordersKernel) ? "an assert, barrier or atomic orders the loads" : "";
}

StringRef Planner::addLoad(Operation *load, ScalarSlice &slice) {
  constexpr StringLiteral kNotScalar = "where or how often it loads depends on a tile, a while "
                                       "loop or memory that the kernel writes";
  if (auto block = dyn_cast<TensorLoadOp>(load)) {
    plan.loads.emplace_back(load, std::nullopt);
    auto made = block.getMap().getDefiningOp<MakeTensorMapOp>();
    ScalarSlice sources(function, roots);
    if (made && (made->getParentOp() != function || !sources.add(made->getOperands()) ||
                 hasOp(function, [&](Operation *op) {
                   return sources.contains(op) && op->getNumRegions() > 0;
                 })))
      return "a descriptor is made in a loop or a branch";
    return slice.add(block.getIndices()) && slice.addControl(load) ? "" : kNotScalar;
  }
  if (auto parameters = module->getAttrOfType<ArrayAttr>(kDescriptorParametersAttr);
      module->hasAttr(kPlainLaunchAttr) || (parameters && !parameters.empty()))
    return "this launch cannot make tensor maps for its pointers";
  std::optional<Box> box = findBox(cast<LoadOp>(load), axes, roots);
  if (!box)
    return "a factor is not provably a box of 16-byte pieces in an array that the kernel only "
           "reads";
  plan.loads.emplace_back(load, box);
  SmallVector<Value> place{box->first};
  llvm::copy_if(box->extents, std::back_inserter(place), [](Value extent) { return extent; });
  return slice.add(place) && slice.addControl(load) ? "" : kNotScalar;
}

StringRef Planner::addLoop(scf::ForOp loop) {
  auto requested = loop->getAttrOfType<IntegerAttr>(kLoopStagesAttr);
  int64_t wanted = requested ? requested.getInt() : launch.numStages;
  auto dots = llvm::to_vector(loop.getOps<DotOp>());
  if (dots.empty() || hasOp(loop, [](Operation *op) {
        return isa<DotOp>(op) && getUnit(cast<DotOp>(op)) != DotUnit::Wgmma;
      }))
    return "not all of its dots run on wgmma";
  if (wanted < 2)
    return "num_stages is below 2";
  size_t before = plan.loads.size();
  ScalarSlice slice(function, roots);
  for (Operation &op : *loop.getBody())
    if (isa<LoadOp, TensorLoadOp>(op) && isTile(op.getResult(0).getType()) &&
        getTileBytes(op.getResult(0).getType()) >= kSmallTileBytes && feedsDot(&op))
      if (StringRef obstacle = addLoad(&op, slice); !obstacle.empty()) {
        plan.loads.truncate(before);
        return obstacle;
      }
  if (plan.loads.size() == before)
    return "it loads no factor";
  plan.loops.push_back(loop.getBody());
  stages = std::max<unsigned>(stages, std::min<int64_t>(wanted, 8));
  SmallVector<Type> sums =
      llvm::map_to_vector(dots, [](DotOp dot) -> Type { return dot.getType(); });
  registers = std::max(registers, estimateRegisters(launch, sums));
  sumBytes = std::max(sumBytes, dots.size() == 1 ? getTileBytes(sums[0]) : 0);
  return "";
}

StringRef Planner::chooseSlots() {
  constexpr unsigned kMargin = 4096;
  // Loops with the same tiles share their rings.
  llvm::SmallSetVector<std::pair<Type, unsigned>, 4> rings;
  DenseMap<std::pair<Block *, Type>, unsigned> counts;
  unsigned slotBytes = 0, otherBytes = 0;
  for (auto &[load, box] : plan.loads)
    if (Type tile = load->getResult(0).getType();
        rings.insert({tile, counts[{load->getBlock(), tile}]++}))
      slotBytes += getTileBytes(tile);
  DenseSet<Value> staged;
  for (Block *body : plan.loops)
    for (DotOp dot : body->getOps<DotOp>())
      for (Value factor : {dot.getA(), dot.getB()})
        if (factor.getParentBlock() != body && staged.insert(factor).second)
          otherBytes += getTileBytes(factor.getType());
  function.walk([&](TensorStoreOp store) {
    if (store->getParentOfType<scf::ForOp>())
      otherBytes += getTileBytes(getTile(store.getView().getType()));
  });
  int room = int(launch.target.maxSharedBytes()) - int(otherBytes + kMargin);
  plan.slots = std::clamp<int>(room / int(slotBytes), 0, int(stages));
  // One consumer leaves room for a second program, unless it needs nearly every register.
  plan.consumerRegisters = launch.numWarps == 8 ? 232 : registers <= kRoomyRegisters ? 216 : 248;
  if (registers > plan.consumerRegisters)
    return "the sums would not fit in the consumers' registers";
  return plan.slots < 2 ? "two stages would not fit in shared memory" : "";
}

StringRef Planner::checkPair() const {
  if (module->hasAttr(kPlainLaunchAttr))
    return "this launch cannot make clusters";
  auto needsId = [&](const ScalarSlice &slice) {
    return hasOp(function, [&](Operation *op) {
      auto id = dyn_cast<GetProgramIdOp>(op);
      return id && id.getAxis() == ProgramDim::X && slice.contains(op);
    });
  };
  ScalarSlice control(function, roots);
  for (auto &[load, box] : plan.loads) {
    control.addControl(load);
    if (!box && load->getOperand(0).getDefiningOp()) {
      ScalarSlice sources(function, roots);
      sources.add(load->getOperand(0).getDefiningOp()->getOperands());
      if (needsId(sources))
        return "neighbouring programs make different descriptors";
    }
  }
  return needsId(control) ? "neighbouring programs may take different numbers of trips" : "";
}

/// Where one consumer would be short of registers, `auto_schedule` shares its rows between two.
void Planner::addConsumer() {
  bool isBound = hasOp(function, [](Operation *op) {
    auto dot = dyn_cast<DotOp>(op);
    return dot ? dot.getType().getDimSize(0) < 128 : isa<ElementwiseInlineAsmOp>(op);
  });
  if (isBound || !module->hasAttr(kAutoScheduleAttr) || launch.numWarps != 4 ||
      registers <= kRoomyRegisters)
    return;
  launch.numWarps = 8;
  registers = (registers + estimateRegisters(launch, {})) / 2;
}

RolePlan Planner::run(ArrayRef<scf::ForOp> loops) {
  StringRef obstacle = checkKernel();
  for (scf::ForOp loop : loops)
    if (StringRef why = obstacle.empty() ? addLoop(loop) : obstacle; !why.empty())
      remark(loop, "this loop has no warp roles, as " + why);
  if (plan.loops.empty())
    return {};
  addConsumer();
  Operation *first = plan.loops[0]->getParentOp();
  if (StringRef why = chooseSlots(); !why.empty()) {
    remark(first, "this loop has no warp roles, as " + why);
    return {};
  }
  if (module->hasAttr(kWantsPairsAttr) ||
      (module->hasAttr(kAutoScheduleAttr) && sumBytes >= kPairedSumBytes)) {
    StringRef why = checkPair();
    plan.isPaired = why.empty();
    if (!plan.isPaired)
      remark(first, "there are no clusters, as " + why);
  }
  plan.consumerWarps = launch.numWarps;
  return std::move(plan);
}

} // namespace

RolePlan planRoles(FuncOp function) {
  Operation *module = function->getParentOp();
  bool wantsAll = module->hasAttr(kAutoScheduleAttr) || module->hasAttr(kWantsPairsAttr);
  SmallVector<scf::ForOp> loops;
  function.walk([&](scf::ForOp loop) {
    bool isAsked = false;
    for (Operation *op = loop; op && module->hasAttr(kScheduleHintsAttr); op = op->getParentOp())
      isAsked |= op->hasAttr(kLoopRolesAttr);
    if (!hasInnerLoop(loop) && (isAsked || (wantsAll && hasOp(loop, llvm::IsaPred<DotOp>))))
      loops.push_back(loop);
  });
  if (loops.empty() && module->hasAttr(kWantsPairsAttr))
    remark(function, "there are no clusters, as no loop has a dot");
  return loops.empty() ? RolePlan() : Planner(function).run(loops);
}

} // namespace mlir::triton::gpu
