// Before: %i = tt.make_range 0, 64
// After:  %i = tt.make_range 0, 64
//         tt.assert(%i[k + 1] - %i[k] == 1); tt.assert(0 <= %i < 64)

#include "triton/Analysis/AxisInfo.h"
#include "triton/Dialect/TritonGPU/Transforms/Passes.h"

using namespace nereid;

namespace mlir::triton::gpu {

#define GEN_PASS_DEF_ASSERTAXISFACTSPASS
#include "triton/Dialect/TritonGPU/Transforms/Passes.h.inc"

namespace {

/// Asserts the facts about one value, on its elements laid out in a row as 64-bit integers.
class FactChecker {
public:
  FactChecker(Value value, const AxisInfo &info)
      : builder(value.getLoc(), value.getContext()), value(value), info(info),
        row(RankedTensorType::get({int64_t(1) << info.strides.size()}, builder.getI64Type())) {
    builder.setInsertionPointAfterValue(value);
  }

  void run();

private:
  Value number(uint64_t bits) {
    return arith::ConstantOp::create(builder, DenseElementsAttr::get(row, APInt(64, bits)));
  }
  template <typename Op>
  Value apply(Value lhs, uint64_t rhs) {
    return Op::create(builder, lhs, number(rhs));
  }
  Value widen(Value integers) {
    return getElementBitWidth(integers.getType()) == 64
               ? integers
               : arith::ExtUIOp::create(builder, row, integers);
  }
  Value elements();
  void expect(StringRef fact, arith::CmpIPredicate predicate, Value lhs, Value rhs);

  ImplicitLocOpBuilder builder;
  Value value;
  const AxisInfo &info;
  RankedTensorType row;
};

Value FactChecker::elements() {
  Type element = getElementTypeOrSelf(value);
  Value flat = isTile(value.getType())
                   ? Value(ReshapeOp::create(builder, row.clone(element), value))
                   : Value(SplatOp::create(builder, row.clone(element), value));
  if (isa<PointerType>(element))
    return PtrToIntOp::create(builder, row, flat);
  if (isa<FloatType>(element))
    flat = BitcastOp::create(builder, row.clone(builder.getIntegerType(info.width)), flat);
  return widen(flat);
}

void FactChecker::expect(StringRef fact, arith::CmpIPredicate predicate, Value lhs, Value rhs) {
  AssertOp::create(builder, arith::CmpIOp::create(builder, predicate, lhs, rhs),
                   ("the compiler is wrong about this value's " + fact).str());
}

void FactChecker::run() {
  using enum arith::CmpIPredicate;
  Value actual = elements();
  if (info.bound < llvm::maxUIntN(info.width))
    expect("range", ule, actual, number(info.bound));

  Value offsets =
      widen(MakeRangeOp::create(builder, row.clone(builder.getI32Type()), 0, row.getNumElements()));
  Value rest = actual;
  for (Bits bit : splitBits(info.exact & ~info.constantBits())) {
    Value isSet = apply<arith::ShRUIOp>(apply<arith::AndIOp>(offsets, bit), log2Exact(bit));
    rest = arith::SubIOp::create(builder, rest, apply<arith::MulIOp>(isSet, info.strideOf(bit)));
  }
  rest = apply<arith::AndIOp>(rest, llvm::maxUIntN(info.width));
  if (info.alignBits > 0)
    expect("alignment", eq, apply<arith::AndIOp>(rest, llvm::maxUIntN(info.alignBits)), number(0));
  if (info.exact)
    expect(
        "strides", eq, rest,
        GatherOp::create(builder, row, rest, apply<arith::AndIOp>(offsets, Bits(~info.exact)), 0));
}

struct AssertAxisFacts : impl::AssertAxisFactsPassBase<AssertAxisFacts> {
  void runOnOperation() override {
    for (FuncOp function : getOperation().getOps<FuncOp>()) {
      AxisAnalysis axes(function, {.trustTileHints = false});
      SmallVector<Value> values;
      function.getBody().walk<WalkOrder::PreOrder>([&](Operation *op) {
        if (hasPerElementRegion(op))
          return WalkResult::skip();
        // These only repeat a value that is checked where it was made.
        if (!op->hasTrait<OpTrait::ConstantLike>() && !isa<SplatOp, ExpandDimsOp>(op))
          llvm::append_range(values, op->getResults());
        for (Region &region : op->getRegions())
          llvm::append_range(values, region.getArguments());
        return WalkResult::advance();
      });
      for (Value value : values) {
        const AxisInfo &info = axes[value];
        if (info.exact || info.alignBits > 0 || info.bound < llvm::maxUIntN(info.width))
          FactChecker(value, info).run();
      }
      // The result is the input of a compile, which derives these again.
      function.walk([](Operation *op) {
        op->removeAttr(kCheckedAttr);
        op->removeAttr(kDoubtedAttr);
      });
    }
  }
};

} // namespace
} // namespace mlir::triton::gpu
