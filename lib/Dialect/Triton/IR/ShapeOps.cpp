#include "triton/Dialect/Triton/IR/Dialect.h"

namespace mlir::triton {

using Shape = SmallVector<int64_t>;

static Type tileLike(Value src, ArrayRef<int64_t> shape) {
  Type element = getElementTypeOrSelf(src);
  return shape.empty() ? element : RankedTensorType::get(shape, element);
}

static LogicalResult verifyResultShape(Operation *op, ArrayRef<int64_t> expected) {
  if (getShape(op->getResult(0).getType()) != expected)
    return op->emitOpError("should have a result of shape [") << expected << "]";
  return success();
}

/// What every rearrangement of one tile folds: a constant with one value.
static OpFoldResult foldSplatConstant(Attribute src, RankedTensorType type) {
  if (auto splat = dyn_cast_if_present<SplatElementsAttr>(src))
    return splat.resizeSplat(type);
  return {};
}

LogicalResult MakeRangeOp::verify() {
  return verifyResultShape(*this, getEndAttr().getInt() - getStartAttr().getInt());
}

OpFoldResult MakeRangeOp::fold(FoldAdaptor) {
  if (getType().getNumElements() == 1)
    return SplatElementsAttr::get(getType(), Attribute(getStartAttr()));
  return {};
}

OpFoldResult SplatOp::fold(FoldAdaptor adaptor) {
  if (isa_and_present<IntegerAttr, FloatAttr>(adaptor.getSrc()))
    return SplatElementsAttr::get(getType(), adaptor.getSrc());
  return {};
}

LogicalResult UnsplatOp::verify() {
  if (getSrc().getType().getNumElements() != 1)
    return emitOpError("needs a tile of one element");
  return success();
}

OpFoldResult UnsplatOp::fold(FoldAdaptor adaptor) {
  if (auto constant = dyn_cast_if_present<SplatElementsAttr>(adaptor.getSrc()))
    return constant.getSplatValue<Attribute>();
  if (auto splat = getSrc().getDefiningOp<SplatOp>())
    return splat.getSrc();
  return {};
}

static Shape expandedShape(Value src, uint32_t axis) {
  Shape shape(getShape(src.getType()));
  shape.insert(shape.begin() + axis, 1);
  return shape;
}

void ExpandDimsOp::build(OpBuilder &builder, OperationState &state, Value src, uint32_t axis) {
  build(builder, state, tileLike(src, expandedShape(src, axis)), src, axis);
}

LogicalResult ExpandDimsOp::verify() {
  if (getAxis() > getSrc().getType().getRank())
    return emitOpError("has an axis out of range");
  return verifyResultShape(*this, expandedShape(getSrc(), getAxis()));
}

OpFoldResult ExpandDimsOp::fold(FoldAdaptor adaptor) {
  return foldSplatConstant(adaptor.getSrc(), getType());
}

LogicalResult BroadcastOp::verify() {
  auto repeats = [](int64_t from, int64_t to) { return from == 1 || from == to; };
  if (!llvm::equal(getSrc().getType().getShape(), getType().getShape(), repeats))
    return emitOpError("can only repeat dimensions of size 1, keeping the rank");
  return success();
}

OpFoldResult BroadcastOp::fold(FoldAdaptor adaptor) {
  if (getSrc().getType() == getType())
    return getSrc();
  return foldSplatConstant(adaptor.getSrc(), getType());
}

LogicalResult ReshapeOp::verify() {
  if (getSrc().getType().getNumElements() != getType().getNumElements())
    return emitOpError("cannot change the number of elements");
  return success();
}

OpFoldResult ReshapeOp::fold(FoldAdaptor adaptor) {
  if (getSrc().getType() == getType())
    return getSrc();
  return foldSplatConstant(adaptor.getSrc(), getType());
}

static Shape permutedShape(Value src, ArrayRef<int32_t> order) {
  ArrayRef<int64_t> shape = getShape(src.getType());
  return llvm::map_to_vector(order, [&](int32_t dim) { return shape[dim]; });
}

void TransOp::build(OpBuilder &builder, OperationState &state, Value src, ArrayRef<int32_t> order) {
  build(builder, state, tileLike(src, permutedShape(src, order)), src, order);
}

LogicalResult TransOp::verify() {
  auto dims = llvm::seq<int32_t>(static_cast<int32_t>(getSrc().getType().getRank()));
  if (!std::ranges::is_permutation(getOrder(), llvm::to_vector(dims)))
    return emitOpError("needs an order that is a permutation of the dimensions");
  return verifyResultShape(*this, permutedShape(getSrc(), getOrder()));
}

OpFoldResult TransOp::fold(FoldAdaptor adaptor) {
  if (getSrc().getType() == getType() && llvm::is_sorted(getOrder()))
    return getSrc();
  return foldSplatConstant(adaptor.getSrc(), getType());
}

LogicalResult SliceOp::verify() {
  Shape shape(getSrc().getType().getShape());
  if (getAxis() >= std::min(shape.size(), getType().getShape().size()) || getStep() == 0)
    return emitOpError("needs an axis in range, and a step that is not zero");
  shape[getAxis()] = getType().getDimSize(getAxis());
  return verifyResultShape(*this, shape);
}

OpFoldResult SliceOp::fold(FoldAdaptor adaptor) {
  return foldSplatConstant(adaptor.getSrc(), getType());
}

static Shape joinedShape(Value src) {
  Shape shape(getShape(src.getType()));
  shape.push_back(2);
  return shape;
}

void JoinOp::build(OpBuilder &builder, OperationState &state, Value lhs, Value rhs) {
  build(builder, state, tileLike(lhs, joinedShape(lhs)), lhs, rhs);
}

LogicalResult JoinOp::verify() { return verifyResultShape(*this, joinedShape(getLhs())); }

OpFoldResult JoinOp::fold(FoldAdaptor) {
  auto split = getLhs().getDefiningOp<SplitOp>();
  if (split && getLhs() == split.getOutLHS() && getRhs() == split.getOutRHS() &&
      split.getSrc().getType() == getType())
    return split.getSrc();
  return {};
}

LogicalResult CatOp::verify() {
  if (getLhs().getType().getRank() != 1)
    return emitOpError("needs vectors");
  return verifyResultShape(*this, 2 * getLhs().getType().getNumElements());
}

void SplitOp::build(OpBuilder &builder, OperationState &state, Value src) {
  Type half = tileLike(src, getShape(src.getType()).drop_back());
  build(builder, state, half, half, src);
}

LogicalResult SplitOp::verify() {
  ArrayRef<int64_t> shape = getSrc().getType().getShape();
  if (shape.back() != 2)
    return emitOpError("needs a last dimension of size 2");
  return verifyResultShape(*this, shape.drop_back());
}

LogicalResult SplitOp::fold(FoldAdaptor, SmallVectorImpl<OpFoldResult> &results) {
  auto join = getSrc().getDefiningOp<JoinOp>();
  if (!join || !llvm::equal(join->getOperandTypes(), getResultTypes()))
    return failure();
  results.append({join.getLhs(), join.getRhs()});
  return success();
}

} // namespace mlir::triton
