#include "triton/Analysis/AxisInfo.h"
#include "triton/Analysis/Joins.h"
#include "triton/Dialect/TritonGPU/Transforms/Passes.h"

namespace mlir::triton::gpu {

#define GEN_PASS_DEF_CHECKINDEXDIVISIONPASS
#include "triton/Dialect/TritonGPU/Transforms/Passes.h.inc"

namespace {

/// The tiles from which some access computes its addresses or its mask.
llvm::SetVector<Value> findAddressTiles(FuncOp function) {
  llvm::SetVector<Value> tiles;
  DenseMap<Value, SmallVector<OpOperand *, 2>> joined;
  function.walk([&](Operation *op) {
    for (const Join &join : getJoins(op))
      for (Value output : join.outputs)
        joined[output] = join.inputs;
    if (std::optional<GlobalAccess> access = GlobalAccess::of(op)) {
      tiles.insert(access->pointer);
      tiles.insert(access->mask ? access->mask : access->pointer);
    }
  });
  for (size_t next = 0; next < tiles.size(); ++next) {
    Operation *op = tiles[next].getDefiningOp();
    if (op && (isElementwise(op) || getSourceMap(op)))
      tiles.insert_range(op->getOperands());
    for (OpOperand *input : joined.lookup(tiles[next]))
      tiles.insert(input->get());
  }
  return tiles;
}

struct CheckIndexDivision : impl::CheckIndexDivisionPassBase<CheckIndexDivision> {
  void runOnOperation() override {
    for (FuncOp function : getOperation().getOps<FuncOp>()) {
      SmallVector<Operation *> divisions;
      for (Value tile : findAddressTiles(function))
        if (isTile(tile.getType()) &&
            isa_and_nonnull<arith::DivSIOp, arith::RemSIOp>(tile.getDefiningOp()))
          divisions.push_back(tile.getDefiningOp());
      if (divisions.empty())
        continue;
      AxisAnalysis axes(function, {.presumeIndices = true});
      for (Operation *division : divisions)
        if (axes.isPresumed(division))
          division->setAttr(kCheckedAttr, UnitAttr::get(&getContext()));
    }
  }
};

} // namespace
} // namespace mlir::triton::gpu
