// What the passes after layout assignment assume of their input.

#pragma once

#include "triton/Dialect/TritonGPU/IR/Dialect.h"

namespace mlir::triton::gpu {

/// Reports the first place where a kernel of `module` lacks a layout, has layouts that do not fit
/// together, or is too large for its threads.
LogicalResult checkLayouts(ModuleOp module);

} // namespace mlir::triton::gpu
