// The rewrites that `triton-simplify` takes from other files.

#pragma once

#include "triton/Dialect/Triton/IR/Dialect.h"

#include "mlir/IR/PatternMatch.h"

namespace mlir::triton {

/// Adds the rewrites of `triton-reorder-broadcast` for ops named `name`.
void addReorderBroadcastPatterns(OperationName name, RewritePatternSet &patterns);

/// Replaces each variable of a loop or branch that no effect depends on with poison, which leaves
/// the rest to ordinary rewrites. Tells whether there was any.
bool cutDeadVariables(ModuleOp module);

/// The names of the ops in `module`, each once.
SetVector<OperationName> getOpNames(ModuleOp module);

} // namespace mlir::triton
