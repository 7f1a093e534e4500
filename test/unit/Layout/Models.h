// Random layouts, and what a layout means when it is spelled out thread by thread.

#pragma once

#include "triton/Layout/Layout.h"

#include "llvm/ADT/Sequence.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <ostream>
#include <random>
#include <set>

namespace nereid {

inline void PrintTo(const BitMatrix &matrix, std::ostream *out) {
  *out << '[';
  for (Bits column : matrix.getColumns())
    *out << ' ' << column;
  *out << " ]";
}

inline void PrintTo(const Layout &layout, std::ostream *out) {
  *out << layout.tileBits() << " tile bits, threads ";
  PrintTo(layout.threads(), out);
}

/// Gives the same cases with every standard library.
class Random {
public:
  unsigned between(unsigned least, unsigned most) { return least + engine() % (most - least + 1); }
  bool coin() { return between(0, 1) != 0; }
  Bits subsetOf(Bits mask) { return engine() & mask; }
  unsigned elementBytes() { return 1U << between(0, 3); }

  BitList shuffled(BitList bits) {
    for (unsigned size = bits.size(); size > 1; --size)
      std::swap(bits[size - 1], bits[between(0, size - 1)]);
    return bits;
  }

  BitMatrix matrix(unsigned inputBits, unsigned outputBits) {
    BitList columns;
    while (columns.size() < inputBits)
      columns.push_back(subsetOf(lowBits(outputBits)));
    return BitMatrix(columns);
  }

  /// Half of these have as few replicas as the tile allows.
  Layout layout(unsigned tileBits, unsigned warpBits) {
    unsigned threadBits = kLaneBits + warpBits;
    unsigned most = std::min(tileBits, threadBits);
    BitList columns = shuffled(splitBits(lowBits(tileBits)));
    columns.truncate(coin() ? most : between(most - std::min(most, 3U), most));
    columns.resize(threadBits, 0);
    return {tileBits, BitMatrix(shuffled(columns))};
  }

  Layout layout() {
    unsigned warpBits = between(0, 3);
    return layout(between(0, 8 + warpBits), warpBits);
  }

private:
  std::mt19937 engine;
};

inline unsigned numThreads(const Layout &layout) { return kWarpSize << layout.warpBits(); }

/// The xor of the entries of `bits` that `index` selects.
inline Bits combination(llvm::ArrayRef<Bits> bits, unsigned index) {
  Bits sum = 0;
  for (unsigned position : llvm::seq<unsigned>(bits.size()))
    sum ^= (index >> position & 1) ? bits[position] : 0;
  return sum;
}

inline std::set<Bits> heldByThread(const Layout &layout, unsigned thread) {
  std::set<Bits> elements;
  for (unsigned reg : llvm::seq(layout.numRegisters()))
    elements.insert(layout.threads()(thread) | layout.offsetOf(reg));
  return elements;
}

inline std::set<Bits> heldByWarp(const Layout &layout, unsigned warp) {
  std::set<Bits> elements;
  for (unsigned lane : llvm::seq(kWarpSize))
    elements.merge(heldByThread(layout, warp * kWarpSize + lane));
  return elements;
}

} // namespace nereid
