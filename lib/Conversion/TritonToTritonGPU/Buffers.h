// The shared buffers that follow from the layouts in registers.

#pragma once

#include "triton/Dialect/TritonGPU/IR/Dialect.h"

namespace mlir::triton::gpu {

/// Gives each factor that reaches its dots through shared memory a buffer of its own. Both factors
/// are then stored before one barrier, and their fragments are loaded as the dot needs them.
void stageFactors(FuncOp function);

/// Reads and prepares a factor that is in shared memory right before its dot, and anew for each dot
/// if it is too large to keep in registers.
void readFactorsLate(FuncOp function);

/// Lays a buffer out to suit all its accesses, unless it has a layout already.
void chooseAddresses(AllocOp alloc);

} // namespace mlir::triton::gpu
