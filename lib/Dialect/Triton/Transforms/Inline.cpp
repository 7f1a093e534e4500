// Before: tt.call @f; cf.cond_br %done, ^exit, ^work
// After:  the body of @f; scf.if %done {} else { work }

#include "triton/Dialect/Triton/Transforms/Passes.h"

#include "mlir/Conversion/ControlFlowToSCF/ControlFlowToSCF.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/Transforms/RegionUtils.h"

namespace mlir::triton {

#define GEN_PASS_DEF_TRITONINLINE
#include "triton/Dialect/Triton/Transforms/Passes.h.inc"

namespace {

/// MLIR's lifting of branches, but with chains of `scf.if` in place of `scf.index_switch`.
struct Structurer : ControlFlowToSCFTransformation {
  FailureOr<Operation *> createStructuredBranchRegionOp(OpBuilder &builder, Operation *branch,
                                                        TypeRange types,
                                                        MutableArrayRef<Region> regions) override {
    auto choice = dyn_cast<cf::SwitchOp>(branch);
    if (!choice)
      return ControlFlowToSCFTransformation::createStructuredBranchRegionOp(builder, branch, types,
                                                                            regions);
    if (!choice.getCaseValues())
      return emitUserError(choice.getLoc()) << "cf.switch needs a case";
    // The first region is the default.
    OpBuilder::InsertionGuard guard(builder);
    Location loc = choice.getLoc();
    scf::IfOp first, last;
    for (auto [value, region] : llvm::zip(*choice.getCaseValues(), regions.drop_front())) {
      if (last)
        builder.createBlock(&last.getElseRegion());
      Value label = arith::ConstantIntOp::create(builder, loc, choice.getFlag().getType(), value);
      last = scf::IfOp::create(
          builder, loc, types,
          arith::CmpIOp::create(builder, loc, arith::CmpIPredicate::eq, choice.getFlag(), label));
      last.getThenRegion().takeBody(region);
      if (first)
        scf::YieldOp::create(builder, loc, last.getResults());
      else
        first = last;
    }
    last.getElseRegion().takeBody(regions.front());
    return first.getOperation();
  }

  FailureOr<Operation *> createUnreachableTerminator(Location loc, OpBuilder &, Region &) override {
    return emitUserError(loc) << "this loop of branches has no exit";
  }
};

LogicalResult structureBranches(FuncOp function) {
  SmallVector<Region *> regions;
  function.walk([&](Region *region) {
    if (llvm::hasNItemsOrMore(*region, 2))
      regions.push_back(region);
  });
  IRRewriter rewriter(function.getContext());
  Structurer structurer;
  for (Region *region : regions) {
    std::ignore = eraseUnreachableBlocks(rewriter, *region);
    DominanceInfo dominance;
    if (failed(transformCFGToSCF(*region, structurer, dominance)))
      return failure();
  }
  return success();
}

class Inliner {
public:
  explicit Inliner(ModuleOp module) : symbols(module) {}

  /// Leaves `function` with one block and no calls.
  LogicalResult flatten(FuncOp function) {
    if (sizes.contains(function))
      return success();
    if (!active.insert(function).second || active.size() > kMaxNesting)
      return emitUserError(function.getLoc())
             << "'" << function.getName() << "' is recursive, or is called more than "
             << kMaxNesting << " calls deep";
    if (failed(structureBranches(function)))
      return failure();

    int64_t size = 0;
    SmallVector<CallOp> calls;
    function.walk([&](Operation *op) {
      ++size;
      if (auto call = dyn_cast<CallOp>(op))
        calls.push_back(call);
    });
    for (CallOp call : calls) {
      auto callee = symbols.lookup<FuncOp>(call.getCallee());
      if (failed(flatten(callee)))
        return failure();
      if (!callee.getBody().hasOneBlock() || !isa<ReturnOp>(callee.front().back()))
        return emitUserError(callee.getLoc()) << "a function must end in tt.return";
      size += sizes[callee];
      if (size > kMaxKernelOps)
        return emitUserError(call.getLoc()) << "inlining this call would give the kernel more than "
                                            << kMaxKernelOps << " operations";
      inlineCall(call, callee);
    }
    active.erase(function);
    sizes[function] = size;
    return success();
  }

private:
  static void inlineCall(CallOp call, FuncOp callee) {
    OpBuilder builder(call);
    IRMapping mapping;
    mapping.map(callee.getArguments(), call.getArgs());
    for (Operation &op : callee.front().without_terminator())
      builder.clone(op, mapping)->walk([&](Operation *inlined) {
        inlined->setLoc(CallSiteLoc::get(inlined->getLoc(), call.getLoc()));
      });
    for (auto [result, value] : llvm::zip(call.getResults(), callee.front().back().getOperands()))
      result.replaceAllUsesWith(mapping.lookup(value));
    call.erase();
  }

  SymbolTable symbols;
  DenseSet<FuncOp> active;
  DenseMap<FuncOp, int64_t> sizes;
};

struct InlinePass : impl::TritonInlineBase<InlinePass> {
  void runOnOperation() override {
    Inliner inliner(getOperation());
    for (FuncOp function : getOperation().getOps<FuncOp>())
      if (function.isPublic() && failed(inliner.flatten(function)))
        return signalPassFailure();
    for (FuncOp function : llvm::make_early_inc_range(getOperation().getOps<FuncOp>()))
      if (!function.isPublic())
        function.erase();

    // Upstream spells `disable_licm` as an annotation for LLVM.
    getOperation().walk([](LoopLikeOpInterface loop) {
      if (loop->removeAttr("llvm.loop_annotation"))
        loop->setAttr(kLoopDisableLICMAttr, UnitAttr::get(loop.getContext()));
    });
  }
};

} // namespace
} // namespace mlir::triton
