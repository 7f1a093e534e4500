// The passes on TTIR. Passes.td describes them.

#pragma once

#include "triton/Dialect/Triton/IR/Dialect.h"

#include "mlir/Pass/Pass.h"

namespace mlir::triton {

/// The most ops that a kernel may have after inlining and unrolling.
constexpr int64_t kMaxKernelOps = 250'000;
/// The deepest that calls, and regions, may nest.
constexpr int kMaxNesting = 256;

/// On a descriptor parameter, and then on the first of its fields: the launch passes it as a tensor
/// map. The value is its rank.
constexpr llvm::StringLiteral kInTensorMapAttr = "tt.in_tensor_map";

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "triton/Dialect/Triton/Transforms/Passes.h.inc"

/// Simplifies, hoists out of loops and merges equal ops.
void buildCleanUp(OpPassManager &passes);

} // namespace mlir::triton
