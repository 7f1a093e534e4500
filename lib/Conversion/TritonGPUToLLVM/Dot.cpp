// Matrix products on `mma.sync`, or on fused multiply-adds where there is no such instruction.

#include "Elements/ElementOps.h"
#include "InlinePTX.h"
#include "RegisterGroups.h"

#include "triton/Dialect/TritonGPU/Policy/DotUnit.h"

using namespace nereid;

namespace mlir::triton::gpu {
namespace {

class MmaEmitter {
public:
  MmaEmitter(Lowering &lowering, DotOp op, const MmaFragments &mma)
      : lowering(lowering), op(op), mma(mma), bits(getDotBits(op)), layout(getLayout(op)),
        stepBits(MmaFragments::depthBits(getElementBytes(op.getA().getType()))), extents(op),
        pieces(llvm::filter_to_vector(subsetsOf(layout.inRegisters() & ~unionOf(mma.valuesOfC())),
                                      [&](Bits piece) { return extents.columnsFrom(piece) > 0; })) {
  }

  Registers run();

private:
  /// The words of both factors for each piece of the accumulator, at one step along `k`.
  SmallVector<Registers, 0> fetch(unsigned step);
  std::string getInstruction(unsigned sums) const;

  Lowering &lowering;
  mutable DotOp op;
  const MmaFragments &mma;
  DotBits bits;
  Layout layout;
  unsigned stepBits;
  DotExtents extents;
  SmallVector<Bits> pieces;
};

SmallVector<Registers, 0> MmaEmitter::fetch(unsigned step) {
  BitMatrix rowInA = bits.rowInA();
  BitMatrix columnInB = bits.columnInB();
  DenseMap<Bits, Registers> rows;
  DenseMap<Bits, Registers> columns;
  SmallVector<Registers, 0> factors;
  for (Bits piece : pieces) {
    Registers &a = rows[rowInA(piece)];
    if (a.empty())
      a = wordsOf(lowering, op.getA(), rowInA(piece) | step << stepBits, mma.valuesOfA());
    Registers &b = columns[columnInB(piece)];
    if (b.empty())
      b = wordsOf(lowering, op.getB(), columnInB(piece) | step << (stepBits + bits.n),
                  mma.valuesOfB());
    llvm::append_range(factors.emplace_back(a), b);
  }
  return factors;
}

std::string MmaEmitter::getInstruction(unsigned sums) const {
  bool isDouble = getElementTypeOrSelf(op.getA()).isF64();
  unsigned wordsOfA = isDouble ? 1 : 4;
  unsigned wordsOfB = isDouble ? 1 : 2;
  return llvm::formatv(
      "mma.sync.aligned.m{0}n8k{1}.row.col.{2}.{3}.{4}.{2} {5}, {6}, {7}, {8};", isDouble ? 8 : 16,
      1U << stepBits, getSumTypeName(op.getType()), getFactorTypeName(op.getA().getType()),
      getFactorTypeName(op.getB().getType()), operandList(0, sums, true),
      operandList(sums, wordsOfA, true), operandList(sums + wordsOfA, wordsOfB, true),
      operandList(sums + wordsOfA + wordsOfB, sums, true));
}

Registers MmaEmitter::run() {
  Emitter &emit = lowering.emit;
  BitList values = mma.valuesOfC();
  Type type = convertElementType(op.getType());
  auto sums = llvm::map_to_vector<0>(
      pieces, [&](Bits piece) { return wordsOf(lowering, op.getC(), piece, values); });
  SmallVector<Type> types(ValueRange(sums.front()).getTypes());
  std::string instruction = getInstruction(types.size());

  // Factors that are still in shared memory are fetched one step ahead of their use.
  unsigned steps = llvm::divideCeil(extents.k, 1U << stepBits);
  SmallVector<Registers, 0> next = fetch(0);
  for (unsigned step : llvm::seq(steps)) {
    SmallVector<Registers, 0> factors = std::exchange(next, {});
    if (step + 1 < steps)
      next = fetch(step + 1);
    for (auto [sum, operands] : llvm::zip(sums, factors)) {
      llvm::append_range(operands, sum);
      sum = emit.ptx(instruction, types, operands, Emitter::Effects::Some);
    }
  }

  Registers elements(layout.numRegisters(), emit.zero(type));
  for (auto [piece, sum] : llvm::zip(pieces, sums))
    scatter(elements, layout, piece, values, emit.fromWords(sum, type, 1U << values.size()));
  return elements;
}

Registers multiplyAndAdd(Lowering &lowering, DotOp op) {
  Emitter &emit = lowering.emit;
  Type resultType = getElementTypeOrSelf(op.getType());
  Type sumType = resultType.isF16() ? emit.getF32Type() : resultType;
  DenseMap<Value, Value> widened;
  auto widen = [&](Value tile, Bits offset) {
    Value element = lowering.get(tile, offset);
    Type type = getElementTypeOrSelf(tile);
    if (type == sumType)
      return element;
    Value &wide = widened[element];
    if (!wide)
      wide = isa<IntegerType>(type) ? emit.resize(element, sumType, /*isSigned=*/true)
                                    : convertFloats(emit, element, type, sumType).front();
    return wide;
  };

  DotBits bits = getDotBits(op);
  BitMatrix rowInA = bits.rowInA();
  BitMatrix columnInB = bits.columnInB();
  SmallVector<Bits> offsets = subsetsOf(getLayout(op).inRegisters());
  Registers sums =
      llvm::map_to_vector(offsets, [&](Bits offset) { return widen(op.getC(), offset); });
  // `ptxas` would read the factors so far ahead that they spill.
  constexpr unsigned kWordsAhead = 96;
  unsigned perStep =
      (getLayout(op.getA()).numRegisters() + getLayout(op.getB()).numRegisters()) >> bits.k;
  unsigned stepsAhead = std::max(4U, std::bit_floor(kWordsAhead / perStep));
  DotExtents extents(op);
  for (Bits k : llvm::seq<Bits>(extents.k)) {
    if (k > 0 && k % stepsAhead == 0)
      fenceSchedule(emit);
    for (auto [sum, offset] : llvm::zip(sums, offsets)) {
      if (extents.columnsFrom(offset) <= 0)
        continue;
      Value a = widen(op.getA(), rowInA(offset) | k);
      Value b = widen(op.getB(), columnInB(offset) | k << bits.n);
      sum = isa<IntegerType>(sumType) ? emit.add(sum, emit.mul(a, b))
                                      : LLVM::FMAOp::create(emit, a, b, sum);
    }
  }
  return sumType == resultType ? sums : convertFloats(emit, sums, sumType, resultType);
}

constexpr unsigned kLongestFactorChain = 8;

bool comesFromShared(Operation *op, unsigned depth) {
  return isa_and_nonnull<LocalLoadOp>(op) ||
         (op && depth < kLongestFactorChain && isPlainElementwise(op) &&
          llvm::any_of(
              op->getOperands(),
              [&](Value operand) {
                return operand.hasOneUse() && comesFromShared(operand.getDefiningOp(), depth + 1);
              }));
}

} // namespace

DotExtents::DotExtents(Operation *dot)
    : bits(getDotBits(dot)), m(1 << bits.m), n(1 << bits.n), k(1 << bits.k) {
  auto given = dot->getAttrOfType<DenseI64ArrayAttr>(kExtentsAttr);
  for (auto [own, size] : llvm::zip(std::array{&m, &n, &k}, given ? given : ArrayRef<int64_t>()))
    *own = std::clamp<int64_t>(size, 1, *own);
}

int64_t DotExtents::columnsFrom(Bits offset) const {
  return (offset >> bits.n & lowBits(bits.m)) < m ? n - (offset & lowBits(bits.n)) : 0;
}

OpOperand *findWaitingFactor(Operation *op) {
  Operation *last = op;
  for (unsigned length = 0;
       length < kLongestFactorChain && last->hasOneUse() && isPlainElementwise(*last->user_begin());
       ++length)
    last = *last->user_begin();
  if (!last->hasOneUse() || !isa<DotOp>(*last->user_begin()) ||
      last->use_begin()->getOperandNumber() > 1 || !comesFromShared(op, 0))
    return nullptr;
  Operation *next = op->getNextNode();
  while (next && !isa<DotOp>(next) && !next->hasAttr(kOffsetAttr) &&
         (isa<LocalLoadOp>(next) || isMemoryEffectFree(next)))
    next = next->getNextNode();
  return next == *last->user_begin() ? &*last->use_begin() : nullptr;
}

void lowerDot(Lowering &lowering, DotOp op) {
  Layout layout = getLayout(op);
  std::optional<MmaFragments> mma = getMmaFragments(op);
  if ((mma && !mma->isAccumulator(layout)) || getLayout(op.getC()) != layout ||
      getOperandLayouts(op, layout) != std::array{getLayout(op.getA()), getLayout(op.getB())})
    refuse(op, "has layouts that its instructions cannot take");
  lowering.set(op, mma ? MmaEmitter(lowering, op, *mma).run() : multiplyAndAdd(lowering, op));
}

} // namespace mlir::triton::gpu
