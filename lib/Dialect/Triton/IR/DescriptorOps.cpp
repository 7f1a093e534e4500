#include "triton/Dialect/Triton/IR/Dialect.h"

namespace mlir::triton {

static LogicalResult verifyBlockAccess(Operation *op, TensorDescType desc, ValueRange indices,
                                       RankedTensorType tile) {
  RankedTensorType block = desc.getSignlessBlockType();
  if (std::cmp_not_equal(indices.size(), block.getRank()))
    return op->emitOpError("needs one index for each dimension of the descriptor");
  if (tile.getElementType() != block.getElementType() || tile.getRank() > block.getRank() ||
      tile.getShape() != block.getShape().take_back(tile.getRank()) ||
      tile.getNumElements() != block.getNumElements())
    return op->emitOpError() << tile << " does not match the descriptor's block " << block;
  return success();
}

static LogicalResult verifyRowAccess(Operation *op, TensorDescType desc, RankedTensorType rows,
                                     RankedTensorType tile) {
  RankedTensorType block = desc.getSignlessBlockType();
  if (block.getRank() != 2 || block.getDimSize(0) != 1 || rows.getRank() != 1)
    return op->emitOpError("needs a block of one row and a vector of row indices");
  if (!equalIgnoringEncoding(tile, block.clone({rows.getDimSize(0), block.getDimSize(1)})))
    return op->emitOpError() << tile << " is not one block for each row index";
  return success();
}

LogicalResult MakeTensorDescOp::verify() {
  RankedTensorType block = getType().getSignlessBlockType();
  if (std::cmp_not_equal(getShape().size(), block.getRank()) ||
      getStrides().size() != getShape().size())
    return emitOpError("needs one size and one stride for each dimension of the block");
  if (getBase().getType().getPointeeType() != block.getElementType())
    return emitOpError("needs a base that points to the block's element type");
  if (getPadding() == PaddingOption::NaN && !isa<FloatType>(block.getElementType()))
    return emitOpError("cannot pad integers with NaN");
  return success();
}

LogicalResult DescriptorLoadOp::verify() {
  return verifyBlockAccess(*this, getDesc().getType(), getIndices(), getType());
}

LogicalResult DescriptorStoreOp::verify() {
  return verifyBlockAccess(*this, getDesc().getType(), getIndices(), getSrc().getType());
}

LogicalResult DescriptorReduceOp::verify() {
  Type element = getSrc().getType().getElementType();
  using enum DescriptorReduceKind;
  if (getElementBitWidth(element) < 16 ||
      (isa<FloatType>(element) && llvm::is_contained({And, Or, Xor}, getKind())))
    return emitOpError() << "cannot apply `" << stringifyEnum(getKind()) << "` to " << element;
  return verifyBlockAccess(*this, getDesc().getType(), getIndices(), getSrc().getType());
}

LogicalResult DescriptorGatherOp::verify() {
  return verifyRowAccess(*this, getDesc().getType(), getXOffsets().getType(), getType());
}

LogicalResult DescriptorScatterOp::verify() {
  return verifyRowAccess(*this, getDesc().getType(), getXOffsets().getType(), getSrc().getType());
}

} // namespace mlir::triton
