// Ops that index shared memory by the values of a tile.

#include "InlinePTX.h"
#include "SharedMemory.h"
#include "Threads.h"

#include "triton/Dialect/TritonGPU/Policy/Scratch.h"

using namespace nereid;

namespace mlir::triton::gpu {

void lowerGather(Lowering &lowering, GatherOp op) {
  Emitter &emit = lowering.emit;
  Shape source = getShape(op.getSrc().getType());
  Shape result = getShape(op.getType());
  Layout from = getLayout(op.getSrc());
  Layout layout = getLayout(op);
  Bits rounds = getGatherRounds(op);
  BitMatrix toTable = BitMatrix::dropping(from.tileBits(), rounds);
  SharedTile table{
      {BitMatrix::identity(from.tileBits() - std::popcount(rounds)), getElementBytes(op.getType())},
      getOffset(op)};

  // Seen from the result, the table is the first element of each row along the axis.
  BitList columns;
  for (unsigned axis : llvm::reverse(llvm::seq<unsigned>(result.size())))
    for (Bits coordinate : splitBits(result[axis] - 1))
      columns.push_back(axis == op.getAxis() ? 0 : depositBits(coordinate, axisBits(source, axis)));
  BitMatrix toRow(columns);
  SharedTile rows{table.layout.viewed(toRow.then(toTable)), table.offset};
  unsigned stride = table.layout.elementBytes * toTable(lowestBit(axisBits(source, op.getAxis())));
  Bits byThread = toRow(layout.inLanes() | layout.inWarps()) & rounds;
  Value ownRound = emit.bitAnd(mapThreadId(emit, layout.threads().then(toRow)), emit.i32(byThread));

  Type type = convertElementType(op.getType());
  SharedAccess single{SharedAccess::Kind::Vector, {}, layout.threads()};
  Registers gathered(layout.numRegisters());
  for (Bits round : subsetsOf(rounds)) {
    if (round)
      emit.barrier();
    table.store(lowering, {from.without(rounds)},
                llvm::map_to_vector(subsetsOf(from.inRegisters() & ~rounds), [&](Bits offset) {
                  return lowering.get(op.getSrc(), offset | round);
                }));
    emit.barrier();
    Value isOwn = emit.icmp(LLVM::ICmpPredicate::eq, ownRound, emit.i32(round & byThread));
    for (auto [element, offset] : llvm::zip(gathered, subsetsOf(layout.inRegisters()))) {
      if ((toRow(offset) ^ round) & rounds & ~byThread)
        continue;
      Value index = emit.resize(lowering.get(op.getIndices(), offset), emit.getI32Type(),
                                /*isSigned=*/false);
      // An index out of range must not reach beyond the table.
      index = emit.bitAnd(index, emit.i32(source[op.getAxis()] - 1));
      rows.slotOffset = emit.mul(index, emit.i32(stride));
      Value found = rows.loadPiece(lowering, single, offset, type).front();
      element = element ? emit.select(isOwn, found, element) : found;
    }
  }
  lowering.set(op, gathered);
}

void lowerHistogram(Lowering &lowering, HistogramOp op) {
  Emitter &emit = lowering.emit;
  SharedTile bins = SharedTile::plain(op.getType(), getOffset(op));
  SharedUser counts{getLayout(op)};
  bins.store(lowering, counts, Registers(counts.layout.numRegisters(), emit.i32(0)));
  emit.barrier();

  Layout layout = getLayout(op.getSrc());
  Type wide = emit.getIntegerType(std::max(32U, getElementBitWidth(op.getSrc().getType())));
  for (Bits offset : subsetsOf(layout.inRegisters())) {
    Value bin = emit.resize(lowering.get(op.getSrc(), offset), wide, /*isSigned=*/true);
    Value counted = emit.bitAnd(
        isLeader(emit, layout),
        emit.icmp(LLVM::ICmpPredicate::ult, bin, emit.integer(wide, getShape(op.getType())[0])));
    if (op.getMask())
      counted = emit.bitAnd(counted, lowering.get(op.getMask(), offset));
    Value bytes = emit.shl(emit.resize(bin, emit.getI32Type(), /*isSigned=*/false), emit.i32(2));
    Address address{emit.add(lowering.sharedBase(), bytes), bins.offset};
    ptxIf(emit, counted, "red.shared.add.u32 " + address.text(0) + ", 1;", {}, {address.base});
  }
  emit.barrier();
  lowering.set(op, bins.load(lowering, counts, emit.getI32Type()));
}

} // namespace mlir::triton::gpu
