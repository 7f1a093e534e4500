#include "triton/Dialect/Triton/IR/Dialect.h"

#include "mlir/IR/Matchers.h"

namespace mlir::triton {

using Effects = SmallVectorImpl<MemoryEffects::EffectInstance>;

static void addUnknownEffects(Effects &effects) {
  effects.emplace_back(MemoryEffects::Read::get(), GlobalMemory::get());
  effects.emplace_back(MemoryEffects::Write::get(), GlobalMemory::get());
  effects.emplace_back(MemoryEffects::Write::get(), SideEffects::DefaultResource::get());
}

LogicalResult BitcastOp::verify() {
  Type from = getElementTypeOrSelf(getSrc()), to = getElementTypeOrSelf(getType());
  if (isa<PointerType>(from) != isa<PointerType>(to))
    return emitOpError("cannot convert between a pointer and a number");
  if (getElementBitWidth(from) != getElementBitWidth(to))
    return emitOpError("cannot change the width, from ") << from << " to " << to;
  return success();
}

bool hasHints(Operation *op) {
  return llvm::any_of(kHintAttrs, [&](StringRef name) { return op->getDiscardableAttr(name); });
}

bool isCopy(Operation *op) {
  return isa<BitcastOp>(op) && op->getOperand(0).getType() == op->getResult(0).getType();
}

OpFoldResult BitcastOp::fold(FoldAdaptor) {
  if ((hasHints(*this) || (*this)->hasAttr(kWrapsAttr)) && !matchPattern(getSrc(), m_Constant()))
    return {};
  if (isCopy(*this))
    return getSrc();
  auto inner = getSrc().getDefiningOp<BitcastOp>();
  if (inner && inner.getSrc().getType() == getType())
    return inner.getSrc();
  return {};
}

LogicalResult FpToFpOp::verify() {
  if (getElementBitWidth(getType()) < getElementBitWidth(getSrc().getType()) && !getRounding())
    return emitOpError("needs a rounding mode to narrow");
  return success();
}

OpFoldResult FpToFpOp::fold(FoldAdaptor adaptor) {
  if (getSrc().getType() == getType())
    return getSrc();
  if (adaptor.getSrc() && matchPattern(adaptor.getSrc(), m_PosZeroFloat()))
    return Builder(getContext()).getZeroAttr(getType());
  return {};
}

OpFoldResult AddPtrOp::fold(FoldAdaptor adaptor) {
  if (getPtr().getType() == getType() && adaptor.getOffset() &&
      matchPattern(adaptor.getOffset(), m_Zero()))
    return getPtr();
  return {};
}

void ExternElementwiseOp::getEffects(Effects &effects) {
  if (!getPure())
    addUnknownEffects(effects);
}

Speculation::Speculatability ExternElementwiseOp::getSpeculatability() {
  bool takesPointer = llvm::any_of(
      getOperandTypes(), [](Type type) { return isa<PointerType>(getElementTypeOrSelf(type)); });
  return getPure() && !takesPointer ? Speculation::Speculatable : Speculation::NotSpeculatable;
}

void ElementwiseInlineAsmOp::getEffects(Effects &effects) {
  if (!getPure())
    addUnknownEffects(effects);
}

LogicalResult ElementwiseInlineAsmOp::verify() {
  if (getNumResults() == 0)
    return emitOpError("needs a result");
  ArrayRef<int64_t> shape = getShape(getType(0));
  auto hasShape = [&](Type type) { return getShape(type) == shape; };
  if (!llvm::all_of(getOperandTypes(), hasShape) || !llvm::all_of(getResultTypes(), hasShape))
    return emitOpError("needs operands and results of one shape");
  return success();
}

} // namespace mlir::triton
