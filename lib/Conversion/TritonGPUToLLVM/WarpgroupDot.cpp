// Matrix products on `wgmma`.

#include "InlinePTX.h"
#include "RegisterGroups.h"
#include "SharedMemory.h"

#include "triton/Dialect/TritonGPU/Policy/DotUnit.h"

using namespace nereid;

namespace mlir::triton::gpu {
namespace {

constexpr unsigned kAddressUnitBits = 4;

/// Makes the descriptors of the pieces of one factor in shared memory.
class Descriptors {
public:
  /// `origins` maps the warp bits to the tile offset at which their share of the factor starts.
  Descriptors(Lowering &lowering, WarpgroupDotOp op, unsigned operand, const BitMatrix &origins);

  Value at(Bits offset) const {
    uint64_t units = layout.unswizzled(offset) * layout.elementBytes >> kAddressUnitBits;
    return emit.add(start, emit.i64(int64_t(layout.descriptorFields + units)));
  }
  bool isTransposed() const { return layout.isTransposed; }

private:
  Emitter &emit;
  FactorLayout layout;
  Value start;
};

Descriptors::Descriptors(Lowering &lowering, WarpgroupDotOp op, unsigned operand,
                         const BitMatrix &origins)
    : emit(lowering.emit) {
  Value view = op->getOperand(operand);
  SharedTile tile = SharedTile::ofView(lowering, view);
  SmallVector<FactorLayout, 2> known = getFactorLayouts(view.getType(), operand);
  const auto *found = llvm::find_if(known, [&](const FactorLayout &candidate) {
    return candidate.address() == tile.layout.address;
  });
  if (found == known.end() || tile.origin)
    refuse(op, "has a factor in a shared layout that wgmma cannot read");
  layout = *found;

  Value address = emit.add(lowering.sharedBase(), emit.i32(tile.offset));
  Value units = emit.bitAnd(emit.lshr(address, emit.i32(kAddressUnitBits)), emit.i32(lowBits(14)));
  for (auto [bit, origin] : llvm::enumerate(origins.getColumns())) {
    Value isSet = emit.bitAnd(emit.lshr(lowering.warpIndex(), emit.i32(int64_t(bit))), emit.i32(1));
    units =
        emit.add(units, emit.mul(isSet, emit.i32(layout.unswizzled(origin) * layout.elementBytes >>
                                                 kAddressUnitBits)));
  }
  if (tile.slotOffset)
    units = emit.add(units, emit.lshr(tile.slotOffset, emit.i32(kAddressUnitBits)));
  start = emit.resize(units, emit.getI64Type(), /*isSigned=*/false);
}

/// Its `sums` words are the operands from `firstSum`, and its factors those from `firstFactor`.
std::string getInstruction(WarpgroupDotOp op, unsigned columns, unsigned sums, unsigned firstSum,
                           unsigned firstFactor, bool accumulates,
                           const std::optional<Descriptors> &a, const Descriptors &b) {
  Type factor = getTile(op.getB().getType());
  unsigned wordsOfA = a ? 1 : 4;
  std::string text = llvm::formatv(
      "wgmma.mma_async.sync.aligned.m64n{0}k{1}.{2}.{3}.{4} {5}, {6}, ${7}, {8}", columns,
      1U << MmaFragments::depthBits(getElementBytes(factor)), getSumTypeName(op.getType()),
      getFactorTypeName(getTile(op.getA().getType())), getFactorTypeName(factor),
      operandList(firstSum, sums, true), operandList(firstFactor, wordsOfA, !a),
      firstFactor + wordsOfA, int(accumulates));
  if (isa<FloatType>(getElementTypeOrSelf(factor)))
    text += ", 1, 1";
  if (getElementBytes(factor) == 2)
    text += (a ? (a->isTransposed() ? ", 1" : ", 0") : "") +
            std::string(b.isTransposed() ? ", 1" : ", 0");
  return text + ";";
}

} // namespace

void lowerWarpgroupDot(Lowering &lowering, WarpgroupDotOp op) {
  Emitter &emit = lowering.emit;
  Layout layout = getLayout(op);
  MmaFragments mma = *getMmaFragments(op);
  bool isInRegisters = isTile(op.getA().getType());
  if (!mma.isAccumulator(layout) || (isInRegisters && getLayout(op.getA()) != mma.operandA(layout)))
    refuse(op, "has layouts that its instructions cannot take");
  DotBits bits = getDotBits(op);
  BitMatrix rowInA = bits.rowInA();
  BitMatrix columnInB = bits.columnInB();
  // The four warps of a group share one descriptor.
  BitMatrix groups(layout.warps());
  groups[0] = groups[1] = 0;
  std::optional<Descriptors> a;
  if (!isInRegisters)
    a.emplace(lowering, op, 0, groups.then(rowInA));
  Descriptors b(lowering, op, 1, groups.then(columnInB));

  Bits columns = mma.warpgroupColumns(layout);
  BitList values = mma.valuesOfC();
  llvm::append_range(values, splitBits(columns & ~lowBits(3)));
  DotExtents extents(op);
  SmallVector<Bits> pieces =
      llvm::filter_to_vector(subsetsOf(layout.inRegisters() & ~unionOf(values)),
                             [&](Bits piece) { return extents.columnsFrom(piece) > 0; });
  bool startsAtZero = !op.getGuard() && (matchPattern(op.getC(), m_Zero()) ||
                                         matchPattern(op.getC(), m_PosZeroFloat()));
  auto sums = llvm::map_to_vector<0>(
      pieces, [&](Bits piece) { return wordsOf(lowering, op.getC(), piece, values); });
  // An instruction stops short of the padding.
  unsigned words = sums.front().size();
  auto widthOf = [&](const Registers &sum) { return sum.size() * (columns + 1) / words; };
  for (auto [piece, sum] : llvm::zip(pieces, sums)) {
    uint64_t needed = llvm::alignTo(extents.columnsFrom(piece),
                                    getElementTypeOrSelf(op.getType()).isInteger() ? 16 : 8);
    sum.truncate(std::min<uint64_t>(words, needed * words / (columns + 1)));
  }

  // Every operand is ready before the fence, as nothing but `wgmma` may touch one after it.
  unsigned stepBits = MmaFragments::depthBits(getElementBytes(getTile(op.getB().getType())));
  SmallVector<Registers, 0> factors;
  Registers &running = lowering.runningFactors.emplace_back();
  for (Bits step = 0; step < extents.k; step += 1U << stepBits)
    for (Bits piece : pieces) {
      factors.push_back(a ? Registers{a->at(rowInA(piece) | step)}
                          : wordsOf(lowering, op.getA(), rowInA(piece) | step, mma.valuesOfA()));
      if (!a)
        llvm::append_range(running, factors.back());
      factors.back().push_back(b.at(columnInB(piece) | step << bits.n));
    }
  if (op->hasAttr(kTakesTurnAttr))
    takeTurn(lowering);
  constexpr StringLiteral kFence = "wgmma.fence.sync.aligned;",
                          kCommit = "wgmma.commit_group.sync.aligned;";
  if (op.getGuard()) {
    // `ptxas` makes a group of each predicated instruction, so one branch goes round them all. The
    // other way commits an empty group, as later waits count on one.
    Registers all, operands{lowering.get(op.getGuard())};
    SmallVector<unsigned> starts;
    for (const Registers &sum : sums) {
      starts.push_back(all.size());
      llvm::append_range(all, sum);
    }
    std::string text = llvm::formatv("{{\n@!${0} bra.uni idle;\n{1}\n", all.size(), kFence);
    for (auto [index, each] : llvm::enumerate(factors)) {
      const Registers &sum = sums[index % pieces.size()];
      text += getInstruction(op, widthOf(sum), sum.size(), starts[index % pieces.size()],
                             all.size() + operands.size(), true, a, b) +
              "\n";
      llvm::append_range(operands, each);
    }
    text += (kCommit + "\nbra.uni over;\nidle:\n" + kCommit + "\nover:\n}").str();
    all = emit.ptx(text, ValueRange(all).getTypes(), operands, Emitter::Effects::Some, all);
    for (auto [start, sum] : llvm::zip(starts, sums))
      llvm::copy(ArrayRef(all).slice(start, sum.size()), sum.begin());
  } else {
    emit.ptx(kFence.str(), {}, {}, Emitter::Effects::Some);
    for (auto [index, operands] : llvm::enumerate(factors)) {
      Registers &sum = sums[index % pieces.size()];
      bool accumulates = !startsAtZero || index >= pieces.size();
      sum = emit.ptx(getInstruction(op, widthOf(sum), sum.size(), 0, sum.size(), accumulates, a, b),
                     ValueRange(sum).getTypes(), operands, Emitter::Effects::Some,
                     accumulates ? ValueRange(sum) : ValueRange());
    }
    emit.ptx(kCommit.str(), {}, {}, Emitter::Effects::Some);
  }
  if (op->hasAttr(kPassesTurnAttr))
    passTurn(lowering);

  Registers elements(layout.numRegisters(), emit.zero(convertElementType(op.getType())));
  for (Registers &sum : sums)
    sum.resize(words, emit.zero(sum.front().getType()));
  for (auto [piece, sum] : llvm::zip(pieces, sums))
    scatter(elements, layout, piece, values,
            emit.fromWords(sum, convertElementType(op.getType()), 1U << values.size()));
  lowering.set(op, elements);
}

void lowerWarpgroupWait(Lowering &lowering, WarpgroupWaitOp op) {
  // The sums pass through the instruction, so that LLVM cannot move their uses above it.
  Emitter &emit = lowering.emit;
  // `ptxas` would move the wait above the work that a deferred dot is to run beside.
  if (llvm::any_of(op.getSums(), [&](Value sum) {
        auto dot = sum.getDefiningOp<WarpgroupDotOp>();
        return dot && dot.getGuard() && isa<scf::ForOp>(dot->getParentOp());
      }))
    fenceSchedule(emit);
  Registers words;
  for (Value sum : op.getSums())
    llvm::append_range(words, emit.toWords(lowering.getAll(sum)));
  // The factors are read by it too, so that LLVM does not reuse their registers any sooner.
  llvm::SetVector<Value> factors;
  for (auto &running = lowering.runningFactors; running.size() > op.getPending();
       running.erase(running.begin()))
    factors.insert_range(running.front());
  Registers ready =
      emit.ptx(llvm::formatv("wgmma.wait_group.sync.aligned {0};", op.getPending()).str(),
               ValueRange(words).getTypes(), factors.getArrayRef(), Emitter::Effects::Some, words);
  ArrayRef<Value> rest = ready;
  for (Value result : op.getResults()) {
    unsigned count = getLayout(result).numRegisters();
    size_t size = count * getElementBytes(result.getType()) / 4;
    lowering.set(
        result, emit.fromWords(rest.take_front(size), convertElementType(result.getType()), count));
    rest = rest.drop_front(size);
  }
}

} // namespace mlir::triton::gpu
