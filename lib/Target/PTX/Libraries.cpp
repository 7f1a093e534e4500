// Links libdevice and users' libraries. Reading libdevice takes longer than generating code for a
// small kernel, so each function is cut out and simplified once in a process.

#include "Steps.h"

#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/Bitcode/BitcodeWriter.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"
#include "llvm/IRReader/IRReader.h"
#include "llvm/Linker/Linker.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/SourceMgr.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/Transforms/Utils/Cloning.h"

#include <map>
#include <mutex>

using namespace llvm;

namespace nereid {
namespace {

/// Functions that `ptxas` or the driver defines.
bool isSystemCall(StringRef name) {
  return is_contained({"vprintf", "__assertfail", "malloc", "free"}, name);
}

SmallVector<CallInst *> getCallsTo(Function &function) {
  SmallVector<CallInst *> calls;
  for (User *user : function.users())
    if (auto *call = dyn_cast<CallInst>(user); call && call->getCalledOperand() == &function)
      calls.push_back(call);
  return calls;
}

/// Answers the questions that libdevice asks about the target through `__nvvm_reflect`.
void resolveReflection(Module &module, const PTXOptions &options) {
  Function *reflect = module.getFunction("__nvvm_reflect");
  if (!reflect)
    return;
  for (CallInst *call : getCallsTo(*reflect)) {
    auto *variable = dyn_cast<GlobalVariable>(call->getArgOperand(0)->stripPointerCasts());
    auto *text = variable && variable->hasInitializer()
                     ? dyn_cast<ConstantDataArray>(variable->getInitializer())
                     : nullptr;
    if (!text || !text->isCString())
      continue;
    unsigned answer = 0;
    if (text->getAsCString() == "__CUDA_FTZ")
      answer = options.flushSubnormalsInLibraries;
    else if (text->getAsCString() == "__CUDA_ARCH")
      answer = 10 * std::stoi(options.arch.substr(std::strlen("sm_")));
    call->replaceAllUsesWith(ConstantInt::get(call->getType(), answer));
    call->eraseFromParent();
  }
}

/// Inlines every call in `function`, but those that the library keeps out of line.
void inlineCalls(Function &function) {
  // The bound ends the inlining of a recursive function, whose remaining calls stay calls.
  constexpr int kMaxDepth = 8;
  for (int depth = 0; depth < kMaxDepth; ++depth) {
    SmallVector<CallInst *> calls;
    for (Instruction &instruction : instructions(function))
      if (auto *call = dyn_cast<CallInst>(&instruction))
        if (Function *callee = call->getCalledFunction())
          if (!callee->isDeclaration() && callee != &function && !call->isNoInline())
            calls.push_back(call);
    if (calls.empty())
      return;
    // Inlining splits a block by moving its tail, which is short if the last call goes first.
    DenseMap<Function *, SmallVector<AllocaInst *, 4>> frames;
    for (CallInst *call : reverse(calls)) {
      Function *callee = call->getCalledFunction();
      InlineFunctionInfo info;
      InlineFunction(*call, info, /*MergeAttributes=*/false, nullptr, /*InsertLifetime=*/false);
      // These calls run one after another, so those of one function share its stack.
      auto [frame, isFirst] = frames.try_emplace(callee, info.StaticAllocas);
      if (!isFirst && frame->second.size() == info.StaticAllocas.size())
        for (auto [own, common] : zip(info.StaticAllocas, frame->second))
          if (own->isIdenticalTo(common)) {
            own->replaceAllUsesWith(common);
            common->moveBefore(function.getEntryBlock().begin());
            own->eraseFromParent();
          }
    }
  }
}

/// Bitcode that defines `symbol` alone; empty if the library at `path` does not define it.
Expected<std::string> extractFunction(const std::string &path, StringRef symbol,
                                      TargetMachine &machine, const PTXOptions &options) {
  LLVMContext context;
  SMDiagnostic problem;
  std::unique_ptr<Module> library = getLazyIRFileModule(path, problem, context);
  if (!library)
    return createStringError("cannot read the library " + path + ": " + problem.getMessage());
  Function *definition = library->getFunction(symbol);
  if (!definition || definition->isDeclaration() || definition->hasLocalLinkage())
    return "";

  Module module("library", context);
  for (Module *each : {&module, library.get()}) {
    each->setTargetTriple(machine.getTargetTriple());
    each->setDataLayout(machine.createDataLayout());
  }
  module.getOrInsertFunction(symbol, definition->getFunctionType());
  if (Linker::linkModules(module, std::move(library), Linker::LinkOnlyNeeded))
    return createStringError("cannot link " + symbol + " from the library " + path);

  StripDebugInfo(module);
  for (NamedMDNode &node : make_early_inc_range(module.named_metadata()))
    node.eraseFromParent();
  resolveReflection(module, options);
  for (Function &function : module) {
    if (function.isDeclaration())
      continue;
    function.setLinkage(function.getName() == symbol ? GlobalValue::ExternalLinkage
                                                     : GlobalValue::InternalLinkage);
    function.setComdat(nullptr);
    function.removeFnAttr("target-cpu");
    function.removeFnAttr("target-features");
    inlineCalls(function);
  }
  // Functions that are cut out one by one still share their library's variables.
  for (GlobalVariable &variable : module.globals())
    if (!variable.isDeclaration() && !variable.isConstant())
      variable.setLinkage(GlobalValue::LinkOnceODRLinkage);
  optimizeLibrary(module, machine);

  std::string bitcode;
  raw_string_ostream stream(bitcode);
  WriteBitcodeToFile(module, stream);
  return bitcode;
}

/// `extractFunction`, remembered for as long as the library's file is unchanged.
Expected<StringRef> findFunction(const std::string &path, StringRef symbol, TargetMachine &machine,
                                 const PTXOptions &options) {
  sys::fs::file_status status;
  if (std::error_code error = sys::fs::status(path, status))
    return createStringError("cannot read the library " + path + ": " + error.message());
  std::string key =
      formatv("{0} {1} {2} {3} {4} {5}", symbol, options.arch, options.flushSubnormalsInLibraries,
              status.getSize(), status.getLastModificationTime().time_since_epoch().count(), path);

  static std::mutex mutex;
  static auto &extracted = *new std::map<std::string, std::string>;
  if (std::scoped_lock lock(mutex); extracted.contains(key))
    return extracted[key];
  Expected<std::string> bitcode = extractFunction(path, symbol, machine, options);
  if (!bitcode)
    return bitcode.takeError();
  std::scoped_lock lock(mutex);
  return extracted.try_emplace(key, std::move(*bitcode)).first->second;
}

std::string toString(const Type *type) {
  std::string text;
  raw_string_ostream(text) << *type;
  return text;
}

Error define(Function &declaration, TargetMachine &machine, const PTXOptions &options) {
  std::string symbol = declaration.getName().str();
  for (const std::string &path : options.libraries) {
    Expected<StringRef> bitcode = findFunction(path, symbol, machine, options);
    if (!bitcode)
      return bitcode.takeError();
    if (bitcode->empty())
      continue;
    Expected<std::unique_ptr<Module>> library =
        parseBitcodeFile(MemoryBufferRef(*bitcode, path), declaration.getContext());
    if (!library)
      return library.takeError();
    FunctionType *type = (*library)->getFunction(symbol)->getFunctionType();
    if (type != declaration.getFunctionType())
      return createStringError(symbol + " is called as `" +
                               toString(declaration.getFunctionType()) + "`, but " + path +
                               " defines it as `" + toString(type) + "`");
    if (Linker::linkModules(*declaration.getParent(), std::move(*library), Linker::LinkOnlyNeeded))
      return createStringError("cannot link " + symbol + " from the library " + path);
    return Error::success();
  }
  return createStringError("the kernel calls " + symbol +
                           ", which neither libdevice nor any of extern_libs defines");
}

Function *findUndefined(Module &module) {
  for (Function &function : module)
    if (function.isDeclaration() && !function.use_empty() && !function.isIntrinsic() &&
        !isSystemCall(function.getName()))
      return &function;
  return nullptr;
}

} // namespace

Error linkLibraries(Module &module, TargetMachine &machine, const PTXOptions &options) {
  if (!findUndefined(module))
    return Error::success();
  SmallPtrSet<GlobalValue *, 4> own;
  for (GlobalValue &value : module.global_values())
    if (!value.isDeclaration())
      own.insert(&value);

  while (Function *declaration = findUndefined(module))
    if (Error error = define(*declaration, machine, options))
      return error;

  for (Function &function : module)
    if (own.contains(&function))
      inlineCalls(function);
  for (GlobalValue &value : make_early_inc_range(module.global_values())) {
    if (value.isDeclaration() || own.contains(&value))
      continue;
    value.setLinkage(GlobalValue::InternalLinkage);
    if (value.use_empty())
      value.eraseFromParent();
  }
  return Error::success();
}

} // namespace nereid
