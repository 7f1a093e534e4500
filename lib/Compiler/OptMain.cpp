#include "triton/Compiler/OptMain.h"

#include "triton/Analysis/Uniformity.h"
#include "triton/Compiler/Context.h"
#include "triton/Compiler/Pipeline.h"
#include "triton/Conversion/Passes.h"
#include "triton/Dialect/Triton/Transforms/Passes.h"
#include "triton/Dialect/TritonGPU/Transforms/Passes.h"

#include "mlir/IR/BuiltinDialect.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassRegistry.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "mlir/Transforms/Passes.h"

namespace mlir::triton {
namespace {

/// The last stage as a pass, so that a reproducer can replay it and a test can read its PTX.
struct EmitPTXPass : PassWrapper<EmitPTXPass, OperationPass<ModuleOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(EmitPTXPass)

  EmitPTXPass() = default;
  EmitPTXPass(const EmitPTXPass &other) : PassWrapper(other) {}

  StringRef getArgument() const final { return "emit-ptx"; }
  StringRef getDescription() const final {
    return "Print the PTX of a module in the LLVM dialect, and leave the module empty";
  }

  void runOnOperation() final {
    nereid::PTXOptions options{arch, ptxVersion, maxRegisters, fusion, flush, lineInfo, libraries};
    std::string llvmText;
    FailureOr<std::string> ptx = nereid::emitPTX(getOperation(), options, &llvmText);
    if (failed(ptx))
      return signalPassFailure();
    llvm::outs() << (printLLVM ? llvmText : *ptx);
    llvm::outs().flush();
    getOperation().getBody()->dropAllReferences();
    getOperation().getBody()->clear();
  }

  using desc = llvm::cl::desc;
  Option<std::string> arch{*this, "arch", desc("PTX target"), llvm::cl::init("sm_80")};
  Option<int> ptxVersion{*this, "ptx-version", desc("PTX version, times ten"), llvm::cl::init(84)};
  Option<int> maxRegisters{*this, "maxnreg", desc("Registers per thread"), llvm::cl::init(0)};
  Option<bool> fusion{*this, "fp-fusion", desc("Fuse multiply and add"), llvm::cl::init(true)};
  Option<bool> flush{*this, "ftz", desc("Let libraries flush subnormals"), llvm::cl::init(true)};
  Option<bool> lineInfo{*this, "line-info", desc("Emit source lines"), llvm::cl::init(true)};
  Option<bool> printLLVM{*this, "llvm-ir", desc("Print the LLVM IR instead")};
  ListOption<std::string> libraries{*this, "library", desc("Bitcode to link, such as libdevice")};
};

void registerPasses() {
  registerCanonicalizerPass();
  registerCSEPass();
  registerStripDebugInfoPass();
  registerTritonPasses();
  gpu::registerTritonGPUPasses();
  gpu::registerTritonConversionPasses();
  registerPass(createVerifyUniformBarriers);
  PassRegistration<EmitPTXPass>();
  for (const Stage &stage : getStages())
    PassPipelineRegistration<>(stage.pipeline, stage.summary, stage.build);
}

} // namespace

int optMain(int argc, char **argv) {
  registerPasses();
  DialectRegistry registry;
  registerDialects(registry);
  // As in a compile, a pass may create ops of any of our dialects.
  registry.addExtension(
      +[](MLIRContext *context, BuiltinDialect *) { context->loadAllAvailableDialects(); });
  try {
    return asMainReturnCode(MlirOptMain(argc, argv, "Runs the Triton compiler's passes", registry));
  } catch (const std::exception &error) {
    llvm::errs() << "triton-opt: compiler bug: " << error.what() << "\n";
    return EXIT_FAILURE;
  }
}

} // namespace mlir::triton
