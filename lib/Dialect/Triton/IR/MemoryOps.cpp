#include "triton/Dialect/Triton/IR/Dialect.h"

namespace mlir::triton {

void LoadOp::getEffects(SmallVectorImpl<MemoryEffects::EffectInstance> &effects) {
  effects.emplace_back(MemoryEffects::Read::get(), &getPtrMutable(), GlobalMemory::get());
  if (getIsVolatile())
    effects.emplace_back(MemoryEffects::Write::get(), SideEffects::DefaultResource::get());
}

LogicalResult LoadOp::verify() {
  if (getOther() && !getMask())
    return emitOpError("has a fill value but no mask");
  return success();
}

LogicalResult AtomicRMWOp::verify() {
  Type element = getElementTypeOrSelf(getType());
  RMWOp kind = getAtomicRmwOp();
  if (kind == RMWOp::Load || kind == RMWOp::Store) {
    if (getSem() != MemSemantic::Relaxed &&
        getSem() != (kind == RMWOp::Load ? MemSemantic::Acquire : MemSemantic::Release))
      return emitOpError() << "cannot `" << stringifyRMWOp(kind) << "` with `"
                           << stringifyMemSemantic(getSem()) << "`";
    if (getElementBitWidth(element) < 8)
      return emitOpError("needs elements of 8 bits or more, not ") << element;
    return success();
  }
  bool wantsFloat = kind == RMWOp::FAdd;
  if (kind != RMWOp::Xchg && wantsFloat != isa<FloatType>(element))
    return emitOpError() << "cannot apply `" << stringifyRMWOp(kind) << "` to " << element;
  if (getElementBitWidth(element) < 16)
    return emitOpError("needs elements of 16 bits or more, not ") << element;
  return success();
}

LogicalResult AtomicCASOp::verify() {
  if (getElementBitWidth(getType()) < 16)
    return emitOpError("needs elements of 16 bits or more, not ")
           << getElementTypeOrSelf(getType());
  return success();
}

} // namespace mlir::triton
