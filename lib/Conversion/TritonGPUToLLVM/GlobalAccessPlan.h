// How a load, store or atomic divides into instructions, and their addresses and predicates.

#pragma once

#include "InlinePTX.h"
#include "Lowering.h"

namespace mlir::triton::gpu {

class GlobalAccessPlan {
public:
  GlobalAccessPlan(Lowering &lowering, Operation *op);

  const Layout layout;
  /// The tile bits that one instruction covers.
  const BitList vector;
  const unsigned elementBytes;
  unsigned bytes() const { return elementBytes << vector.size(); }

  /// The first element of each instruction, skipping the tile bits in `skipped`.
  SmallVector<Bits> firstElements(Bits skipped = 0) const;
  Address address(Bits first) const;
  Value mask(Bits first) const;
  /// Whether this thread acts for its replicas. In a per-element region, each acts for itself.
  Value isLeader() const;

private:
  /// One of the tiles that add up to the pointer.
  struct Term {
    Value tile;
    /// From the access's tile bits to this tile's.
    BitMatrix map;
    /// The bytes that one unit adds.
    unsigned scale;
    /// As a 64-bit number, in the access's tile bits.
    AxisInfo info;
  };

  Term makeTerm(Value tile, const BitMatrix &map, unsigned scale) const;

  Lowering &lowering;
  GlobalAccess access;
  /// The base pointer, and then the offsets.
  SmallVector<Term, 4> terms;
};

/// Gives every replica the values that only its leader has, as results of `op`.
Registers shareWithReplicas(Lowering &lowering, Operation *op, const Registers &values);

} // namespace mlir::triton::gpu
