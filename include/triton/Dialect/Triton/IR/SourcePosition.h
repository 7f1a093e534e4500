// Reads an op's location as positions in the user's source.

#pragma once

#include "mlir/IR/Location.h"

#include <string>
#include <vector>

namespace mlir::triton {

struct SourcePosition {
  std::string file;
  unsigned line = 0;
  unsigned column = 0;
  /// The enclosing function, or empty if the location does not say.
  std::string function;
};

/// The position that `loc` names, followed by the calls that it was inlined through.
std::vector<SourcePosition> getCallChain(Location loc);

} // namespace mlir::triton
