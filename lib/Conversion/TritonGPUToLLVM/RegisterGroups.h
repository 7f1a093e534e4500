// The groups of a thread's elements that one instruction takes or gives.

#pragma once

#include "Lowering.h"

namespace mlir::triton::gpu {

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
