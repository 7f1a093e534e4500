#include "RegisterGroups.h"

using namespace nereid;

namespace mlir::triton::gpu {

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
