// The one estimate of a thread's registers, which only `ptxas` knows.

#pragma once

#include "triton/Dialect/TritonGPU/IR/Dialect.h"

namespace mlir::triton::gpu {

/// What a thread needs while it holds its share of each of `tiles`. A tile with no layout yet is
/// taken to be spread evenly.
unsigned estimateRegisters(const Launch &launch, ArrayRef<Type> tiles);

inline bool fitInRegisters(const Launch &launch, ArrayRef<Type> tiles) {
  return estimateRegisters(launch, tiles) <= launch.maxRegisters();
}

} // namespace mlir::triton::gpu
