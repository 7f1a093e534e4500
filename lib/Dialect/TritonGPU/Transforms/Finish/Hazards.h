// Which pairs of ops need a barrier between them.

#pragma once

#include "Footprints.h"

#include "triton/Analysis/PointerRoots.h"

namespace mlir::triton::gpu {

/// One thing that an op does which another thread could race with.
struct Effect {
  enum Kind : uint8_t {
    SharedRead,
    SharedWrite,
    GlobalRead,
    GlobalWrite,
    GlobalAtomic,
    /// Must come after all earlier global accesses, or before all later ones.
    Release,
    Acquire,
    /// A tile assertion, which later accesses must not overtake.
    Check,
  };

  Kind kind;
  Operation *op;
  /// The bytes of shared memory.
  unsigned begin = 0, end = 0;
  PointerRoots::Set roots = {};

  bool operator==(const Effect &) const = default;
};

using Effects = SmallVector<Effect, 2>;

/// What a stretch of code means for the barriers around it.
struct Summary {
  /// Effects that may happen before its first barrier, and after its last.
  Effects leading, trailing;
  /// Whether every path through it has a barrier.
  bool hasBarrier = false;
};

class Hazards {
public:
  explicit Hazards(FuncOp function) : function(function), roots(function) {}

  /// For an op other than a loop or conditional.
  Summary summarize(Operation *op) const;

  /// Whether `earlier` and `later` need a barrier between them. If `loop` is given, they belong to
  /// different trips of it.
  bool conflict(const Effect &earlier, const Effect &later, Operation *loop);

private:
  /// Whether two threads may touch one address through these global accesses.
  bool mayMeet(Operation *earlier, Operation *later, Operation *loop);

  FuncOp function;
  PointerRoots roots;
  /// Few kernels read what they write, so this is computed on demand.
  std::optional<Footprints> footprints;
};

} // namespace mlir::triton::gpu
