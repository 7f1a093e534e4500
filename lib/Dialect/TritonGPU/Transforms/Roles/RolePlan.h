// Which loops get a producer warpgroup, or why none does.

#pragma once

#include "Boxes.h"

namespace mlir::triton::gpu {

struct RolePlan {
  /// The bodies of the loops, which outlast the loops' replacements.
  SmallVector<Block *> loops;
  /// The loads that the producer makes. Each `tt.load` has its box.
  SmallVector<std::pair<Operation *, std::optional<Box>>> loads;
  unsigned slots = 0;
  unsigned consumerWarps = 0, consumerRegisters = 0;
  bool isPaired = false;
};

/// The plan has no loops if there are to be no roles. Remarks go onto the module.
RolePlan planRoles(FuncOp function);

} // namespace mlir::triton::gpu
