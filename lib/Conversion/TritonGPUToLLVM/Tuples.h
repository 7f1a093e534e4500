// The operands of a reduce or scan, taken together element by element.

#pragma once

#include "Threads.h"

namespace mlir::triton::gpu {

/// One element of each operand.
using Tuple = Registers;

/// A thread's share of a tile of tuples.
struct TupleTile {
  Layout layout;
  /// In register order.
  SmallVector<Tuple, 0> elements;

  static TupleTile ofOperands(Lowering &lowering, Operation *op);
  static TupleTile ofParts(const Layout &layout, ArrayRef<Registers> parts);
  /// The registers of each operand.
  SmallVector<Registers> parts() const;

  Tuple &operator[](Bits offset) { return elements[layout.registerOf(offset)]; }
  /// In the layout `to`, by way of the scratch space of `op`.
  TupleTile exchanged(Lowering &lowering, Operation *op, const Layout &to) const;
};

/// Runs the region of `op` on two tuples.
Tuple combine(Lowering &lowering, Operation *op, const Tuple &first, const Tuple &second);

Tuple shuffle(Emitter &emit, NVVM::ShflKind kind, const Tuple &tuple, Value lane);

} // namespace mlir::triton::gpu
