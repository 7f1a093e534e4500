// The ops whose region runs once for each element. Only some threads run such a region, so a tensor
// op in it, which may need all threads and a barrier, could hang the program. These verifiers rule
// that out.

#include "triton/Dialect/Triton/IR/Dialect.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

namespace mlir::triton {

bool hasPerElementRegion(Operation *op) { return isa<ReduceOp, ScanOp, MapElementwiseOp>(op); }

static bool touchesTensor(Operation *op) {
  return llvm::any_of(op->getOperandTypes(), llvm::IsaPred<TensorType>) ||
         llvm::any_of(op->getResultTypes(), llvm::IsaPred<TensorType>);
}

/// Checks the region of `owner` and every function that it reaches.
static LogicalResult verifyOnlyScalars(Operation *owner) {
  llvm::SetVector<Region *> regions;
  regions.insert(&owner->getRegion(0));
  auto check = [&](Operation *op) {
    if (touchesTensor(op) || isa<mlir::gpu::BarrierOp>(op)) {
      InFlightDiagnostic error = op->emitOpError()
                                 << (touchesTensor(op) ? "works on a tensor" : "is a barrier")
                                 << " inside the region of '" << owner->getName()
                                 << "', which runs for each element and may use only scalars";
      error.attachNote(owner->getLoc()) << "the enclosing '" << owner->getName() << "'";
      return WalkResult::interrupt();
    }
    if (auto call = dyn_cast<CallOp>(op))
      if (auto callee = SymbolTable::lookupNearestSymbolFrom<FuncOp>(owner, call.getCalleeAttr()))
        regions.insert(&callee.getBody());
    return WalkResult::advance();
  };
  for (size_t i = 0; i < regions.size(); ++i)
    if (regions[i]->walk<WalkOrder::PreOrder>(check).wasInterrupted())
      return failure();
  return success();
}

template <typename Return>
static LogicalResult verifyScalarRegion(Operation *op, TypeRange arguments, TypeRange results) {
  Region &region = op->getRegion(0);
  if (!llvm::equal(region.getArgumentTypes(), arguments))
    return op->emitOpError("needs a region that takes (") << arguments << ")";
  for (Block &block : region) {
    if (block.getNumSuccessors() != 0)
      continue;
    if (block.empty() || !isa<Return>(block.back()) ||
        !llvm::equal(block.back().getOperandTypes(), results))
      return op->emitOpError("needs a region that ends in '")
             << Return::getOperationName() << "' of (" << results << ")";
  }
  return verifyOnlyScalars(op);
}

static SmallVector<Type> getElementTypes(TypeRange types, size_t copies = 1) {
  SmallVector<Type> elements;
  for (Type type : types)
    elements.append(copies, getElementTypeOrSelf(type));
  return elements;
}

template <typename Return>
static LogicalResult verifyCombineRegion(Operation *op) {
  SmallVector<Type> elements = getElementTypes(op->getOperandTypes());
  SmallVector<Type> arguments = elements;
  arguments.append(elements);
  return verifyScalarRegion<Return>(op, arguments, elements);
}

static bool haveOneShape(TypeRange types) {
  return !types.empty() && llvm::all_equal(llvm::map_range(types, getShape));
}

static LogicalResult verifyCombinedOperands(Operation *op, uint32_t axis) {
  if (!haveOneShape(op->getOperandTypes()))
    return op->emitOpError("needs one or more operands of one shape");
  if (axis >= getShape(op->getOperand(0).getType()).size())
    return op->emitOpError("has an axis out of range");
  return success();
}

static SmallVector<Type> getReducedTypes(ValueRange srcs, uint32_t axis) {
  return llvm::map_to_vector(srcs, [&](Value src) -> Type {
    SmallVector<int64_t> shape(getShape(src.getType()));
    shape.erase(shape.begin() + axis);
    Type element = getElementTypeOrSelf(src);
    return shape.empty() ? element : RankedTensorType::get(shape, element);
  });
}

void ReduceOp::build(OpBuilder &builder, OperationState &state, ValueRange srcs, uint32_t axis) {
  build(builder, state, getReducedTypes(srcs, axis), srcs, axis);
}

LogicalResult ReduceOp::verify() {
  if (failed(verifyCombinedOperands(*this, getAxis())))
    return failure();
  SmallVector<Type> expected = getReducedTypes(getSrcs(), getAxis());
  if (!isCompatibleReturnTypes(expected, getResultTypes()))
    return emitOpError("should have the results (") << expected << ")";
  return success();
}

LogicalResult ReduceOp::verifyRegions() { return verifyCombineRegion<ReduceReturnOp>(*this); }

LogicalResult ScanOp::verify() {
  if (failed(verifyCombinedOperands(*this, getAxis())))
    return failure();
  if (!isCompatibleReturnTypes(getOperandTypes(), getResultTypes()))
    return emitOpError("should have results of its operands' types");
  return success();
}

LogicalResult ScanOp::verifyRegions() { return verifyCombineRegion<ScanReturnOp>(*this); }

LogicalResult MapElementwiseOp::verify() {
  if (!haveOneShape(getOperandTypes()) || !haveOneShape(getResultTypes()) ||
      getShape(getType(0)) != getShape(getOperand(0).getType()))
    return emitOpError("needs one or more operands and results, all of one shape");
  if (!llvm::isPowerOf2_32(getPack()) || getPack() > kMaxTileElements)
    return emitOpError("needs a pack that is a power of two");
  return success();
}

LogicalResult MapElementwiseOp::verifyRegions() {
  return verifyScalarRegion<MapElementwiseReturnOp>(*this,
                                                    getElementTypes(getOperandTypes(), getPack()),
                                                    getElementTypes(getResultTypes(), getPack()));
}

} // namespace mlir::triton
