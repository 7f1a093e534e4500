// Every pass that a kernel goes through, top to bottom.

#include "triton/Compiler/Pipeline.h"

#include "mlir/Transforms/Passes.h"

namespace mlir::triton {

static void buildTTIRStage(OpPassManager &passes) {
  passes.addPass(createCanonicalizerPass());
  passes.addPass(createCSEPass());
}

static void buildTTGIRStage(OpPassManager &passes) {}

static void buildLLVMStage(OpPassManager &passes) {}

ArrayRef<Stage> getStages() {
  static constexpr Stage stages[] = {
      {"ttir", "ttir-stage", "Simplify TTIR, for any target", buildTTIRStage},
      {"ttgir", "ttgir-stage", "Choose layouts, pipeline loops and place barriers",
       buildTTGIRStage},
      {"llvm", "llvm-stage", "Lower to one thread's program in the LLVM dialect", buildLLVMStage},
  };
  return stages;
}

} // namespace mlir::triton
