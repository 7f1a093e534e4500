// Before: tt.load addptr(%x, %i), (%i < %n), where %i = %row * %stride : i32
// After:  the same, where %i = extsi(%row) * extsi(%stride) : i64

#include "TileBuilder.h"
#include "WideOffsets.h"

#include "triton/Analysis/Joins.h"
#include "triton/Dialect/Triton/Transforms/Passes.h"

#include "mlir/IR/Dominance.h"
#include "mlir/IR/PatternMatch.h"
#include "mlir/Transforms/CSE.h"

namespace mlir::triton {

#define GEN_PASS_DEF_TRITONWIDENOFFSETS
#include "triton/Dialect/Triton/Transforms/Passes.h.inc"

namespace {

bool isSigned(arith::CmpIOp test) {
  using enum arith::CmpIPredicate;
  return !llvm::is_contained({ult, ule, ugt, uge}, test.getPredicate());
}

void widen(FuncOp function) {
  // A remainder is widened only if it is that of an offset, as a hash is not.
  DenseSet<Operation *> remainders;
  auto through = [&](Operation *op) -> SmallVector<Value> {
    if (op->hasAttr(kWrapsAttr))
      return {};
    if (remainders.contains(op) || (isa<arith::MinSIOp, arith::MaxSIOp, arith::DivSIOp>(op) &&
                                    getElementBitWidth(op->getResult(0).getType()) >= 32))
      return op->getOperands();
    return getWidenedOperands(op);
  };
  WideningRules rules{through, /*replaces=*/true};
  SmallVector<OpOperand *> uses;
  function.walk([&](Operation *op) {
    for (OpOperand &use : op->getOpOperands())
      if (isa<PointerType>(getElementTypeOrSelf(use.get())) && through(op).empty() &&
          getJoinedValues(use).empty())
        uses.push_back(&use);
  });

  DenseSet<Value> offsets = findWrapping(function, uses, rules);
  auto isOffset = [&](Value value) { return offsets.contains(value); };
  function.walk([&](Operation *op) {
    if (isa<arith::RemSIOp>(op) && isOffset(op->getOperand(0)))
      remainders.insert(op);
    if (auto test = dyn_cast<arith::CmpIOp>(op)) {
      if (isSigned(test) && llvm::any_of(op->getOperands(), isOffset))
        uses.append({&test.getLhsMutable(), &test.getRhsMutable()});
    } else if (!isa<arith::MulIOp>(op) && llvm::any_of(through(op), isOffset)) {
      offsets.insert(op->getResult(0));
    }
  });

  for (auto [use, wide] : llvm::zip_equal(uses, widenOffsets(function, uses, rules)))
    if (wide)
      use->set(wide);
  for (OpOperand *use : uses)
    if (Operation *op = use->getOwner(); isa<arith::CmpIOp>(op)) {
      Type other = op->getOperand(1 - use->getOperandNumber()).getType();
      if (getElementBitWidth(other) > getElementBitWidth(use->get().getType()))
        use->set(TileBuilder(op).make<arith::ExtSIOp>(other, use->get()));
    }
}

struct WidenOffsets : impl::TritonWidenOffsetsBase<WidenOffsets> {
  void runOnOperation() override {
    for (FuncOp function : getOperation().getOps<FuncOp>()) {
      bool isWide = false;
      for (unsigned index : llvm::seq(function.getNumArguments()))
        isWide |= function.removeArgAttr(index, kWideOffsetsAttr) != nullptr;
      if (!isWide)
        continue;
      IRRewriter rewriter(function);
      DominanceInfo dominance;
      eliminateCommonSubExpressions(rewriter, dominance, function);
      widen(function);
      function.walk([](BitcastOp copy) { copy->removeAttr(kWrapsAttr); });
    }
  }
};

} // namespace
} // namespace mlir::triton
