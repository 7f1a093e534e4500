// Reductions: within each thread, across lanes, and through shared memory across warps.

#include "Threads.h"
#include "Tuples.h"

#include "triton/Dialect/TritonGPU/Policy/Scratch.h"

using namespace nereid;

namespace mlir::triton::gpu {
namespace {

/// The op that combines the two arguments, if the region computes nothing else.
Operation *getSoleCombiner(ReduceOp op) {
  Block &body = op.getCombineOp().front();
  Operation *combiner = body.getTerminator()->getOperand(0).getDefiningOp();
  bool isSole = op->getNumOperands() == 1 && combiner == &body.front() &&
                combiner->getNextNode() == body.getTerminator() &&
                std::ranges::is_permutation(llvm::to_vector(combiner->getOperands()),
                                            SmallVector<Value>(body.getArguments()));
  return isSole ? combiner : nullptr;
}

/// Whether two lanes that combine their values in opposite orders get the same bits.
bool isSymmetric(Operation *combiner, Value value) {
  if (!combiner || !combiner->hasTrait<OpTrait::IsCommutative>())
    return false;
  // A product could be fused into the addition in its own lane, but arrives rounded in the other.
  return !isa<arith::AddFOp>(combiner) ||
         !isa_and_nonnull<LLVM::FMulOp, LLVM::FNegOp, LLVM::FDivOp, LLVM::ExtractElementOp,
                          LLVM::CallOp>(value.getDefiningOp());
}

/// The `redux.sync` that does the work of `combiner` across the lane bits in `lanes`, if any does.
StringRef getWarpReduction(Operation *combiner, const Layout &layout, Bits lanes) {
  if (!combiner || !combiner->getResult(0).getType().isInteger(32) || std::popcount(lanes) < 2)
    return {};
  // It always takes the whole warp, which is harmless where a repeated operand is.
  bool isIdempotent = !isa<arith::AddIOp, arith::XOrIOp>(combiner);
  if (((lanes | (isIdempotent ? layout.replicaBits() : 0)) & lowBits(kLaneBits)) !=
      lowBits(kLaneBits))
    return {};
  return llvm::TypeSwitch<Operation *, StringRef>(combiner)
      .Case([](arith::AddIOp) { return "add.s32"; })
      .Case([](arith::MinSIOp) { return "min.s32"; })
      .Case([](arith::MaxSIOp) { return "max.s32"; })
      .Case([](arith::MinUIOp) { return "min.u32"; })
      .Case([](arith::MaxUIOp) { return "max.u32"; })
      .Case([](arith::AndIOp) { return "and.b32"; })
      .Case([](arith::OrIOp) { return "or.b32"; })
      .Case([](arith::XOrIOp) { return "xor.b32"; })
      .Default(StringRef());
}

/// Combines along the lane bits in `lanes`, and leaves the same result in all of them.
Tuple reduceAcrossLanes(Lowering &lowering, ReduceOp op, const Layout &layout, Bits lanes,
                        Tuple tuple) {
  Emitter &emit = lowering.emit;
  Operation *combiner = getSoleCombiner(op);
  if (StringRef redux = getWarpReduction(combiner, layout, lanes); !redux.empty())
    return emit.ptx(("redux.sync." + redux + " $0, $1, -1;").str(), emit.getI32Type(), tuple,
                    Emitter::Effects::Some);

  bool agree = isSymmetric(combiner, tuple.front());
  for (Bits lane : splitBits(lanes))
    tuple =
        combine(lowering, op, tuple, shuffle(emit, NVVM::ShflKind::bfly, tuple, emit.i32(lane)));
  // Otherwise only the first lane saw the operands in order, and its result counts.
  if (!agree && lanes)
    tuple = shuffle(emit, NVVM::ShflKind::idx, tuple,
                    emit.bitAnd(emit.threadId(), emit.i32(lowBits(kLaneBits) & ~lanes)));
  return tuple;
}

/// Removes the tile bits in `axis`, none of which lies in warps.
TupleTile reduceWithinWarps(Lowering &lowering, ReduceOp op, TupleTile tile, Bits axis) {
  const Layout &layout = tile.layout;
  TupleTile reduced{layout.without(axis), {}};
  SmallVector<Bits> places = subsetsOf(layout.inRegisters() & axis);
  for (Bits first : subsetsOf(layout.inRegisters() & ~axis)) {
    Tuple sum = tile[first];
    for (Bits along : llvm::drop_begin(places))
      sum = combine(lowering, op, sum, tile[first | along]);
    reduced.elements.push_back(
        reduceAcrossLanes(lowering, op, layout, layout.threadBitsOf(axis), sum));
  }
  return reduced;
}

} // namespace

void lowerReduce(Lowering &lowering, ReduceOp op) {
  TupleTile tile = TupleTile::ofOperands(lowering, op);
  if (std::optional<PartialExchange> exchange = getPartialExchange(op)) {
    tile = reduceWithinWarps(lowering, op, tile, exchange->combined);
    tile =
        reduceWithinWarps(lowering, op, tile.exchanged(lowering, op, exchange->to), exchange->axis);
  } else {
    tile = reduceWithinWarps(lowering, op, tile, getCombinedAxis(op));
  }

  for (auto [result, elements] : llvm::zip(op.getResults(), tile.parts())) {
    if (getLayout(result) != tile.layout)
      refuse(op, "cannot give its result this layout");
    if (!isTile(result.getType()))
      elements.front() = lowering.emit.markUniform(elements.front());
    lowering.set(result, elements);
  }
}

} // namespace mlir::triton::gpu
