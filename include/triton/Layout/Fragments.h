#pragma once

#include "triton/Layout/Layout.h"

namespace nereid {

/// The tile bits of the three tiles of `c += a @ b`, each with an optional batch axis in front.
struct DotBits {
  DotBits(Shape a, Shape b);

  unsigned batch, m, n, k;

  /// Bit `i` of a coordinate as a tile bit of `c`, `a` or `b`; zero if the extent is too small.
  Bits rowOfC(unsigned i) const { return i < m ? Bits(1) << (n + i) : 0; }
  Bits columnOfC(unsigned i) const { return i < n ? Bits(1) << i : 0; }
  Bits depthOfA(unsigned i) const { return i < k ? Bits(1) << i : 0; }
  Bits depthOfB(unsigned i) const { return i < k ? Bits(1) << (n + i) : 0; }

  /// From an element of `c` to the start of the row of `a`, or the column of `b`, that it needs.
  BitMatrix rowInA() const;
  BitMatrix columnInB() const;
};

/// The layouts of `mma.sync`, as the PTX ISA gives them. One instruction makes a 16x8 piece of the
/// accumulator, of which a lane holds two neighbouring columns in rows eight apart.
///
/// A tile smaller than an instruction fills the remaining lanes with replicas.
class MmaFragments {
public:
  enum class Form : uint8_t {
    Plain,
    /// Two instructions take the even and the odd columns.
    PairedColumns,
    /// For tf32. Both factors take `k` in another order, which changes no product, so that a lane
    /// holds two neighbouring columns of `a`. An accumulator then serves as `a` where it is.
    Chained,
    /// For `wgmma`: four warps in a row share 64 rows and a run of columns.
    Warpgroup,
  };
  MmaFragments(const DotBits &dot, unsigned operandBytes, Form form = Form::Plain);

  /// The bits of `k` that one instruction covers.
  static unsigned depthBits(unsigned operandBytes);

  /// Every way to deal whole instructions to the warps along the rows and columns.
  llvm::SmallVector<Layout> accumulators(unsigned warpBits) const;
  bool isAccumulator(const Layout &layout) const;
  /// The accumulator whose warps hold `warps`, and as many columns as are left for the rest.
  Layout accumulatorWith(llvm::ArrayRef<Bits> warps) const;

  /// The column bits that one `wgmma` covers.
  Bits warpgroupColumns(const Layout &accumulator) const;

  Layout operandA(const Layout &accumulator) const;
  Layout operandB(const Layout &accumulator) const;

  /// The tile bits that number one instruction's values, in the order of its operands.
  BitList valuesOfA() const;
  BitList valuesOfB() const;
  BitList valuesOfC() const;

private:
  Bits withinInstruction() const;
  /// Bit `i` of an instruction's column.
  Bits column(unsigned i) const { return dot.columnOfC(i + (form == Form::PairedColumns)); }

  /// The bit of `k` that lane bit 0 selects; lane bit 1 selects the next.
  unsigned laneDepth() const { return form == Form::Chained ? 1 : wordBits; }
  /// The bit of `k` that tells an instruction's two halves apart.
  unsigned halfDepth() const { return form == Form::Chained ? 0 : wordBits + 2; }

  DotBits dot;
  /// The bits of `k` that lie within one 32-bit register.
  unsigned wordBits;
  bool isDouble;
  Form form;
};

} // namespace nereid
