// Before: scf.for iter_args(%p = %first) { tt.load %p; yield %p + splat(%step) }
// After:  scf.for iter_args(%sum = 0) { tt.load(%first + splat(%sum)); yield %sum + %step }

#include "triton/Dialect/TritonGPU/Transforms/Passes.h"

namespace mlir::triton::gpu {

#define GEN_PASS_DEF_SCALARIZEINCREMENTSPASS
#include "triton/Dialect/TritonGPU/Transforms/Passes.h.inc"

namespace {

/// The scalar that `tile` repeats, or null.
OpFoldResult getRepeatedScalar(Value tile) {
  if (auto splat = tile.getDefiningOp<SplatOp>())
    return splat.getSrc();
  if (SplatElementsAttr constant; matchPattern(tile, m_Constant(&constant)))
    return constant.getSplatValue<Attribute>();
  return {};
}

/// The scalars that are added to `carried` to give `next`, if that is all that happens to it.
std::optional<SmallVector<OpFoldResult>> findIncrements(Value carried, Value next) {
  SmallVector<OpFoldResult> increments;
  while (next != carried) {
    Operation *add = next.getDefiningOp();
    if (add && isCopy(add)) {
      next = add->getOperand(0);
      continue;
    }
    if (!isa_and_nonnull<AddPtrOp, arith::AddIOp>(add))
      return std::nullopt;
    unsigned amount = isa<AddPtrOp>(add) || getRepeatedScalar(add->getOperand(1)) ? 1 : 0;
    increments.push_back(getRepeatedScalar(add->getOperand(amount)));
    if (!increments.back())
      return std::nullopt;
    next = add->getOperand(1 - amount);
  }
  return increments;
}

/// What the program promises of both values, and so of a variable that takes either.
DictionaryAttr getCommonHints(Value first, Value next) {
  NamedAttrList common;
  Operation *one = first.getDefiningOp();
  Operation *other = next.getDefiningOp();
  for (StringRef name : kHintAttrs)
    if (one && other && one->hasAttr(name) && one->getAttr(name) == other->getAttr(name))
      common.set(name, one->getAttr(name));
  return common.getDictionary(first.getContext());
}

/// Retypes `tile` as the sum so far, and gives its users `first` plus that sum.
void rebuildFromSum(ImplicitLocOpBuilder &builder, Value tile, Value first, Type sumType,
                    DictionaryAttr hints) {
  SmallVector<OpOperand *> uses = llvm::to_vector(llvm::make_pointer_range(tile.getUses()));
  tile.setType(sumType);
  if (uses.empty())
    return;
  Value sum = SplatOp::create(builder, withElementType(first.getType(), sumType), tile);
  Value rebuilt = isa<PointerType>(getElementTypeOrSelf(first))
                      ? Value(AddPtrOp::create(builder, first, sum))
                      : Value(arith::AddIOp::create(builder, first, sum));
  rebuilt.getDefiningOp()->setDiscardableAttrs(hints);
  for (OpOperand *use : uses)
    use->set(rebuilt);
}

/// The variables that a loop carries sums in, each with its increments.
using Sums = SmallVector<std::pair<BlockArgument, SmallVector<OpFoldResult>>>;

void scalarize(scf::ForOp loop, BlockArgument carried, Sums &sums) {
  OpOperand *yielded = loop.getTiedLoopYieldedValue(carried);
  std::optional<SmallVector<OpFoldResult>> increments = findIncrements(carried, yielded->get());
  if (!increments)
    return;
  ImplicitLocOpBuilder builder(yielded->get().getLoc(), loop);
  OpOperand *init = loop.getTiedLoopInit(carried);
  Value first = init->get();
  // Pointers add in 64 bits, so a sum of narrower increments must not wrap either.
  Type sumType = builder.getIntegerType(getElementBitWidth(first.getType()));
  init->set(arith::ConstantOp::create(builder, builder.getZeroAttr(sumType)));

  DictionaryAttr hints = getCommonHints(first, yielded->get());
  builder.setInsertionPointToStart(loop.getBody());
  rebuildFromSum(builder, carried, first, sumType, hints);
  builder.setInsertionPointAfter(loop);
  rebuildFromSum(builder, loop.getTiedLoopResult(carried), first, sumType, hints);

  for (auto &[earlier, amounts] : sums)
    if (earlier.getType() == sumType && amounts == *increments) {
      carried.replaceAllUsesWith(earlier);
      loop.getTiedLoopResult(carried).replaceAllUsesWith(loop.getTiedLoopResult(earlier));
      return yielded->set(carried);
    }
  sums.emplace_back(carried, *increments);
  builder.setInsertionPoint(yielded->getOwner());
  Value sum = carried;
  for (OpFoldResult increment : *increments) {
    Value amount = dyn_cast<Value>(increment);
    if (!amount)
      amount = arith::ConstantOp::create(builder, cast<TypedAttr>(cast<Attribute>(increment)));
    if (amount.getType() != sumType)
      amount = builder.createOrFold<arith::ExtSIOp>(sumType, amount);
    sum = arith::AddIOp::create(builder, sum, amount);
  }
  yielded->set(sum);
}

struct ScalarizeIncrements : impl::ScalarizeIncrementsPassBase<ScalarizeIncrements> {
  void runOnOperation() override {
    // Inner loops first: each leaves its outer loop a plain increment.
    getOperation().walk([](scf::ForOp loop) {
      Sums sums;
      for (BlockArgument carried : loop.getRegionIterArgs())
        if (isTile(carried.getType()) && !isa<FloatType>(getElementTypeOrSelf(carried)))
          scalarize(loop, carried, sums);
    });
  }
};

} // namespace
} // namespace mlir::triton::gpu
