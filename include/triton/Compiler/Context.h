// The MLIR contexts that kernels are built and compiled in.

#pragma once

#include "mlir/IR/DialectRegistry.h"
#include "mlir/IR/MLIRContext.h"

#include <memory>

namespace mlir::triton {

/// Adds every dialect that a kernel passes through.
void registerDialects(DialectRegistry &registry);

/// A context with our dialects loaded, for one thread at a time. Loading them takes as long as
/// compiling a small kernel, so a context that is let go serves later calls.
std::shared_ptr<MLIRContext> acquireContext();

} // namespace mlir::triton
