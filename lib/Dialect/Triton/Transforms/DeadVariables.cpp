// Finds the variables of loops and branches that feed only themselves and each other. MLIR's own
// rewrites keep those, and with them every op that updates one.

#include "Patterns.h"

#include "triton/Analysis/Joins.h"

namespace mlir::triton {
namespace {

/// The values that an effect, a loop's bounds or a condition depends on.
class Liveness {
public:
  explicit Liveness(ModuleOp module);

  SmallVector<Join> getDeadJoins() const {
    return llvm::filter_to_vector(joins, [&](const Join &join) {
      return llvm::none_of(join.outputs, [&](Value output) { return live.contains(output); });
    });
  }

private:
  void markOperands(Operation *op) {
    op->walk([&](Operation *inner) { live.insert_range(inner->getOperands()); });
  }

  SmallVector<Join> joins;
  llvm::SetVector<Value> live;
};

Liveness::Liveness(ModuleOp module) {
  module.walk([&](Operation *op) { llvm::append_range(joins, getJoins(op)); });
  if (joins.empty())
    return;
  module.walk([&](Operation *op) {
    if (isa<scf::SCFDialect>(op->getDialect())) {
      for (OpOperand &use : op->getOpOperands())
        if (getJoinedValues(use).empty())
          live.insert(use.get());
    } else if (!isa<ModuleOp, FuncOp>(op) && !wouldOpBeTriviallyDead(op)) {
      markOperands(op);
    }
  });
  DenseMap<Value, const Join *> joinOf;
  for (const Join &join : joins)
    for (Value output : join.outputs)
      joinOf[output] = &join;
  for (size_t next = 0; next < live.size(); ++next) {
    if (const Join *join = joinOf.lookup(live[next])) {
      for (OpOperand *input : join->inputs)
        live.insert(input->get());
    } else if (Operation *op = live[next].getDefiningOp()) {
      markOperands(op);
    }
  }
}

} // namespace

bool cutDeadVariables(ModuleOp module) {
  SmallVector<Join> dead = Liveness(module).getDeadJoins();
  for (const Join &join : dead) {
    Value variable = join.outputs.front();
    Operation *owner = join.inputs.back()->getOwner();
    OpBuilder builder(owner->hasTrait<OpTrait::IsTerminator>() ? owner->getParentOp() : owner);
    Value nothing = ub::PoisonOp::create(builder, variable.getLoc(), variable.getType());
    for (OpOperand *input : join.inputs)
      input->set(nothing);
    for (Value output : join.outputs)
      output.replaceAllUsesWith(nothing);
  }
  return !dead.empty();
}

} // namespace mlir::triton
