#include "triton/Layout/Combining.h"

#include "llvm/ADT/Sequence.h"

namespace nereid {
namespace {

/// Partial results that one pass over the banks brings are cheaper to combine in registers.
constexpr unsigned kVectorBits = 1;

PartialExchange partialsOf(const Layout &source, Bits axis, Bits combined) {
  Bits remaining = BitMatrix::dropping(source.tileBits(), combined)(axis);
  return {combined, remaining, source.without(combined), {}};
}

/// Hands the high bits of `axis` to idle lanes, and leaves at least `kept` of them in registers.
/// The highest lanes go first: neighbours that read one address let a vector load take one pass.
Layout spreadOverLanes(Layout layout, Bits axis, unsigned kept) {
  BitList idle = splitBits(layout.replicaBits() & lowBits(kLaneBits));
  BitList held = splitBits(axis & layout.inRegisters());
  size_t moved = std::min(idle.size(), held.size() - std::min<size_t>(kept, held.size()));
  for (size_t index : llvm::seq(moved))
    layout = layout.with(log2Exact(idle[idle.size() - moved + index]),
                         held[held.size() - moved + index]);
  return layout;
}

} // namespace

PartialExchange planReduceExchange(const Layout &source, Bits axis, const Layout &result) {
  PartialExchange exchange = partialsOf(source, axis, axis & ~source.inWarps());
  unsigned bits = exchange.from.tileBits();
  BitMatrix widen(splitBits(lowBits(bits) & ~exchange.axis));
  exchange.to = spreadOverLanes(result.mapped(widen, bits), exchange.axis, kVectorBits);
  return exchange;
}

PartialExchange planScanExchange(const Layout &source, Bits axis) {
  PartialExchange exchange =
      partialsOf(source, axis, axis & (lowestBit(source.inWarps() & axis) - 1));
  Layout gathered = exchange.from;
  for (Bits warp : splitBits(gathered.threadBitsOf(exchange.axis & gathered.inWarps())))
    gathered = gathered.with(log2Exact(warp), 0);
  bool fitsOneVector = std::popcount(exchange.axis) <= int(kVectorBits);
  exchange.to = fitsOneVector ? gathered : spreadOverLanes(gathered, exchange.axis, 0);
  return exchange;
}

Layout moveOffAxis(const Layout &source, Bits axis, Bits threadBits) {
  Layout moved = source;
  BitList spare = splitBits(source.inRegisters() & ~axis);
  BitList onAxis = splitBits(source.threadBitsOf(axis) & threadBits);
  // The highest bits first: the low ones are what makes accesses coalesce.
  while (!spare.empty() && !onAxis.empty())
    moved = moved.with(log2Exact(onAxis.pop_back_val()), spare.pop_back_val());
  return moved;
}

} // namespace nereid
