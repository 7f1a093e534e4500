#include "triton/Layout/Fragments.h"

#include "Models.h"

namespace nereid {
namespace {

struct Place {
  unsigned row, column;
};

/// Where the PTX ISA's "Matrix fragments for mma" put value `i` of a lane: m16n8k32 for 8-bit
/// factors, m16n8k16 for 16-bit ones, m16n8k8 for tf32 and m8n8k4 for f64.
struct Instruction {
  unsigned bytes;

  unsigned rows() const { return bytes == 8 ? 8 : 16; }
  unsigned depth() const { return 32 / bytes; }

  Place a(unsigned lane, unsigned i) const {
    unsigned group = lane >> 2;
    unsigned member = lane % 4;
    switch (bytes) {
    case 1:
      return {i < 4 || (i >= 8 && i < 12) ? group : group + 8,
              member * 4 + (i & 3) + (i >= 8 ? 16 : 0)};
    case 2:
      return {i < 2 || (i >= 4 && i < 6) ? group : group + 8,
              member * 2 + (i & 1) + (i >= 4 ? 8 : 0)};
    case 4:
      return {i == 0 || i == 2 ? group : group + 8, i < 2 ? member : member + 4};
    default:
      return {group, member};
    }
  }

  Place b(unsigned lane, unsigned i) const {
    unsigned group = lane >> 2;
    unsigned member = lane % 4;
    switch (bytes) {
    case 1:
      return {member * 4 + (i & 3) + (i >= 4 ? 16 : 0), group};
    case 2:
      return {member * 2 + (i & 1) + (i >= 2 ? 8 : 0), group};
    default:
      return {member + 4 * i, group};
    }
  }

  static Place c(unsigned lane, unsigned i) {
    return {(lane >> 2) + (i >= 2 ? 8 : 0), lane % 4 * 2 + (i & 1)};
  }
};

/// Checks the values of each lane in the first instruction of the first warp. An extent that is
/// smaller than the instruction's repeats.
template <typename Formula>
void expectFragment(const Layout &layout, llvm::ArrayRef<Bits> values, unsigned count,
                    unsigned rows, unsigned columns, Formula formula) {
  ASSERT_TRUE(layout.isValid());
  ASSERT_EQ(1U << values.size(), count);
  ASSERT_EQ(unionOf(values) & ~layout.inRegisters(), 0U);
  for (unsigned lane : llvm::seq(kWarpSize))
    for (unsigned i : llvm::seq(count)) {
      Place place = formula(lane, i);
      ASSERT_EQ(layout.threads()(lane) | combination(values, i),
                place.row % rows * columns + place.column % columns)
          << "value " << i << " of lane " << lane;
    }
}

TEST(DotBits, MapsAResultToItsRowAndColumn) {
  DotBits dot({2, 4, 16}, {2, 16, 8});
  for (Bits batch : llvm::seq(2U))
    for (Bits row : llvm::seq(4U))
      for (Bits column : llvm::seq(8U)) {
        Bits element = (batch * 4 + row) * 8 + column;
        EXPECT_EQ(dot.rowInA()(element), (batch * 4 + row) * 16);
        EXPECT_EQ(dot.columnInB()(element), batch * 16 * 8 + column);
      }
}

TEST(MmaFragments, FollowTheInstructionSet) {
  for (unsigned bytes : {1, 2, 4, 8})
    for (unsigned m : {1, 4, 8, 16, 64})
      for (unsigned n : {1, 2, 8, 32}) {
        SCOPED_TRACE(testing::PrintToString(std::tuple(bytes, m, n)));
        Instruction isa{bytes};
        unsigned k = 2 * isa.depth();
        ASSERT_EQ(1U << MmaFragments::depthBits(bytes), isa.depth());
        MmaFragments mma(DotBits({m, k}, {k, n}), bytes);
        for (const Layout &sum : mma.accumulators(2)) {
          expectFragment(sum, mma.valuesOfC(), isa.rows() * 8 / kWarpSize, m, n, Instruction::c);
          expectFragment(mma.operandA(sum), mma.valuesOfA(), isa.rows() * isa.depth() / kWarpSize,
                         m, k, [&](unsigned lane, unsigned i) { return isa.a(lane, i); });
          expectFragment(mma.operandB(sum), mma.valuesOfB(), isa.depth() * 8 / kWarpSize, k, n,
                         [&](unsigned lane, unsigned i) { return isa.b(lane, i); });
        }
      }
}

TEST(MmaFragments, AChainedDotTakesAnAccumulatorAndTurnsKAlikeInBothFactors) {
  Instruction isa{4};
  MmaFragments mma(DotBits({64, 16}, {16, 16}), 4, MmaFragments::Form::Chained);
  Layout sum = mma.accumulators(2).front();
  EXPECT_EQ(mma.operandA(sum), sum);
  auto turned = [](unsigned k) { return k % 4 * 2 + k / 4; };
  expectFragment(mma.operandA(sum), mma.valuesOfA(), 4, 64, 16, [&](unsigned lane, unsigned i) {
    return Place{isa.a(lane, i).row, turned(isa.a(lane, i).column)};
  });
  expectFragment(mma.operandB(sum), mma.valuesOfB(), 2, 16, 16, [&](unsigned lane, unsigned i) {
    return Place{turned(isa.b(lane, i).row), isa.b(lane, i).column};
  });
}

TEST(MmaFragments, EachWarpHoldsExactlyTheFactorsOfItsResults) {
  Random random;
  for (unsigned trial = 0; trial < 60; ++trial) {
    unsigned bytes = random.elementBytes();
    unsigned batch = 1U << random.between(0, 2);
    unsigned m = 1U << random.between(2, 6);
    unsigned n = 1U << random.between(2, 5);
    unsigned k = 32 / bytes;
    unsigned warpBits = random.between(0, 3);
    MmaFragments mma(DotBits({batch, m, k}, {batch, k, n}), bytes);
    ASSERT_FALSE(mma.accumulators(warpBits).empty());
    for (const Layout &sum : mma.accumulators(warpBits)) {
      SCOPED_TRACE(testing::PrintToString(std::tuple(bytes, batch, m, n, sum)));
      ASSERT_TRUE(sum.isValid() && mma.isAccumulator(sum));
      ASSERT_EQ(sum.warpBits(), warpBits);
      unsigned warp = random.subsetOf(lowBits(warpBits));
      std::set<Bits> a;
      std::set<Bits> b;
      for (Bits element : heldByWarp(sum, warp))
        for (unsigned depth : llvm::seq(k)) {
          a.insert(element / n * k + depth);
          b.insert((element / n / m * k + depth) * n + element % n);
        }
      ASSERT_EQ(heldByWarp(mma.operandA(sum), warp), a);
      ASSERT_EQ(heldByWarp(mma.operandB(sum), warp), b);
    }
  }
}

TEST(MmaFragments, ALargeTileOffersEveryGridOfWarps) {
  MmaFragments mma(DotBits({128, 32}, {32, 128}), 2);
  std::set<int> rowBits;
  for (const Layout &sum : mma.accumulators(3)) {
    EXPECT_EQ(sum.replicaBits(), 0U);
    rowBits.insert(std::popcount(sum.inWarps() & axisBits({128, 128}, 0)));
  }
  EXPECT_EQ(rowBits, (std::set{0, 1, 2, 3}));
}

TEST(MmaFragments, WarpsCannotDivideAnInstruction) {
  DotBits dot({32, 16}, {16, 32});
  MmaFragments mma(dot, 2);
  Layout sum = mma.accumulatorWith({dot.rowOfC(4)});
  EXPECT_TRUE(mma.isAccumulator(sum));
  EXPECT_FALSE(mma.isAccumulator(sum.with(kLaneBits, dot.rowOfC(3))));
  EXPECT_FALSE(mma.isAccumulator(sum.with(kLaneBits, dot.columnOfC(0))));
  EXPECT_FALSE(mma.isAccumulator(sum.with(0, dot.columnOfC(0))));
}

TEST(MmaFragments, PairedColumnsAreTwoInterleavedInstructions) {
  Instruction isa{1};
  MmaFragments mma(DotBits({16, 32}, {32, 16}), 1, MmaFragments::Form::PairedColumns);
  Layout sum = mma.accumulators(0).front();
  auto even = [](Place place) { return Place{place.row, 2 * place.column}; };
  expectFragment(sum, mma.valuesOfC(), 4, 16, 16,
                 [&](unsigned lane, unsigned i) { return even(Instruction::c(lane, i)); });
  expectFragment(mma.operandB(sum), mma.valuesOfB(), 8, 32, 16,
                 [&](unsigned lane, unsigned i) { return even(isa.b(lane, i)); });
}

TEST(MmaFragments, AWarpgroupHolds64RowsOfConsecutiveColumns) {
  for (unsigned m : {64, 256})
    for (unsigned n : {8, 64, 512})
      for (unsigned warpBits : {2, 3, 4}) {
        MmaFragments mma(DotBits({m, 16}, {16, n}), 2, MmaFragments::Form::Warpgroup);
        ASSERT_FALSE(mma.accumulators(warpBits).empty());
        for (const Layout &sum : mma.accumulators(warpBits)) {
          SCOPED_TRACE(testing::PrintToString(sum));
          expectFragment(sum, mma.valuesOfC(), 4, m, n, Instruction::c);
          for (unsigned warp : llvm::seq(4U))
            EXPECT_EQ(sum.threads()(warp * kWarpSize), warp * 16 * n);
          unsigned columns = mma.warpgroupColumns(sum) + 1;
          EXPECT_TRUE(std::has_single_bit(columns) && columns >= 8 && columns <= std::min(n, 256U));
          EXPECT_EQ(sum.inWarps() & (columns - 1), 0U);
        }
      }
}

TEST(MmaFragments, AResultIsAlreadyTheNextDotsFirstHalfPrecisionFactor) {
  DotBits dot({64, 64}, {64, 64});
  MmaFragments mma(dot, 2);
  Layout sum = mma.accumulatorWith({dot.rowOfC(4), dot.rowOfC(5)});
  EXPECT_EQ(mma.operandA(sum), sum);
}

} // namespace
} // namespace nereid
