// Bounds on the integers of one thread's program, which decide the masks that never change.

#pragma once

#include "mlir/IR/Value.h"
#include "llvm/IR/ConstantRange.h"

namespace mlir::triton {

class Ranges {
public:
  void assume(Value value, const llvm::ConstantRange &range) {
    known.insert_or_assign(value, range);
  }
  /// `value` is an integer of the LLVM dialect.
  llvm::ConstantRange of(Value value, unsigned depth = 0);

private:
  DenseMap<Value, llvm::ConstantRange> known;
};

} // namespace mlir::triton
