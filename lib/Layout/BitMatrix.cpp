#include "triton/Layout/BitMatrix.h"

#include "llvm/ADT/STLExtras.h"

#include <algorithm>

namespace nereid {

BitList splitBits(Bits mask) {
  BitList bits;
  for (; mask; mask &= mask - 1)
    bits.push_back(lowestBit(mask));
  return bits;
}

Bits unionOf(llvm::ArrayRef<Bits> bits) {
  Bits all = 0;
  for (Bits bit : bits)
    all |= bit;
  return all;
}

Bits extractBits(Bits value, Bits mask) {
  Bits packed = 0;
  for (Bits next = 1; mask; mask &= mask - 1, next <<= 1)
    if (value & lowestBit(mask))
      packed |= next;
  return packed;
}

Bits depositBits(Bits value, Bits mask) {
  Bits spread = 0;
  for (; mask && value; mask &= mask - 1, value >>= 1)
    if (value & 1)
      spread |= lowestBit(mask);
  return spread;
}

llvm::SmallVector<Bits> subsetsOf(Bits mask) {
  llvm::SmallVector<Bits> subsets{0};
  while (subsets.back() != mask)
    subsets.push_back((subsets.back() - mask) & mask);
  return subsets;
}

BitMatrix BitMatrix::identity(unsigned size) { return BitMatrix(splitBits(lowBits(size))); }

BitMatrix BitMatrix::dropping(unsigned size, Bits dropped) {
  BitMatrix map = identity(size);
  for (Bits &column : map.columns)
    column = extractBits(column, lowBits(size) & ~dropped);
  return map;
}

Bits BitMatrix::operator()(Bits input) const {
  Bits output = 0;
  for (input &= lowBits(size()); input; input &= input - 1)
    output ^= columns[std::countr_zero(input)];
  return output;
}

BitMatrix BitMatrix::then(const BitMatrix &next) const {
  BitMatrix product = *this;
  for (Bits &column : product.columns)
    column = next(column);
  return product;
}

BitMatrix BitMatrix::transposed(unsigned outputBits) const {
  BitMatrix result(BitList(outputBits, 0));
  for (auto [index, column] : llvm::enumerate(columns))
    for (Bits bit : splitBits(column))
      result[log2Exact(bit)] |= Bits(1) << index;
  return result;
}

unsigned BitMatrix::rank() const {
  BitList basis;
  for (Bits column : columns) {
    for (Bits known : basis)
      column = std::min(column, column ^ known);
    if (column)
      basis.push_back(column);
  }
  return basis.size();
}

Bits BitMatrix::zeroColumns() const {
  Bits zeros = 0;
  for (auto [index, column] : llvm::enumerate(columns))
    if (!column)
      zeros |= Bits(1) << index;
  return zeros;
}

} // namespace nereid
