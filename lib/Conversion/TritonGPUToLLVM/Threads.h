// What a thread computes from its own index, and what it gets from the others in its warp.

#pragma once

#include "Lowering.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

namespace mlir::triton::gpu {

/// `map` applied to an `i32` that has no more bits than `map` has columns.
Value mapBits(Emitter &emit, Value bits, const BitMatrix &map);
/// `map` applied to the thread id.
Value mapThreadId(Emitter &emit, const BitMatrix &map);

/// Whether the bits of the thread id in `mask` equal those of `pattern`.
Value threadIdMatches(Emitter &emit, Bits mask, Bits pattern = 0);

/// Whether this thread is the first of its replicas, the one that stores for them all.
Value isLeader(Emitter &emit, const Layout &layout);

/// The value of another lane, of any type.
Value shuffle(Emitter &emit, NVVM::ShflKind kind, Value value, Value lane);

} // namespace mlir::triton::gpu
