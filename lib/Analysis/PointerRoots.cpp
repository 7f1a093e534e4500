#include "triton/Analysis/PointerRoots.h"

#include "triton/Analysis/Joins.h"

namespace mlir::triton::gpu {
namespace {

bool holdsAddresses(Value value) {
  return isa<PointerType, TensorDescType, TensorMapType>(getElementTypeOrSelf(value.getType()));
}

/// Whether the results of the op that has `use` may point into what `use` points into.
bool passesAddressOn(OpOperand &use) {
  Operation *user = use.getOwner();
  if (isa<AddPtrOp>(user))
    return use.getOperandNumber() == 0;
  return !isa<arith::CmpIOp, scf::ForOp, scf::IfOp>(user) && isMemoryEffectFree(user);
}

bool hasProgramOrder(Operation *op, MemSemantic wanted) {
  MemSemantic order =
      llvm::TypeSwitch<Operation *, MemSemantic>(op)
          .Case<AtomicRMWOp, AtomicCASOp>([](auto atomic) { return atomic.getSem(); })
          .Default(MemSemantic::Relaxed);
  return (order == wanted || order == MemSemantic::AcquireRelease) &&
         (op->hasAttr(kExplicitSemAttr) || !isTile(op->getResult(0).getType()));
}

} // namespace

PointerRoots::PointerRoots(FuncOp function) : numRoots(function.getNumArguments() + 1) {
  for (BlockArgument argument : function.getArguments())
    if (holdsAddresses(argument))
      spread(argument, argument.getArgNumber());
  function.walk([&](Operation *op) {
    for (Value result : op->getResults())
      if (holdsAddresses(result) && (isa<LoadOp>(op) || (isa<IntToPtrOp>(op) && of(result).none())))
        spread(result, numRoots - 1);
  });
}

void PointerRoots::spread(Value start, unsigned root) {
  SmallVector<Value> pending{start};
  while (!pending.empty()) {
    Value value = pending.pop_back_val();
    Set &set = roots.try_emplace(value, numRoots).first->second;
    if (set.test(root))
      continue;
    set.set(root);
    for (OpOperand &use : value.getUses()) {
      SmallVector<Value, 2> joined = getJoinedValues(use);
      llvm::append_range(pending, joined);
      if (hasPerElementRegion(use.getOwner()))
        llvm::append_range(pending, use.getOwner()->getRegion(0).getArguments());
      if (joined.empty() && passesAddressOn(use))
        llvm::append_range(pending, use.getOwner()->getResults());
    }
  }
}

PointerRoots::Set PointerRoots::of(Value pointer) const {
  auto found = roots.find(pointer);
  return found == roots.end() ? Set(numRoots) : found->second;
}

PointerRoots::Set PointerRoots::writtenIn(Operation *scope) const {
  Set written(numRoots);
  scope->walk([&](Operation *op) {
    if (isa<StoreOp, AtomicRMWOp, AtomicCASOp, DescriptorStoreOp, DescriptorReduceOp,
            DescriptorScatterOp>(op))
      written |= of(op->getOperand(0));
  });
  return written;
}

bool releasesProgram(Operation *op) { return hasProgramOrder(op, MemSemantic::Release); }

bool acquiresForProgram(Operation *op) { return hasProgramOrder(op, MemSemantic::Acquire); }

} // namespace mlir::triton::gpu
