#include "Threads.h"

using namespace nereid;

namespace mlir::triton::gpu {

Value mapBits(Emitter &emit, Value bits, const BitMatrix &map) {
  // Each diagonal of the matrix is one mask and one shift.
  std::map<int, Bits> diagonals;
  for (auto [from, column] : llvm::enumerate(map.getColumns()))
    for (Bits to : splitBits(column))
      diagonals[int(log2Exact(to)) - int(from)] |= Bits(1) << from;

  Value result = emit.i32(0);
  for (auto [shift, mask] : diagonals) {
    Bits shiftedOut = lowBits(std::max(0, -shift));
    Value part = bits;
    if ((mask | shiftedOut) != lowBits(map.size()))
      part = emit.bitAnd(part, emit.i32(mask));
    part = shift < 0 ? emit.lshr(part, emit.i32(-shift)) : emit.shl(part, emit.i32(shift));
    result = emit.bitXor(result, part);
  }
  return result;
}

Value mapThreadId(Emitter &emit, const BitMatrix &map) {
  return mapBits(emit, emit.threadId(), map);
}

Value threadIdMatches(Emitter &emit, Bits mask, Bits pattern) {
  if (!mask)
    return emit.i1(true);
  return emit.icmp(LLVM::ICmpPredicate::eq, emit.bitAnd(emit.threadId(), emit.i32(mask)),
                   emit.i32(pattern & mask));
}

Value isLeader(Emitter &emit, const Layout &layout) {
  Bits replicas = layout.replicaBits();
  // Replicas in the highest bits, the usual case, need no mask.
  if (replicas && replicas + lowestBit(replicas) == Bits(1) << layout.threads().size())
    return emit.icmp(LLVM::ICmpPredicate::ult, emit.threadId(), emit.i32(lowestBit(replicas)));
  return threadIdMatches(emit, replicas);
}

Value shuffle(Emitter &emit, NVVM::ShflKind kind, Value value, Value lane) {
  if (value.getDefiningOp<LLVM::ConstantOp>())
    return value;
  auto shuffleWord = [&](Value word) -> Value {
    Value lastLane = emit.i32(kind == NVVM::ShflKind::up ? 0 : kWarpSize - 1);
    return NVVM::ShflOp::create(emit, word.getType(), emit.i32(-1), word, lane, lastLane, kind,
                                UnitAttr());
  };
  Type type = value.getType();
  Value word = emit.toWords(value).front();
  if (word.getType().isInteger(64)) {
    Registers halves = emit.unpack(emit.bitcast(word, VectorType::get(2, emit.getI32Type())));
    word =
        emit.bitcast(emit.pack({shuffleWord(halves[0]), shuffleWord(halves[1])}), word.getType());
  } else {
    word = shuffleWord(emit.resize(word, emit.getI32Type(), /*isSigned=*/false));
  }
  return emit.fromWords(word, type, 1).front();
}

} // namespace mlir::triton::gpu
