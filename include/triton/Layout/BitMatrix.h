#pragma once

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/SmallVector.h"

#include <bit>
#include <cstdint>

namespace nereid {

/// A vector over GF(2), or a set of bit positions.
using Bits = uint32_t;
/// An ordered list of vectors; mostly each is a single bit.
using BitList = llvm::SmallVector<Bits, 12>;

inline unsigned log2Exact(uint64_t powerOfTwo) { return std::countr_zero(powerOfTwo); }
inline Bits lowBits(unsigned count) { return Bits((uint64_t(1) << count) - 1); }
inline Bits lowestBit(Bits bits) { return bits & (~bits + 1); }

/// The set bits of `mask`, one to an entry, from low to high.
BitList splitBits(Bits mask);
Bits unionOf(llvm::ArrayRef<Bits> bits);
/// The bits of `value` that `mask` selects, moved together at the low end.
Bits extractBits(Bits value, Bits mask);
/// The low bits of `value`, spread over the positions in `mask`.
Bits depositBits(Bits value, Bits mask);
/// Every subset of `mask`, in increasing order.
llvm::SmallVector<Bits> subsetsOf(Bits mask);

/// A linear map over GF(2). Column `i` is the image of input bit `i`.
class BitMatrix {
public:
  BitMatrix() = default;
  explicit BitMatrix(llvm::ArrayRef<Bits> columns) : columns(columns) {}

  static BitMatrix identity(unsigned size);
  /// Deletes the bits in `dropped` from `size` input bits and closes the gaps.
  static BitMatrix dropping(unsigned size, Bits dropped);

  unsigned size() const { return columns.size(); }
  Bits operator[](unsigned column) const { return columns[column]; }
  Bits &operator[](unsigned column) { return columns[column]; }
  llvm::ArrayRef<Bits> getColumns() const { return columns; }
  bool operator==(const BitMatrix &) const = default;

  Bits operator()(Bits input) const;
  /// This map followed by `next`.
  BitMatrix then(const BitMatrix &next) const;
  /// For a map that moves or drops single bits, this undoes it, with zero for what it never gives.
  BitMatrix transposed(unsigned outputBits) const;
  unsigned rank() const;
  /// The input bits that map to zero.
  Bits zeroColumns() const;

private:
  BitList columns;
};

} // namespace nereid
