#include "triton/Layout/Layout.h"

#include "Models.h"

#include <array>
#include <map>

namespace nereid {
namespace {

using Triple = std::array<int64_t, 3>;

Bits offsetIn(const Triple &shape, const Triple &at) {
  return (at[0] * shape[1] + at[1]) * shape[2] + at[2];
}

Triple coordinatesIn(const Triple &shape, int64_t offset) {
  return {offset / shape[2] / shape[1], offset / shape[2] % shape[1], offset % shape[2]};
}

TEST(Shape, CoordinatesLieSideBySide) {
  EXPECT_EQ(tileBitsOf({}), 0U);
  EXPECT_EQ(tileBitsOf({4, 1, 8}), 5U);
  EXPECT_EQ(axisBits({4, 1, 8}, 0), 0b11000U);
  EXPECT_EQ(axisBits({4, 1, 8}, 1), 0U);
  EXPECT_EQ(axisBits({4, 1, 8}, 2), 0b00111U);
}

TEST(Shape, TranspositionMovesEachElement) {
  for (Triple shape : {Triple{2, 8, 4}, Triple{4, 1, 16}}) {
    std::array<int32_t, 3> order{0, 1, 2};
    auto permuted = [&](const Triple &x) { return Triple{x[order[0]], x[order[1]], x[order[2]]}; };
    do {
      for (Bits offset : llvm::seq(64U))
        ASSERT_EQ(transposition(shape, order)(offset),
                  offsetIn(permuted(shape), permuted(coordinatesIn(shape, offset))));
    } while (std::ranges::next_permutation(order).found);
  }
}

TEST(Shape, BroadcastRepeatsAlongUnitAxes) {
  Triple shape{2, 8, 4};
  for (Triple source : {Triple{1, 8, 4}, Triple{2, 1, 4}, Triple{1, 8, 1}, Triple{1, 1, 1}, shape})
    for (Bits offset : llvm::seq(64U)) {
      Triple at = coordinatesIn(shape, offset);
      ASSERT_EQ(broadcastSource(shape, source)(offset),
                offsetIn(source, {at[0] % source[0], at[1] % source[1], at[2] % source[2]}));
    }
}

TEST(Layout, BlockedGivesAVectorToEachThread) {
  // 1024 elements, four at a time, over two warps.
  Layout layout = Layout::blocked(splitBits(lowBits(10)), 2, 1);
  EXPECT_EQ(layout.numRegisters(), 16U);
  EXPECT_EQ(heldByThread(layout, 33), (std::set<Bits>{132, 133, 134, 135, 388, 389, 390, 391, 644,
                                                      645, 646, 647, 900, 901, 902, 903}));
  EXPECT_EQ(layout.inLanes(), 0b1111100U);
  EXPECT_EQ(layout.inWarps(), 128U);
  EXPECT_EQ(layout.threadBitsOf(0b110000101), 0b100001U);
  EXPECT_EQ(BitList(layout.registerPrefix({2, 1, 4, 256})), (BitList{2, 1}));
}

TEST(Layout, ASmallTileHasReplicas) {
  EXPECT_EQ(Layout::blocked({4, 1, 2}, 0, 1), Layout(3, BitMatrix({4, 1, 2, 0, 0, 0})));
  EXPECT_EQ(Layout::blocked({4, 1, 2}, 0, 1).replicaBits(), 0b111000U);
  EXPECT_EQ(heldByThread(Layout::replicated(2, 2), 127), (std::set<Bits>{0, 1, 2, 3}));
}

TEST(Layout, EachThreadBitSelectsATileBitOfItsOwnOrNone) {
  EXPECT_TRUE(Layout(3, BitMatrix({4, 0, 1, 0, 0})).isValid());
  EXPECT_FALSE(Layout(3, BitMatrix({3, 0, 0, 0, 0})).isValid());
  EXPECT_FALSE(Layout(3, BitMatrix({1, 0, 0, 0, 0, 1})).isValid());
  EXPECT_FALSE(Layout(3, BitMatrix({8, 0, 0, 0, 0})).isValid());
  EXPECT_FALSE(Layout(3, BitMatrix({1, 2, 4, 0})).isValid());
}

TEST(Layout, EachElementIsHeldByOneSetOfReplicas) {
  Random random;
  for (unsigned trial = 0; trial < 200; ++trial) {
    Layout layout = random.layout();
    SCOPED_TRACE(testing::PrintToString(layout));
    std::map<Bits, std::set<Bits>> leaders;
    for (unsigned thread : llvm::seq(numThreads(layout))) {
      unsigned reg = 0;
      for (Bits element : heldByThread(layout, thread)) {
        ASSERT_EQ(layout.registerOf(element), reg++);
        leaders[element].insert(thread & ~layout.replicaBits());
      }
      ASSERT_EQ(reg, layout.numRegisters());
    }
    ASSERT_EQ(leaders.size(), 1U << layout.tileBits());
    for (const auto &[element, threads] : leaders)
      ASSERT_EQ(threads, std::set<Bits>{layout.threadBitsOf(element)});
  }
}

TEST(Layout, ShapeOpsMoveNothingBetweenThreads) {
  Random random;
  for (unsigned trial = 0; trial < 200; ++trial) {
    Layout layout = random.layout();
    Bits dropped = random.subsetOf(lowBits(layout.tileBits()));
    Layout smaller = layout.without(dropped);
    BitMatrix permutation(random.shuffled(splitBits(lowBits(smaller.tileBits()))));
    Layout moved = smaller.mapped(permutation, smaller.tileBits());
    ASSERT_TRUE(moved.isValid());
    for (unsigned thread : llvm::seq(numThreads(layout))) {
      std::set<Bits> images;
      for (Bits element : heldByThread(layout, thread))
        images.insert(permutation(extractBits(element, ~dropped)));
      ASSERT_EQ(heldByThread(moved, thread), images) << testing::PrintToString(layout);
    }
  }
}

TEST(Layout, SpreadingGivesRegisterBitsToIdleThreads) {
  Layout layout(5, BitMatrix({0, 2, 0, 1, 0}));
  EXPECT_EQ(layout.spreadOver({16, 2, 4}), Layout(5, BitMatrix({16, 2, 4, 1, 0})));
  EXPECT_EQ(layout.with(0, 4).with(2, 8).with(4, 16).numRegisters(), 1U);
  Layout full(6, BitMatrix({1, 2, 4, 8, 16}));
  EXPECT_EQ(full.spreadOver({32}), full);
}

} // namespace
} // namespace nereid
