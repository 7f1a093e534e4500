// Contiguity, constancy and alignment of integer and pointer tiles.

#pragma once

#include "triton/Dialect/TritonGPU/IR/Dialect.h"

namespace mlir::triton::gpu {

/// What is known of a tile's elements, one tile bit at a time. With wrapping arithmetic,
///
///     value(e) = rest(e without the exact bits) + the strides of the exact bits set in e
///
/// and `rest` is a multiple of 2^`alignBits`. Strides of 1, 2, 4... are contiguity, and strides of
/// 0 are constancy, which floats have too. Pointers count in bytes. A scalar has no tile bits.
struct AxisInfo {
  static constexpr int64_t kUnknownStride = std::numeric_limits<int64_t>::min();

  /// Knows nothing of a value of `type`.
  explicit AxisInfo(Type type);
  bool operator==(const AxisInfo &) const = default;

  unsigned width;
  /// For a bit that is not exact, a guess that serves coalescing only.
  SmallVector<int64_t, 16> strides;
  Bits exact = 0;
  unsigned alignBits = 0;
  /// No element is greater, read as unsigned.
  uint64_t bound;
  std::optional<int64_t> constant;
  /// Whether it is made from program ids, loop counters and small numbers in ways that give a
  /// negative number only by overflow.
  bool isIndex = false;

  int64_t strideOf(Bits bit) const { return strides[nereid::log2Exact(bit)]; }
  /// What the exact bits in `bits` add together.
  int64_t offsetOf(Bits bits) const;
  Bits constantBits() const;
  bool isNonNegative() const { return bound <= llvm::maxUIntN(width) / 2; }
  /// The trailing zeros that every element has.
  unsigned trailingZeros() const;

  /// Exact bits that only count up from a multiple of 2^`alignBits` and stay below the next one.
  struct Run {
    Bits bits = 0;
    unsigned alignBits = 0;
  };
  /// The longest such run within blocks of at most 2^`limit`.
  Run findRun(unsigned limit) const;

  /// Forgets that any bit outside `kept` is exact.
  AxisInfo keeping(Bits kept) const;
  /// After a sign or zero extension. A stride survives only where no element can have wrapped.
  AxisInfo widened(unsigned newWidth, bool isSigned) const;
  /// For the tile whose element `e` is this one's `source(e)`.
  AxisInfo rearranged(const BitMatrix &source) const;
  /// What holds for a value that is wholly this or wholly `other`.
  AxisInfo meet(const AxisInfo &other) const;
};

/// The `AxisInfo` of every value in a function.
class AxisAnalysis {
public:
  struct Options {
    /// Believe `tl.max_contiguous` and its kin on tiles, which programs overstate where a mask
    /// hides the difference, and `kDoubtedAttr`. They may widen an access but must not decide a
    /// value.
    bool trustTileHints = true;
    /// Take the dividend to be non-negative wherever it is an index and that helps.
    bool presumeIndices = false;
    /// Give the strides of pointers modulo 2^32 elements only.
    bool ignoreOffsetWrap = false;
  };

  AxisAnalysis(FuncOp function, Options options);

  const AxisInfo &operator[](Value value) const { return known.at(value); }

  /// The tile bits that one vector access can span: the value for `kVectorAttr`.
  BitList getVectorBits(const GlobalAccess &access) const;

  /// The divisions and remainders for which `presumeIndices` made a difference.
  bool isPresumed(Operation *op) const { return presumed.contains(op); }

private:
  void visit(Block &block);
  void visitControlFlow(Operation *op);
  AxisInfo transfer(Operation *op, Type type);
  AxisInfo divide(Operation *op, bool isSigned, bool isRemainder);
  void define(Value value, AxisInfo info);

  Options options;
  DenseMap<Value, AxisInfo> known;
  DenseSet<Operation *> presumed;
};

} // namespace mlir::triton::gpu
