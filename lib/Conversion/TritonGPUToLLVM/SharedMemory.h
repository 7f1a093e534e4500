// Transfers between registers and shared memory.

#pragma once

#include "GlobalAccessPlan.h"
#include "InlinePTX.h"

namespace mlir::triton::gpu {

/// Where allocation put the buffer or scratch space of `op`.
unsigned getOffset(Operation *op);

/// Whether any op that uses a view of `buffer` passes `test`.
bool hasUser(AllocOp buffer, function_ref<bool(Operation *)> test);

/// A tile in shared memory.
struct SharedTile {
  nereid::SharedLayout layout;
  /// The start of the buffer: a constant, and the offset of a slot or null.
  unsigned offset;
  Value slotOffset = {};
  /// The byte offset of the tile's first element in its slot, which combines with others by xor.
  Bits origin = 0;

  static SharedTile ofView(Lowering &lowering, Value view);
  /// In row-major order.
  static SharedTile plain(Type tile, unsigned offset);

  /// The address of the element at `first` plus what `threads` makes of the thread id.
  Address address(Lowering &lowering, const BitMatrix &threads, Bits first) const;

  /// The address of the element whose tile offset is known only at run time.
  Address address(Lowering &lowering, Value element) const;

  /// `elements` is in register order.
  void store(Lowering &lowering, const nereid::SharedUser &user, ArrayRef<Value> elements) const;
  Registers load(Lowering &lowering, const nereid::SharedUser &user, Type type) const;
  /// The elements that the one instruction at `first` brings.
  Registers loadPiece(Lowering &lowering, const nereid::SharedAccess &access, Bits first,
                      Type type) const;
};

/// Moves several tiles from one layout to another through the scratch space at `offset`, with one
/// barrier.
SmallVector<Registers> exchangeThroughShared(Lowering &lowering, unsigned offset,
                                             const Layout &from, const Layout &to,
                                             ArrayRef<Registers> tiles);

} // namespace mlir::triton::gpu
