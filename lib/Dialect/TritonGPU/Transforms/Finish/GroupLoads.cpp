// Before: %x = tt.load %p; tt.reduce %x; %y = tt.load %q
// After:  %x = tt.load %p; %y = tt.load %q; tt.reduce %x

#include "triton/Dialect/TritonGPU/Policy/Registers.h"
#include "triton/Dialect/TritonGPU/Transforms/CheckLayouts.h"
#include "triton/Dialect/TritonGPU/Transforms/Passes.h"

namespace mlir::triton::gpu {

#define GEN_PASS_DEF_GROUPLOADSPASS
#include "triton/Dialect/TritonGPU/Transforms/Passes.h.inc"

namespace {

unsigned countWords(LoadOp load) {
  unsigned bytes = getLayout(load).numRegisters() * getElementBytes(load.getType());
  // Each instruction fills whole registers.
  unsigned instructions =
      getLayout(load).numRegisters() >> getLayout(load).registerPrefix(getVectorBits(load)).size();
  return std::max(instructions, bytes / nereid::kWordBytes);
}

/// Loads that start together, and the ops that have come after them.
class Group {
public:
  explicit Group(unsigned spare) : room(std::min(spare, kMostWords)) {}
  void pass(Operation *op) {
    last = last ? last : op->getPrevNode();
    passed.insert(op);
    if (isa<ReduceOp, ScanOp, DotOp, WarpgroupDotOp>(op))
      room = std::min(room, kHeldWords);
  }
  /// Moves `load` up to the others, if it fits and the arithmetic that it needs can go along.
  bool take(LoadOp load);

private:
  /// What may be in flight at once, and what may wait beside heavier work.
  static constexpr unsigned kMostWords = 64, kHeldWords = 16;

  /// The op that the next load is to follow.
  Operation *last = nullptr;
  DenseSet<Operation *> passed;
  unsigned room;
};

bool Group::take(LoadOp load) {
  constexpr size_t kMostOps = 64;
  if (last && countWords(load) > room)
    return false;
  llvm::SetVector<Operation *> moved;
  moved.insert(load);
  for (size_t next = 0; next < moved.size(); ++next)
    for (Value operand : moved[next]->getOperands()) {
      Operation *source = operand.getDefiningOp();
      if (!passed.contains(source))
        continue;
      bool isCheap =
          source->getNumOperands() == 0 || getSourceMap(source) || isIndexArithmetic(source);
      if (!isCheap || !isMemoryEffectFree(source) || moved.size() == kMostOps)
        return false;
      moved.insert(source);
    }
  SmallVector<Operation *, 0> ops = moved.takeVector();
  llvm::sort(ops, [](Operation *left, Operation *right) { return left->isBeforeInBlock(right); });
  for (Operation *op : ops) {
    if (last)
      op->moveAfter(last);
    last = op;
    passed.erase(op);
  }
  // What needs its value must wait for it, and so starts another group.
  passed.insert(load);
  room -= std::min(room, countWords(load));
  return true;
}

void groupLoads(Block *block) {
  Launch launch(block->getParentOp());
  unsigned busy = 0;
  for (Operation &op : *block)
    if (op.getNumResults() == 1 && isa<arith::AddFOp, arith::MulFOp, DotOp>(op) &&
        isTile(op.getResult(0).getType()))
      busy = std::max(busy, estimateRegisters(launch, op.getResult(0).getType()));
  unsigned spare = (launch.maxRegisters() - std::min(busy, launch.maxRegisters())) / 2;
  std::optional<Group> group;
  for (Operation &op : llvm::make_early_inc_range(*block)) {
    if (auto load = dyn_cast<LoadOp>(op); load && !load.getIsVolatile()) {
      if (!group || !group->take(load))
        group.emplace(spare).take(load);
    } else if (!isMemoryEffectFree(&op) || isa<LoopLikeOpInterface>(op)) {
      group.reset();
    } else if (group || (isa<ReduceOp, ScanOp>(op) && op.getPrevNode())) {
      (group ? *group : group.emplace(spare)).pass(&op);
    }
  }
}

struct GroupLoads : impl::GroupLoadsPassBase<GroupLoads> {
  void runOnOperation() override {
    if (failed(checkLayouts(getOperation())))
      return signalPassFailure();
    llvm::SetVector<Block *> blocks;
    getOperation().walk([&](LoadOp load) { blocks.insert(load->getBlock()); });
    llvm::for_each(blocks, groupLoads);
  }
};

} // namespace
} // namespace mlir::triton::gpu
