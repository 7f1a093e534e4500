#include "triton/Analysis/DotUnit.h"
#include "triton/Dialect/TritonGPU/Transforms/Passes.h"

namespace mlir::triton::gpu {

#define GEN_PASS_DEF_PREPAREDOTSPASS
#include "triton/Dialect/TritonGPU/Transforms/Passes.h.inc"

namespace {

struct PrepareDots : impl::PrepareDotsPassBase<PrepareDots> {
  void runOnOperation() override {
    getOperation().walk([](DotOp dot) {
      if (!getElementTypeOrSelf(dot.getA()).isFloat(8) || getMmaFragments(dot) ||
          suitsWarpgroups(dot))
        return;
      ImplicitLocOpBuilder builder(dot.getLoc(), dot);
      for (OpOperand &operand : dot->getOpOperands().take_front(2)) {
        Type wide = withElementType(operand.get().getType(), builder.getF16Type());
        operand.set(FpToFpOp::create(builder, wide, operand.get(), RoundingModeAttr()));
      }
    });
  }
};

} // namespace
} // namespace mlir::triton::gpu
