// Running part of a loop's body for trips other than the current one.

#pragma once

#include "triton/Analysis/PointerRoots.h"

namespace mlir::triton::gpu {

/// Adds a variable to `loop`, which is replaced. It keeps its value until `setNext` says otherwise.
/// Unlike MLIR's `replaceWithAdditionalYields` it keeps the body's block, which plans refer to.
BlockArgument carry(scf::ForOp &loop, Value initial);
void setNext(Value carried, Value next);

bool hasInnerLoop(scf::ForOp loop);
/// Whether `loop` has an op that no load may be moved across.
bool ordersAccesses(scf::ForOp loop);

/// The part of a loop's body that computes some values, in this trip and in all later ones. It has
/// no effect but to read memory that the loop leaves alone.
class LoopSlice {
public:
  LoopSlice(scf::ForOp loop, const PointerRoots &roots)
      : body(loop.getBody()), roots(&roots), written(roots.writtenIn(loop)) {}

  bool readsStableMemory(LoadOp load) const;
  /// Adds what `values` need, unless some of that cannot run ahead.
  bool extend(SmallVector<Value> values);
  bool contains(Operation *op) const { return ops.contains(op); }
  bool hasLoads() const { return llvm::any_of(ops, llvm::IsaPred<LoadOp>); }
  /// Every value that running the slice may read, the loop's bounds included.
  SmallVector<Value> getInputs() const;

  /// Where the slice stands: the counter, whether the loop has that trip, and what it carries.
  using Cursor = SmallVector<Value>;
  static Value exists(const Cursor &cursor) { return cursor[1]; }

  /// The cursor of the first trip. `builder` must be ahead of the loop, and of the other calls.
  Cursor start(ImplicitLocOpBuilder &builder);
  /// Emits the slice for the trip at `cursor`, lets `use` see its values, and gives the next
  /// cursor.
  Cursor run(ImplicitLocOpBuilder &builder, const Cursor &cursor,
             function_ref<void(IRMapping &)> use) const;

private:
  scf::ForOp loop() const { return cast<scf::ForOp>(body->getParentOp()); }
  bool canRunAhead(Operation *op) const;

  Block *body;
  const PointerRoots *roots;
  PointerRoots::Set written;
  DenseSet<Operation *> ops;
  llvm::SetVector<BlockArgument> carried;
  /// Counters from this one up have no trip after theirs.
  Value lastCounter;
};

/// `mask`, which may be null, turned off wholly where `condition` is false.
Value maskedBy(ImplicitLocOpBuilder &builder, Value mask, Value condition, Type pointerType);

} // namespace mlir::triton::gpu
