// Before: %n = tt.load %counter; ...; tt.store %counter
// After:  %n = tt.load %counter {ttg.load_once}; ...; tt.store %counter

#include "triton/Analysis/PointerRoots.h"
#include "triton/Dialect/TritonGPU/Transforms/Passes.h"

namespace mlir::triton::gpu {

#define GEN_PASS_DEF_MARKUNSTABLELOADSPASS
#include "triton/Dialect/TritonGPU/Transforms/Passes.h.inc"

namespace {

struct MarkUnstableLoads : impl::MarkUnstableLoadsPassBase<MarkUnstableLoads> {
  void runOnOperation() override {
    for (FuncOp function : getOperation().getOps<FuncOp>()) {
      PointerRoots roots(function);
      PointerRoots::Set written = roots.writtenIn(function);
      function.walk<WalkOrder::PreOrder>([&](Operation *op) {
        auto load = dyn_cast<LoadOp>(op);
        if (load && (load.getIsVolatile() || (getTileBits(load.getType()) == 0 &&
                                              roots.of(load.getPtr()).anyCommon(written))))
          load->setAttr(kLoadOnceAttr, UnitAttr::get(&getContext()));
        return hasPerElementRegion(op) ? WalkResult::skip() : WalkResult::advance();
      });
    }
  }
};

} // namespace
} // namespace mlir::triton::gpu
