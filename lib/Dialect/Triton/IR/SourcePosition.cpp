#include "triton/Dialect/Triton/IR/SourcePosition.h"

#include "mlir/IR/BuiltinAttributes.h"

namespace mlir::triton {

static void appendPositions(Location loc, StringRef function, std::vector<SourcePosition> &chain) {
  if (auto file = dyn_cast<FileLineColLoc>(loc)) {
    chain.push_back({file.getFilename().str(), file.getLine(), file.getColumn(), function.str()});
  } else if (auto name = dyn_cast<NameLoc>(loc)) {
    appendPositions(name.getChildLoc(), name.getName(), chain);
  } else if (auto call = dyn_cast<CallSiteLoc>(loc)) {
    appendPositions(call.getCallee(), {}, chain);
    appendPositions(call.getCaller(), {}, chain);
  } else if (auto fused = dyn_cast<FusedLoc>(loc); fused && !fused.getLocations().empty()) {
    appendPositions(fused.getLocations().front(), function, chain);
  }
}

std::vector<SourcePosition> getCallChain(Location loc) {
  std::vector<SourcePosition> chain;
  appendPositions(loc, {}, chain);
  return chain;
}

} // namespace mlir::triton
