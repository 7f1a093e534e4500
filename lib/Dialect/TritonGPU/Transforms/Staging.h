// The pieces from which passes route a tile through a buffer in shared memory.

#pragma once

#include "triton/Dialect/TritonGPU/IR/Dialect.h"

namespace mlir::triton::gpu {

/// A buffer that tensor copies can fill or empty with blocks of `tile`.
AllocOp allocateForBlocks(ImplicitLocOpBuilder &builder, Type tile, TensorMapType map,
                          unsigned slots);

/// Room for one mbarrier for each slot.
AllocOp allocateSignals(ImplicitLocOpBuilder &builder, unsigned slots);

/// Makes the users of `tile` read it from `slot` of `buffer`. Each dot gets its
/// own, through any transposition, as each wants a layout of its own.
void readFromBuffer(Value tile, Value buffer, Value slot);

/// Sets `kPairedColumnsAttr` if `dot` reads bytes for `b` from a buffer whose rows run along `n`.
void pairColumnsIfBytes(DotOp dot);

/// Replaces `dot`, whose unit is `wgmma`. A factor that is read from a buffer in a
/// layout that `wgmma` knows stays there.
WarpgroupDotOp convertToWarpgroupDot(DotOp dot);

} // namespace mlir::triton::gpu
