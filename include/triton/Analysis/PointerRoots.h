// Which kernel arguments each pointer derives from.

#pragma once

#include "triton/Dialect/TritonGPU/IR/Dialect.h"

#include "llvm/ADT/SmallBitVector.h"

namespace mlir::triton::gpu {

/// Accesses are ordered, and may be told apart, by the arguments that their pointers derive from.
/// All the pointers that are read from memory or made from plain integers share one more root.
class PointerRoots {
public:
  using Set = llvm::SmallBitVector;

  explicit PointerRoots(FuncOp function);

  Set of(Value pointer) const;
  /// The roots that are written anywhere inside `scope`.
  Set writtenIn(Operation *scope) const;

private:
  void spread(Value start, unsigned root);

  unsigned numRoots;
  DenseMap<Value, Set> roots;
};

/// Whether `op` is an atomic that orders the accesses of all the program's threads, as opposed to
/// only those of the thread that runs it.
bool releasesProgram(Operation *op);
bool acquiresForProgram(Operation *op);

} // namespace mlir::triton::gpu
