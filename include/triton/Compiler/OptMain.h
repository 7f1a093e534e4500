#pragma once

namespace mlir::triton {

/// The `triton-opt` command. Returns its exit status.
int optMain(int argc, char **argv);

} // namespace mlir::triton
