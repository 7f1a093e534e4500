// A kernel's parameters, and the values that its arguments take from them.

#pragma once

#include "Emitter.h"

#include "triton/Dialect/Triton/IR/Dialect.h"

namespace mlir::triton::gpu {

/// Reports a descriptor that comes as a tensor map, but is not followed by its sizes and strides.
LogicalResult checkParameters(FuncOp function);

/// An empty kernel with the parameters that a launch of `function` passes.
LLVM::LLVMFuncOp declareKernel(FuncOp function);

/// The value of each argument of `function`.
Registers readParameters(Emitter &emit, FuncOp function);

} // namespace mlir::triton::gpu
