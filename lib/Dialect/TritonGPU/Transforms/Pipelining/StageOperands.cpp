// Before: tt.dot %a, %b, %c
// After:  ttg.local_store %b into %view
//         ttg.warpgroup_dot %a, %view, %c

#include "../Staging.h"

#include "triton/Dialect/TritonGPU/Policy/DotUnit.h"
#include "triton/Dialect/TritonGPU/Transforms/Passes.h"

namespace mlir::triton::gpu {

#define GEN_PASS_DEF_STAGEOPERANDSPASS
#include "triton/Dialect/TritonGPU/Transforms/Passes.h.inc"

namespace {

void copyAndWait(TensorLoadOp load) {
  ImplicitLocOpBuilder builder(load.getLoc(), load);
  AllocOp buffer = allocateForBlocks(builder, load.getType(), load.getMap().getType(), 1);
  buffer.setPipelined(true);
  AllocOp signals = allocateSignals(builder, 1);
  SignalInitOp::create(builder, signals, 1);
  BarrierOp::create(builder);
  Value signal = ViewOp::create(builder, signals, Value());
  TensorCopyOp::create(builder, load.getMap(), load.getIndices(),
                       ViewOp::create(builder, buffer, Value()), signal,
                       arith::ConstantIntOp::create(builder, 1, 1), Value());
  SignalWaitOp::create(builder, signal, arith::ConstantIntOp::create(builder, 0, 32));
  SignalDropOp::create(builder, signals);
  readFromBuffer(load, buffer, Value());
  load.erase();
}

struct StageOperands : impl::StageOperandsPassBase<StageOperands> {
  void runOnOperation() override {
    // Rewriting a load erases some of the ops after it, which a walk may be about to visit.
    SmallVector<TensorLoadOp> loads;
    getOperation().walk([&](TensorLoadOp load) { loads.push_back(load); });
    llvm::for_each(loads, copyAndWait);
    getOperation().walk([](DotOp dot) {
      if (getUnit(dot) == DotUnit::Wgmma)
        convertToWarpgroupDot(dot);
    });
  }
};

} // namespace
} // namespace mlir::triton::gpu
