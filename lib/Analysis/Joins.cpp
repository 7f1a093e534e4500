#include "triton/Analysis/Joins.h"

namespace mlir::triton {

SmallVector<Value, 2> getJoinedValues(OpOperand &use) {
  Operation *user = use.getOwner();
  unsigned index = use.getOperandNumber();
  Operation *owner = isa<scf::YieldOp, scf::ConditionOp>(user) ? user->getParentOp() : user;
  if (auto loop = dyn_cast<scf::ForOp>(owner)) {
    unsigned bounds = user == owner ? loop.getNumControlOperands() : 0;
    if (index >= bounds)
      return {loop.getRegionIterArg(index - bounds), loop.getResult(index - bounds)};
  } else if (auto loop = dyn_cast<scf::WhileOp>(owner)) {
    if (!isa<scf::ConditionOp>(user))
      return {loop.getBeforeArguments()[index]};
    if (index > 0)
      return {loop.getAfterArguments()[index - 1], loop.getResult(index - 1)};
  } else if (isa<scf::IfOp>(owner) && user != owner) {
    return {owner->getResult(index)};
  }
  return {};
}

SmallVector<Join> getJoins(Operation *op) {
  if (!isa<scf::ForOp, scf::WhileOp, scf::IfOp>(op))
    return {};
  llvm::MapVector<Value, Join> joins;
  auto addInputs = [&](Operation *user) {
    for (OpOperand &use : user->getOpOperands()) {
      SmallVector<Value, 2> outputs = getJoinedValues(use);
      if (outputs.empty())
        continue;
      Join &join = joins[outputs.front()];
      join.inputs.push_back(&use);
      join.outputs = outputs;
    }
  };
  addInputs(op);
  for (Region &region : op->getRegions())
    if (!region.empty())
      addInputs(region.front().getTerminator());
  return llvm::to_vector(llvm::make_second_range(joins));
}

unsigned getLoopDepth(Operation *op) {
  unsigned depth = 0;
  while ((op = op->getParentOp()))
    depth += isa<scf::ForOp, scf::WhileOp>(op);
  return depth;
}

} // namespace mlir::triton
