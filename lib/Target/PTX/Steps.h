// The steps of `emitPTX`.

#pragma once

#include "triton/Target/PTX/PTX.h"

#include "llvm/Support/Error.h"

#include <memory>

namespace llvm {
class Module;
class TargetMachine;
} // namespace llvm

namespace nereid {

/// Gives every location the debug scope that makes it a line in the PTX.
void attachLineInfo(mlir::ModuleOp module);

/// Defines the functions that `module` calls from `options.libraries`, and inlines them. An error
/// is the user's: a library that cannot be read, or a function that none of them defines.
llvm::Error linkLibraries(llvm::Module &module, llvm::TargetMachine &machine,
                          const PTXOptions &options);

std::unique_ptr<llvm::TargetMachine> createTargetMachine(const PTXOptions &options);

/// Simplifies library code, once for all the kernels that will inline it.
void optimizeLibrary(llvm::Module &module, llvm::TargetMachine &machine);

std::string generateCode(llvm::Module &module, llvm::TargetMachine &machine);

} // namespace nereid
