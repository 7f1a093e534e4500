#include "triton/Layout/WarpConversion.h"

#include "Models.h"

#include <vector>

namespace nereid {
namespace {

using Kind = WarpStep::Kind;

/// The element in each register of each thread.
using Machine = std::vector<std::vector<Bits>>;

Machine machineFor(const Layout &layout) {
  Machine machine;
  for (unsigned thread : llvm::seq(numThreads(layout))) {
    std::set<Bits> held = heldByThread(layout, thread);
    machine.emplace_back(held.begin(), held.end());
  }
  return machine;
}

/// A thread can only keep what it has.
testing::AssertionResult canSelect(const Machine &before, const Machine &after) {
  for (size_t thread : llvm::seq(before.size()))
    if (!std::ranges::includes(before[thread], after[thread]))
      return testing::AssertionFailure() << "thread " << thread << " lacks an element";
  return testing::AssertionSuccess();
}

/// Each thread keeps half of its elements, and gets the half that one partner gives up.
testing::AssertionResult canSwap(const Machine &before, const Machine &after) {
  auto difference = [](const std::vector<Bits> &all, const std::vector<Bits> &less) {
    std::vector<Bits> rest;
    std::ranges::set_difference(all, less, std::back_inserter(rest));
    return rest;
  };
  for (Bits lane : splitBits(kWarpSize - 1))
    if (llvm::all_of(llvm::seq(before.size()), [&](size_t thread) {
          std::vector<Bits> received = difference(after[thread], before[thread]);
          return 2 * received.size() == before[thread].size() &&
                 received == difference(before[thread ^ lane], after[thread ^ lane]);
        }))
      return testing::AssertionSuccess();
  return testing::AssertionFailure() << "no xor shuffle does this";
}

/// One shuffle fills a register: all lanes offer the same register, and each takes any lane's.
testing::AssertionResult canFetch(const Machine &before, const Machine &after) {
  for (size_t reg : llvm::seq(after[0].size())) {
    auto serves = [&](size_t offered) {
      return llvm::all_of(llvm::seq(before.size()), [&](size_t thread) {
        return llvm::any_of(llvm::seq(kWarpSize), [&](size_t lane) {
          return before[thread / kWarpSize * kWarpSize + lane][offered] == after[thread][reg];
        });
      });
    };
    if (llvm::none_of(llvm::seq(before[0].size()), serves))
      return testing::AssertionFailure() << "no shuffle fills register " << reg;
  }
  return testing::AssertionSuccess();
}

std::vector<Kind> kindsOf(const Layout &from, const Layout &to) {
  WarpConversion plan = planWithinWarps(from, to, 4).value();
  std::vector<Kind> kinds;
  for (const WarpStep &step : plan.steps)
    kinds.push_back(step.kind);
  return kinds;
}

/// Mostly one whose warps need nothing from each other.
Layout randomDestination(Random &random, const Layout &from) {
  Layout to = random.layout(from.tileBits(), from.warpBits());
  if (random.between(0, 3) == 0)
    return to;
  BitMatrix threads = to.threads();
  for (unsigned bit : llvm::seq(threads.size())) {
    bool isTakenWarp = bit >= kLaneBits && from.threads()[bit];
    threads[bit] = isTakenWarp ? from.threads()[bit] : threads[bit] & ~from.inWarps();
  }
  return {from.tileBits(), threads};
}

TEST(WarpConversion, WorkedExamples) {
  Layout layout(6, BitMatrix({2, 4, 8, 16, 32}));
  EXPECT_EQ(kindsOf(layout, layout), std::vector<Kind>());
  EXPECT_EQ(conversionCost(layout, layout, 4), 0U);
  EXPECT_EQ(kindsOf(layout.with(3, 0), layout), std::vector{Kind::Select});
  EXPECT_EQ(kindsOf(layout, layout.with(4, 1)), std::vector{Kind::Swap});
  EXPECT_EQ(kindsOf(layout, layout.with(0, 4).with(1, 2)), std::vector{Kind::Fetch});
  EXPECT_EQ(kindsOf(layout, layout.with(2, 0)), std::vector{Kind::Fetch});
}

TEST(WarpConversion, AnEightByEightBlockOfHalvesIsTransposedAtOnce) {
  Layout byRows(6, BitMatrix({2, 4, 8, 16, 32})), byColumns(6, BitMatrix({16, 32, 1, 2, 4}));
  EXPECT_EQ(planWithinWarps(byRows, byColumns, 2)->steps.front().kind, Kind::Transpose);
  EXPECT_EQ(kindsOf(byRows, byColumns), (std::vector{Kind::Swap, Kind::Fetch}));
}

TEST(WarpConversion, AWarpCanCarryOutEveryPlan) {
  Random random;
  std::set<Kind> seen;
  for (unsigned trial = 0; trial < 1000; ++trial) {
    Layout from = random.layout();
    Layout to = randomDestination(random, from);
    unsigned bytes = random.elementBytes();
    SCOPED_TRACE(testing::PrintToString(std::tuple(from, to, bytes)));
    std::optional<WarpConversion> plan = planWithinWarps(from, to, bytes);
    ASSERT_EQ(plan.has_value(), llvm::all_of(llvm::seq(1U << from.warpBits()), [&](unsigned warp) {
                return std::ranges::includes(heldByWarp(from, warp), heldByWarp(to, warp));
              }));
    if (!plan)
      continue;

    ASSERT_LE(bytes << std::popcount(plan->packed), std::max(4U, bytes));
    ASSERT_EQ(plan->packed & ~from.inRegisters(), 0U);
    Machine machine = machineFor(from);
    for (const WarpStep &step : plan->steps) {
      ASSERT_TRUE(step.result.isValid());
      ASSERT_EQ(plan->packed & ~step.result.inRegisters(), 0U);
      Machine next = machineFor(step.result);
      ASSERT_TRUE(step.kind == Kind::Select ? canSelect(machine, next)
                  : step.kind == Kind::Swap ? canSwap(machine, next)
                                            : canFetch(machine, next));
      machine = std::move(next);
      seen.insert(step.kind);
    }
    ASSERT_EQ(machine, machineFor(to));
  }
  EXPECT_EQ(seen.size(), 3U);
}

TEST(WarpConversion, ThreadsThatHaveTheirElementsDoNotShuffle) {
  Random random;
  for (unsigned trial = 0; trial < 500; ++trial) {
    Layout to = random.layout();
    Layout from = to;
    for (Bits thread : splitBits(random.subsetOf(numThreads(to) - 1)))
      from = from.with(log2Exact(thread), 0);
    for (Kind kind : kindsOf(from, to))
      ASSERT_EQ(kind, Kind::Select) << testing::PrintToString(std::pair(from, to));
  }
}

TEST(WarpConversion, NarrowValuesTravelTogether) {
  Layout from(7, BitMatrix({4, 8, 16, 32, 64}));
  Layout to(7, BitMatrix({64, 32, 16, 8, 4}));
  EXPECT_EQ(planWithinWarps(from, to, 1)->packed, 3U);
  EXPECT_EQ(4 * planWithinWarps(from, to, 1)->cost, planWithinWarps(from, to, 4)->cost);
}

TEST(WarpConversion, TheCheaperWayIsTaken) {
  Random random;
  for (unsigned trial = 0; trial < 1000; ++trial) {
    Layout from = random.layout();
    Layout to = randomDestination(random, from);
    unsigned bytes = random.elementBytes();
    std::optional<WarpConversion> plan = planWithinWarps(from, to, bytes);
    unsigned shared = sharedConversionCost(from, to, bytes);
    ASSERT_EQ(planUnlessShared(from, to, bytes).has_value(), plan && plan->cost <= shared);
    ASSERT_EQ(conversionCost(from, to, bytes), plan ? std::min(plan->cost, shared) : shared);
  }
}

} // namespace
} // namespace nereid
