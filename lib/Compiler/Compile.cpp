// Runs the stages on one kernel, and turns their failures into exceptions.

#include "triton/Compiler/Diagnostics.h"
#include "triton/Compiler/Pipeline.h"
#include "triton/Dialect/TritonGPU/IR/Dialect.h"
#include "triton/Target/Info.h"

#include "mlir/IR/Verifier.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Path.h"

#include <chrono>

namespace mlir::triton {
namespace {

void checkOptions(const CompileOptions &options) {
  if (options.capability < 80)
    throw UserError(llvm::formatv("sm_{0} is not supported: the oldest target is sm_80 (A100)",
                                  options.capability));
  if (options.numWarps < 1 || options.numWarps > gpu::kMaxWarps ||
      !llvm::isPowerOf2_32(options.numWarps))
    throw UserError(
        llvm::formatv("num_warps must be a power of two from 1 to 32, not {0}", options.numWarps));
  if (int version = options.ptx.ptxVersion; version < 81 || version > 90 || version == 89)
    throw UserError(llvm::formatv("ptx_version must be from 81 to 88, or 90, not {0}", version));
  if (options.numStages < 0)
    throw UserError(llvm::formatv("num_stages cannot be negative, but is {0}", options.numStages));
}

/// The `.target` for a GPU. `ptxas` assembles sm_80 code for any that has no path of its own.
std::string getArch(int capability) {
  const nereid::TargetInfo &target = nereid::TargetInfo::get(capability);
  // A tensor map is edited by instructions that do not carry over to later GPUs.
  return "sm_" + std::to_string(target.ptxCapability) + (target.hasTma ? "a" : "");
}

class Compilation {
public:
  Compilation(ModuleOp source, const CompileOptions &options)
      : source(source), options(options), errors(source.getContext()) {
    this->options.ptx.arch = getArch(options.capability);
  }

  CompiledKernel run() {
    checkOptions(options);
    options.ptx.ptxVersion = std::max(options.ptx.ptxVersion,
                                      nereid::TargetInfo::get(options.capability).oldestPtxVersion);
    if (failed(verify(source)))
      throw errors.asUserError();
    OwningOpRef<ModuleOp> ttir = prepare();
    result.name = getKernel(*ttir).getName();
    result.arch = options.ptx.arch;

    auto runOne = [&](const Stage &stage, ModuleOp module) {
      savesShared = module->hasAttr(kSaveSharedAttr);
      runStage(stage.name, [&] { return runPasses(stage, module); });
    };
    OwningOpRef<ModuleOp> module =
        runStages(*ttir, {runOne, [&](ModuleOp each) { setOptions(each); }});
    result.sharedBytes = (*module)->getAttrOfType<IntegerAttr>(kSharedBytesAttr).getInt();
    result.warps = gpu::Launch(*module).launchedWarps();
    result.clusterSize = (*module)->hasAttr(kPairedAttr) ? 2 : 1;
    if (auto remarks = (*module)->getAttrOfType<ArrayAttr>(kRemarksAttr))
      for (StringRef remark : remarks.getAsValueRange<StringAttr>())
        result.remarks.push_back(remark.str());
    runStage("ptx", [&] {
      result.parameters = getManifest(getKernel(*ttir), *module);
      FailureOr<std::string> ptx =
          nereid::emitPTX(*module, options.ptx, options.keepTexts ? &result.llir : nullptr);
      result.ptx = std::move(ptx).value_or("");
      return success(!result.ptx.empty());
    });
    return std::move(result);
  }

private:
  /// A copy of the source to work on, whose kernel has a name that PTX accepts.
  OwningOpRef<ModuleOp> prepare() {
    OwningOpRef<ModuleOp> module = source.clone();
    FuncOp kernel = getKernel(*module);
    kernel.setName(nereid::toPTXIdentifier(kernel.getName()));
    (*module)->setLoc(kernel.getLoc());
    // Options come from the compile, and the rest from its passes.
    for (NamedAttribute stale : (*module)->getDiscardableAttrDictionary())
      if (stale.getName().strref().starts_with("ttg."))
        (*module)->removeAttr(stale.getName());
    return module;
  }

  void setOptions(ModuleOp module) const {
    Builder builder(module);
    module->setAttr(kCapabilityAttr, builder.getI32IntegerAttr(options.capability));
    module->setAttr(kNumWarpsAttr, builder.getI32IntegerAttr(options.numWarps));
    module->setAttr(kNumStagesAttr, builder.getI32IntegerAttr(options.numStages));
    for (auto [flag, isSet] : {std::pair{kSaveSharedAttr, savesShared},
                               {kKeepSubnormalsAttr, !options.ptx.flushSubnormalsInLibraries},
                               {kScheduleHintsAttr, options.scheduleHints},
                               {kAutoScheduleAttr, options.autoSchedule},
                               {kWantsPairsAttr, options.wantsPairs},
                               {kPlainLaunchAttr, options.plainLaunch},
                               {kLimitsRegistersAttr, options.ptx.maxRegisters > 0}})
      if (isSet)
        module->setAttr(flag, builder.getUnitAttr());
  }

  LogicalResult runPasses(const Stage &stage, ModuleOp module) {
    PassManager passes(module.getContext(), ModuleOp::getOperationName());
    passes.enableVerifier(options.verifyEach);
    if (options.dump)
      passes.enableIRPrinting([](Pass *, Operation *) { return true; }, nullptr);
    stage.build(passes);
    if (failed(passes.run(module)))
      return failure();
    // The LLVM dialect has many times as many ops, and LLVM's own verifier sees them next.
    if (stage.name != "llvm" && !options.verifyEach && failed(verify(module)))
      return failure();
    if (stage.name == "ttir")
      result.ttir = printWithLocations(module);
    else if (stage.name == "ttgir" && options.keepTexts)
      result.ttgir = printWithLocations(module);
    return success();
  }

  void runStage(StringRef name, function_ref<LogicalResult()> body) {
    auto start = std::chrono::steady_clock::now();
    try {
      if (succeeded(body())) {
        std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
        result.stageSeconds.emplace_back(name, elapsed.count());
        return;
      }
    } catch (const std::bad_alloc &) {
      throw;
    } catch (const std::exception &error) {
      reportBug(name, error.what());
    }
    if (errors.blamesUser())
      throw errors.asUserError();
    reportBug(name, errors.getText());
  }

  [[noreturn]] void reportBug(StringRef stage, StringRef problem) {
    throw InternalError(llvm::formatv("compiler bug in the {0} stage of {1}: {2}\n{3}", stage,
                                      result.name, problem, saveReproducer()));
  }

  /// Writes the input and the pipeline to a file, and says how to replay it. MLIR's own crash
  /// reproducer would clone the module in every compile, and knows nothing of the PTX stage.
  std::string saveReproducer() {
    SmallString<128> path(options.reproducerFolder);
    if (path.empty())
      llvm::sys::path::system_temp_directory(/*ErasedOnReboot=*/true, path);
    std::error_code error = llvm::sys::fs::create_directories(path);
    llvm::sys::path::append(path, "triton-reproducer-%%%%%%%%.mlir");
    int descriptor = -1;
    if (!error)
      error = llvm::sys::fs::createUniqueFile(Twine(path.str().str()), descriptor, path);
    if (!error) {
      llvm::raw_fd_ostream file(descriptor, /*shouldClose=*/true);
      writeReproducer(file);
      file.close();
      error = file.error();
      file.clear_error();
    }
    if (error)
      return "No reproducer could be saved: " + error.message();
    return llvm::formatv("To replay it, run: triton-opt --run-reproducer {0}", path);
  }

  void writeReproducer(raw_ostream &file) {
    OwningOpRef<ModuleOp> module = prepare();
    setOptions(*module);
    const nereid::PTXOptions &ptx = options.ptx;
    std::string pipeline = "builtin.module(";
    for (const Stage &stage : getStages())
      pipeline += (stage.pipeline + ",").str();
    pipeline += llvm::formatv(
        "emit-ptx{{arch={0} ptx-version={1} maxnreg={2} fp-fusion={3} ftz={4} line-info={5}",
        ptx.arch, ptx.ptxVersion, ptx.maxRegisters, ptx.fuseMultiplyAdd,
        ptx.flushSubnormalsInLibraries, ptx.lineInfo);
    for (const std::string &library : ptx.libraries)
      pipeline += " library={" + library + "}";

    file << printWithLocations(*module)
         << "\n{-#\n  external_resources: {\n    mlir_reproducer: {\n      pipeline: \"";
    llvm::printEscapedString(pipeline + "})", file);
    file << "\",\n      disable_threading: true,\n      verify_each: true\n    }\n  }\n#-}\n";
  }

  ModuleOp source;
  CompileOptions options;
  ErrorCollector errors;
  CompiledKernel result;
  /// Whether this is the second attempt, which a reproducer has to repeat.
  bool savesShared = false;
};

} // namespace

FuncOp getKernel(ModuleOp module) {
  auto kernels = llvm::filter_to_vector(module.getOps<FuncOp>(),
                                        [](FuncOp function) { return function.isPublic(); });
  if (kernels.size() != 1)
    throw UserError(llvm::formatv("a module must have one public tt.func, but this one has {0}",
                                  kernels.size()));
  return kernels.front();
}

CompiledKernel compile(ModuleOp source, const CompileOptions &options) {
  return Compilation(source, options).run();
}

} // namespace mlir::triton
