// Changes nothing: it refuses the valid IR that the later passes could not compile.

#include "Patterns.h"

#include "triton/Dialect/Triton/Transforms/Passes.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/Matchers.h"

namespace mlir::triton {

#define GEN_PASS_DEF_TRITONCHECKKERNEL
#include "triton/Dialect/Triton/Transforms/Passes.h.inc"

namespace {

bool isKernelOp(Operation *op) {
  if (isa<arith::ArithDialect, math::MathDialect, TritonDialect>(op->getDialect()))
    return !isa<arith::AddUIExtendedOp, arith::MulSIExtendedOp, arith::MulUIExtendedOp,
                arith::ScalingExtFOp, arith::ScalingTruncFOp, math::SincosOp, math::IPowIOp,
                math::FPowIOp, math::IsNormalOp, math::ClampFOp, FuncOp, CallOp>(op);
  return isa<scf::ForOp, scf::IfOp, scf::WhileOp, scf::ConditionOp, scf::YieldOp, ub::PoisonOp,
             mlir::gpu::BarrierOp, LLVM::AssumeOp>(op);
}

LogicalResult checkType(Type type, Location loc) {
  if (isTritonScalar(type) || isa<TensorDescType>(type))
    return success();
  auto tensor = dyn_cast<RankedTensorType>(type);
  if (!tensor || !isTritonScalar(tensor.getElementType()) || tensor.getEncoding())
    return emitUserError(loc) << type << " is not a type of TTIR";
  if (!isTile(tensor))
    return emitUserError(loc)
           << type << " is no tile: with each size rounded up to a power of two, it may have "
           << kMaxTileElements << " elements";
  return success();
}

bool isPositiveInt32(const APInt &value) {
  return value.getBitWidth() == 32 && value.isStrictlyPositive();
}

/// A hint is one positive i32, or one for each dimension.
LogicalResult checkHint(StringRef name, Attribute hint, Type type, Location loc) {
  if (auto one = dyn_cast<IntegerAttr>(hint); one && isPositiveInt32(one.getValue()))
    return success();
  auto each = dyn_cast<DenseIntElementsAttr>(hint);
  if (each && std::cmp_equal(each.size(), std::max<size_t>(getShape(type).size(), 1)) &&
      llvm::all_of(each, isPositiveInt32))
    return success();
  return emitUserError(loc) << name << " must be a positive i32 for each dimension of " << type;
}

LogicalResult checkLoop(scf::ForOp loop) {
  if (loop.getUnsignedCmp() || getElementBitWidth(loop.getStep().getType()) < 32)
    return emitUserError(loop.getLoc()) << "a loop needs signed bounds of 32 or 64 bits";
  if (APInt step; matchPattern(loop.getStep(), m_ConstantInt(&step)) && !step.isStrictlyPositive())
    return emitUserError(loop.getLoc()) << "scf.for needs a positive step";
  for (StringRef name : {kLoopStagesAttr, kLoopUnrollAttr}) {
    auto option = loop->getAttrOfType<IntegerAttr>(name);
    if (loop->hasAttr(name) && !(option && option.getType().isSignlessInteger(32)))
      return emitUserError(loop.getLoc()) << name << " must be an i32";
  }
  return success();
}

/// The back end would believe what it has not derived itself.
LogicalResult checkUnderived(ArrayRef<NamedAttribute> attributes, Location loc) {
  for (NamedAttribute attribute : attributes)
    if (attribute.getName().strref().starts_with("ttg.") || attribute.getName() == kInTensorMapAttr)
      return emitUserError(loc) << attribute.getName() << " is for the back end to set; remove it";
  return success();
}

LogicalResult checkOp(Operation *op) {
  Location loc = op->getLoc();
  if (failed(checkUnderived(op->getRawDictionaryAttrs().getValue(), loc)))
    return failure();
  if (!isKernelOp(op))
    return emitUserError(loc) << "'" << op->getName() << "' is not supported in a kernel";
  for (Type type : op->getResultTypes())
    if (failed(checkType(type, loc)))
      return failure();
  for (StringRef name : kHintAttrs)
    if (Attribute hint = op->getDiscardableAttr(name); hint && op->getNumResults() == 1)
      if (failed(checkHint(name, hint, op->getResult(0).getType(), loc)))
        return failure();
  if (auto constant = dyn_cast<arith::ConstantOp>(op))
    if (!isa<IntegerAttr, FloatAttr, SplatElementsAttr>(constant.getValue()))
      return emitUserError(loc) << "a constant tile must have one value throughout";
  auto loop = dyn_cast<scf::ForOp>(op);
  return loop ? checkLoop(loop) : success();
}

LogicalResult checkBlock(Block &block, int depth, int64_t &size) {
  for (Operation &op : block) {
    if (++size > kMaxKernelOps)
      return emitUserError(op.getLoc())
             << "the kernel has more than " << kMaxKernelOps << " operations";
    if (depth > kMaxNesting)
      return emitUserError(op.getLoc())
             << "control flow is nested more than " << kMaxNesting << " deep";
    if (failed(checkOp(&op)))
      return failure();
    for (Region &region : op.getRegions())
      for (Block &nested : region)
        if (failed(checkBlock(nested, depth + 1, size)))
          return failure();
  }
  return success();
}

LogicalResult checkKernel(Operation &op) {
  auto kernel = dyn_cast<FuncOp>(op);
  if (!kernel || !kernel.getBody().hasOneBlock())
    return emitUserError(op.getLoc()) << "a module may hold only tt.func ops with a body";
  if (kernel.getNumResults() != 0)
    return emitUserError(op.getLoc()) << "a kernel cannot return a value";
  for (auto [index, type] : llvm::enumerate(kernel.getArgumentTypes())) {
    if (!isTritonScalar(type) && !isa<TensorDescType>(type))
      return emitUserError(op.getLoc())
             << "a kernel takes numbers, pointers and descriptors, not " << type;
    if (failed(checkUnderived(function_interface_impl::getArgAttrs(kernel, index), op.getLoc())))
      return failure();
    for (StringRef name : kHintAttrs)
      if (Attribute hint = kernel.getArgAttr(index, name))
        if (failed(checkHint(name, hint, type, op.getLoc())))
          return failure();
  }
  int64_t size = 0;
  return checkBlock(kernel.front(), 0, size);
}

struct CheckKernelPass : impl::TritonCheckKernelBase<CheckKernelPass> {
  void runOnOperation() override {
    for (Operation &op : *getOperation().getBody())
      if (failed(checkKernel(op)))
        return signalPassFailure();
    markAllAnalysesPreserved();
  }
};

} // namespace
} // namespace mlir::triton
