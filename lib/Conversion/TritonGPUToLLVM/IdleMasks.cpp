// A large mask in a loop mostly changes nothing, as below the diagonal of causal attention. A warp
// that can tell so from a few of its values branches around the comparisons and the selects.

#include "Elements/ElementOps.h"
#include "Threads.h"

using namespace nereid;

namespace mlir::triton::gpu {
namespace {

/// A test that passes only if all of this thread's elements of a mask have one value.
class MaskTest {
public:
  explicit MaskTest(Lowering &lowering) : lowering(lowering), emit(lowering.emit) {}

  /// Takes in the parts of `mask`, which should be `wanted` throughout.
  void add(Value mask, bool wanted);
  Value run();

  /// How many elements the test reads.
  unsigned reads = 0;

private:
  Bits varyingBits(Value tile) const {
    return getLayout(tile).inRegisters() & ~lowering.axes[tile].constantBits();
  }
  Bits steadyBits(Value tile) const;
  Value extreme(Value tile, bool isGreatest);

  Lowering &lowering;
  Emitter &emit;
  SmallVector<std::pair<Value, bool>> plain;
  /// The smaller side, the larger one, and whether they may be equal.
  SmallVector<std::tuple<Value, Value, bool>> ordered;
  Value passes;
};

/// The varying bits that add amounts which are known, and together too small to wrap twice.
Bits MaskTest::steadyBits(Value tile) const {
  constexpr int64_t kLongestStride = 1 << 20;
  const AxisInfo &info = lowering.axes[tile];
  Bits steady = varyingBits(tile) & info.exact;
  for (Bits bit : splitBits(steady))
    if (info.strideOf(bit) < -kLongestStride || info.strideOf(bit) > kLongestStride)
      steady &= ~bit;
  return steady;
}

void MaskTest::add(Value mask, bool wanted) {
  using enum arith::CmpIPredicate;
  constexpr size_t kMostParts = 16;
  for (SmallVector<Value> parts{mask}; !parts.empty();) {
    Value part = parts.pop_back_val();
    Operation *op = varyingBits(part) && parts.size() < kMostParts ? part.getDefiningOp() : nullptr;
    auto test = dyn_cast_or_null<arith::CmpIOp>(op);
    if (op && (getSourceMap(op) || (wanted ? isa<arith::AndIOp>(op) : isa<arith::OrIOp>(op))) &&
        reads < kMostParts * kMostParts) {
      llvm::append_range(parts, op->getOperands());
    } else if (test && llvm::is_contained({slt, sle, sgt, sge}, test.getPredicate()) &&
               getElementBitWidth(test.getLhs().getType()) >= 32) {
      arith::CmpIPredicate order =
          wanted ? test.getPredicate() : arith::invertPredicate(test.getPredicate());
      bool isBelow = order == slt || order == sle;
      ordered.emplace_back(op->getOperand(!isBelow), op->getOperand(isBelow),
                           order == sle || order == sge);
      for (Value side : op->getOperands())
        reads += 1U << std::popcount(varyingBits(side) & ~steadyBits(side));
    } else {
      plain.emplace_back(part, wanted);
      reads += 1U << std::popcount(varyingBits(part));
    }
  }
}

Value MaskTest::extreme(Value tile, bool isGreatest) {
  if (!isTile(tile.getType()))
    return lowering.get(tile);
  const AxisInfo &info = lowering.axes[tile];
  Bits steady = steadyBits(tile), rising = 0;
  for (Bits bit : splitBits(steady))
    rising |= info.strideOf(bit) > 0 ? bit : 0;
  bool mayWrap = !info.isNonNegative() && (steady & ~info.findRun(64).bits);
  Value best;
  for (Bits offset : subsetsOf(varyingBits(tile) & ~steady)) {
    Value least = lowering.get(tile, offset | (steady & ~rising));
    Value greatest = lowering.get(tile, offset | rising);
    if (mayWrap)
      passes = emit.bitAnd(passes, emit.icmp(LLVM::ICmpPredicate::sle, least, greatest));
    Value next = isGreatest ? greatest : least;
    auto isBetter = isGreatest ? LLVM::ICmpPredicate::sgt : LLVM::ICmpPredicate::slt;
    best = best ? emit.select(emit.icmp(isBetter, next, best), next, best) : next;
  }
  return best;
}

Value MaskTest::run() {
  passes = emit.i1(true);
  for (auto [small, large, mayBeEqual] : ordered) {
    Value top = extreme(small, /*isGreatest=*/true), bottom = extreme(large, /*isGreatest=*/false);
    passes = emit.bitAnd(
        passes,
        emit.icmp(mayBeEqual ? LLVM::ICmpPredicate::sle : LLVM::ICmpPredicate::slt, top, bottom));
  }
  for (auto [part, wanted] : plain)
    for (Bits offset : subsetsOf(varyingBits(part)))
      passes = emit.bitAnd(passes, emit.bitXor(lowering.get(part, offset), emit.i1(!wanted)));
  return passes;
}

/// How much `value` looks like what a mask fills in: data least, then zero, then other constants.
int rankAsFill(Value value) {
  if (matchPattern(value, m_AnyZeroFloat()))
    return 1;
  return matchPattern(value, m_Constant()) ? 2 : 0;
}

} // namespace

bool lowerIdleMask(Lowering &lowering, arith::SelectOp op) {
  constexpr unsigned kFewestSelects = 16, kSelectsPerRead = 2;
  Value mask = op.getCondition();
  auto loop = op->getParentOfType<LoopLikeOpInterface>();
  int lead = rankAsFill(op.getFalseValue()) - rankAsFill(op.getTrueValue());
  if (!loop || !isTile(mask.getType()) || loop.isDefinedOutsideOfLoop(mask) || lead == 0 ||
      !getElementTypeOrSelf(op.getType()).isF32())
    return false;
  unsigned selects = getLayout(op).numRegisters();
  MaskTest test(lowering);
  test.add(mask, lead > 0);
  if (selects < std::max(kFewestSelects, kSelectsPerRead * test.reads) ||
      !hasOp(loop, llvm::IsaPred<DotOp, WarpgroupDotOp>))
    return false;

  Emitter &emit = lowering.emit;
  SmallVector<Registers> operands{
      {}, lowering.getAll(op.getTrueValue()), lowering.getAll(op.getFalseValue())};
  Value isNeeded = emit.ptx("vote.sync.any.pred $0, !$1, -1;", emit.getI1Type(), test.run(),
                            Emitter::Effects::Some)
                       .front();
  auto select = [&] {
    operands[0] = lowering.computeHere(mask);
    return lowerElementwise(emit, op, operands).front();
  };
  lowering.set(op, emit.when(isNeeded, select, operands[lead > 0 ? 1 : 2]));
  return true;
}

} // namespace mlir::triton::gpu
