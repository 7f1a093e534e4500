#include "triton/Compiler/OptMain.h"

#include "triton/Analysis/Uniformity.h"
#include "triton/Compiler/Context.h"
#include "triton/Compiler/Diagnostics.h"
#include "triton/Compiler/Pipeline.h"
#include "triton/Compiler/TextLimits.h"
#include "triton/Conversion/Passes.h"
#include "triton/Dialect/Triton/Transforms/Passes.h"
#include "triton/Dialect/TritonGPU/Transforms/Passes.h"

#include "mlir/Bytecode/BytecodeReader.h"
#include "mlir/IR/BuiltinDialect.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassRegistry.h"
#include "mlir/Support/FileUtilities.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "mlir/Transforms/Passes.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/ToolOutputFile.h"

#include <array>
#include <cstdio>
#include <cstring>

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

/// Stops just past the limit, as a pipe may never end.
std::unique_ptr<llvm::MemoryBuffer> readInput(const std::string &path) {
  std::string name = path == "-" ? "<stdin>" : path;
  std::unique_ptr<FILE, int (*)(FILE *)> file(path == "-" ? stdin : fopen(path.c_str(), "rb"),
                                              fclose);
  std::string text;
  std::array<char, 1 << 16> chunk{};
  while (file && !feof(file.get()) && !ferror(file.get()) && text.size() <= kMostTextBytes)
    text.append(chunk.data(), fread(chunk.data(), 1, chunk.size(), file.get()));
  if (!file || ferror(file.get()))
    throw UserError("cannot open input file '" + name + "': " + strerror(errno));
  StringRef contents = text;
  contents.consume_front("\xEF\xBB\xBF");
  if (!isBytecode({contents, name}) || text.size() > kMostTextBytes)
    checkTextLimits(text, name);
  return llvm::MemoryBuffer::getMemBufferCopy(contents, name);
}

LogicalResult runOnFiles(int argc, char **argv, DialectRegistry &registry) {
  auto [inputPath, outputPath] =
      registerAndParseCLIOptions(argc, argv, "Runs the Triton compiler's passes", registry);
  MlirOptMainConfig config = MlirOptMainConfig::createFromCLOptions();
  if (config.shouldShowDialects() || config.shouldListPasses())
    return MlirOptMain(argc, argv, inputPath, outputPath, registry);
  std::unique_ptr<llvm::MemoryBuffer> input = readInput(inputPath);
  std::string problem;
  std::unique_ptr<llvm::ToolOutputFile> output = openOutputFile(outputPath, &problem);
  if (!output)
    throw UserError(problem);
  if (failed(MlirOptMain(output->os(), std::move(input), registry, config)))
    return failure();
  output->keep();
  return success();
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
    return asMainReturnCode(runOnFiles(argc, argv, registry));
  } catch (const UserError &error) {
    llvm::errs() << "triton-opt: " << error.what() << "\n";
    return EXIT_FAILURE;
  } catch (const std::exception &error) {
    llvm::errs() << "triton-opt: compiler bug: " << error.what() << "\n";
    return EXIT_FAILURE;
  }
}

} // namespace mlir::triton
