#include "ScalarSlice.h"

namespace mlir::triton::gpu {

bool ScalarSlice::addOp(Operation *op, SmallVectorImpl<Value> &pending) {
  for (; !isa<FuncOp>(op) && ops.insert(op).second; op = op->getParentOp()) {
    auto load = dyn_cast<LoadOp>(op);
    if (auto loop = dyn_cast<scf::ForOp>(op))
      pending.append({loop.getLowerBound(), loop.getUpperBound(), loop.getStep()});
    else if (isa<scf::IfOp>(op) ||
             (load ? !load.getIsVolatile() && !roots.of(load.getPtr()).anyCommon(written)
                   : op->getNumRegions() == 0 && isMemoryEffectFree(op)))
      llvm::append_range(pending, op->getOperands());
    else
      return false;
  }
  return true;
}

bool ScalarSlice::add(ValueRange values) {
  for (SmallVector<Value> pending(values); !pending.empty();) {
    Value value = pending.pop_back_val();
    Operation *op = value.getDefiningOp();
    if (isTile(value.getType()) || !addOp(op ? op : value.getParentBlock()->getParentOp(), pending))
      return false;
    if (auto loop = dyn_cast<scf::ForOp>(value.getParentBlock()->getParentOp());
        !op && loop && value != loop.getInductionVar())
      pending.push_back(loop.getTiedLoopResult(cast<BlockArgument>(value)));
    if (!op || op->getNumRegions() == 0 || !variables.insert(value).second)
      continue;
    unsigned position = cast<OpResult>(value).getResultNumber();
    for (Region &region : op->getRegions())
      pending.push_back(region.front().getTerminator()->getOperand(position));
    if (auto loop = dyn_cast<scf::ForOp>(op))
      pending.push_back(loop.getInits()[position]);
  }
  return true;
}

bool ScalarSlice::addControl(Operation *op) {
  SmallVector<Value> conditions;
  return addOp(op->getParentOp(), conditions) && add(conditions);
}

void ScalarSlice::cloneControl(OpBuilder &builder, Operation *op, Programs programs,
                               function_ref<void(Operation *)> visit) const {
  SmallVector<unsigned> kept;
  for (OpResult result : op->getResults())
    if (variables.contains(result))
      kept.push_back(result.getResultNumber());
  auto read = [&](ValueRange all) {
    SmallVector<Value> values;
    for (IRMapping &program : programs)
      for (unsigned position : kept)
        values.push_back(program.lookupOrDefault(all[position]));
    return values;
  };
  auto define = [&](ValueRange all, ValueRange copies) {
    for (auto [index, copy] : llvm::enumerate(copies))
      programs[index / kept.size()].map(all[kept[index % kept.size()]], copy);
  };
  auto fill = [&](Block &from, Block &to) {
    OpBuilder::InsertionGuard restore(builder);
    to.clear();
    builder.setInsertionPointToEnd(&to);
    clone(builder, from, programs, visit);
    scf::YieldOp::create(builder, op->getLoc(), read(from.getTerminator()->getOperands()));
  };
  auto own = [&](unsigned operand) { return programs[0].lookupOrDefault(op->getOperand(operand)); };

  if (auto loop = dyn_cast<scf::ForOp>(op)) {
    auto copy =
        scf::ForOp::create(builder, op->getLoc(), own(0), own(1), own(2), read(loop.getInits()));
    for (IRMapping &program : programs)
      program.map(loop.getInductionVar(), copy.getInductionVar());
    define(loop.getRegionIterArgs(), copy.getRegionIterArgs());
    fill(*loop.getBody(), *copy.getBody());
    return define(op->getResults(), copy.getResults());
  }
  auto branch = cast<scf::IfOp>(op);
  auto copy =
      scf::IfOp::create(builder, op->getLoc(), ValueRange(read(op->getResults())).getTypes(),
                        own(0), branch.elseBlock() != nullptr);
  for (auto [from, to] : llvm::zip(op->getRegions(), copy->getRegions()))
    if (!from.empty())
      fill(from.front(), to.front());
  define(op->getResults(), copy.getResults());
}

void ScalarSlice::clone(OpBuilder &builder, Block &source, Programs programs,
                        function_ref<void(Operation *)> visit) const {
  for (Operation &op : source.without_terminator()) {
    if (!contains(&op)) {
      visit(&op);
    } else if (op.getNumRegions() > 0) {
      cloneControl(builder, &op, programs, visit);
    } else {
      for (IRMapping &program : programs)
        builder.clone(op, program);
      if (auto id = dyn_cast<GetProgramIdOp>(op);
          id && id.getAxis() == ProgramDim::X && programs.size() > 1)
        programs[1].map(id.getResult(),
                        builder.createOrFold<arith::XOrIOp>(
                            op.getLoc(), programs[0].lookup(id.getResult()),
                            arith::ConstantIntOp::create(builder, op.getLoc(), 1, 32)));
    }
  }
}

} // namespace mlir::triton::gpu
