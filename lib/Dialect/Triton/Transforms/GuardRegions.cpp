#include "GuardRegions.h"

namespace mlir::triton {
namespace {

using Values = SmallVector<Value>;

/// The constant that `body` leaves any value unchanged by, if it is one op that has one.
TypedAttr findIdentity(Block &body) {
  Operation *op = &body.front();
  if (body.getNumArguments() != 2 || body.getOperations().size() != 2 ||
      !llvm::equal(body.back().getOperands(), op->getResults()) ||
      !std::ranges::is_permutation(Values(op->getOperands()), Values(body.getArguments())))
    return {};
  Type type = op->getResult(0).getType();
  if (isa<arith::AddFOp>(op))
    return FloatAttr::get(type, -0.0);
  if (isa<arith::MaxNumFOp, arith::MinNumFOp>(op))
    return FloatAttr::get(type, APFloat::getQNaN(cast<FloatType>(type).getFloatSemantics()));
  if (!isa<arith::MulFOp, arith::MaximumFOp, arith::MinimumFOp, arith::AddIOp, arith::MulIOp,
           arith::AndIOp, arith::OrIOp, arith::XOrIOp, arith::MaxSIOp, arith::MinSIOp,
           arith::MaxUIOp, arith::MinUIOp>(op))
    return {};
  return arith::getNeutralElement(op).value_or(TypedAttr());
}

Values cloneBody(OpBuilder &builder, Block &body, ValueRange arguments) {
  IRMapping copies;
  copies.map(body.getArguments(), arguments);
  for (Operation &op : body.without_terminator())
    builder.clone(op, copies);
  return llvm::map_to_vector(body.back().getOperands(),
                             [&](Value value) { return copies.lookupOrDefault(value); });
}

Values runIf(TileBuilder &builder, Value condition, function_ref<Values()> body,
             ValueRange otherwise) {
  auto branch = scf::IfOp::create(builder, otherwise.getTypes(), condition, true);
  OpBuilder::InsertionGuard restore(builder);
  builder.setInsertionPointToStart(branch.thenBlock());
  scf::YieldOp::create(builder, body());
  builder.setInsertionPointToStart(branch.elseBlock());
  scf::YieldOp::create(builder, otherwise);
  return branch.getResults();
}

/// Gives `op` its block, in which the builder then is.
Values startBody(TileBuilder &builder, Operation *op, ArrayRef<Type> types) {
  SmallVector<Location> places(types.size(), op->getLoc());
  return Values(builder.createBlock(&op->getRegion(0), {}, types, places)->getArguments());
}

void replace(Operation *op, Operation *guarded) {
  op->replaceAllUsesWith(guarded->getResults().take_front(op->getNumResults()));
  op->erase();
}

} // namespace

void guardCombiner(Operation *op, Value valid) {
  TileBuilder builder(op);
  Block &body = op->getRegion(0).front();
  Values sources(op->getOperands());
  if (TypedAttr identity = findIdentity(body)) {
    Value fill = builder.splatLike(builder.make<arith::ConstantOp>(identity), valid.getType());
    return op->setOperand(0, builder.make<arith::SelectOp>(valid, sources[0], fill));
  }

  // Each value travels with whether it is one.
  sources.push_back(valid);
  auto scan = dyn_cast<ScanOp>(op);
  Operation *guarded =
      scan ? ScanOp::create(builder, sources, scan.getAxis(), scan.getReverse()).getOperation()
           : ReduceOp::create(builder, sources, cast<ReduceOp>(op).getAxis());
  SmallVector<Type> types;
  for (Value source : llvm::concat<Value>(sources, sources))
    types.push_back(getElementTypeOrSelf(source));
  Values left = startBody(builder, guarded, types),
         right(left.begin() + sources.size(), left.end());
  left.truncate(sources.size());
  Value hasLeft = left.pop_back_val(), hasRight = right.pop_back_val();
  Value hasBoth = builder.make<arith::AndIOp>(hasLeft, hasRight);
  Values results;
  for (auto [one, other] : llvm::zip_equal(left, right))
    results.push_back(builder.make<arith::SelectOp>(hasLeft, one, other));
  auto combine = [&] {
    return cloneBody(builder, body, llvm::to_vector(llvm::concat<Value>(left, right)));
  };
  if (isPure(op))
    for (auto [result, combined] : llvm::zip_equal(results, combine()))
      result = builder.make<arith::SelectOp>(hasBoth, combined, result);
  else
    results = runIf(builder, hasBoth, combine, results);
  results.push_back(builder.make<arith::OrIOp>(hasLeft, hasRight));
  builder.create(op->getLoc(), body.back().getName().getIdentifier(), results);
  replace(op, guarded);
}

void guardElementwise(Operation *op, Value valid) {
  TileBuilder builder(op);
  auto map = dyn_cast<MapElementwiseOp>(op);
  unsigned pack = map ? map.getPack() : 1;
  Values sources;
  for (Value operand : op->getOperands())
    sources.push_back(isTile(operand.getType()) ? operand
                                                : builder.splatLike(operand, valid.getType()));
  sources.push_back(valid);
  auto guarded = MapElementwiseOp::create(builder, op->getResultTypes(), sources, pack);
  SmallVector<Type> types;
  for (Value source : sources)
    types.append(pack, getElementTypeOrSelf(source));
  Values arguments = startBody(builder, guarded, types);
  Values flags(arguments.end() - pack, arguments.end());
  arguments.pop_back_n(pack);

  // In a group with some padding, a real element stands in for it.
  for (size_t first = 0; first < arguments.size(); first += pack) {
    MutableArrayRef<Value> group(&arguments[first], pack);
    Value real = group[0];
    for (auto [flag, element] : llvm::drop_begin(llvm::zip_equal(flags, group)))
      real = builder.make<arith::SelectOp>(flag, element, real);
    for (auto [flag, element] : llvm::zip_equal(flags, group))
      element = builder.make<arith::SelectOp>(flag, element, real);
  }
  Value hasAny = flags[0];
  for (Value flag : llvm::drop_begin(flags))
    hasAny = builder.make<arith::OrIOp>(hasAny, flag);
  Values nothing;
  for (Type type : op->getResultTypes())
    nothing.append(pack, ub::PoisonOp::create(builder, getElementTypeOrSelf(type)));
  auto run = [&]() -> Values {
    if (map)
      return cloneBody(builder, map.getScalarOp().front(), arguments);
    Operation *scalar = builder.clone(*op);
    scalar->setOperands(arguments);
    for (Value result : scalar->getResults())
      result.setType(getElementTypeOrSelf(result));
    return scalar->getResults();
  };
  MapElementwiseReturnOp::create(builder, runIf(builder, hasAny, run, nothing));
  replace(op, guarded);
}

} // namespace mlir::triton
