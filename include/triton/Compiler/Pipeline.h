// The whole compiler: from TTIR to PTX.

#pragma once

#include "triton/Compiler/Manifest.h"
#include "triton/Target/PTX/PTX.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/PassManager.h"

#include <string>
#include <vector>

namespace mlir::triton {

/// A run of passes with one verified input form and one verified output form.
struct Stage {
  /// The form that it gives.
  StringLiteral name;
  /// Its flag in `triton-opt`.
  StringLiteral pipeline;
  StringLiteral summary;
  void (*build)(OpPassManager &);
};

/// The stages from TTIR to the LLVM dialect, in order.
ArrayRef<Stage> getStages();

struct StageRunner {
  /// Throws if the stage fails.
  function_ref<void(const Stage &, ModuleOp)> run;
  function_ref<void(ModuleOp)> setOptions;
};

/// Takes a kernel through the stages. `source` is left as simplified TTIR.
OwningOpRef<ModuleOp> runStages(ModuleOp source, const StageRunner &runner);

struct CompileOptions {
  /// The compute capability, times ten.
  int capability = 80;
  int numWarps = 4;
  int numStages = 3;
  /// Each sets the mark of its name.
  bool scheduleHints = true, autoSchedule = false, wantsPairs = false, plainLaunch = false;
  /// All but `arch`, which follows from the capability.
  nereid::PTXOptions ptx;
  /// Verify the IR after every pass, not only where that is cheap.
  bool verifyEach = false;
  /// Print the IR before every pass to standard error.
  bool dump = false;
  /// Whether the result holds `ttgir` and `llir`, which take a while to print.
  bool keepTexts = true;
  /// Where the reproducer of a compiler bug goes; empty for the system's temporary folder.
  std::string reproducerFolder;
};

struct CompiledKernel {
  std::string name;
  std::string arch;
  std::string ttir, ttgir, llir, ptx;
  int64_t sharedBytes = 0;
  /// What is launched: the warps of a program, and the programs of a cluster.
  unsigned warps = 0, clusterSize = 1;
  std::vector<std::string> remarks;
  std::vector<Parameter> parameters;
  std::vector<std::pair<std::string, double>> stageSeconds;
};

/// The one public function of `module`. Throws `UserError` if there are more or none.
FuncOp getKernel(ModuleOp module);

/// Compiles the public function of `source`, which is left unchanged. Throws `UserError` or
/// `InternalError`.
CompiledKernel compile(ModuleOp source, const CompileOptions &options);

} // namespace mlir::triton
