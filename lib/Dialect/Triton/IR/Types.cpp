#include "triton/Dialect/Triton/IR/Dialect.h"

namespace mlir::triton {

bool isTritonInteger(Type type) {
  return type.isSignlessInteger() &&
         llvm::is_contained({1U, 8U, 16U, 32U, 64U}, type.getIntOrFloatBitWidth());
}

bool isTritonFloat(Type type) {
  return isa<Float32Type, Float16Type, BFloat16Type, Float64Type, Float8E4M3FNType, Float8E5M2Type>(
      type);
}

bool isTritonScalar(Type type) {
  return isTritonInteger(type) || isTritonFloat(type) || isa<PointerType>(type);
}

bool isTile(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  if (!tensor || tensor.getRank() == 0)
    return false;
  int64_t elements = 1;
  for (int64_t size : tensor.getShape()) {
    if (size <= 0 || size > kMaxTileElements / elements)
      return false;
    elements *= padSize(size);
  }
  return true;
}

bool needsPadding(Type type) { return !llvm::all_of(getShape(type), llvm::isPowerOf2_64); }

ArrayRef<int64_t> getShape(Type type) {
  auto tile = dyn_cast<RankedTensorType>(type);
  return tile ? tile.getShape() : ArrayRef<int64_t>();
}

Type withElementType(Type type, Type element) {
  auto tile = dyn_cast<RankedTensorType>(type);
  return tile ? tile.clone(element) : element;
}

Type getI1SameShape(Type type) {
  return withElementType(type, IntegerType::get(type.getContext(), 1));
}

Type getPointeeType(Type type) {
  // The parser asks before the verifier has refused an operand that is no pointer.
  auto pointer = dyn_cast<PointerType>(getElementTypeOrSelf(type));
  return pointer ? withElementType(type, pointer.getPointeeType()) : type;
}

unsigned getElementBitWidth(Type type) {
  Type element = getElementTypeOrSelf(type);
  return isa<PointerType>(element) ? 64 : element.getIntOrFloatBitWidth();
}

bool equalIgnoringEncoding(Type lhs, Type rhs) {
  return lhs == rhs ||
         (isa<RankedTensorType>(lhs) && isa<RankedTensorType>(rhs) &&
          getShape(lhs) == getShape(rhs) && getElementTypeOrSelf(lhs) == getElementTypeOrSelf(rhs));
}

LogicalResult PointerType::verify(function_ref<InFlightDiagnostic()> emitError, Type pointeeType,
                                  int addressSpace) {
  if (!isTritonScalar(pointeeType))
    return emitError() << "a pointer must point to a number or a pointer, not " << pointeeType;
  return success();
}

static RankedTensorType withoutSign(RankedTensorType block) {
  auto integer = dyn_cast<IntegerType>(block.getElementType());
  return integer ? block.clone(IntegerType::get(block.getContext(), integer.getWidth())) : block;
}

RankedTensorType TensorDescType::getSignlessBlockType() const {
  return withoutSign(getBlockType());
}

LogicalResult TensorDescType::verify(function_ref<InFlightDiagnostic()> emitError,
                                     RankedTensorType blockType) {
  Type element = withoutSign(blockType).getElementType();
  if (!isTile(blockType) || !(isTritonInteger(element) || isTritonFloat(element)))
    return emitError() << "a descriptor's block must be a tile of numbers, not " << blockType;
  return success();
}

} // namespace mlir::triton
