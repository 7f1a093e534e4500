#include "triton/Analysis/CheckLayouts.h"

namespace mlir::triton::gpu {
namespace {

constexpr unsigned kMostValuesPerThread = 8192;

bool isParameterType(Type type) { return isTritonScalar(type) || isa<TensorMapType>(type); }

LogicalResult checkResult(Operation *op, Type type, unsigned warpBits) {
  if (!isTile(type)) {
    if (isParameterType(type) || isa<AllocOp, ViewOp>(op))
      return success();
    return op->emitOpError("has a value that no kernel can hold");
  }
  std::optional<Layout> layout = findLayout(cast<RankedTensorType>(type));
  if (!layout || layout->warpBits() != warpBits)
    return op->emitOpError("needs a layout for the module's number of warps");
  if (layout->numRegisters() > kMostValuesPerThread)
    return emitUserError(op->getLoc())
           << "each thread would hold " << layout->numRegisters()
           << " values of this tile, and the limit is " << kMostValuesPerThread
           << ": use a smaller block or more warps";
  return success();
}

/// The layouts that must be equal because `op` takes their tiles element by element.
SmallVector<Layout, 4> getAlignedLayouts(Operation *op) {
  SmallVector<Value> tiles;
  if (isa<GatherOp>(op))
    tiles = {op->getOperand(1), op->getResult(0)};
  else if (isa<ReduceOp, JoinOp, HistogramOp>(op))
    tiles = op->getOperands();
  else if (isElementwise(op) || GlobalAccess::of(op) || isa<ScanOp, MapElementwiseOp>(op))
    llvm::append_range(tiles, llvm::concat<Value>(op->getOperands(), op->getResults()));
  SmallVector<Layout, 4> layouts;
  for (Value tile : tiles)
    if (isTile(tile.getType()))
      layouts.push_back(getLayout(tile));
  if (isa<JoinOp>(op)) {
    Layout pairs = getLayout(op->getResult(0));
    layouts.push_back(pairs.inRegisters() & 1 ? pairs.without(1) : pairs);
  }
  return layouts;
}

LogicalResult checkOp(Operation *op, unsigned warpBits) {
  for (Type type : op->getResultTypes())
    if (failed(checkResult(op, type, warpBits)))
      return failure();
  for (Region &region : op->getRegions())
    for (BlockArgument argument : region.getArguments())
      if (failed(checkResult(op, argument.getType(), warpBits)))
        return failure();
  if (llvm::any_of(op->getOperands(), [](Value operand) {
        return isa<BufferType>(operand.getType()) && !operand.getDefiningOp<AllocOp>();
      }))
    return op->emitOpError("takes its buffers straight from a ttg.alloc");
  if (op->hasAttr(kCheckedAttr) && !isa<arith::DivSIOp, arith::RemSIOp>(op))
    return op->emitOpError("is no signed division, so it cannot be checked");
  if (std::optional<GlobalAccess> access = GlobalAccess::of(op)) {
    BitList vector = getVectorBits(op);
    if (vector.size() > 4 || std::popcount(nereid::unionOf(vector)) != int(vector.size()) ||
        !llvm::all_of(vector, std::has_single_bit<Bits>) ||
        (access->elementBytes() << vector.size()) > 16)
      return op->emitOpError("needs a vector of distinct tile bits and at most 16 bytes");
  }
  if (!llvm::all_equal(getAlignedLayouts(op)))
    return op->emitOpError("needs its tiles in one layout");
  return success();
}

} // namespace

LogicalResult checkLayouts(ModuleOp module) {
  unsigned warpBits = Launch(module).warpBits();
  for (FuncOp function : module.getOps<FuncOp>()) {
    if (!function.getBody().hasOneBlock() || function.getNumResults() != 0 ||
        !llvm::all_of(function.getArgumentTypes(), isParameterType))
      return function.emitOpError("must be one block that takes scalars and returns nothing");
    auto check = [&](Operation *op) -> WalkResult { return checkOp(op, warpBits); };
    if (function.getBody().walk<WalkOrder::PreOrder>(check).wasInterrupted())
      return failure();
  }
  return success();
}

} // namespace mlir::triton::gpu
