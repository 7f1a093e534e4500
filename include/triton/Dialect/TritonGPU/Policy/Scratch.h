// The shared memory that an op borrows while it runs.

#pragma once

#include "triton/Dialect/TritonGPU/IR/Dialect.h"
#include "triton/Layout/Combining.h"
#include "triton/Layout/WarpConversion.h"

namespace mlir::triton::gpu {

/// Each tile in shared memory starts on a multiple of this, as vector accesses need.
constexpr unsigned kScratchAlignment = nereid::kVectorBytes;

/// The bytes of scratch space that `op` needs, or zero. An op that needs any writes it, has a
/// barrier and then reads it.
unsigned getScratchBytes(Operation *op);

/// The bytes that the buffer or scratch space of `op` takes.
unsigned getSharedBytes(Operation *op);
unsigned getSharedAlignment(Operation *op);

bool savesShared(Operation *op);

/// How a conversion is made within each warp; nothing if it goes through shared memory.
std::optional<nereid::WarpConversion> planConversion(ConvertLayoutOp op);

/// How a reduce or scan passes partial results between warps, if it has to.
std::optional<nereid::PartialExchange> getPartialExchange(Operation *op);

/// The tile bits that a reduce or scan combines along.
Bits getCombinedAxis(Operation *op);

/// Whether only one of each set of replicas carries out the access `op`, while all use its result.
bool sharesResultWithReplicas(Operation *op);

/// The tile bits of a large source that tell apart the groups of rows that are staged in turn.
Bits getGatherRounds(GatherOp op);

} // namespace mlir::triton::gpu
