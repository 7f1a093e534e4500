// Scans. The axis is cut into runs of bits that lie in registers, in lanes or in warps. Each run is
// scanned on its own, and then takes in the scan of the totals of the runs before it.

#include "ConvertLayout.h"
#include "Threads.h"
#include "Tuples.h"

#include "triton/Dialect/TritonGPU/Policy/Scratch.h"

using namespace nereid;

namespace mlir::triton::gpu {
namespace {

class Scanner {
public:
  Scanner(Lowering &lowering, ScanOp op)
      : lowering(lowering), emit(lowering.emit), op(op), isReverse(op.getReverse()),
        isPure(isMemoryEffectFree(op)) {}

  /// An exclusive scan leaves its first element unspecified, as there is no identity to put there.
  TupleTile scan(TupleTile tile, Bits axis, bool isExclusive);

private:
  /// The part of an offset or a thread id that marks the first place along `bits`, and the last.
  Bits firstOf(Bits bits) const { return isReverse ? bits : 0; }
  Bits lastOf(Bits bits) const { return isReverse ? 0 : bits; }
  Value isFirst(const Layout &layout, Bits offset, Bits axis);

  Tuple choose(Value condition, const Tuple &onTrue, const Tuple &onFalse);
  Tuple prependUnless(Value skips, const Tuple &earlier, const Tuple &later);
  Tuple fromEarlierLane(const Tuple &tuple, Bits distance);
  void scanRun(TupleTile &tile, Bits run);
  Tuple previousInRun(TupleTile &tile, Bits offset, Bits run);
  TupleTile totalsOf(TupleTile &tile, Bits run);
  TupleTile scanAcrossWarps(const TupleTile &tile, bool isExclusive);

  Lowering &lowering;
  Emitter &emit;
  ScanOp op;
  bool isReverse;
  bool isPure;
};

/// The lowest bits of `axis` that all lie in registers, or in consecutive lanes.
Bits findRun(const Layout &layout, Bits axis) {
  Bits run = lowestBit(axis);
  for (Bits next : splitBits(axis & ~run)) {
    Bits lanes = layout.threadBitsOf(run);
    if (layout.threadBitsOf(next) != (lanes ? std::bit_floor(lanes) * 2 : 0) ||
        (next & layout.inWarps()))
      break;
    run |= next;
  }
  return run;
}

Value Scanner::isFirst(const Layout &layout, Bits offset, Bits axis) {
  Bits held = axis & layout.inRegisters();
  if ((offset & held) != firstOf(held))
    return emit.i1(false);
  return threadIdMatches(emit, layout.threadBitsOf(axis), firstOf(~Bits(0)));
}

Tuple Scanner::choose(Value condition, const Tuple &onTrue, const Tuple &onFalse) {
  Tuple chosen;
  for (auto [yes, no] : llvm::zip(onTrue, onFalse))
    chosen.push_back(emit.select(condition, yes, no));
  return chosen;
}

/// Where `skips` holds, `earlier` is no real operand, so a region with effects must not see it.
Tuple Scanner::prependUnless(Value skips, const Tuple &earlier, const Tuple &later) {
  auto combined = [&] { return combine(lowering, op, earlier, later); };
  if (isPure && !Emitter::constantValue(skips))
    return choose(skips, later, combined());
  return emit.when(emit.bitXor(skips, emit.i1(true)), combined, later);
}

Tuple Scanner::fromEarlierLane(const Tuple &tuple, Bits distance) {
  return shuffle(emit, isReverse ? NVVM::ShflKind::down : NVVM::ShflKind::up, tuple,
                 emit.i32(distance));
}

void Scanner::scanRun(TupleTile &tile, Bits run) {
  Bits lanes = tile.layout.threadBitsOf(run);
  for (Bits first : subsetsOf(tile.layout.inRegisters() & ~run)) {
    SmallVector<Bits> places = subsetsOf(lanes ? 0 : run);
    for (auto [before, at] : llvm::zip(places, llvm::drop_begin(places))) {
      Tuple &element = tile[first | (at ^ firstOf(run))];
      element = combine(lowering, op, tile[first | (before ^ firstOf(run))], element);
    }
    for (Bits distance : splitBits(lanes)) {
      Value hasNone = threadIdMatches(emit, lanes & ~(distance - 1), firstOf(lanes));
      tile[first] = prependUnless(hasNone, fromEarlierLane(tile[first], distance), tile[first]);
    }
  }
}

Tuple Scanner::previousInRun(TupleTile &tile, Bits offset, Bits run) {
  if (Bits lanes = tile.layout.threadBitsOf(run))
    return fromEarlierLane(tile[offset], lowestBit(lanes));
  Bits place = extractBits(offset, run);
  return tile[(offset & ~run) | depositBits(isReverse ? place + 1 : place - 1, run)];
}

TupleTile Scanner::totalsOf(TupleTile &tile, Bits run) {
  Bits lanes = tile.layout.threadBitsOf(run);
  TupleTile totals{tile.layout.without(run), {}};
  for (Bits first : subsetsOf(tile.layout.inRegisters() & ~run)) {
    if (!lanes) {
      totals.elements.push_back(tile[first | lastOf(run)]);
      continue;
    }
    Value others = emit.bitAnd(emit.threadId(), emit.i32(lowBits(kLaneBits) & ~lanes));
    totals.elements.push_back(shuffle(emit, NVVM::ShflKind::idx, tile[first],
                                      emit.bitOr(others, emit.i32(lastOf(lanes)))));
  }
  return totals;
}

/// Every warp gets all the totals, scans them, and keeps its own.
TupleTile Scanner::scanAcrossWarps(const TupleTile &tile, bool isExclusive) {
  PartialExchange exchange = *getPartialExchange(op);
  SmallVector<Registers> parts =
      scan(tile.exchanged(lowering, op, exchange.to), exchange.axis, isExclusive).parts();
  for (auto [part, type] : llvm::zip(parts, op->getOperandTypes()))
    part = convertWithinWarps(
        emit, *planWithinWarps(exchange.to, tile.layout, getElementBytes(type)), exchange.to, part);
  return TupleTile::ofParts(tile.layout, parts);
}

TupleTile Scanner::scan(TupleTile tile, Bits axis, bool isExclusive) {
  const Layout layout = tile.layout;
  if (!axis)
    return tile;
  if (lowestBit(axis) & layout.inWarps())
    return scanAcrossWarps(tile, isExclusive);

  Bits run = findRun(layout, axis);
  Bits rest = axis & ~run;
  scanRun(tile, run);
  BitMatrix toTotals = BitMatrix::dropping(layout.tileBits(), run);
  TupleTile carries =
      rest ? scan(totalsOf(tile, run), toTotals(rest), /*isExclusive=*/true) : TupleTile();

  TupleTile scanned{layout, {}};
  for (Bits offset : subsetsOf(layout.inRegisters())) {
    Tuple own = isExclusive ? previousInRun(tile, offset, run) : tile[offset];
    if (rest) {
      const Tuple &carry = carries[toTotals(offset)];
      Value startsRun = isExclusive ? isFirst(layout, offset, run) : emit.i1(false);
      Value skips = emit.bitOr(startsRun, isFirst(layout, offset, rest));
      own = choose(startsRun, carry, prependUnless(skips, carry, own));
    }
    scanned.elements.push_back(own);
  }
  return scanned;
}

} // namespace

void lowerScan(Lowering &lowering, ScanOp op) {
  TupleTile scanned =
      Scanner(lowering, op)
          .scan(TupleTile::ofOperands(lowering, op), getCombinedAxis(op), /*isExclusive=*/false);
  for (auto [result, elements] : llvm::zip(op.getResults(), scanned.parts()))
    lowering.set(result, elements);
}

} // namespace mlir::triton::gpu
