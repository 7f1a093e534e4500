#include "triton/Layout/Layout.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/Sequence.h"

namespace nereid {

unsigned tileBitsOf(Shape shape) {
  unsigned bits = 0;
  for (int64_t extent : shape)
    bits += log2Exact(extent);
  return bits;
}

Bits axisBits(Shape shape, unsigned axis) {
  return Bits(shape[axis] - 1) << tileBitsOf(shape.drop_front(axis + 1));
}

BitMatrix transposition(Shape shape, llvm::ArrayRef<int32_t> order) {
  BitList sources;
  for (int32_t axis : llvm::reverse(order))
    llvm::append_range(sources, splitBits(axisBits(shape, axis)));
  return BitMatrix(sources).transposed(sources.size());
}

BitMatrix broadcastSource(Shape expanded, Shape source) {
  Bits dropped = 0;
  for (unsigned axis : llvm::seq<unsigned>(source.size()))
    if (source[axis] == 1)
      dropped |= axisBits(expanded, axis);
  return BitMatrix::dropping(tileBitsOf(expanded), dropped);
}

Layout Layout::replicated(unsigned tileBits, unsigned warpBits) {
  return {tileBits, BitMatrix(BitList(kLaneBits + warpBits, 0))};
}

Layout Layout::blocked(llvm::ArrayRef<Bits> order, unsigned vectorBits, unsigned warpBits) {
  return replicated(order.size(), warpBits).spreadOver(order.drop_front(vectorBits));
}

bool Layout::isValid() const {
  Bits seen = 0;
  for (Bits column : threadMap.getColumns()) {
    if (std::popcount(column) > 1 || (column & seen) || (column & ~lowBits(bits)))
      return false;
    seen |= column;
  }
  return threadMap.size() >= kLaneBits;
}

Bits Layout::threadBitsOf(Bits tileMask) const { return threadMap.transposed(bits)(tileMask); }

llvm::ArrayRef<Bits> Layout::registerPrefix(llvm::ArrayRef<Bits> run) const {
  return run.take_while([held = inRegisters()](Bits bit) { return (bit & held) != 0; });
}

Layout Layout::mapped(const BitMatrix &map, unsigned tileBits) const {
  return {tileBits, threadMap.then(map)};
}

Layout Layout::without(Bits dropped) const {
  return mapped(BitMatrix::dropping(bits, dropped), bits - std::popcount(dropped));
}

Layout Layout::spreadOver(llvm::ArrayRef<Bits> tileBits) const {
  Layout spread = *this;
  for (Bits bit : tileBits)
    if (Bits free = spread.replicaBits(); free && (bit & spread.inRegisters()))
      spread.threadMap[log2Exact(free)] = bit;
  return spread;
}

Layout Layout::with(unsigned threadBit, Bits tileBit) const {
  Layout changed = *this;
  changed.threadMap[threadBit] = tileBit;
  return changed;
}

} // namespace nereid
