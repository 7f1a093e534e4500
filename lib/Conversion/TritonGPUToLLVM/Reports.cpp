// Asserts and prints of whole tiles.

#include "Threads.h"

#include "triton/Conversion/TritonGPUToLLVM/ScalarLowering.h"

using namespace nereid;

namespace mlir::triton::gpu {

void lowerAssert(Lowering &lowering, AssertOp op) {
  Emitter &emit = lowering.emit;
  Registers conditions = lowering.getAll(op.getCondition());
  Value holds = emit.i1(true);
  for (Value condition : llvm::SetVector<Value>(llvm::from_range, conditions))
    holds = emit.bitAnd(holds, condition);
  emitAssertFailure(emit, emit.bitXor(holds, emit.i1(true)), op.getMessage());
}

void lowerPrint(Lowering &lowering, PrintOp op) {
  Emitter &emit = lowering.emit;
  PrintedElement line{};
  line.prefix = op.getPrefix();
  line.hex = op.getHex();
  if (op.getArgs().empty())
    return emitPrint(emit, line);

  for (auto [position, argument] : llvm::enumerate(op.getArgs())) {
    Layout layout = getLayout(argument);
    line.shape = getShape(argument.getType());
    line.type = getElementTypeOrSelf(argument);
    line.isSigned = op.getIsSigned()[position] != 0;
    if (op.getArgs().size() > 1)
      line.operand = position;
    for (Bits offset : subsetsOf(layout.inRegisters())) {
      line.index.clear();
      for (unsigned axis : llvm::seq<unsigned>(line.shape.size())) {
        BitMatrix coordinate = BitMatrix::dropping(layout.tileBits(), ~axisBits(line.shape, axis));
        line.index.push_back(emit.bitXor(mapThreadId(emit, layout.threads().then(coordinate)),
                                         emit.i32(coordinate(offset))));
      }
      line.value = lowering.get(argument, offset);
      emitPrint(emit, line);
    }
  }
}

} // namespace mlir::triton::gpu
