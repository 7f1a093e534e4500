#include "Tuples.h"

#include "SharedMemory.h"

namespace mlir::triton::gpu {

static SmallVector<Registers, 0> transposed(ArrayRef<Registers> rows) {
  SmallVector<Registers, 0> columns(rows.front().size());
  for (const Registers &row : rows)
    for (auto [column, value] : llvm::zip(columns, row))
      column.push_back(value);
  return columns;
}

TupleTile TupleTile::ofOperands(Lowering &lowering, Operation *op) {
  return ofParts(
      getLayout(op->getOperand(0)),
      llvm::map_to_vector(op->getOperands(), [&](Value tile) { return lowering.getAll(tile); }));
}

TupleTile TupleTile::ofParts(const Layout &layout, ArrayRef<Registers> parts) {
  return {layout, transposed(parts)};
}

SmallVector<Registers> TupleTile::parts() const { return transposed(elements); }

TupleTile TupleTile::exchanged(Lowering &lowering, Operation *op, const Layout &to) const {
  return ofParts(to, exchangeThroughShared(lowering, getOffset(op), layout, to, parts()));
}

Tuple combine(Lowering &lowering, Operation *op, const Tuple &first, const Tuple &second) {
  Registers arguments = first;
  llvm::append_range(arguments, second);
  return lowering.runPerElement(op->getRegion(0), arguments);
}

Tuple shuffle(Emitter &emit, NVVM::ShflKind kind, const Tuple &tuple, Value lane) {
  return llvm::map_to_vector(tuple, [&](Value value) { return shuffle(emit, kind, value, lane); });
}

} // namespace mlir::triton::gpu
