#include "triton/Layout/BitMatrix.h"

#include "Models.h"

namespace nereid {
namespace {

TEST(Bits, WorkedExamples) {
  EXPECT_EQ(splitBits(0b101100), (BitList{4, 8, 32}));
  EXPECT_EQ(unionOf({4, 8, 12, 0}), 12U);
  EXPECT_EQ(extractBits(0b100110, 0b101100), 0b101U);
  EXPECT_EQ(depositBits(0b11101, 0b101100), 0b100100U);
  EXPECT_EQ(subsetsOf(0b1010), (llvm::SmallVector<Bits>{0, 2, 8, 10}));
}

TEST(Bits, EmptyAndFullMasks) {
  EXPECT_EQ(lowBits(0), 0U);
  EXPECT_EQ(lowBits(32), ~0U);
  EXPECT_EQ(lowestBit(0), 0U);
  EXPECT_EQ(subsetsOf(0), llvm::SmallVector<Bits>{0});
  EXPECT_EQ(subsetsOf(1U << 31), (llvm::SmallVector<Bits>{0, 1U << 31}));
  EXPECT_EQ(extractBits(0x80000001, ~0U), 0x80000001U);
  EXPECT_EQ(depositBits(0x80000001, ~0U), 0x80000001U);
}

TEST(Bits, DepositAndExtractNumberTheSubsetsOfAMask) {
  for (Bits mask : llvm::seq(256U)) {
    llvm::SmallVector<Bits> subsets;
    for (Bits value : llvm::seq(256U))
      if (!(value & ~mask)) {
        ASSERT_EQ(depositBits(subsets.size(), mask), value);
        ASSERT_EQ(extractBits(value | ~mask, mask), subsets.size());
        subsets.push_back(value);
      }
    ASSERT_EQ(subsetsOf(mask), subsets);
  }
}

TEST(BitMatrix, AddsColumnsWithoutCarry) {
  BitMatrix matrix({0b011, 0b110, 0});
  EXPECT_EQ(matrix(0b011), 0b101U);
  EXPECT_EQ(matrix(0b11100), 0U) << "input bits without a column count for nothing";
  EXPECT_EQ(matrix.zeroColumns(), 0b100U);
  EXPECT_EQ(BitMatrix::identity(3), BitMatrix({1, 2, 4}));
  EXPECT_EQ(BitMatrix::dropping(4, 0b0101), BitMatrix({0, 1, 0, 2}));
}

TEST(BitMatrix, ThenComposes) {
  Random random;
  for (unsigned trial = 0; trial < 200; ++trial) {
    unsigned middle = random.between(0, 8);
    BitMatrix first = random.matrix(6, middle);
    BitMatrix second = random.matrix(middle, 32);
    for (Bits input : llvm::seq(64U))
      ASSERT_EQ(first.then(second)(input),
                combination(second.getColumns(), combination(first.getColumns(), input)));
  }
}

TEST(BitMatrix, RankCountsTheImage) {
  Random random;
  for (unsigned trial = 0; trial < 2000; ++trial) {
    unsigned size = random.between(0, 7);
    BitMatrix matrix = random.matrix(size, random.between(0, 7));
    std::set<Bits> image;
    for (Bits input : llvm::seq(1U << size))
      image.insert(matrix(input));
    ASSERT_EQ(1U << matrix.rank(), image.size()) << testing::PrintToString(matrix);
  }
}

TEST(BitMatrix, TransposingSwapsRowsAndColumns) {
  BitMatrix matrix = Random().matrix(5, 9);
  BitMatrix transposed = matrix.transposed(9);
  ASSERT_EQ(transposed.size(), 9U);
  for (unsigned column : llvm::seq(5U))
    for (unsigned row : llvm::seq(9U))
      EXPECT_EQ(matrix[column] >> row & 1, transposed[row] >> column & 1);
}

TEST(BitMatrix, TransposingUndoesAMoveOfBits) {
  Random random;
  for (unsigned trial = 0; trial < 100; ++trial) {
    Bits dropped = random.subsetOf(lowBits(7));
    BitMatrix move =
        BitMatrix::dropping(7, dropped).then(BitMatrix(random.shuffled(splitBits(lowBits(9)))));
    for (Bits input : llvm::seq(128U))
      ASSERT_EQ(move.transposed(9)(move(input)), input & ~dropped);
  }
}

} // namespace
} // namespace nereid
