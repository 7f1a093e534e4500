#include "triton/Dialect/TritonGPU/Transforms/CheckLayouts.h"

#include "triton/Dialect/TritonGPU/Policy/DotUnit.h"

namespace mlir::triton::gpu {
namespace {

constexpr unsigned kMostValuesPerThread = 8192;
/// `ptxas` would need hours for a thread's program of this length.
constexpr uint64_t kMostStepsPerThread = 2'000'000;
/// Far beyond any GPU's. It keeps the sums of sizes and offsets within 32 bits.
constexpr uint64_t kMostBufferBytes = uint64_t(1) << 30;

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

  if (std::optional<GlobalAccess> access = GlobalAccess::of(op)) {
    BitList vector = getVectorBits(op);
    if (vector.size() > 4 || std::popcount(nereid::unionOf(vector)) != int(vector.size()) ||
        !llvm::all_of(vector, std::has_single_bit<Bits>) ||
        (access->elementBytes() << vector.size()) > nereid::kVectorBytes)
      return op->emitOpError("needs a vector of distinct tile bits and at most 16 bytes");
  }
  if (!llvm::all_equal(getAlignedLayouts(op)))
    return op->emitOpError("needs its tiles in one layout");
  return success();
}

/// About how many instructions `op` becomes in each thread, the ops inside a per-element region
/// included.
uint64_t countSteps(Operation *op) {
  if (getSourceMap(op) || isa<scf::SCFDialect>(op->getDialect()))
    return 0;
  uint64_t values = 1;
  for (Value value : llvm::concat<Value>(op->getOperands().take_front(), op->getResults()))
    if (isTile(value.getType()))
      values = getLayout(value).numRegisters();
  if (isa<DotOp>(op) && !getMmaFragments(op))
    return values << getDotBits(op).k;
  if (hasPerElementRegion(op))
    values = getLayout(op->getOperand(0)).numRegisters();
  uint64_t ops = 0;
  op->walk([&](Operation *) { ++ops; });
  return values * ops;
}

LogicalResult checkSize(FuncOp function) {
  uint64_t steps = 0, bufferBytes = 0;
  WalkResult result =
      function.getBody().walk<WalkOrder::PreOrder>([&](Operation *op) -> WalkResult {
        steps += countSteps(op);
        if (steps > kMostStepsPerThread)
          return emitUserError(op->getLoc())
                 << "each thread's program would have more than " << kMostStepsPerThread
                 << " operations: unroll less, or use smaller blocks or more warps";
        if (auto alloc = dyn_cast<AllocOp>(op))
          bufferBytes +=
              uint64_t(alloc.getType().getSlots()) * getTileBytes(alloc.getType().getTile());
        if (bufferBytes > kMostBufferBytes)
          return emitUserError(op->getLoc()) << "the kernel would need more than 1 GiB of shared "
                                                "memory: use smaller blocks or fewer stages";
        return WalkResult::advance();
      });
  return failure(result.wasInterrupted());
}

} // namespace

LogicalResult checkLayouts(ModuleOp module) {
  unsigned warpBits = Launch(module).warpBits();
  for (FuncOp function : module.getOps<FuncOp>()) {
    if (!function.getBody().hasOneBlock() || function.getNumResults() != 0 ||
        !llvm::all_of(function.getArgumentTypes(), isParameterType))
      return function.emitOpError("must be one block that takes scalars and returns nothing");
    auto check = [&](Operation *op) -> WalkResult { return checkOp(op, warpBits); };
    if (function.getBody().walk<WalkOrder::PreOrder>(check).wasInterrupted() ||
        failed(checkSize(function)))
      return failure();
  }
  return success();
}

} // namespace mlir::triton::gpu
