// The limits on IR text, which keep MLIR's parser within the stack, the memory and a few seconds.

#pragma once

#include "llvm/ADT/StringRef.h"

namespace mlir::triton {

constexpr size_t kMostTextBytes = size_t{64} << 20;

/// Throws a `UserError` that names a line of `fileName`, if `text` is past a limit.
void checkTextLimits(llvm::StringRef text, llvm::StringRef fileName);

} // namespace mlir::triton
