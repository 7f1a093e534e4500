// What a pipelined loop does in each trip besides its own work, and where.

#pragma once

#include "Rings.h"

#include <variant>

namespace mlir::triton::gpu {

struct Schedule {
  /// Waits for this thread's copies, but for those of the last `pending` trips.
  struct WaitForCopies {
    unsigned pending;
  };
  struct Barrier {};
  /// Starts the copies of the trip `distance` ahead.
  struct Refill {};
  /// Runs `read` for the next trip. Its first run comes before the loop.
  struct RunEarly {
    LocalLoadOp read;
  };
  /// Runs `dot` for the trip before, if there is one. The last product follows the loop.
  struct RunLate {
    WarpgroupDotOp dot;
  };
  struct DropSignals {};
  using Action = std::variant<WaitForCopies, Barrier, Refill, RunEarly, RunLate, DropSignals>;

  struct Stop {
    /// The op of the loop's body that the actions follow; null for the end of a trip.
    Operation *behind;
    SmallVector<Action> actions;
  };

  /// How many trips ahead the copies run.
  unsigned distance = 0;
  /// Whether a slot is still read in the trip after its own, and so is refilled only then.
  bool lags = false;
  /// The ring whose tiles are read a trip late, and so are fetched with those of the next trip.
  AllocOp lateRing;
  /// Whether the slots of trips that do not exist are read, and so must be zeroed.
  bool readsPastEnd = false;
  /// The warpgroup dots that run on into the next trip.
  SmallVector<WarpgroupDotOp> lasting;

  SmallVector<Action> beforeLoop;
  SmallVector<Stop> inTrip;
  SmallVector<Action> afterLoop;
};

/// The schedule of a loop that reads from `rings`. `steps` is what `splitSoleDot` has given.
Schedule chooseSchedule(scf::ForOp loop, const Rings &rings, ArrayRef<DotOp> steps);

/// Fills the rings from behind `start`, ahead of the loop, and adds the actions of `schedule`.
void emitSchedule(const Schedule &schedule, scf::ForOp loop, Rings &rings, Operation *start);

} // namespace mlir::triton::gpu
