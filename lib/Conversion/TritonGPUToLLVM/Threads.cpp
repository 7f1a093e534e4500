#include "Threads.h"

using namespace nereid;

namespace mlir::triton::gpu {

Value mapThreadId(Emitter &emit, const BitMatrix &map) {
  // Each diagonal of the matrix is one mask and one shift.
  std::map<int, Bits> diagonals;
  for (auto [from, column] : llvm::enumerate(map.getColumns()))
    for (Bits to : splitBits(column))
      diagonals[int(log2Exact(to)) - int(from)] |= Bits(1) << from;

  Value result = emit.i32(0);
  for (auto [shift, mask] : diagonals) {
    Bits shiftedOut = lowBits(std::max(0, -shift));
    Value part = emit.threadId();
    if ((mask | shiftedOut) != lowBits(map.size()))
      part = emit.bitAnd(part, emit.i32(mask));
    part = shift < 0 ? emit.lshr(part, emit.i32(-shift)) : emit.shl(part, emit.i32(shift));
    result = emit.bitXor(result, part);
  }
  return result;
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

std::string operandList(unsigned first, unsigned count, bool asVector) {
  std::string list = asVector ? "{" : "";
  for (unsigned index : llvm::seq(count))
    list += (index ? ", $" : "$") + std::to_string(first + index);
  return asVector ? list + "}" : list;
}

SmallVector<Type> getWordTypes(Emitter &emit, unsigned elementBytes, unsigned bytes) {
  unsigned wordBytes = std::min(bytes, std::max(4U, elementBytes));
  return SmallVector<Type>(bytes / wordBytes, emit.getIntegerType(std::max(2U, wordBytes) * 8));
}

std::string accessSuffix(unsigned elementBytes, unsigned bytes) {
  unsigned wordBytes = std::min(bytes, std::max(4U, elementBytes));
  std::string type = ".b" + std::to_string(wordBytes * 8);
  return bytes == wordBytes ? type : ".v" + std::to_string(bytes / wordBytes) + type;
}

Registers ptxIf(Emitter &emit, Value condition, const Twine &instruction, TypeRange results,
                Registers operands, ValueRange initial) {
  if (Emitter::constantValue(condition) == 1)
    return emit.ptx(instruction.str(), results, operands, Emitter::Effects::Some);
  std::string guarded = ("@$" + Twine(results.size() + operands.size()) + " " + instruction).str();
  operands.push_back(condition);
  return emit.ptx(guarded, results, operands, Emitter::Effects::Some, initial);
}

BitList findPackingOrder(ArrayRef<Value> elements) {
  auto first = elements.front().getDefiningOp<LLVM::ExtractElementOp>();
  auto placeInWord = [&](Bits bit) {
    auto other = elements[bit].getDefiningOp<LLVM::ExtractElementOp>();
    bool sharesWord = first && other && other != first && other.getVector() == first.getVector();
    return std::pair(sharesWord ? Emitter::constantValue(other.getPosition())->getZExtValue() : ~0U,
                     bit);
  };
  BitList order = splitBits(elements.size() - 1);
  std::ranges::sort(order, {}, placeInWord);
  return order;
}

Registers wordsOf(Lowering &lowering, Value tile, Bits first, ArrayRef<Bits> bits) {
  return lowering.emit.toWords(llvm::map_to_vector(
      spannedOffsets(first, bits), [&](Bits offset) { return lowering.get(tile, offset); }));
}

void scatter(Registers &elements, const Layout &layout, Bits first, ArrayRef<Bits> bits,
             ArrayRef<Value> values) {
  for (auto [offset, value] : llvm::zip(spannedOffsets(first, bits), values))
    elements[layout.registerOf(offset)] = value;
}

SmallVector<Bits> spannedOffsets(Bits first, ArrayRef<Bits> bits) {
  SmallVector<Bits> offsets{first};
  for (Bits bit : bits)
    for (size_t index : llvm::seq(offsets.size()))
      offsets.push_back(offsets[index] | bit);
  return offsets;
}

} // namespace mlir::triton::gpu
