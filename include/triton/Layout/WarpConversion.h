#pragma once

#include "triton/Layout/Layout.h"

#include <optional>

namespace nereid {

/// One step of a layout conversion that stays within each warp.
struct WarpStep {
  enum class Kind : uint8_t {
    /// Replicas divide their registers between them: selects only.
    Select,
    /// One lane bit trades places with a register bit: half the values cross by an xor shuffle.
    Swap,
    /// Every value is fetched from the lane that has it, in a register that all lanes agree on.
    Fetch,
    /// `movmatrix`: the halves of a word and two lane bits trade places with the other three.
    Transpose,
  };
  Kind kind;
  Layout result;
};

struct WarpConversion {
  llvm::SmallVector<WarpStep, 4> steps;
  /// Tile bits that stay in registers throughout, along which narrow values share a word.
  Bits packed = 0;
  /// Issue slots per warp.
  unsigned cost = 0;
};

/// The steps from `from` to `to`, or nothing if some warp needs an element that it lacks.
std::optional<WarpConversion> planWithinWarps(const Layout &from, const Layout &to,
                                              unsigned elementBytes);

/// The estimated issue slots per warp of a round trip through shared memory, with its barrier.
unsigned sharedConversionCost(const Layout &from, const Layout &to, unsigned elementBytes);

/// The plan to use for a conversion, or nothing if shared memory is needed or cheaper.
std::optional<WarpConversion> planUnlessShared(const Layout &from, const Layout &to,
                                               unsigned elementBytes);

/// The cost of the cheaper of the two ways.
unsigned conversionCost(const Layout &from, const Layout &to, unsigned elementBytes);

} // namespace nereid
