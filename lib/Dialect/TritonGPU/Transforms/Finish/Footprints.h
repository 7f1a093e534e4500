// Whether two threads can meet at an address through two global accesses.

#pragma once

#include "triton/Analysis/AxisInfo.h"

namespace mlir::triton::gpu {

/// Where a `loop` is given, the two accesses belong to different trips of it. Neither may be in a
/// per-element region.
class Footprints {
public:
  explicit Footprints(FuncOp function)
      : axes(function, {.trustTileHints = false, .ignoreOffsetWrap = true}) {}

  bool areDisjoint(Operation *one, Operation *other, Operation *loop);
  /// Whether every address that both touch is touched by one and the same thread.
  bool stayInOneThread(Operation *one, Operation *other, Operation *loop);

private:
  /// An address in bytes, modulo 2^32 as sums wrap: a constant, and values times their factors.
  struct Sum {
    uint64_t constant = 0;
    llvm::SmallMapVector<Value, uint64_t, 8> terms;
  };

  const Sum &split(Value pointer);

  AxisAnalysis axes;
  DenseMap<Value, std::unique_ptr<Sum>> sums;
};

/// Whether `value` may differ between the trips of `loop`, which may be null.
bool variesIn(Operation *loop, Value value);

} // namespace mlir::triton::gpu
