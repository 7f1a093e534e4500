#include "WideOffsets.h"

#include "TileBuilder.h"

#include "triton/Analysis/Joins.h"

namespace mlir::triton {
namespace {

bool isNarrow(Value value) { return getElementTypeOrSelf(value).isInteger(32); }

bool isOffsetOrPointer(Value value) {
  Type element = getElementTypeOrSelf(value);
  return element.isInteger(32) || element.isInteger(64) || isa<PointerType>(element);
}

Type widen(Type type) {
  return getElementTypeOrSelf(type).isInteger(32)
             ? withElementType(type, IntegerType::get(type.getContext(), 64))
             : type;
}

class Widening {
public:
  Widening(FuncOp function, ArrayRef<OpOperand *> uses, WideningRules rules)
      : function(function), rules(rules), differing(findWrapping(function, uses, rules)) {}
  void rewrite();

  DenseMap<Value, Value> twins;

private:
  Value twinOrExtended(Value value, Operation *user);
  void addTwin(Operation *op);
  void widenCounter(scf::ForOp loop);
  void addVariables(Operation *op, SmallVectorImpl<std::pair<Operation *, unsigned>> &inputs);

  FuncOp function;
  WideningRules rules;
  /// The values that may differ from their twins.
  DenseSet<Value> differing;
};

Value Widening::twinOrExtended(Value value, Operation *user) {
  if (Value twin = twins.lookup(value))
    return twin;
  return isNarrow(value) ? TileBuilder(user).make<arith::ExtSIOp>(widen(value.getType()), value)
                         : value;
}

void Widening::addTwin(Operation *op) {
  Value result = op->getResult(0);
  SmallVector<Value> widened = rules.through(op);
  auto operands = llvm::map_to_vector(op->getOperands(), [&](Value operand) {
    return llvm::is_contained(widened, operand) ? twinOrExtended(operand, op) : operand;
  });
  if (isa<arith::ExtSIOp>(op)) {
    twins[result] = operands[0];
    return;
  }
  Operation *twin = OpBuilder(op).clone(*op);
  twin->setOperands(operands);
  twin->getResult(0).setType(widen(result.getType()));
  if (!rules.replaces)
    twin->setDiscardableAttrs(ArrayRef<NamedAttribute>());
  twins[result] = twin->getResult(0);
}

void Widening::widenCounter(scf::ForOp loop) {
  for (OpOperand &bound : loop->getOpOperands().take_front(loop.getNumControlOperands()))
    bound.set(twinOrExtended(bound.get(), loop));
  Value counter = loop.getInductionVar();
  Type type = counter.getType();
  if (!isNarrow(counter))
    return;
  counter.setType(widen(type));
  TileBuilder builder(&loop.getBody()->front());
  auto narrow = arith::TruncIOp::create(builder, type, counter);
  counter.replaceAllUsesExcept(narrow, narrow);
  twins[narrow] = counter;
}

/// Gives the loop or branch a twin of each variable that needs one. `inputs` gets the operands
/// whose twins are still to be passed, each at the end of its op.
void Widening::addVariables(Operation *op,
                            SmallVectorImpl<std::pair<Operation *, unsigned>> &inputs) {
  SmallVector<Type> types(op->getResultTypes());
  SmallVector<Value> doubled;
  for (const Join &join : getJoins(op)) {
    if (llvm::none_of(join.outputs, [&](Value output) { return differing.contains(output); }))
      continue;
    for (OpOperand *input : join.inputs)
      inputs.emplace_back(input->getOwner(), input->getOperandNumber());
    for (Value output : join.outputs) {
      Type type = widen(output.getType());
      if (auto argument = dyn_cast<BlockArgument>(output)) {
        twins[output] = argument.getOwner()->addArgument(type, output.getLoc());
      } else {
        types.push_back(type);
        doubled.push_back(output);
      }
    }
  }
  if (doubled.empty())
    return;

  Operation *wider = Operation::create(op->getLoc(), op->getName(), types, op->getOperands(),
                                       op->getDiscardableAttrDictionary(),
                                       op->getPropertiesStorage(), {}, op->getNumRegions());
  OpBuilder(op).insert(wider);
  for (auto [from, to] : llvm::zip_equal(op->getRegions(), wider->getRegions()))
    to.takeBody(from);
  for (auto [result, twin] :
       llvm::zip_equal(doubled, wider->getResults().take_back(doubled.size())))
    twins[wider->getResult(cast<OpResult>(result).getResultNumber())] = twin;
  for (auto [result, replacement] : llvm::zip(op->getResults(), wider->getResults())) {
    differing.erase(result);
    result.replaceAllUsesWith(replacement);
  }
  for (auto &[owner, position] : inputs)
    owner = owner == op ? wider : owner;
  op->erase();
}

void Widening::rewrite() {
  SmallVector<Operation *> ops;
  function.walk<WalkOrder::PreOrder>([&](Operation *op) { ops.push_back(op); });
  SmallVector<std::pair<Operation *, unsigned>> inputs;
  for (Operation *op : ops) {
    if (auto loop = dyn_cast<scf::ForOp>(op); loop && differing.contains(loop.getInductionVar()))
      widenCounter(loop);
    if (isa<scf::ForOp, scf::WhileOp, scf::IfOp>(op)) {
      SmallVector<std::pair<Operation *, unsigned>> own;
      addVariables(op, own);
      inputs.append(own);
    } else if (op->getNumResults() == 1 && differing.contains(op->getResult(0))) {
      addTwin(op);
    }
  }
  for (auto [owner, position] : inputs)
    owner->insertOperands(owner->getNumOperands(),
                          twinOrExtended(owner->getOperand(position), owner));
}

} // namespace

SmallVector<Value> getWidenedOperands(Operation *op) {
  if (op->getNumResults() != 1 || !isOffsetOrPointer(op->getResult(0)) ||
      !(isa<AddPtrOp, arith::AddIOp, arith::SubIOp, arith::MulIOp, arith::SelectOp, arith::ExtSIOp,
            SplatOp, BroadcastOp, ExpandDimsOp, ReshapeOp, TransOp, SliceOp>(op) ||
        isCopy(op) ||
        (isa<BitcastOp>(op) && isa<PointerType>(getElementTypeOrSelf(op->getResult(0))))))
    return {};
  return llvm::filter_to_vector(op->getOperands(), isOffsetOrPointer);
}

DenseSet<Value> findWrapping(FuncOp function, ArrayRef<OpOperand *> uses, WideningRules rules) {
  DenseMap<Value, Join> joins;
  function.walk([&](Operation *op) {
    for (const Join &join : getJoins(op))
      for (Value output : join.outputs)
        joins[output] = join;
  });

  // Backwards to all that the uses are computed from, and then forwards from what can wrap.
  llvm::SetVector<Value> reached, wrapping;
  DenseMap<Value, SmallVector<Value, 2>> feeds;
  for (OpOperand *use : uses)
    reached.insert(use->get());
  for (size_t next = 0; next < reached.size(); ++next) {
    Value value = reached[next];
    SmallVector<Value> sources;
    if (auto join = joins.find(value); join != joins.end()) {
      for (OpOperand *input : join->second.inputs)
        sources.push_back(input->get());
    } else if (Operation *op = value.getDefiningOp()) {
      sources = rules.through(op);
      if (isa<arith::AddIOp, arith::SubIOp, arith::MulIOp>(op) && isNarrow(value))
        wrapping.insert(value);
    } else if (scf::ForOp loop = scf::getForInductionVarOwner(value); loop && rules.replaces) {
      sources = loop->getOperands().take_front(loop.getNumControlOperands());
    }
    for (Value source : sources) {
      feeds[source].push_back(value);
      reached.insert(source);
    }
  }
  for (size_t next = 0; next < wrapping.size(); ++next)
    wrapping.insert_range(feeds.lookup(wrapping[next]));
  return {wrapping.begin(), wrapping.end()};
}

SmallVector<Value> widenOffsets(FuncOp function, ArrayRef<OpOperand *> uses, WideningRules rules) {
  Widening widening(function, uses, rules);
  widening.rewrite();
  return llvm::map_to_vector(uses,
                             [&](OpOperand *use) { return widening.twins.lookup(use->get()); });
}

} // namespace mlir::triton
