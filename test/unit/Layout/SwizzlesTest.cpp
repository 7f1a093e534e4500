#include "triton/Layout/Swizzles.h"

#include "Models.h"

#include <vector>

namespace nereid {
namespace {

/// The hardware xors the number of a 16-byte piece with that of its 128-byte line.
Bits swizzled(Bits byte, unsigned swizzleBytes) {
  return swizzleBytes ? byte ^ (byte / 128 % (swizzleBytes / 16) * 16) : byte;
}

void expectHardwareSwizzle(const HardwareLayout &layout, unsigned tileBits) {
  ASSERT_EQ(layout.address().size(), tileBits);
  ASSERT_EQ(layout.address().rank(), tileBits);
  ASSERT_EQ(unionOf(layout.address().getColumns()), lowBits(tileBits));
  BitMatrix address = layout.address();
  for (Bits element : llvm::seq(1U << tileBits))
    ASSERT_EQ(address(element) * layout.elementBytes,
              swizzled(layout.unswizzled(element) * layout.elementBytes, layout.swizzleBytes));
}

TEST(Swizzles, EachBoxOfABlockIsRowMajorAndLegalForATensorMap) {
  std::vector<std::vector<int64_t>> blocks = {{16},      {1024},    {4, 64},     {64, 16}, {8, 32},
                                              {512, 16}, {16, 512}, {2, 8, 128}, {2, 512}};
  for (unsigned bytes : {1, 2, 4, 8})
    for (const std::vector<int64_t> &block : blocks) {
      SCOPED_TRACE(testing::PrintToString(std::pair(block, bytes)));
      BoxLayout layout = getBoxLayout(block, bytes);
      expectHardwareSwizzle(layout, tileBitsOf(block));
      EXPECT_LE(std::ranges::max(layout.box), 256);
      EXPECT_TRUE(!layout.swizzleBytes || layout.box.back() * bytes == layout.swizzleBytes);
      EXPECT_EQ(layout.swizzleMode() ? 16U << layout.swizzleMode() : 0, layout.swizzleBytes);
      Bits inBox = lowBits(tileBitsOf(block)) & ~layout.boxes;
      ASSERT_EQ(unsigned(std::popcount(inBox)), tileBitsOf(layout.box));
      for (Bits index : llvm::seq(1U << tileBitsOf(layout.box)))
        ASSERT_EQ(layout.unswizzled(depositBits(index, inBox)), index);
    }
}

TEST(Swizzles, AFactorsDescriptorTellsWhereItsRowsLie) {
  for (unsigned bytes : {1, 2, 4})
    for (unsigned rows : {8, 64, 128})
      for (unsigned depth : {32 / bytes, 64 / bytes, 256 / bytes}) {
        SCOPED_TRACE(testing::PrintToString(std::tuple(bytes, rows, depth)));
        unsigned tileBits = log2Exact(rows * depth);
        auto layouts = getFactorLayouts(tileBits, depth - 1, bytes);
        // Only 16-bit factors can be transposed, and a row has at least 32 bytes.
        ASSERT_EQ(layouts.size(), bytes == 2 && rows >= 16 ? 2U : 1U);
        for (const FactorLayout &layout : layouts) {
          expectHardwareSwizzle(layout, tileBits);
          unsigned along = layout.isTransposed ? depth : 1;
          unsigned across = layout.isTransposed ? 1 : depth;
          auto byteOf = [&](Bits element) { return layout.unswizzled(element) * bytes; };
          EXPECT_EQ(byteOf(along), bytes);
          EXPECT_EQ(byteOf(across), layout.swizzleBytes);
          // Bits 62 and 63 are 1, 2 or 3 for 128, 64 or 32 bytes; from bit 32 on is the distance
          // from eight rows to the next, in pieces.
          EXPECT_EQ(256U >> (layout.descriptorFields >> 62), layout.swizzleBytes);
          if (layout.isTransposed || rows > 8)
            EXPECT_EQ((layout.descriptorFields >> 32 & 0x3FFF) * 16, byteOf(8 * across));
        }
      }
}

} // namespace
} // namespace nereid
