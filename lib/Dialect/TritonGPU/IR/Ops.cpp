// Builders and verifiers.

#include "triton/Dialect/TritonGPU/IR/Dialect.h"

using namespace nereid;

namespace mlir::triton::gpu {
namespace {

LogicalResult verifyTransfer(Operation *op, Type tile, TypedValue<ViewType> view) {
  if (!view.getDefiningOp<ViewOp>())
    return op->emitOpError("takes its view straight from a ttg.view");
  if (!equalIgnoringEncoding(tile, view.getType().getTile()))
    return op->emitOpError("needs a view of the tile's shape and element type");
  return success();
}

LogicalResult verifyBlock(Operation *op, TensorMapType map, size_t indices, Type tile) {
  RankedTensorType block = map.getBlock();
  if (!isTile(tile) || needsPadding(tile) || std::cmp_not_equal(indices, block.getRank()) ||
      !block.getElementType().isIntOrFloat() ||
      getElementBitWidth(tile) != block.getElementTypeBitWidth() ||
      cast<ShapedType>(tile).getNumElements() != block.getNumElements())
    return op->emitOpError("needs a tile like its map's block, and an index for each dimension");
  return success();
}

} // namespace

LogicalResult ConvertLayoutOp::verify() {
  if (!equalIgnoringEncoding(getSrc().getType(), getType()))
    return emitOpError("cannot change the shape or the element type");
  std::optional<Layout> from = findLayout(cast<RankedTensorType>(getSrc().getType()));
  std::optional<Layout> to = findLayout(cast<RankedTensorType>(getType()));
  if (!from || !to)
    return emitOpError("needs a layout on both sides");
  if (getRounds() & ~(from->inRegisters() & to->inRegisters()))
    return emitOpError("can make rounds only along bits that are in registers on both sides");
  return success();
}

LogicalResult AllocOp::verify() {
  RankedTensorType tile = getType().getTile();
  if (!isTile(tile) || needsPadding(tile) || getType().getSlots() == 0)
    return emitOpError("must hold at least one tile");
  if (!llvm::all_of(getResult().getUsers(),
                    llvm::IsaPred<ViewOp, AsyncWaitOp, SignalInitOp, SignalDropOp, SignalReleaseOp,
                                  TensorStoreWaitOp>))
    return emitOpError("may only be viewed and waited for");
  if (!getAddress())
    return success();
  BitMatrix address = toMatrix(*getAddress());
  unsigned bits = getTileBits(tile);
  if (address.size() != bits || address.rank() != bits ||
      unionOf(address.getColumns()) != lowBits(bits))
    return emitOpError("must give each element an address of its own");
  return success();
}

void ViewOp::build(OpBuilder &builder, OperationState &state, Value buffer, Value slot) {
  RankedTensorType tile = cast<BufferType>(buffer.getType()).getTile();
  build(builder, state, buffer, slot, tile.getShape(), BitMatrix::identity(getTileBits(tile)), 0);
}

void ViewOp::build(OpBuilder &builder, OperationState &state, Value buffer, Value slot,
                   ArrayRef<int64_t> shape, const BitMatrix &bits, Bits origin) {
  Type element = cast<BufferType>(buffer.getType()).getTile().getElementType();
  build(builder, state, ViewType::get(builder.getContext(), RankedTensorType::get(shape, element)),
        buffer, slot, toAttribute(builder.getContext(), bits.getColumns()), origin);
}

LogicalResult ViewOp::verify() {
  if (!getAlloc())
    return emitOpError("takes its buffer straight from a ttg.alloc");
  RankedTensorType whole = getBuffer().getType().getTile();
  RankedTensorType part = getType().getTile();
  if (!isTile(part) || needsPadding(part) || part.getElementType() != whole.getElementType())
    return emitOpError("must be a tile of the buffer's element type");
  BitMatrix map = getMap();
  Bits seen = unionOf(map.getColumns());
  if (map.size() != getTileBits(part) || map.rank() != map.size() ||
      std::popcount(seen) != int(map.size()) || (seen & getOrigin()) ||
      ((seen | getOrigin()) & ~lowBits(getTileBits(whole))))
    return emitOpError("must map each of its tile bits to a bit of the buffer's tile");
  return success();
}

LogicalResult LocalLoadOp::verify() { return verifyTransfer(*this, getType(), getView()); }

LogicalResult LocalStoreOp::verify() {
  return verifyTransfer(*this, getSrc().getType(), getView());
}

LogicalResult AsyncCopyOp::verify() {
  return verifyTransfer(*this, getPointeeType(getPtr().getType()), getView());
}

LogicalResult WarpgroupDotOp::verify() {
  for (Value factor : {getA(), Value(getB())})
    if (isa<ViewType>(factor.getType()) &&
        failed(
            verifyTransfer(*this, getTile(factor.getType()), cast<TypedValue<ViewType>>(factor))))
      return failure();
  Shape a = getShape(getTile(getA().getType()));
  Shape b = getShape(getTile(getB().getType()));
  if (a.size() != 2 || b.size() != 2 || a[1] != b[0] || getShape(getType()) != Shape{a[0], b[1]} ||
      a[0] < 64 || b[1] < 8 || a[1] * getElementBytes(getTile(getA().getType())) < 32)
    return emitOpError("needs matrices that fit together, and that whole instructions cover");
  return success();
}

LogicalResult MakeTensorMapOp::verify() {
  if (std::cmp_not_equal(getShape().size(), getType().getBlock().getRank()) || getShape().empty())
    return emitOpError("needs one size and one stride for each dimension of the block");
  return success();
}

LogicalResult TensorLoadOp::verify() {
  return verifyBlock(*this, getMap().getType(), getIndices().size(), getType());
}

LogicalResult TensorCopyOp::verify() {
  Type tile = getTile(getView().getType());
  return success(succeeded(verifyTransfer(*this, tile, getView())) &&
                 succeeded(verifyTransfer(*this, getTile(getSignal().getType()), getSignal())) &&
                 succeeded(verifyBlock(*this, getMap().getType(), getIndices().size(), tile)));
}

LogicalResult TensorStoreOp::verify() {
  Type tile = getTile(getView().getType());
  return success(succeeded(verifyTransfer(*this, tile, getView())) &&
                 succeeded(verifyBlock(*this, getMap().getType(), getIndices().size(), tile)));
}

} // namespace mlir::triton::gpu
