// Ops that index shared memory by the values of a tile.

#include "InlinePTX.h"
#include "SharedMemory.h"
#include "Threads.h"

using namespace nereid;

namespace mlir::triton::gpu {

void lowerGather(Lowering &lowering, GatherOp op) {
  Emitter &emit = lowering.emit;
  Shape source = getShape(op.getSrc().getType());
  Shape result = getShape(op.getType());
  SharedTile table = SharedTile::plain(op.getSrc().getType(), getOffset(op));
  table.store(lowering, {getLayout(op.getSrc())}, lowering.getAll(op.getSrc()));
  emit.barrier();

  // Seen from the result, the table is the first element of each row along the axis.
  BitList toRow;
  for (unsigned axis : llvm::reverse(llvm::seq<unsigned>(result.size())))
    for (Bits coordinate : splitBits(result[axis] - 1))
      toRow.push_back(axis == op.getAxis() ? 0 : depositBits(coordinate, axisBits(source, axis)));
  table.layout = table.layout.viewed(BitMatrix(toRow));
  unsigned stride = table.layout.elementBytes << tileBitsOf(source.drop_front(op.getAxis() + 1));

  Layout layout = getLayout(op);
  Type type = convertElementType(op.getType());
  SharedAccess single{SharedAccess::Kind::Vector, {}, layout.threads()};
  lowering.set(op, llvm::map_to_vector(subsetsOf(layout.inRegisters()), [&](Bits offset) {
                 Value index = emit.resize(lowering.get(op.getIndices(), offset), emit.getI32Type(),
                                           /*isSigned=*/false);
                 // An index out of range must not reach beyond the table.
                 index = emit.bitAnd(index, emit.i32(source[op.getAxis()] - 1));
                 table.slotOffset = emit.mul(index, emit.i32(stride));
                 return table.loadPiece(lowering, single, offset, type).front();
               }));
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
