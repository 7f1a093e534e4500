#include "triton/Dialect/Triton/IR/Dialect.h"

namespace mlir::triton {

static bool canAccumulate(Type operand, Type sum) {
  if (operand.isInteger(8))
    return sum.isInteger(32);
  if (operand.isF64())
    return sum.isF64();
  if (operand.isF32() || operand.isBF16())
    return sum.isF32();
  return isa<FloatType>(operand) && (sum.isF32() || sum.isF16());
}

LogicalResult DotOp::verify() {
  ArrayRef<int64_t> a = getA().getType().getShape(), b = getB().getType().getShape(),
                    d = getType().getShape();
  size_t rank = d.size();
  if ((rank != 2 && rank != 3) || a.size() != rank || b.size() != rank)
    return emitOpError("needs operands that all have rank 2, or all rank 3");
  if (a.drop_back() != d.drop_back() || b.drop_back(2) != d.drop_back(2) ||
      a.back() != b[rank - 2] || b.back() != d.back())
    return emitOpError("cannot multiply [") << a << "] by [" << b << "] to give [" << d << "]";

  Type lhs = getElementTypeOrSelf(getA()), rhs = getElementTypeOrSelf(getB());
  if (lhs != rhs && !(lhs.isFloat(8) && rhs.isFloat(8)))
    return emitOpError("needs operands of one element type, or both of fp8");
  if (!canAccumulate(lhs, getType().getElementType()))
    return emitOpError("cannot add products of ") << lhs << " in " << getType().getElementType();
  return success();
}

LogicalResult GatherOp::verify() {
  RankedTensorType src = getSrc().getType(), indices = getIndices().getType();
  if (getAxis() >= src.getRank())
    return emitOpError("has an axis out of range");
  SmallVector<int64_t> expected(src.getShape());
  if (indices.getRank() == src.getRank())
    expected[getAxis()] = indices.getDimSize(getAxis());
  if (indices.getShape() != ArrayRef(expected))
    return emitOpError("needs indices with the source's shape, but for the axis");
  if (!equalIgnoringEncoding(getType(), indices.clone(src.getElementType())))
    return emitOpError("gives the source's element type in the shape of the indices");
  return success();
}

LogicalResult HistogramOp::verify() {
  if (getSrc().getType().getRank() != 1 || getType().getRank() != 1)
    return emitOpError("takes a vector and gives a vector");
  return success();
}

} // namespace mlir::triton
