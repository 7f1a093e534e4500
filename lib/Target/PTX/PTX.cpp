#include "Steps.h"

#include "triton/Dialect/Triton/IR/Dialect.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/DiagnosticPrinter.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/Verifier.h"
#include "llvm/Support/BuryPointer.h"
#include "llvm/Support/ErrorHandling.h"
#include "llvm/Target/TargetMachine.h"

#include <mutex>

using namespace mlir;

namespace nereid {
namespace {

struct FatalError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// LLVM ends the process when its handler returns, so ours throws. LLVM's frames run no destructors
/// on the way out, so whoever catches must abandon the objects that it was working on.
void throwOnFatalErrors() {
  static std::once_flag installed;
  std::call_once(installed, [] {
    llvm::install_fatal_error_handler(
        [](void *, const char *reason, bool) { throw FatalError(reason); });
    llvm::install_bad_alloc_error_handler(
        [](void *, const char *, bool) { throw std::bad_alloc(); });
  });
}

/// What LLVM works on during one call of `emitPTX`.
struct Job {
  std::unique_ptr<llvm::TargetMachine> machine;
  llvm::LLVMContext context;
  std::unique_ptr<llvm::Module> module;
  /// What LLVM reported through the context, which by default would end the process.
  std::string errors;
  bool inlineAsmAtFault = false;
};

void recordError(const llvm::DiagnosticInfo *diagnostic, void *opaqueJob) {
  if (diagnostic->getSeverity() != llvm::DS_Error)
    return;
  Job &job = *static_cast<Job *>(opaqueJob);
  if (!job.errors.empty())
    return;
  llvm::raw_string_ostream stream(job.errors);
  llvm::DiagnosticPrinterRawOStream printer(stream);
  diagnostic->print(printer);
  job.inlineAsmAtFault = diagnostic->getKind() == llvm::DK_InlineAsm;
}

FailureOr<std::string> run(Job &job, ModuleOp source, const PTXOptions &options,
                           std::string *llvmText) {
  job.context.setDiagnosticHandlerCallBack(recordError, &job);
  job.context.setDiscardValueNames(true);
  if (options.lineInfo)
    attachLineInfo(source);
  Builder builder(source);
  source->setAttr(LLVM::LLVMDialect::getTargetTripleAttrName(),
                  builder.getStringAttr(job.machine->getTargetTriple().str()));
  source->setAttr(LLVM::LLVMDialect::getDataLayoutAttrName(),
                  builder.getStringAttr(job.machine->createDataLayout().getStringRepresentation()));
  job.module = translateModuleToLLVMIR(source, job.context, "triton", /*disableVerification=*/true);
  if (!job.module)
    return failure();

  for (llvm::Function &function : *job.module)
    if (options.maxRegisters > 0 && function.getCallingConv() == llvm::CallingConv::PTX_Kernel)
      function.addFnAttr("nvvm.maxnreg", std::to_string(options.maxRegisters));
  if (llvm::Error error = linkLibraries(*job.module, *job.machine, options))
    return triton::emitUserError(source.getLoc()) << llvm::toString(std::move(error));
  if (llvm::raw_string_ostream problems(job.errors); llvm::verifyModule(*job.module, &problems))
    return source.emitError("LLVM's verifier refused the module: ") << job.errors;
  if (llvmText)
    llvm::raw_string_ostream(*llvmText) << *job.module;

  std::string ptx = generateCode(*job.module, *job.machine);
  if (job.inlineAsmAtFault)
    return triton::emitUserError(source.getLoc()) << "invalid inline assembly: " << job.errors;
  if (!job.errors.empty())
    return source.emitError("LLVM reported an error: ") << job.errors;
  return ptx;
}

} // namespace

FailureOr<std::string> emitPTX(ModuleOp module, const PTXOptions &options, std::string *llvmText) {
  throwOnFatalErrors();

  auto job = std::make_unique<Job>();
  // A machine numbers the calls that it emits, so a used one would give another text.
  job->machine = createTargetMachine(options);
  try {
    return run(*job, module, options, llvmText);
  } catch (const FatalError &error) {
    llvm::BuryPointer(std::move(job));
    return module.emitError("LLVM stopped with a fatal error: ") << std::string(error.what());
  }
}

std::string toPTXIdentifier(StringRef name) {
  std::string identifier;
  for (unsigned char c : name) {
    bool allowed = llvm::isAlpha(c) || c == '_' || (llvm::isDigit(c) && !identifier.empty());
    identifier += allowed ? std::string(1, static_cast<char>(c)) : "_" + llvm::utohexstr(c);
  }
  // The symbols of `ptxas`, libdevice, LLVM and our own, and the words of PTX that have no dot.
  for (StringRef prefix : {"__cuda", "__nv", "__local_depot", "__nereid"})
    if (name.starts_with(prefix))
      return "kernel" + identifier;
  bool reserved = llvm::is_contained(
      {"", "_", "WARP_SZ", "function_name", "inlined_at", "vprintf", "__assertfail"}, name);
  return reserved ? identifier + "_kernel" : identifier;
}

} // namespace nereid
