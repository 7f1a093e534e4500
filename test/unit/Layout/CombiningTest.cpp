#include "triton/Layout/Combining.h"

#include "Models.h"

#include "triton/Layout/WarpConversion.h"

namespace nereid {
namespace {

/// Runs `check` on random layouts, each with an axis that crosses its warps.
template <typename Check>
void forCrossingAxes(Check check) {
  Random random;
  for (unsigned trial = 0; trial < 500 && !testing::Test::HasFailure();) {
    Layout source = random.layout();
    unsigned low = random.between(0, source.tileBits());
    Bits axis = lowBits(random.between(low, source.tileBits())) & ~lowBits(low);
    if (!crossesWarps(source, axis))
      continue;
    SCOPED_TRACE(testing::PrintToString(std::pair(source, axis)));
    check(random, source, axis);
    ++trial;
  }
}

/// Whether each warp holds everything along `axis` from any element that it holds.
bool warpsHoldWholeLines(const Layout &layout, Bits axis) {
  return llvm::all_of(llvm::seq(1U << layout.warpBits()), [&](unsigned warp) {
    std::set<Bits> held = heldByWarp(layout, warp);
    return llvm::all_of(held, [&](Bits element) {
      return llvm::all_of(splitBits(axis), [&](Bits bit) { return held.contains(element ^ bit); });
    });
  });
}

void expectSound(const PartialExchange &exchange, const Layout &source, Bits axis) {
  EXPECT_EQ(exchange.combined & ~axis, 0U);
  EXPECT_TRUE(warpsHoldWholeLines(source, exchange.combined));
  EXPECT_EQ(exchange.from, source.without(exchange.combined));
  EXPECT_EQ(exchange.axis, extractBits(axis, ~exchange.combined));
  EXPECT_TRUE(exchange.to.isValid());
  EXPECT_EQ(exchange.to.tileBits(), exchange.from.tileBits());
  EXPECT_TRUE(warpsHoldWholeLines(exchange.to, exchange.axis));
}

TEST(Combining, AnAxisCrossesWarpsUnlessEachHoldsWholeLines) {
  Random random;
  for (unsigned trial = 0; trial < 300; ++trial) {
    Layout layout = random.layout();
    Bits axis = random.subsetOf(lowBits(layout.tileBits()));
    ASSERT_NE(crossesWarps(layout, axis), warpsHoldWholeLines(layout, axis));
  }
}

TEST(Combining, AReductionPassesOneValueForEachWarpAndEndsInAnyLayout) {
  forCrossingAxes([](Random &random, const Layout &source, Bits axis) {
    Layout result = random.layout(source.tileBits() - std::popcount(axis), source.warpBits());
    PartialExchange exchange = planReduceExchange(source, axis, result);
    expectSound(exchange, source, axis);
    EXPECT_EQ(std::popcount(exchange.axis), std::popcount(source.inWarps() & axis));
    EXPECT_EQ(exchange.to.without(exchange.axis), result);
  });
}

TEST(Combining, AScanPassesTheTotalsOfUnbrokenRunsAndGetsThemBackByShuffles) {
  forCrossingAxes([](Random &, const Layout &source, Bits axis) {
    PartialExchange exchange = planScanExchange(source, axis);
    expectSound(exchange, source, axis);
    Bits next = lowestBit(axis & ~exchange.combined);
    EXPECT_LT(exchange.combined, next);
    EXPECT_NE(next & source.inWarps(), 0U);
    EXPECT_TRUE(planWithinWarps(exchange.to, exchange.from, 4));
  });
}

TEST(Combining, ThreadsLeaveAnAxisAsFarAsRegistersAllow) {
  forCrossingAxes([](Random &random, const Layout &source, Bits axis) {
    Bits movable = random.subsetOf(numThreads(source) - 1);
    Layout moved = moveOffAxis(source, axis, movable);
    EXPECT_TRUE(moved.isValid());
    EXPECT_EQ(moved.replicaBits(), source.replicaBits());
    for (Bits thread : splitBits((numThreads(source) - 1) & ~(movable & source.threadBitsOf(axis))))
      EXPECT_EQ(moved.threads()(thread), source.threads()(thread));
    EXPECT_TRUE(!(moved.threadBitsOf(axis) & movable) || !(moved.inRegisters() & ~axis));
  });
}

} // namespace
} // namespace nereid
