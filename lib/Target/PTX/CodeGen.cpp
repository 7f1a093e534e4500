// The LLVM passes that run, and the NVPTX code generator.

#include "Steps.h"

#include "llvm/ADT/StringSet.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Pass.h"
#include "llvm/PassInfo.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/Transforms/IPO/GlobalDCE.h"
#include "llvm/Transforms/InstCombine/InstCombine.h"
#include "llvm/Transforms/Scalar/EarlyCSE.h"
#include "llvm/Transforms/Scalar/SROA.h"
#include "llvm/Transforms/Scalar/SimplifyCFG.h"

using namespace llvm;

namespace nereid {
namespace {

const Target &initializeNVPTX(const Triple &triple) {
  LLVMInitializeNVPTXTargetInfo();
  LLVMInitializeNVPTXTarget();
  LLVMInitializeNVPTXTargetMC();
  LLVMInitializeNVPTXAsmPrinter();
  // Shared memory takes 32-bit addresses. Our copy of LLVM is private, so nobody else sees this.
  cl::getRegisteredOptions().lookup("nvptx-short-ptr")->addOccurrence(0, "", "true");
  std::string error;
  return *TargetRegistry::lookupTarget(triple, error);
}

/// The optional passes of the code generator that we do without. `ptxas` optimises again, so a pass
/// stays only if it shortens the machine code of the benchmark's kernels.
bool isUnwanted(StringRef pass) {
  static const StringSet<> unwanted = {
      // These move or rewrite what the lowering placed with care, and cost registers.
      "codegenprepare", "early-machinelicm", "early-tailduplication", "canon-freeze", "loop-reduce",
      "machine-sink",
      // This one gives wrong addresses where a 32-bit index wraps.
      "slsr",
      // These are slow, and the lowering has done their work.
      "early-cse", "load-store-vectorizer", "machine-cse", "machine-scheduler", "nary-reassociate",
      "peephole-opt", "separate-const-offset-from-gep", "sroa",
      // These find nothing in a kernel, yet take time to set up.
      "callbrprepare", "consthoist", "expand-memcmp", "fentry-insert",
      "fixup-statepoint-caller-saved", "gc-analysis", "gc-lowering", "livedebugvalues",
      "lowerinvoke", "machine-sanmd", "mergeicmps", "nvptx-ir-peephole",
      "nvptx-tag-invariant-loads", "objc-arc-contract", "partially-inline-libcalls",
      "post-inline-ee-instrument", "removeredundantdebugvalues", "replace-with-veclib",
      "safe-stack", "shadow-stack-gc-lowering", "stack-coloring", "stack-frame-layout",
      "stack-slot-coloring", "xray-instrumentation"};
  return unwanted.contains(pass);
}

class ShortPassList : public legacy::PassManager {
public:
  void add(Pass *pass) override {
    const PassInfo *info = Pass::lookupPassInfo(pass->getPassID());
    if (info && isUnwanted(info->getPassArgument()))
      delete pass;
    else
      legacy::PassManager::add(pass);
  }
};

/// Instruction selection and the coalescing of copies take more than linear time in the length of a
/// block. The pieces of a long one are joined again before they are printed.
void splitLongBlocks(Function &function) {
  constexpr size_t kPiece = 2048;
  SmallVector<Instruction *> starts;
  for (BasicBlock &block : function) {
    size_t left = std::distance(block.getFirstNonPHIIt(), block.end()), position = 0;
    for (Instruction &instruction : make_range(block.getFirstNonPHIIt(), block.end())) {
      if (position > 0 && position % kPiece == 0 && left - position >= kPiece)
        starts.push_back(&instruction);
      ++position;
    }
  }
  for (Instruction *start : reverse(starts))
    start->getParent()->splitBasicBlock(start);
}

} // namespace

std::unique_ptr<TargetMachine> createTargetMachine(const PTXOptions &options) {
  Triple triple("nvptx64-nvidia-cuda");
  static const Target &target = initializeNVPTX(triple);
  TargetOptions settings;
  settings.AllowFPOpFusion = options.fuseMultiplyAdd ? FPOpFusion::Fast : FPOpFusion::Strict;
  return std::unique_ptr<TargetMachine>(
      target.createTargetMachine(triple, options.arch, "+ptx" + std::to_string(options.ptxVersion),
                                 settings, Reloc::PIC_, std::nullopt, CodeGenOptLevel::Default));
}

void optimizeLibrary(Module &module, TargetMachine &machine) {
  LoopAnalysisManager loops;
  FunctionAnalysisManager functions;
  CGSCCAnalysisManager components;
  ModuleAnalysisManager modules;
  PassBuilder builder(&machine);
  builder.registerModuleAnalyses(modules);
  builder.registerFunctionAnalyses(functions);
  builder.crossRegisterProxies(loops, functions, components, modules);

  FunctionPassManager simplify;
  simplify.addPass(SROAPass(SROAOptions::ModifyCFG));
  simplify.addPass(EarlyCSEPass());
  simplify.addPass(SimplifyCFGPass());
  simplify.addPass(InstCombinePass());
  simplify.addPass(SimplifyCFGPass());
  ModulePassManager passes;
  passes.addPass(GlobalDCEPass());
  passes.addPass(createModuleToFunctionPassAdaptor(std::move(simplify)));
  passes.addPass(GlobalDCEPass());
  passes.run(module, modules);
}

std::string generateCode(Module &module, TargetMachine &machine) {
  for (Function &function : module)
    splitLongBlocks(function);
  SmallString<0> text;
  raw_svector_ostream stream(text);
  // On the heap, so that a fatal error leaves the passes alone instead of destroying them midway.
  auto *passes = new ShortPassList;
  machine.addPassesToEmitFile(*passes, stream, nullptr, CodeGenFileType::AssemblyFile);
  passes->run(module);
  delete passes;
  return std::string(text);
}

} // namespace nereid
