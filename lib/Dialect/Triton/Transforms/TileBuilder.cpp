#include "TileBuilder.h"

namespace mlir::triton {

static Value constant(TileBuilder &builder, Type type, TypedAttr element) {
  auto tile = dyn_cast<RankedTensorType>(type);
  return arith::ConstantOp::create(builder, tile ? SplatElementsAttr::get(tile, Attribute(element))
                                                 : element);
}

Value TileBuilder::range(int64_t count) {
  return make<MakeRangeOp>(RankedTensorType::get({count}, getI32Type()), 0, int32_t(count));
}

Value TileBuilder::integer(Type type, int64_t value) {
  return constant(*this, type, getIntegerAttr(getElementTypeOrSelf(type), value));
}

Value TileBuilder::real(Type type, double value) {
  return constant(*this, type, getFloatAttr(getElementTypeOrSelf(type), value));
}

Value TileBuilder::splatLike(Value value, Type like) {
  return isTile(like) ? make<SplatOp>(withElementType(like, value.getType()), value) : value;
}

} // namespace mlir::triton
