#include "triton/Layout/SharedLayout.h"

#include "Models.h"

#include "triton/Layout/Fragments.h"

#include <array>
#include <vector>

namespace nereid {
namespace {

using Kind = SharedAccess::Kind;

/// The passes that it takes to serve `bytes` at each of `addresses`: 32 banks give a word each.
unsigned passesFor(llvm::ArrayRef<Bits> addresses, unsigned bytes) {
  std::array<std::set<Bits>, 32> banks;
  for (Bits address : addresses)
    for (Bits word = address / 4; word * 4 < address + bytes; ++word)
      banks[word % 32].insert(word);
  return std::ranges::max(banks, {}, &std::set<Bits>::size).size();
}

/// The byte that a lane's value number `value` comes from, given the address of each lane.
///
/// For `ldmatrix`, lanes 8i to 8i+7 address the rows of matrix i, which fills word i of each lane.
/// Lane l gets 16-bit columns 2(l%4) and 2(l%4)+1 of row l/4, or with `.trans` those rows of column
/// l/4.
Bits sourceByte(Kind kind, llvm::ArrayRef<Bits> addresses, unsigned lane, unsigned value,
                unsigned elementBytes) {
  unsigned byte = value * elementBytes;
  if (kind == Kind::Vector)
    return addresses[lane] + byte;
  unsigned row = lane / 4;
  unsigned column = lane % 4 * 2 + byte % 4 / 2;
  if (kind == Kind::TransposedMatrix)
    std::swap(row, column);
  return addresses[byte / 4 * 8 + row] + column * 2 + byte % 2;
}

struct Traffic {
  unsigned wavefronts = 0;
  /// The wavefronts of the same instructions without bank conflicts.
  unsigned phases = 0;
};

/// Runs the planned instructions in the last warp, and checks what each lane gets.
Traffic execute(const SharedUser &user, const SharedLayout &shared) {
  SharedAccess access = planSharedAccess(user, shared);
  const Layout &layout = user.layout;
  BitMatrix byteOf = shared.byteOffsets();
  unsigned bytes = shared.elementBytes << access.covered.size();
  bool isVector = access.kind == Kind::Vector;
  unsigned rowBytes = isVector ? bytes : 16;
  unsigned rows = isVector ? kWarpSize : bytes * 2;
  unsigned rowsPerPhase = std::min(kWarpSize, 128 / rowBytes);
  EXPECT_LE(bytes, 16U);
  EXPECT_TRUE(isVector || (user.allowsMatrix && bytes >= 4));
  EXPECT_EQ(unionOf(access.covered) & ~layout.inRegisters(), 0U);

  Traffic traffic;
  unsigned warp = numThreads(layout) - kWarpSize;
  llvm::SmallVector<Bits> firsts = subsetsOf(layout.inRegisters() & ~unionOf(access.covered));
  for (Bits first : firsts) {
    std::vector<Bits> addresses;
    for (unsigned lane : llvm::seq(rows))
      addresses.push_back(byteOf(access.addressed(warp + lane) ^ first));
    bool isRight = llvm::all_of(addresses, [&](Bits address) { return address % rowBytes == 0; });
    for (unsigned lane : llvm::seq(kWarpSize))
      for (unsigned value : llvm::seq(1U << access.covered.size()))
        isRight &=
            sourceByte(access.kind, addresses, lane, value, shared.elementBytes) ==
            byteOf(layout.threads()(warp + lane) | first | combination(access.covered, value));
    EXPECT_TRUE(isRight) << "at offset " << first;
    for (unsigned row = 0; row < rows; row += rowsPerPhase, ++traffic.phases)
      traffic.wavefronts += passesFor(llvm::ArrayRef(addresses).slice(row, rowsPerPhase), rowBytes);
  }
  EXPECT_EQ(access.instructions, firsts.size());
  EXPECT_EQ(access.wavefronts, traffic.wavefronts);
  return traffic;
}

bool isConflictFree(const SharedUser &user, const SharedLayout &shared) {
  Traffic traffic = execute(user, shared);
  return traffic.wavefronts == traffic.phases;
}

bool isBijective(const SharedLayout &shared, unsigned tileBits) {
  std::set<Bits> addresses;
  for (Bits element : llvm::seq(1U << tileBits))
    addresses.insert(shared.address(element));
  return addresses.size() == 1U << tileBits && *addresses.rbegin() == lowBits(tileBits);
}

/// Reads or writes rows in vectors of 16 bytes.
SharedUser rowCopier(unsigned tileBits, unsigned elementBytes, unsigned warpBits) {
  unsigned vectorBits = log2Exact(16 / elementBytes);
  Layout layout = Layout::blocked(splitBits(lowBits(tileBits)), vectorBits, warpBits);
  return {layout, false, {}, splitBits(lowBits(vectorBits))};
}

TEST(SharedLayout, AColumnOfARowMajorTileHitsOneBank) {
  SharedLayout rowMajor(BitMatrix::identity(10), 4);
  SharedUser rows{Layout(10, BitMatrix({1, 2, 4, 8, 16}))};
  SharedUser columns{Layout(10, BitMatrix({32, 64, 128, 256, 512}))};
  EXPECT_EQ(execute(rows, rowMajor).wavefronts, 32U);
  // Eight vectors for each lane, in four phases of eight lanes that all collide.
  EXPECT_EQ(execute(columns, rowMajor).wavefronts, 8U * 4 * 8);
  SharedLayout chosen = chooseSharedLayout({rows, columns}, 4);
  EXPECT_EQ(execute(rows, chosen).wavefronts, 32U);
  EXPECT_EQ(execute(columns, chosen).wavefronts, 32U);
}

TEST(SharedLayout, AVectorStopsAtTheFirstSwizzledBit) {
  SharedLayout shared(BitMatrix({1, 2, 4, 8 | 4}), 2);
  EXPECT_EQ(shared.plainBits, 2U);
  EXPECT_EQ(shared.byteOffsets(), BitMatrix({2, 4, 8, 24}));
  EXPECT_EQ(planSharedAccess({Layout::replicated(4, 0)}, shared).covered, (BitList{1, 2}));
}

TEST(SharedLayout, RandomUsersGetTheirElements) {
  Random random;
  for (unsigned trial = 0; trial < 2000 && !HasFailure(); ++trial) {
    Layout first = random.layout();
    unsigned bytes = random.elementBytes();
    std::vector<SharedUser> users{{first, random.coin()}};
    for (unsigned more = random.between(0, 2); more > 0; --more)
      users.push_back({random.layout(first.tileBits(), first.warpBits()), random.coin(),
                       random.shuffled(splitBits(random.subsetOf(lowBits(first.tileBits()))))});
    SharedLayout shared = chooseSharedLayout(users, bytes);
    ASSERT_TRUE(isBijective(shared, first.tileBits()));
    for (const SharedUser &user : users) {
      SCOPED_TRACE(testing::PrintToString(std::tuple(user.layout, shared.address, bytes)));
      execute(user, shared);
    }
  }
}

TEST(SharedLayout, AWriterAndAReaderHaveBankConflictsOnlyInReturnForAWiderVector) {
  Random random;
  for (unsigned trial = 0; trial < 3000 && !HasFailure(); ++trial) {
    Layout from = random.layout();
    SharedUser writer{from, random.coin()};
    SharedUser reader{random.layout(from.tileBits(), from.warpBits()), true};
    unsigned bytes = random.elementBytes();
    SharedLayout shared = chooseSharedLayout({writer, reader}, bytes);
    SCOPED_TRACE(testing::PrintToString(std::tuple(from, reader.layout, shared.address, bytes)));
    SharedAccess writes = planSharedAccess(writer, shared);
    SharedAccess reads = planSharedAccess(reader, shared);
    if (writes.covered == reads.covered)
      EXPECT_TRUE(isConflictFree(writer, shared) && isConflictFree(reader, shared));

    // Vectors along the registers that both have can always be free of conflicts. Narrow elements
    // may do without them, to save permutes.
    unsigned vector =
        std::min(16U, bytes << std::popcount(from.inRegisters() & reader.layout.inRegisters()));
    unsigned instructions = (from.numRegisters() + reader.layout.numRegisters()) * bytes / vector;
    if (bytes >= 4)
      EXPECT_LE(writes.cost() + reads.cost(), instructions * (1 + vector / 4));
  }
}

TEST(SharedLayout, ACopysVectorStaysContiguous) {
  Random random;
  for (unsigned trial = 0; trial < 1000 && !HasFailure(); ++trial) {
    SharedUser copy{random.layout()};
    unsigned bytes = random.elementBytes();
    BitList vector = random.shuffled(splitBits(copy.layout.inRegisters()));
    vector.truncate(std::min<size_t>(vector.size(), random.between(0, log2Exact(16 / bytes))));
    copy.contiguous = vector;
    SharedUser reader{random.layout(copy.layout.tileBits(), copy.layout.warpBits()), true};
    SharedLayout shared = chooseSharedLayout({reader, copy}, bytes);
    SCOPED_TRACE(testing::PrintToString(std::tuple(copy.layout, reader.layout, bytes)));
    ASSERT_EQ(planSharedAccess(copy, shared).covered, vector);
    execute(copy, shared);
    execute(reader, shared);
  }
}

TEST(SharedLayout, APartOfATileIsReadAtItsOwnAddresses) {
  Random random;
  for (unsigned trial = 0; trial < 1000 && !HasFailure(); ++trial) {
    Layout whole = random.layout();
    SharedLayout shared = chooseSharedLayout(
        {{whole}, {random.layout(whole.tileBits(), whole.warpBits())}}, random.elementBytes());
    BitMatrix view(random.shuffled(splitBits(random.subsetOf(lowBits(whole.tileBits())))));
    SharedLayout part = shared.viewed(view);
    for (Bits element : llvm::seq(1U << view.size()))
      ASSERT_EQ(part.address(element), shared.address(view(element)));
    execute({random.layout(view.size(), 0), true}, part);
  }
}

TEST(SharedLayout, FragmentsLoadAsMatricesWithoutConflicts) {
  for (unsigned bytes : {1, 2, 4})
    for (int64_t size : {32, 64, 128})
      for (bool isB : {false, true})
        for (bool isTransposed : {false, true}) {
          SCOPED_TRACE(testing::PrintToString(std::tuple(bytes, size, isB, isTransposed)));
          MmaFragments mma(DotBits({size, size}, {size, size}), bytes);
          unsigned bits = 2 * log2Exact(size);
          BitMatrix stored =
              isTransposed ? transposition({size, size}, {1, 0}) : BitMatrix::identity(bits);
          Layout sum = mma.accumulators(2)[1];
          BitMatrix values(isB ? mma.valuesOfB() : mma.valuesOfA());
          SharedUser reader{(isB ? mma.operandB(sum) : mma.operandA(sum)).mapped(stored, bits),
                            true, BitList(values.then(stored).getColumns())};
          SharedUser copy = rowCopier(bits, bytes, 2);
          SharedLayout shared = chooseSharedLayout({copy, reader}, bytes);
          EXPECT_TRUE(isConflictFree(copy, shared));
          EXPECT_TRUE(isConflictFree(reader, shared));
          // Only 16-bit elements can be transposed on the way.
          bool isDepthContiguous = isB == isTransposed;
          EXPECT_EQ(planSharedAccess(reader, shared).kind, isDepthContiguous ? Kind::Matrix
                                                           : bytes == 2 ? Kind::TransposedMatrix
                                                                        : Kind::Vector);
        }
}

} // namespace
} // namespace nereid
