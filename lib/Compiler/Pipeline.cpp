// Every pass that a kernel goes through, top to bottom. `lib/Target/PTX` takes the result.

#include "triton/Compiler/Pipeline.h"

#include "triton/Analysis/Uniformity.h"
#include "triton/Conversion/Passes.h"
#include "triton/Dialect/Triton/Transforms/Passes.h"
#include "triton/Dialect/TritonGPU/Transforms/Passes.h"

#include "mlir/Transforms/Passes.h"

namespace mlir::triton {

static void buildTTIRStage(OpPassManager &passes) {
  passes.addPass(createTritonInline());
  passes.addPass(createTritonCheckKernel());
  passes.addPass(createTritonWidenOffsets());
  passes.addPass(createTritonCheckOffsets());
  passes.addPass(createTritonUnrollLoops());
  passes.addPass(createCSEPass());
  buildCleanUp(passes);
}

static void buildTTGIRStage(OpPassManager &passes) {
  passes.addPass(gpu::createRoundSharedProductsPass());
  passes.addPass(gpu::createUseTensorMapsPass());
  passes.addPass(createTritonLowerDescriptors());
  passes.addPass(createTritonPadTiles());
  passes.addPass(createTritonExpandDots());
  passes.addPass(gpu::createPrepareDotsPass());
  passes.addPass(gpu::createScalarizeIncrementsPass());
  passes.addPass(gpu::createAssignRolesPass());
  passes.addPass(gpu::createCheckIndexDivisionPass());
  passes.addPass(gpu::createPipelinePass());
  passes.addPass(gpu::createStageOperandsPass());
  passes.addPass(gpu::createAssignLayoutsPass());
  passes.addPass(gpu::createGroupLoadsPass());
  passes.addPass(gpu::createMarkUnstableLoadsPass());
  passes.addPass(gpu::createAllocateSharedPass());
  passes.addPass(gpu::createPlaceBarriersPass());
  passes.addPass(gpu::createPlaceWaitsPass());
}

static void buildLLVMStage(OpPassManager &passes) {
  passes.addPass(gpu::createLowerToLLVMPass());
  passes.addPass(createVerifyUniformBarriers());
}

ArrayRef<Stage> getStages() {
  static constexpr Stage stages[] = {
      {"ttir", "ttir-stage", "Simplify TTIR, for any target", buildTTIRStage},
      {"ttgir", "ttgir-stage", "Choose layouts, pipeline loops and place barriers",
       buildTTGIRStage},
      {"llvm", "llvm-stage", "Lower to one thread's program in the LLVM dialect", buildLLVMStage},
  };
  return stages;
}

OwningOpRef<ModuleOp> runStages(ModuleOp source, const StageRunner &runner) {
  auto [ttir, ttgir, llvm] = std::tie(getStages()[0], getStages()[1], getStages()[2]);
  runner.run(ttir, source);
  // The TTIR is the same for every target, and is saved without the options.
  runner.setOptions(source);
  OwningOpRef<ModuleOp> module = source.clone();
  runner.run(ttgir, *module);

  // A kernel that would not fit gets a second attempt, which spends no shared memory on speed
  // alone.
  if ((*module)->getAttrOfType<IntegerAttr>(kSharedBytesAttr).getInt() >
      gpu::Launch(source).target.maxSharedBytes()) {
    module = source.clone();
    (*module)->setAttr(kSaveSharedAttr, UnitAttr::get(source.getContext()));
    runner.run(ttgir, *module);
  }
  runner.run(llvm, *module);
  return module;
}

} // namespace mlir::triton
