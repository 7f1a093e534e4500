// Before: math.exp(tt.splat %x)
// After:  tt.splat(math.exp %x)

#include "Patterns.h"
#include "TileBuilder.h"

#include "triton/Dialect/Triton/Transforms/Passes.h"

#include "mlir/IR/Matchers.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

namespace mlir::triton {

#define GEN_PASS_DEF_TRITONREORDERBROADCAST
#include "triton/Dialect/Triton/Transforms/Passes.h.inc"

namespace {

/// An operand before it was repeated: a scalar, a constant, or a tile that may be smaller.
OpFoldResult getSource(Value operand) {
  Operation *op = operand.getDefiningOp();
  if (SplatElementsAttr constant; matchPattern(operand, m_Constant(&constant)))
    return constant.getSplatValue<Attribute>();
  if (isa_and_present<SplatOp, BroadcastOp>(op) && !hasHints(op))
    return op->getOperand(0);
  return operand;
}

struct MoveBeforeBroadcast : RewritePattern {
  MoveBeforeBroadcast(OperationName name, MLIRContext *context)
      : RewritePattern(name.getStringRef(), /*benefit=*/1, context) {}

  LogicalResult matchAndRewrite(Operation *op, PatternRewriter &rewriter) const override {
    auto type = dyn_cast<RankedTensorType>(op->getResult(0).getType());
    if (!type || type.getEncoding() || op->getNumResults() != 1 || op->getNumOperands() == 0)
      return failure();

    // The smallest shape that holds every source; empty if all are scalars.
    SmallVector<OpFoldResult> sources = llvm::map_to_vector(op->getOperands(), getSource);
    SmallVector<int64_t> shape;
    for (OpFoldResult source : sources) {
      auto value = dyn_cast<Value>(source);
      for (auto [dim, size] :
           llvm::enumerate(value ? getShape(value.getType()) : ArrayRef<int64_t>())) {
        shape.resize(type.getRank(), 1);
        shape[dim] = std::max(shape[dim], size);
      }
    }
    if (type.getShape() == ArrayRef(shape) || hasHints(op) || !isMemoryEffectFree(op))
      return failure();

    TileBuilder builder(op, rewriter);
    Type smaller = shape.empty() ? type.getElementType() : type.clone(shape);
    SmallVector<Value> operands;
    for (auto [operand, source] : llvm::zip(op->getOperands(), sources)) {
      auto value = dyn_cast<Value>(source);
      if (!value)
        value = builder.make<arith::ConstantOp>(cast<TypedAttr>(cast<Attribute>(source)));
      if (isTile(value.getType()))
        value =
            builder.make<BroadcastOp>(withElementType(smaller, getElementTypeOrSelf(value)), value);
      else if (isTile(operand.getType()))
        value = builder.splatLike(value, smaller);
      operands.push_back(value);
    }
    Operation *moved = op->clone();
    moved->setOperands(operands);
    moved->getResult(0).setType(smaller);
    rewriter.insert(moved);
    if (shape.empty())
      rewriter.replaceOpWithNewOp<SplatOp>(op, type, moved->getResult(0));
    else
      rewriter.replaceOpWithNewOp<BroadcastOp>(op, type, moved->getResult(0));
    return success();
  }
};

struct ReorderBroadcastPass : impl::TritonReorderBroadcastBase<ReorderBroadcastPass> {
  void runOnOperation() override {
    RewritePatternSet patterns(&getContext());
    for (OperationName name : getOpNames(getOperation()))
      addReorderBroadcastPatterns(name, patterns);
    if (failed(applyPatternsGreedily(getOperation(), std::move(patterns))))
      signalPassFailure();
  }
};

} // namespace

void addReorderBroadcastPatterns(OperationName name, RewritePatternSet &patterns) {
  if (name.hasTrait<OpTrait::Elementwise>())
    patterns.add<MoveBeforeBroadcast>(name, patterns.getContext());
}

SetVector<OperationName> getOpNames(ModuleOp module) {
  SetVector<OperationName> names;
  module.walk([&](Operation *op) { names.insert(op->getName()); });
  return names;
}

} // namespace mlir::triton
