// Before: tt.dot %a, %b : f8E5M2
// After:  tt.dot tt.fp_to_fp(%a), tt.fp_to_fp(%b) {ttg.unit = ...} : f16

#include "triton/Dialect/TritonGPU/Policy/DotUnit.h"
#include "triton/Dialect/TritonGPU/Transforms/Passes.h"

namespace mlir::triton::gpu {

#define GEN_PASS_DEF_PREPAREDOTSPASS
#include "triton/Dialect/TritonGPU/Transforms/Passes.h.inc"

namespace {

/// Whether `tile` is computed element by element from an accumulator of the tensor cores.
bool comesFromDot(Value tile) {
  constexpr size_t kMostValues = 256;
  llvm::SetVector<Value> sources;
  sources.insert(tile);
  for (size_t next = 0; next < std::min(sources.size(), kMostValues); ++next) {
    Operation *op = sources[next].getDefiningOp();
    if (getMmaFragments(op))
      return true;
    if (op && isElementwise(op))
      sources.insert_range(op->getOperands());
  }
  return false;
}

void widenFactors(DotOp dot) {
  ImplicitLocOpBuilder builder(dot.getLoc(), dot);
  for (OpOperand &operand : dot->getOpOperands().take_front(2)) {
    Type wide = withElementType(operand.get().getType(), builder.getF16Type());
    operand.set(FpToFpOp::create(builder, wide, operand.get(), RoundingModeAttr()));
  }
}

struct PrepareDots : impl::PrepareDotsPassBase<PrepareDots> {
  void runOnOperation() override {
    getOperation().walk([](DotOp dot) {
      if (getElementTypeOrSelf(dot.getA()).isF32() && comesFromDot(dot.getA()))
        dot->setAttr(kChainedAttr, UnitAttr::get(dot.getContext()));
      if (getElementTypeOrSelf(dot.getA()).isFloat(8) && chooseUnit(dot) == DotUnit::Fma)
        widenFactors(dot);
      dot->setAttr(kUnitAttr, DotUnitAttr::get(dot.getContext(), chooseUnit(dot)));
    });
  }
};

} // namespace
} // namespace mlir::triton::gpu
