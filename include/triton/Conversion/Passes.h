#pragma once

#include "triton/Dialect/TritonGPU/IR/Dialect.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Pass/Pass.h"

namespace mlir::triton::gpu {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "triton/Conversion/Passes.h.inc"

} // namespace mlir::triton::gpu
