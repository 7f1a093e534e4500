#pragma once

#include "triton/Layout/BitMatrix.h"

namespace nereid {

inline constexpr unsigned kLaneBits = 5;
inline constexpr unsigned kWarpSize = 1U << kLaneBits;
/// A register, and a bank of shared memory.
inline constexpr unsigned kWordBytes = 4;
/// The most that one lane moves with one instruction.
inline constexpr unsigned kVectorBytes = 16;
inline constexpr unsigned kBankRowBytes = kWarpSize * kWordBytes;

/// Every extent of a tile is a power of two, so an element's row-major offset is its coordinates
/// written side by side. A *tile bit* is one bit of that offset.
using Shape = llvm::ArrayRef<int64_t>;

unsigned tileBitsOf(Shape shape);
/// The tile bits that hold the coordinate along `axis`.
Bits axisBits(Shape shape, unsigned axis);
/// Where each tile bit goes when axis `i` of the result is axis `order[i]` of `shape`.
BitMatrix transposition(Shape shape, llvm::ArrayRef<int32_t> order);
/// The map from an element of `expanded` to the one of `source` that is broadcast to it.
BitMatrix broadcastSource(Shape expanded, Shape source);

/// Which thread holds which element of a tile, and in which register: a matrix over GF(2) from
/// register, lane and warp bits to tile bits.
///
/// Each thread-id bit selects one tile bit or none. Threads that differ only in bits that select
/// none are *replicas*. The remaining tile bits, from low to high, number the registers, so a
/// thread holds no element twice and two layouts never differ by register order alone.
class Layout {
public:
  Layout() = default;
  /// `threads` has the five lane columns and then the warp columns.
  Layout(unsigned tileBits, BitMatrix threads) : bits(tileBits), threadMap(std::move(threads)) {}

  /// Every thread holds the whole tile.
  static Layout replicated(unsigned tileBits, unsigned warpBits);
  /// The first `vectorBits` of `order` stay in registers; lanes take the next, and then warps.
  static Layout blocked(llvm::ArrayRef<Bits> order, unsigned vectorBits, unsigned warpBits);

  /// Whether every column is zero or a tile bit that no other column has.
  bool isValid() const;
  bool operator==(const Layout &) const = default;

  unsigned tileBits() const { return bits; }
  unsigned warpBits() const { return threadMap.size() - kLaneBits; }
  const BitMatrix &threads() const { return threadMap; }
  llvm::ArrayRef<Bits> lanes() const { return threadMap.getColumns().take_front(kLaneBits); }
  llvm::ArrayRef<Bits> warps() const { return threadMap.getColumns().drop_front(kLaneBits); }

  /// The tile bits that lie in lanes, warps or registers.
  Bits inLanes() const { return unionOf(lanes()); }
  Bits inWarps() const { return unionOf(warps()); }
  Bits inRegisters() const { return lowBits(bits) & ~unionOf(threadMap.getColumns()); }
  /// The thread-id bits that tell replicas apart.
  Bits replicaBits() const { return threadMap.zeroColumns(); }
  /// The thread-id bits that select any of `tileMask`.
  Bits threadBitsOf(Bits tileMask) const;

  unsigned numRegisters() const { return 1U << std::popcount(inRegisters()); }
  Bits offsetOf(unsigned reg) const { return depositBits(reg, inRegisters()); }
  unsigned registerOf(Bits offset) const { return extractBits(offset, inRegisters()); }
  /// The leading entries of `run` that lie in registers.
  llvm::ArrayRef<Bits> registerPrefix(llvm::ArrayRef<Bits> run) const;

  /// The layout in which each thread holds `map(e)` for its elements `e`, in a tile of `tileBits`.
  /// Every shape op is such a map, and so moves no data between threads.
  Layout mapped(const BitMatrix &map, unsigned tileBits) const;
  /// This layout without the tile bits in `dropped`; threads that differed in them become replicas.
  Layout without(Bits dropped) const;
  /// Gives those of `tileBits` that lie in registers, in order, to the thread bits that select
  /// nothing yet.
  Layout spreadOver(llvm::ArrayRef<Bits> tileBits) const;
  /// This layout with thread bit `threadBit` selecting `tileBit` instead.
  Layout with(unsigned threadBit, Bits tileBit) const;

private:
  unsigned bits = 0;
  BitMatrix threadMap;
};

} // namespace nereid
