#include "triton/Layout/WarpConversion.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/Sequence.h"

#include <algorithm>

namespace nereid {
namespace {

constexpr unsigned kShuffleCost = 3;
constexpr unsigned kBarrierCost = 48;

unsigned wordsOf(const Layout &layout, Bits packed, unsigned elementBytes) {
  return (layout.numRegisters() >> std::popcount(packed)) * std::max(1U, elementBytes / kWordBytes);
}

/// Lets replicas take the register bits that `to` wants in threads. A lane takes the bit meant for
/// itself if it can, and otherwise one that a later fetch will move on.
Layout selectTowards(Layout layout, const Layout &to) {
  for (unsigned thread : llvm::seq(layout.threads().size()))
    if (!layout.threads()[thread] && (to.threads()[thread] & layout.inRegisters()))
      layout = layout.with(thread, to.threads()[thread]);
  for (unsigned lane : llvm::seq(kLaneBits))
    if (!layout.lanes()[lane])
      layout = layout.with(lane, lowestBit(to.inLanes() & layout.inRegisters()));
  return layout;
}

/// Whether the threads of `from` already hold all that they will in `to`.
bool needsNoExchange(llvm::ArrayRef<Bits> from, llvm::ArrayRef<Bits> to) {
  return llvm::all_of(llvm::zip(from, to), [](auto columns) {
    auto [held, wanted] = columns;
    return !held || held == wanted;
  });
}

llvm::SmallVector<WarpStep, 4> planSteps(Layout layout, const Layout &to) {
  llvm::SmallVector<WarpStep, 4> steps;
  auto step = [&](WarpStep::Kind kind, const Layout &next) {
    if (next != layout)
      steps.push_back({kind, layout = next});
  };
  step(WarpStep::Kind::Select, selectTowards(layout, to));

  for (unsigned lane : llvm::seq(kLaneBits)) {
    Bits wanted = to.inLanes() & layout.inRegisters();
    if (!wanted || !(layout.lanes()[lane] & to.inRegisters()))
      continue;
    Bits own = to.lanes()[lane] & wanted;
    step(WarpStep::Kind::Swap, layout.with(lane, own ? own : lowestBit(wanted)));
  }

  // What is still in registers cannot be fetched selectively: fetch all of it, and then select.
  BitMatrix fetched = to.threads();
  for (unsigned lane : llvm::seq(kLaneBits))
    fetched[lane] &= ~layout.inRegisters();
  step(WarpStep::Kind::Fetch, Layout(to.tileBits(), fetched));
  step(WarpStep::Kind::Select, to);
  return steps;
}

/// As from an accumulator to the second factor of a dot.
bool isTransposition(const Layout &from, const Layout &to) {
  llvm::ArrayRef<Bits> old = from.lanes(), now = to.lanes();
  return from.warps() == to.warps() && now.take_front(2) == old.take_back(2) &&
         now.take_back(2) == old.take_front(2) && (now[2] & from.inRegisters()) &&
         (old[2] & to.inRegisters());
}

} // namespace

std::optional<WarpConversion> planWithinWarps(const Layout &from, const Layout &to,
                                              unsigned elementBytes) {
  if (!needsNoExchange(from.warps(), to.warps()))
    return std::nullopt;
  if (elementBytes == 2 && isTransposition(from, to))
    return WarpConversion{
        {{WarpStep::Kind::Transpose, to}}, 0, from.numRegisters() / 2 * kShuffleCost};
  WarpConversion plan{planSteps(from, to)};
  Bits stays = from.inRegisters() & to.inRegisters();
  plan.packed = depositBits(std::max(1U, kWordBytes / elementBytes) - 1, stays);

  unsigned before = wordsOf(from, plan.packed, elementBytes);
  for (const WarpStep &step : plan.steps) {
    unsigned after = wordsOf(step.result, plan.packed, elementBytes);
    if (step.kind == WarpStep::Kind::Select)
      plan.cost += before - after;
    else if (step.kind == WarpStep::Kind::Swap)
      plan.cost += after / 2 * (kShuffleCost + 3);
    else
      plan.cost += after * kShuffleCost;
    before = after;
  }
  return plan;
}

unsigned sharedConversionCost(const Layout &from, const Layout &to, unsigned elementBytes) {
  // A word costs one wavefront each way, and about half an instruction as accesses are vectors.
  unsigned bytes = (from.numRegisters() + to.numRegisters()) * elementBytes;
  return kBarrierCost + (bytes * 3 + 7) / 8;
}

std::optional<WarpConversion> planUnlessShared(const Layout &from, const Layout &to,
                                               unsigned elementBytes) {
  std::optional<WarpConversion> plan = planWithinWarps(from, to, elementBytes);
  if (plan && plan->cost > sharedConversionCost(from, to, elementBytes))
    return std::nullopt;
  return plan;
}

unsigned conversionCost(const Layout &from, const Layout &to, unsigned elementBytes) {
  if (from == to)
    return 0;
  std::optional<WarpConversion> plan = planUnlessShared(from, to, elementBytes);
  return plan ? plan->cost : sharedConversionCost(from, to, elementBytes);
}

} // namespace nereid
