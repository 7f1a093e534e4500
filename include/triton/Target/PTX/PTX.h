// From the LLVM dialect to PTX text.

#pragma once

#include "mlir/IR/BuiltinOps.h"

#include <string>
#include <vector>

namespace nereid {

struct PTXOptions {
  /// The `.target`, such as `sm_90a`.
  std::string arch = "sm_80";
  /// The `.version`, times ten.
  int ptxVersion = 84;
  /// The most registers a thread may use, or 0 to leave that to `ptxas`.
  int maxRegisters = 0;
  /// Whether a multiplication and an addition may become one instruction with one rounding.
  bool fuseMultiplyAdd = true;
  /// Whether library functions may flush subnormal f32 values to zero.
  bool flushSubnormalsInLibraries = true;
  bool lineInfo = true;
  /// LLVM modules that define the functions the kernel calls, libdevice among them.
  std::vector<std::string> libraries;
};

/// Translates `module`, whose locations it rewrites, and gives its PTX. `llvmText`, if not null,
/// receives the LLVM IR that went to the code generator. A failure is a diagnostic on the module's
/// context, even if LLVM takes it for fatal.
mlir::FailureOr<std::string> emitPTX(mlir::ModuleOp module, const PTXOptions &options,
                                     std::string *llvmText = nullptr);

/// `name` with every character that PTX does not allow in an identifier spelled in hexadecimal.
std::string toPTXIdentifier(llvm::StringRef name);

} // namespace nereid
