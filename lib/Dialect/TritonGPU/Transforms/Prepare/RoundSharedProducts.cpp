// Before: %y = arith.mulf %x, %s
//         arith.subf %y, max(%y)
// After:  %y = arith.mulf %x, %s {ttg.rounded}
//         arith.subf %y, max(%y)

#include "triton/Dialect/TritonGPU/Transforms/Passes.h"

namespace mlir::triton::gpu {

#define GEN_PASS_DEF_ROUNDSHAREDPRODUCTSPASS
#include "triton/Dialect/TritonGPU/Transforms/Passes.h.inc"

namespace {

/// Whether an element of `value` may be used more than once, after ops that only pass it on.
bool isShared(Value value) {
  while (value.hasOneUse()) {
    OpOperand &use = *value.use_begin();
    Operation *user = use.getOwner();
    if (isa<ReduceOp>(user)) {
      Block &combiner = user->getRegion(0).front();
      return !combiner.getArgument(use.getOperandNumber()).hasOneUse() ||
             !combiner.getArgument(use.getOperandNumber() + user->getNumOperands()).hasOneUse();
    }
    if (isa<BroadcastOp, SplatOp, SplitOp, ScanOp, MapElementwiseOp>(user) ||
        isa<scf::SCFDialect>(user->getDialect()))
      return true;
    if (!getSourceMap(user) &&
        !isa<arith::NegFOp, arith::SelectOp, arith::BitcastOp, BitcastOp, JoinOp, UnsplatOp>(user))
      return false;
    value = user->getResult(0);
  }
  return true;
}

/// The value whose elements `factor` repeats or rearranges, or its one constant.
const void *getOrigin(Value factor) {
  while (factor.getDefiningOp() && getSourceMap(factor.getDefiningOp()))
    factor = factor.getDefiningOp()->getOperand(0);
  if (SplatElementsAttr splat; matchPattern(factor, m_Constant(&splat)))
    return splat.getSplatValue<Attribute>().getAsOpaquePointer();
  return factor.getAsOpaquePointer();
}

/// Rounding twice is harmless here, as `f32` has over twice the digits.
void narrow(arith::TruncFOp rounding) {
  Operation *wide = rounding.getIn().getDefiningOp();
  if (!isa_and_nonnull<arith::AddFOp, arith::SubFOp, arith::MulFOp>(wide) || !wide->hasOneUse() ||
      rounding.getRoundingmode() || !getElementTypeOrSelf(rounding).isFloat(16))
    return;
  SmallVector<Value, 2> operands;
  for (Value operand : wide->getOperands())
    if (auto widening = operand.getDefiningOp<arith::ExtFOp>();
        widening && widening.getIn().getType() == rounding.getType() &&
        isa_and_nonnull<LoadOp>(widening.getIn().getDefiningOp()))
      operands.push_back(widening.getIn());
  if (operands.size() < 2)
    return;
  wide->setOperands(operands);
  wide->getResult(0).setType(rounding.getType());
  if (isa<arith::MulFOp>(wide))
    wide->setAttr(kRoundedAttr, UnitAttr::get(wide->getContext()));
  rounding.replaceAllUsesWith(wide);
  rounding.erase();
}

struct RoundSharedProducts : impl::RoundSharedProductsPassBase<RoundSharedProducts> {
  void runOnOperation() override {
    getOperation().walk(narrow);
    // A product may be written twice, in two branches or with its factors swapped.
    DenseMap<std::pair<const void *, const void *>, Operation *> products;
    getOperation().walk([&](arith::MulFOp product) {
      const void *left = getOrigin(product.getLhs());
      const void *right = getOrigin(product.getRhs());
      auto [first, isNew] = products.try_emplace(std::minmax(left, right, std::less()), product);
      if (!isNew || isShared(product))
        for (Operation *op : {first->second, product.getOperation()})
          op->setAttr(kRoundedAttr, UnitAttr::get(&getContext()));
    });
  }
};

} // namespace
} // namespace mlir::triton::gpu
