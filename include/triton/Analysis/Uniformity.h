// Proves, on the LLVM dialect, that all threads of a program reach each barrier together.

#pragma once

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace mlir::triton {

/// Marks an op whose results are the same in every thread although its operands do not show it.
inline constexpr llvm::StringLiteral kUniformAttr = "ttg.uniform";
/// Marks a call of an external function whose result depends on its arguments alone.
inline constexpr llvm::StringLiteral kPureCallAttr = "ttg.pure";
/// Marks the user's own assembly or impure call. If that makes threads part ways, the mistake is
/// the user's.
inline constexpr llvm::StringLiteral kUserCodeAttr = "ttg.user_code";

/// Reports a barrier that depends on a branch whose condition may differ between threads.
///
/// It trusts a kernel's parameters, program ids and `kUniformAttr`, and what pure ops derive from
/// them in uniform code. It follows calls, and ignores exits through a failed assert.
LogicalResult verifyUniformBarriers(ModuleOp module);

/// `verifyUniformBarriers` as the pass `verify-uniform-barriers`.
std::unique_ptr<Pass> createVerifyUniformBarriers();

} // namespace mlir::triton
