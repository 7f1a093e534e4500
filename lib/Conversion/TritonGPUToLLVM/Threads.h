// What a thread computes from its own index, and what it gets from the others in its warp.

#pragma once

#include "Lowering.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

namespace mlir::triton::gpu {

/// `map` applied to the thread id.
Value mapThreadId(Emitter &emit, const BitMatrix &map);

/// Whether the bits of the thread id in `mask` equal those of `pattern`.
Value threadIdMatches(Emitter &emit, Bits mask, Bits pattern = 0);

/// Whether this thread is the first of its replicas, the one that stores for them all.
Value isLeader(Emitter &emit, const Layout &layout);

/// The value of another lane, of any type.
Value shuffle(Emitter &emit, NVVM::ShflKind kind, Value value, Value lane);

/// `$first, $first + 1, ...` for `count` inline PTX operands, in braces if `asVector`.
std::string operandList(unsigned first, unsigned count, bool asVector);

/// The types of the words that `Emitter::toWords` makes from `bytes` of elements.
SmallVector<Type> getWordTypes(Emitter &emit, unsigned elementBytes, unsigned bytes);

/// The vector and type suffix of a load or store of that many bytes, as `.v4.b32`.
std::string accessSuffix(unsigned elementBytes, unsigned bytes);

/// Runs an instruction with side effects in the threads where `condition` holds. `initial` is what
/// the other threads get as its results.
Registers ptxIf(Emitter &emit, Value condition, const Twine &instruction, TypeRange results,
                Registers operands, ValueRange initial = {});

/// The bits that number `elements`, led by those along which they already share words.
BitList findPackingOrder(ArrayRef<Value> elements);

/// The elements of `tile` that `bits` span from `first` on, as words.
Registers wordsOf(Lowering &lowering, Value tile, Bits first, ArrayRef<Bits> bits);
/// Puts `values`, which `bits` span from `first` on, in their places in `elements`.
void scatter(Registers &elements, const Layout &layout, Bits first, ArrayRef<Bits> bits,
             ArrayRef<Value> values);

/// The offsets of the elements that `bits` span from `first` on, in the order of `bits`.
SmallVector<Bits> spannedOffsets(Bits first, ArrayRef<Bits> bits);

} // namespace mlir::triton::gpu
