// What an access with `kDoubtedAttr` does when a dividend is negative. It is a loop over single
// elements, which computes each address anew, so it takes little code and keeps few registers.

#pragma once

#include "GlobalAccessPlan.h"

namespace mlir::triton::gpu {

class SlowPath {
public:
  SlowPath(Lowering &lowering, Operation *op, const GlobalAccessPlan &plan);

  /// Whether the vectors are right, and this path is not taken. It is the same in all threads.
  Value isSkipped() const { return skipped; }

  struct Element {
    /// Its offset in the tile.
    Value offset;
    Address address;
    Value mask;
    /// Its bits in `words`, at the low end of a word of at least 16 bits; null if there are none.
    Value word;
  };

  /// Runs `access` on each element that the plan's instructions cover, but for those along the tile
  /// bits in `repeated`. `words` has the elements in that order, and gets what `access` gives.
  Registers run(Bits repeated, const Registers &words, function_ref<Value(const Element &)> access);

private:
  Value evaluate(Value tile, Value offset, unsigned depth = 0);
  Value pick(Value tile, Value offset);
  Registers shiftIn(ValueRange words, Value element);

  Lowering &lowering;
  Emitter &emit;
  GlobalAccess operands;
  const GlobalAccessPlan &plan;
  Value skipped;
  DenseMap<std::pair<Value, Value>, Value> evaluated;
};

} // namespace mlir::triton::gpu
