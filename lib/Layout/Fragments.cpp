#include "triton/Layout/Fragments.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/Sequence.h"

#include <algorithm>

namespace nereid {
namespace {

constexpr unsigned kRowBits = 4;
constexpr unsigned kColumnBits = 3;

Layout withLanes(const Layout &layout, llvm::ArrayRef<Bits> lanes) {
  BitList columns(lanes);
  llvm::append_range(columns, layout.warps());
  return {layout.tileBits(), BitMatrix(columns)};
}

} // namespace

DotBits::DotBits(Shape a, Shape b)
    : batch(tileBitsOf(a.drop_back(2))), m(log2Exact(a[a.size() - 2])), n(log2Exact(b.back())),
      k(log2Exact(a.back())) {}

BitMatrix DotBits::rowInA() const {
  BitList columns(n, 0);
  llvm::append_range(columns, splitBits(lowBits(batch + m) << k));
  return BitMatrix(columns);
}

BitMatrix DotBits::columnInB() const {
  BitList columns = splitBits(lowBits(n));
  columns.append(m, 0);
  llvm::append_range(columns, splitBits(lowBits(batch) << (k + n)));
  return BitMatrix(columns);
}

MmaFragments::MmaFragments(const DotBits &dot, unsigned operandBytes, Form form)
    : dot(dot), wordBits(log2Exact(std::max(1U, kWordBytes / operandBytes))),
      isDouble(operandBytes == 8), form(form) {}

unsigned MmaFragments::depthBits(unsigned operandBytes) { return log2Exact(32 / operandBytes); }

Bits MmaFragments::withinInstruction() const {
  return lowBits(std::min(dot.n, kColumnBits + (form == Form::PairedColumns))) |
         lowBits(std::min(dot.m, kRowBits)) << dot.n;
}

Layout MmaFragments::accumulatorWith(llvm::ArrayRef<Bits> warps) const {
  BitList columns = {column(1), column(2), dot.rowOfC(0), dot.rowOfC(1), dot.rowOfC(2)};
  Bits spare = lowBits(dot.n) & ~withinInstruction() & ~unionOf(warps);
  for (Bits warp : warps) {
    // The columns of one `wgmma` are consecutive, so groups divide them at the top.
    columns.push_back(warp                      ? warp
                      : form == Form::Warpgroup ? std::bit_floor(spare)
                                                : lowestBit(spare));
    spare &= ~columns.back();
  }
  return {dot.batch + dot.m + dot.n, BitMatrix(columns)};
}

llvm::SmallVector<Layout> MmaFragments::accumulators(unsigned warpBits) const {
  llvm::SmallVector<Layout> layouts;
  // Batches share no operands, so they go to different warps first.
  BitList batches = splitBits(lowBits(std::min(dot.batch, warpBits)) << (dot.m + dot.n));
  for (unsigned rows : llvm::reverse(llvm::seq_inclusive<unsigned>(0, warpBits - batches.size()))) {
    BitList warps;
    for (unsigned row : llvm::seq(rows))
      warps.push_back(dot.rowOfC(kRowBits + row));
    warps.resize(warpBits - batches.size(), 0);
    llvm::append_range(warps, batches);
    if (Layout layout = accumulatorWith(warps);
        isAccumulator(layout) && !llvm::is_contained(layouts, layout))
      layouts.push_back(layout);
  }
  return layouts;
}

bool MmaFragments::isAccumulator(const Layout &layout) const {
  if (form == Form::Warpgroup && layout.warps().take_front(2) !=
                                     llvm::ArrayRef{dot.rowOfC(kRowBits), dot.rowOfC(kRowBits + 1)})
    return false;
  return layout.lanes() == accumulatorWith({}).lanes() && !(layout.inWarps() & withinInstruction());
}

Bits MmaFragments::warpgroupColumns(const Layout &accumulator) const {
  constexpr unsigned kMostColumnBits = 8;
  return (lowestBit(accumulator.inWarps()) - 1) & lowBits(std::min(dot.n, kMostColumnBits));
}

Layout MmaFragments::operandA(const Layout &accumulator) const {
  Layout rows = accumulator.mapped(dot.rowInA(), dot.batch + dot.m + dot.k);
  return rows.with(0, dot.depthOfA(laneDepth())).with(1, dot.depthOfA(laneDepth() + 1));
}

Layout MmaFragments::operandB(const Layout &accumulator) const {
  return withLanes(
      accumulator.mapped(dot.columnInB(), dot.batch + dot.k + dot.n),
      {dot.depthOfB(laneDepth()), dot.depthOfB(laneDepth() + 1), column(0), column(1), column(2)});
}

BitList MmaFragments::valuesOfA() const {
  if (isDouble)
    return {};
  BitList bits = splitBits(lowBits(wordBits));
  bits.append({dot.rowInA()(dot.rowOfC(3)), dot.depthOfA(halfDepth())});
  return bits;
}

BitList MmaFragments::valuesOfB() const {
  if (isDouble)
    return {};
  BitList bits = splitBits(lowBits(wordBits) << dot.n);
  bits.push_back(dot.depthOfB(halfDepth()));
  return bits;
}

BitList MmaFragments::valuesOfC() const {
  if (isDouble)
    return {column(0)};
  return {column(0), dot.rowOfC(3)};
}

} // namespace nereid
