// The integer arithmetic of addresses and masks. A thread's elements mostly differ by amounts that
// are known, so each is derived from the first, which keeps few values in registers.

#include "Elements/ElementOps.h"
#include "Lowering.h"

using namespace nereid;

namespace mlir::triton::gpu {
namespace {

/// Computes one element of an op's result.
class IndexElement {
public:
  IndexElement(Lowering &lowering, Operation *op)
      : lowering(lowering), emit(lowering.emit), op(op) {}

  Value operator()(Bits offset);

private:
  bool hasDistance(Value tile, Bits offset, unsigned depth) const;
  Value distance(Value tile, Bits offset) const;
  Value compareWithRoom(arith::CmpIOp test, Bits offset) const;

  Value divideUnsigned(Value dividend, Value divisor) const;

  Lowering &lowering;
  Emitter &emit;
  Operation *op;
};

/// Whether the element at `offset` is the thread's first plus a sum of products with constants.
bool IndexElement::hasDistance(Value tile, Bits offset, unsigned depth) const {
  constexpr unsigned kDeepest = 8;
  if (!(offset & ~lowering.axes[tile].exact))
    return true;
  Operation *source = tile.getDefiningOp();
  if (!source || depth == kDeepest)
    return false;
  if (std::optional<BitMatrix> map = getSourceMap(source))
    return hasDistance(source->getOperand(0), (*map)(offset), depth + 1);
  auto isFixed = [&](Value factor) { return !(offset & ~lowering.axes[factor].constantBits()); };
  return (isa<arith::AddIOp>(source) ||
          (isa<arith::MulIOp>(source) && llvm::any_of(source->getOperands(), isFixed))) &&
         hasDistance(source->getOperand(0), offset, depth + 1) &&
         hasDistance(source->getOperand(1), offset, depth + 1);
}

Value IndexElement::distance(Value tile, Bits offset) const {
  const AxisInfo &info = lowering.axes[tile];
  if (!(offset & ~info.exact))
    return emit.integer(getElementTypeOrSelf(tile), info.offsetOf(offset));
  Operation *source = tile.getDefiningOp();
  if (std::optional<BitMatrix> map = getSourceMap(source))
    return distance(source->getOperand(0), (*map)(offset));
  Value lhs = distance(source->getOperand(0), offset);
  Value rhs = distance(source->getOperand(1), offset);
  if (isa<arith::AddIOp>(source))
    return emit.add(lhs, rhs);
  return Emitter::constantValue(rhs) == 0 ? emit.mul(lhs, lowering.get(source->getOperand(1)))
                                          : emit.mul(rhs, lowering.get(source->getOperand(0)));
}

/// Tests `x + c < limit` for many constants `c` as `c < room`, where the room is `limit - x` or
/// zero. This holds because no element of a run wraps.
Value IndexElement::compareWithRoom(arith::CmpIOp test, Bits offset) const {
  using enum arith::CmpIPredicate;
  constexpr int kFewestBits = 2;
  arith::CmpIPredicate predicate = test.getPredicate();
  if (predicate == eq || predicate == ne || getElementBitWidth(test.getLhs().getType()) < 32)
    return {};
  Bits varying = getLayout(test).inRegisters() & ~lowering.axes[test].constantBits();
  auto runOf = [&](Value counter, Value limit) {
    return lowering.axes[counter].findRun(64).bits & lowering.axes[limit].constantBits();
  };
  Value counter = test.getLhs();
  Value limit = test.getRhs();
  bool isBelow = llvm::is_contained({slt, ult, sle, ule}, predicate);
  bool includesEqual = llvm::is_contained({sle, ule, sge, uge}, predicate);
  if (std::popcount(runOf(limit, counter) & varying) >
      std::popcount(runOf(counter, limit) & varying)) {
    std::swap(counter, limit);
    isBelow = !isBelow;
  }
  Bits run = runOf(counter, limit);
  if (std::popcount(run & varying) < kFewestBits)
    return {};
  // `x + c <= limit` is `x + (c - 1) < limit`, and the other two tests are their negations.
  int64_t step = lowering.axes[counter].offsetOf(offset & run) - (isBelow == includesEqual);
  if (step < 0)
    return {};

  Value first = lowering.get(counter, offset & ~run);
  Value end = lowering.get(limit, offset & ~run);
  bool isSigned = llvm::is_contained({slt, sle, sgt, sge}, predicate);
  Value hasRoom =
      emit.icmp(isSigned ? LLVM::ICmpPredicate::slt : LLVM::ICmpPredicate::ult, first, end);
  Value room = emit.select(hasRoom, emit.sub(end, first), emit.zero(first.getType()));
  llvm::ConstantRange firsts = emit.ranges.of(first), ends = emit.ranges.of(end);
  APInt most = isSigned ? ends.getSignedMax() - firsts.getSignedMin()
                        : ends.getUnsignedMax() - firsts.getUnsignedMin();
  emit.ranges.assume(room, emit.ranges.of(room).intersectWith(llvm::ConstantRange::getNonEmpty(
                               APInt::getZero(most.getBitWidth()), most + 1)));
  return emit.icmp(isBelow ? LLVM::ICmpPredicate::ugt : LLVM::ICmpPredicate::ule, room,
                   emit.integer(first.getType(), step));
}

/// Signed division takes extra steps for a sign that is often known.
Value IndexElement::divideUnsigned(Value dividend, Value divisor) const {
  if (!isa<arith::DivSIOp, arith::RemSIOp>(op) || lowering.isPerElement() ||
      !(op->hasAttr(kCheckedAttr) || lowering.axes[op->getOperand(0)].isNonNegative()))
    return {};
  bool isRemainder = isa<arith::RemSIOp>(op);
  std::optional<APInt> known = Emitter::constantValue(divisor);
  if (known && known->isStrictlyPositive() && known->isPowerOf2())
    return isRemainder
               ? emit.bitAnd(dividend, emit.integer(divisor.getType(), known->getSExtValue() - 1))
               : emit.lshr(dividend, emit.integer(divisor.getType(), known->logBase2()));
  if (!lowering.axes[op->getOperand(1)].isNonNegative()) {
    if (!isRemainder)
      return {};
    // A remainder does not depend on the divisor's sign.
    Value zero = emit.zero(divisor.getType());
    divisor = emit.select(emit.icmp(LLVM::ICmpPredicate::slt, divisor, zero),
                          emit.sub(zero, divisor), divisor);
  }
  return isRemainder ? Value(LLVM::URemOp::create(emit, dividend, divisor))
                     : Value(LLVM::UDivOp::create(emit, dividend, divisor));
}

Value IndexElement::operator()(Bits offset) {
  Value result = op->getResult(0);
  if (const AxisInfo *info = offset ? &lowering.axes[result] : nullptr) {
    if (offset & info->exact) {
      Value first = lowering.get(result, offset & ~info->exact);
      int64_t step = info->offsetOf(offset);
      return isa<IntegerType>(first.getType())
                 ? emit.add(first, emit.integer(first.getType(), step))
                 : emit.advance(first, emit.i64(step), 1);
    }
    if (hasDistance(result, offset, 0))
      return emit.add(lowering.get(result), distance(result, offset));
  }
  if (auto test = dyn_cast<arith::CmpIOp>(op); test && isTile(test.getType()))
    if (Value holds = compareWithRoom(test, offset))
      return holds;

  SmallVector<Registers, 3> operands;
  for (Value operand : op->getOperands())
    operands.push_back({lowering.get(operand, offset)});
  if (isa<AddPtrOp>(op))
    return emit.advance(operands[0][0], operands[1][0],
                        getElementBytes(getPointeeType(result.getType())));

  if (Value quotient = divideUnsigned(operands.front()[0], operands.back()[0]))
    return quotient;
  return lowerElementwise(emit, op, operands)[0][0];
}

} // namespace

void lowerIndexArithmetic(Lowering &lowering, Operation *op) {
  lowering.defer(op->getResult(0), IndexElement(lowering, op));
}

} // namespace mlir::triton::gpu
