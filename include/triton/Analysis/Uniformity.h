// Proves, on the LLVM dialect, that all threads of a program reach each barrier together.

#pragma once

#include "triton/Dialect/TritonGPU/IR/Marks.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace mlir::triton {

/// Reports a barrier that depends on a branch whose condition may differ between threads.
///
/// It trusts a kernel's parameters, program ids and `kUniformAttr`, and what pure ops derive from
/// them in uniform code. It follows calls, and ignores exits through a failed assert.
LogicalResult verifyUniformBarriers(ModuleOp module);

/// `verifyUniformBarriers` as the pass `verify-uniform-barriers`.
std::unique_ptr<Pass> createVerifyUniformBarriers();

} // namespace mlir::triton
