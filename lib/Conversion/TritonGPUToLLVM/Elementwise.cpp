// Ops that need no communication between threads.

#include "Elements/ElementOps.h"
#include "RegisterGroups.h"
#include "Threads.h"

#include "triton/Dialect/TritonGPU/Policy/DotUnit.h"

using namespace nereid;

namespace mlir::triton::gpu {
namespace {

Value lowerScalarConstant(Emitter &emit, Attribute value) {
  auto real = dyn_cast<FloatAttr>(value);
  if (real && real.getType().getIntOrFloatBitWidth() == 8)
    return emit.constant(emit.getIntegerAttr(emit.getI8Type(), real.getValue().bitcastToAPInt()));
  return emit.constant(cast<TypedAttr>(value));
}

/// This thread's element of `table`, chosen by the thread bits from `threadBit` on.
Value lookUp(Emitter &emit, DenseElementsAttr table, const Layout &layout, Bits offset,
             unsigned threadBit) {
  if (table.isSplat() || threadBit == layout.threads().size())
    return lowerScalarConstant(emit, table.getValues<Attribute>()[offset]);
  Value low = lookUp(emit, table, layout, offset, threadBit + 1);
  Bits column = layout.threads()[threadBit];
  if (!column)
    return low;
  Value high = lookUp(emit, table, layout, offset | column, threadBit + 1);
  return emit.select(threadIdMatches(emit, Bits(1) << threadBit), low, high);
}

/// The offsets of the elements that `bits` span from `first`, and each result's values at them.
std::pair<SmallVector<Bits>, SmallVector<Registers>>
computeElements(Lowering &lowering, Operation *op, Bits first, Bits bits) {
  SmallVector<Bits> offsets = spannedOffsets(first, splitBits(bits));
  auto gather = [&](Value operand) {
    return llvm::map_to_vector(offsets, [&](Bits offset) { return lowering.get(operand, offset); });
  };
  if (offsets.size() > 2 && op->getNumOperands() > 0) {
    BitMatrix order(findPackingOrder(gather(op->getOperand(0))));
    offsets = spannedOffsets(first, order.then(BitMatrix(splitBits(bits))).getColumns());
  }
  SmallVector<Registers> operands = llvm::map_to_vector(op->getOperands(), gather);
  return {offsets, lowerElementwise(lowering.emit, op, operands)};
}

/// The bits of a factor whose elements its dot needs at about the same time.
Bits getFragmentBits(OpOperand &factor) {
  if (std::optional<MmaFragments> mma = getMmaFragments(factor.getOwner()))
    return unionOf(factor.getOperandNumber() == 0 ? mma->valuesOfA() : mma->valuesOfB());
  return depositBits(lowBits(2), getLayout(factor.get()).inRegisters());
}

} // namespace

void lowerConstant(Lowering &lowering, Operation *op) {
  Emitter &emit = lowering.emit;
  Value result = op->getResult(0);
  lowering.defer(result, [&emit, op, result](Bits offset) {
    // LLVM's poison would spread through a mask that the program trusts to hide it.
    auto constant = dyn_cast<arith::ConstantOp>(op);
    if (!constant)
      return emit.zero(convertElementType(result.getType()));
    auto table = dyn_cast<DenseElementsAttr>(constant.getValue());
    if (table && !table.isSplat())
      return lookUp(emit, table, getLayout(result), offset, 0);
    return lowerScalarConstant(emit,
                               table ? table.getSplatValue<Attribute>() : constant.getValue());
  });
}

void lowerMakeRange(Lowering &lowering, MakeRangeOp op) {
  Emitter &emit = lowering.emit;
  lowering.defer(op,
                 [&emit, threads = getLayout(op).threads(), start = op.getStart()](Bits offset) {
                   return emit.add(mapThreadId(emit, threads), emit.i32(start + offset));
                 });
}

void lowerRearrangement(Lowering &lowering, Operation *op) {
  Value source = op->getOperand(0);
  auto takeFrom = [&](Value result, const BitMatrix &map, Bits first) {
    if (getLayout(result).mapped(map, getTileBits(source.getType())) != getLayout(source))
      refuse(op, "would move elements between threads: its layouts do not match");
    lowering.defer(result, [&lowering, source, map, first, result](Bits offset) {
      Value element = lowering.get(source, map(offset) | first);
      return isTile(result.getType()) ? element : lowering.emit.markUniform(element);
    });
  };
  if (!isTile(source.getType())) {
    lowering.defer(op->getResult(0), [element = lowering.get(source)](Bits) { return element; });
  } else if (isa<JoinOp>(op)) {
    lowering.defer(op->getResult(0), [&lowering, op](Bits offset) {
      return lowering.get(op->getOperand(offset & 1), offset >> 1);
    });
  } else if (isa<SplitOp>(op)) {
    for (OpResult half : op->getResults())
      takeFrom(half, BitMatrix(splitBits(lowBits(getTileBits(half.getType())) << 1)),
               half.getResultNumber());
  } else {
    takeFrom(op->getResult(0), getSourceMap(op).value_or(BitMatrix()), 0);
  }
}

void lowerElementwiseOp(Lowering &lowering, Operation *op) {
  if (isIndexArithmetic(op))
    return lowerIndexArithmetic(lowering, op);
  if (auto select = dyn_cast<arith::SelectOp>(op); select && lowerIdleMask(lowering, select))
    return;

  Value first = op->getResult(0);
  bool isScalar = !isa<RankedTensorType>(first.getType());
  Bits held = isScalar ? 0 : getLayout(first).inRegisters();
  Bits distinct = isScalar ? 0 : held & ~lowering.axes[first].constantBits();
  if (OpOperand *factor = findWaitingFactor(op); factor && distinct == held) {
    Bits step = getFragmentBits(*factor) & held;
    return lowering.defer(first, [&lowering, op, first, step](Bits offset) {
      auto [offsets, results] = computeElements(lowering, op, offset & ~step, step);
      for (auto [at, element] : llvm::zip(offsets, results.front()))
        lowering.provide(first, at, element);
      return lowering.get(first, offset);
    });
  }

  auto [offsets, results] = computeElements(lowering, op, 0, distinct);
  for (auto [result, computed] : llvm::zip(op->getResults(), results)) {
    Registers elements(size_t(1) << std::popcount(held));
    for (auto [offset, element] : llvm::zip(offsets, computed))
      for (Bits repeat : subsetsOf(held & ~distinct))
        elements[extractBits(offset | repeat, held)] = element;
    lowering.set(result, std::move(elements));
  }
}

void lowerMapElementwise(Lowering &lowering, MapElementwiseOp op) {
  SmallVector<Registers> operands =
      llvm::map_to_vector(op.getSrcs(), [&](Value tile) { return lowering.getAll(tile); });
  size_t count = operands.front().size();
  size_t pack = op.getPack();
  SmallVector<Registers> results(op->getNumResults());
  for (size_t first = 0; first < count; first += pack) {
    // A thread with fewer elements than a pack takes repeats its last one.
    Registers arguments;
    for (const Registers &operand : operands)
      for (size_t index : llvm::seq(first, first + pack))
        arguments.push_back(operand[std::min(index, count - 1)]);
    Registers values = lowering.runPerElement(op.getScalarOp(), arguments);
    for (auto [index, result] : llvm::enumerate(results))
      llvm::append_range(result,
                         ArrayRef(values).slice(index * pack, std::min(pack, count - first)));
  }
  for (auto [result, elements] : llvm::zip(op->getResults(), results))
    lowering.set(result, elements);
}

} // namespace mlir::triton::gpu
