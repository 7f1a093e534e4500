#include "TileBuilder.h"

namespace mlir::triton {

Value TileBuilder::integer(Type type, int64_t value) {
  return splatLike(make<arith::ConstantOp>(getIntegerAttr(getElementTypeOrSelf(type), value)),
                   type);
}

Value TileBuilder::real(Type type, double value) {
  return splatLike(make<arith::ConstantOp>(getFloatAttr(getElementTypeOrSelf(type), value)), type);
}

Value TileBuilder::splatLike(Value value, Type like) {
  return isTile(like) ? make<SplatOp>(withElementType(like, value.getType()), value) : value;
}

} // namespace mlir::triton
