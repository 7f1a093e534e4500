// Before: select(%m, tt.load(%p, %m), 0); tt.dot(%a, %b, 0) + %c
// After:  tt.load(%p, %m, 0); tt.dot(%a, %b, %c)

#include "Patterns.h"
#include "TileBuilder.h"

#include "triton/Dialect/Triton/Transforms/Passes.h"

#include "mlir/IR/Matchers.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"
#include "mlir/Transforms/Passes.h"

namespace mlir::triton {

#define GEN_PASS_DEF_TRITONSIMPLIFY
#include "triton/Dialect/Triton/Transforms/Passes.h.inc"

namespace {

/// The `Op` that defines `value`, unless looking through it would lose a hint.
template <typename Op>
Op getPlainDefinition(Value value) {
  auto op = value.getDefiningOp<Op>();
  return op && !hasHints(op) ? op : Op();
}

template <typename Op>
LogicalResult rearrangeSplat(Op op, PatternRewriter &rewriter) {
  auto splat = getPlainDefinition<SplatOp>(op.getSrc());
  if (!splat)
    return failure();
  rewriter.replaceOpWithNewOp<SplatOp>(op, op.getType(), splat.getSrc());
  return success();
}

LogicalResult mergeBroadcasts(BroadcastOp op, PatternRewriter &rewriter) {
  auto inner = getPlainDefinition<BroadcastOp>(op.getSrc());
  if (!inner)
    return failure();
  rewriter.modifyOpInPlace(op, [&] { op.getSrcMutable().assign(inner.getSrc()); });
  return success();
}

LogicalResult expandBeforeBroadcast(ExpandDimsOp op, PatternRewriter &rewriter) {
  auto inner = getPlainDefinition<BroadcastOp>(op.getSrc());
  if (!inner)
    return failure();
  Value expanded = ExpandDimsOp::create(rewriter, op.getLoc(), inner.getSrc(), op.getAxis());
  rewriter.replaceOpWithNewOp<BroadcastOp>(op, op.getType(), expanded);
  return success();
}

LogicalResult mergeReshapes(ReshapeOp op, PatternRewriter &rewriter) {
  auto inner = getPlainDefinition<ReshapeOp>(op.getSrc());
  // All users of a reshape that may reorder must see the same order.
  if (!inner || inner.getAllowReorder())
    return failure();
  rewriter.modifyOpInPlace(op, [&] { op.getSrcMutable().assign(inner.getSrc()); });
  return success();
}

LogicalResult mergeTranspositions(TransOp op, PatternRewriter &rewriter) {
  auto inner = getPlainDefinition<TransOp>(op.getSrc());
  if (!inner)
    return failure();
  auto order = llvm::map_to_vector(op.getOrder(), [&](int dim) { return inner.getOrder()[dim]; });
  rewriter.replaceOpWithNewOp<TransOp>(op, op.getType(), inner.getSrc(), order);
  return success();
}

LogicalResult expandCat(CatOp op, PatternRewriter &rewriter) {
  Value pairs = JoinOp::create(rewriter, op.getLoc(), op.getLhs(), op.getRhs());
  rewriter.replaceOpWithNewOp<ReshapeOp>(op, op.getType(), pairs);
  return success();
}

LogicalResult dropConstantLoadMask(LoadOp op, PatternRewriter &rewriter) {
  if (op.getMask() && matchPattern(op.getMask(), m_One())) {
    rewriter.modifyOpInPlace(op, [&] {
      op.getOtherMutable().clear();
      op.getMaskMutable().clear();
    });
    return success();
  }
  if (!op.getOther() || !matchPattern(op.getMask(), m_Zero()))
    return failure();
  rewriter.replaceOp(op, op.getOther());
  return success();
}

template <typename Op>
LogicalResult dropTrueMask(Op op, PatternRewriter &rewriter) {
  if (!op.getMask() || !matchPattern(op.getMask(), m_One()))
    return failure();
  rewriter.modifyOpInPlace(op, [&] { op.getMaskMutable().clear(); });
  return success();
}

LogicalResult dropMaskedOffStore(StoreOp op, PatternRewriter &rewriter) {
  if (!op.getMask() || !matchPattern(op.getMask(), m_Zero()))
    return failure();
  rewriter.eraseOp(op);
  return success();
}

LogicalResult selectInLoad(arith::SelectOp op, PatternRewriter &rewriter) {
  auto load = getPlainDefinition<LoadOp>(op.getTrueValue());
  if (!load || !load.getMask())
    return failure();
  auto splat = load.getMask().getDefiningOp<SplatOp>();
  if (op.getCondition() != load.getMask() && !(splat && op.getCondition() == splat.getSrc()))
    return failure();
  if (op.getFalseValue() != load.getOther()) {
    if (!matchPattern(op.getFalseValue(), m_Constant()) || !load->hasOneUse())
      return failure();
    rewriter.setInsertionPoint(load);
    Value fill = rewriter.clone(*op.getFalseValue().getDefiningOp())->getResult(0);
    rewriter.modifyOpInPlace(load, [&] { load.getOtherMutable().assign(fill); });
  }
  rewriter.replaceOp(op, load);
  return success();
}

/// Each offset is widened on its own, so two merge only if their sum does not wrap.
LogicalResult mergeConstantOffsets(AddPtrOp op, PatternRewriter &rewriter) {
  auto inner = getPlainDefinition<AddPtrOp>(op.getPtr());
  APInt first, second;
  if (!inner || inner.getOffset().getType() != op.getOffset().getType() ||
      !matchPattern(inner.getOffset(), m_ConstantInt(&first)) ||
      !matchPattern(op.getOffset(), m_ConstantInt(&second)))
    return failure();
  bool wraps = false;
  APInt sum = first.sadd_ov(second, wraps);
  if (wraps)
    return failure();
  Value offset = TileBuilder(op, rewriter).integer(op.getOffset().getType(), sum.getSExtValue());
  rewriter.replaceOpWithNewOp<AddPtrOp>(op, inner.getPtr(), offset);
  return success();
}

LogicalResult simplifyAssert(AssertOp op, PatternRewriter &rewriter) {
  Operation *condition = op.getCondition().getDefiningOp();
  if (matchPattern(op.getCondition(), m_One()))
    rewriter.eraseOp(op);
  else if (isa_and_present<SplatOp, BroadcastOp>(condition))
    rewriter.modifyOpInPlace(op, [&] { op->setOperand(0, condition->getOperand(0)); });
  else
    return failure();
  return success();
}

template <typename Add>
LogicalResult accumulateInDot(Add op, PatternRewriter &rewriter) {
  for (unsigned side : {0, 1}) {
    auto dot = op->getOperand(side).template getDefiningOp<DotOp>();
    if (!dot || !dot->hasOneUse() || dot->getBlock() != op->getBlock())
      continue;
    // Tensor cores add fp8 products with fewer bits than the addition that the user wrote.
    bool addsImprecisely =
        dot.getA().getType().getElementType().isFloat(8) && dot.getMaxNumImpreciseAcc() != 0;
    if (addsImprecisely ||
        !(matchPattern(dot.getC(), m_Zero()) || matchPattern(dot.getC(), m_AnyZeroFloat())))
      continue;
    auto merged = cast<DotOp>(dot->clone());
    merged.getCMutable().assign(op->getOperand(1 - side));
    rewriter.replaceOp(op, rewriter.insert(merged));
    return success();
  }
  return failure();
}

/// Up to the fourth power, products round no worse than libdevice does.
LogicalResult multiplyOutPower(ExternElementwiseOp op, PatternRewriter &rewriter) {
  if (!llvm::is_contained({"__nv_powf", "__nv_pow", "__nv_powif", "__nv_powi"}, op.getSymbol()) ||
      op->getNumOperands() != 2 || op->getOperand(0).getType() != op.getType() ||
      !isa<FloatType>(getElementTypeOrSelf(op.getType())))
    return failure();
  double exponent = 0;
  if (APInt whole; matchPattern(op->getOperand(1), m_ConstantInt(&whole)))
    exponent = whole.signedRoundToDouble();
  else if (APFloat real(0.0); matchPattern(op->getOperand(1), m_ConstantFloat(&real)))
    exponent = real.convertToDouble();
  if (!llvm::is_contained({2.0, 3.0, 4.0}, exponent))
    return failure();
  Value base = op->getOperand(0);
  Value power = arith::MulFOp::create(rewriter, op.getLoc(), base, base);
  if (exponent > 2)
    power = arith::MulFOp::create(rewriter, op.getLoc(), power, exponent == 3 ? base : power);
  rewriter.replaceOp(op, power);
  return success();
}

/// The ops of other dialects whose own rewrites we want. Those of the rest, which still fold, would
/// skip a rounding that the program asked for, or make ops that no kernel has.
template <typename... Ops>
void addCanonicalizations(RewritePatternSet &patterns) {
  (Ops::getCanonicalizationPatterns(patterns, patterns.getContext()), ...);
}

RewritePatternSet getPatterns(ModuleOp module) {
  RewritePatternSet patterns(module.getContext());
  addCanonicalizations<arith::AddIOp, arith::SubIOp, arith::MulIOp, arith::CmpIOp, arith::SelectOp,
                       arith::XOrIOp, scf::ForOp, scf::IfOp, scf::WhileOp>(patterns);
  for (OperationName name : getOpNames(module))
    addReorderBroadcastPatterns(name, patterns);
  auto add = [&](auto... rewrites) { (patterns.add(rewrites), ...); };
  add(rearrangeSplat<BroadcastOp>, rearrangeSplat<ExpandDimsOp>, rearrangeSplat<ReshapeOp>,
      rearrangeSplat<TransOp>, rearrangeSplat<SliceOp>, mergeBroadcasts, expandBeforeBroadcast,
      mergeReshapes, mergeTranspositions, expandCat);
  add(dropConstantLoadMask, dropTrueMask<StoreOp>, dropTrueMask<AtomicRMWOp>, dropMaskedOffStore,
      selectInLoad, mergeConstantOffsets);
  add(simplifyAssert, accumulateInDot<arith::AddFOp>, accumulateInDot<arith::AddIOp>,
      multiplyOutPower);
  return patterns;
}

/// Hands the hints of a replaced op to the op that now computes its value.
struct HintKeeper : RewriterBase::Listener {
  using Listener::notifyOperationReplaced;

  void notifyOperationReplaced(Operation *op, ValueRange replacement) override {
    if (replacement.size() != 1 || !replacement[0] || !hasHints(op))
      return;
    // Any other user of the value may run where the hint does not hold.
    Operation *heir = replacement[0].getDefiningOp();
    if (!heir || heir->getNumResults() != 1 || heir->hasTrait<OpTrait::ConstantLike>() ||
        llvm::any_of(heir->getUsers(), [&](Operation *user) { return user != op; }))
      return;
    for (StringRef name : kHintAttrs)
      if (Attribute hint = op->getDiscardableAttr(name))
        heir->setDiscardableAttr(name, hint);
  }
};

struct SimplifyPass : impl::TritonSimplifyBase<SimplifyPass> {
  void runOnOperation() override {
    HintKeeper hints;
    GreedyRewriteConfig config;
    config.setUseTopDownTraversal(true)
        .setRegionSimplificationLevel(GreedySimplifyRegionLevel::Disabled)
        .setListener(&hints);
    // Stopping short of a fixed point leaves correct IR.
    FrozenRewritePatternSet patterns = getPatterns(getOperation());
    std::ignore = applyPatternsGreedily(getOperation(), patterns, config);
    if (cutDeadVariables(getOperation()))
      std::ignore = applyPatternsGreedily(getOperation(), patterns, config);
  }
};

} // namespace

void buildCleanUp(OpPassManager &passes) {
  passes.addPass(createTritonSimplify());
  passes.addPass(createTritonLICM());
  passes.addPass(createCSEPass());
}

} // namespace mlir::triton
