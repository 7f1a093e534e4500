// Before: dot(a, b, c) in tf32x3
// After:  dot(a_high, b_high, dot(a_high, b_low, dot(a_low, b_high, 0))) + c

#include "TileBuilder.h"

#include "triton/Dialect/Triton/Transforms/Passes.h"

namespace mlir::triton {

#define GEN_PASS_DEF_TRITONEXPANDDOTS
#include "triton/Dialect/Triton/Transforms/Passes.h.inc"

namespace {

/// Parts whose sum is close to `whole`, the largest first. Tensor cores drop the low bits of a tf32
/// operand themselves, so the second part keeps them.
SmallVector<Value> splitIntoTF32(TileBuilder &builder, Value whole) {
  Value high = ElementwiseInlineAsmOp::create(builder, whole.getType(), "cvt.rna.tf32.f32 $0, $1;",
                                              "=r,r", /*pure=*/true, /*packed_element=*/1, whole)
                   .getResult()[0];
  return {high, builder.make<arith::SubFOp>(whole, high)};
}

SmallVector<Value> splitIntoBF16(TileBuilder &builder, Value rest, size_t count) {
  Type narrow = withElementType(rest.getType(), builder.getBF16Type());
  SmallVector<Value> parts = {builder.make<arith::TruncFOp>(narrow, rest)};
  while (parts.size() < count) {
    rest = builder.make<arith::SubFOp>(rest,
                                       builder.make<arith::ExtFOp>(rest.getType(), parts.back()));
    parts.push_back(builder.make<arith::TruncFOp>(narrow, rest));
  }
  return parts;
}

void expand(DotOp dot) {
  TileBuilder builder(dot);
  InputPrecision precision = dot.getInputPrecision();
  auto split = [&](Value whole) {
    return precision == InputPrecision::TF32x3
               ? splitIntoTF32(builder, whole)
               : splitIntoBF16(builder, whole, precision == InputPrecision::BF16x3 ? 2 : 3);
  };
  SmallVector<Value> a = split(dot.getA()), b = split(dot.getB());
  Type type = dot.getType();
  Value zero = builder.real(type, 0), sum = zero;
  auto addProduct = [&](size_t i, size_t j) {
    sum = builder.make<DotOp>(type, a[i], b[j], sum, InputPrecision::TF32);
    sum.getDefiningOp()->setDiscardableAttrs(dot->getDiscardableAttrDictionary());
  };
  for (size_t order = a.size() - 1; order > 0; --order)
    for (size_t j = 0; j <= order; ++j)
      addProduct(order - j, j);

  // An infinite operand has no meaningful small parts; the main product alone gives the answer.
  Value finite = builder.make<arith::CmpFOp>(
      arith::CmpFPredicate::OLT, builder.make<math::AbsFOp>(sum), builder.real(type, INFINITY));
  sum = builder.make<arith::SelectOp>(finite, sum, zero);
  addProduct(0, 0);
  dot.replaceAllUsesWith(builder.make<arith::AddFOp>(sum, dot.getC()));
  dot.erase();
}

struct ExpandDotsPass : impl::TritonExpandDotsBase<ExpandDotsPass> {
  void runOnOperation() override {
    getOperation().walk([](DotOp dot) {
      if (llvm::is_contained({InputPrecision::TF32, InputPrecision::IEEE}, dot.getInputPrecision()))
        return;
      if (dot.getA().getType().getElementType().isF32())
        expand(dot);
      else
        dot.setInputPrecision(InputPrecision::IEEE);
    });
  }
};

} // namespace
} // namespace mlir::triton
