#include "triton/Layout/SharedLayout.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/Sequence.h"

#include <algorithm>
#include <limits>
#include <optional>

namespace nereid {
namespace {

/// The lanes that supply the eight row addresses of one matrix.
constexpr unsigned kMatrixRowBits = 3;

using Kind = SharedAccess::Kind;

/// How many tile bits it takes to fill `bytes`.
unsigned bitsToFill(unsigned bytes, unsigned elementBytes) {
  return log2Exact(std::max(1U, bytes / elementBytes));
}

/// Appends those of `more` that are new to `list`, until it has `limit` entries.
BitList extended(BitList list, llvm::ArrayRef<Bits> more, unsigned limit) {
  for (Bits bit : more)
    if (bit && list.size() < limit && !(bit & unionOf(list)))
      list.push_back(bit);
  return list;
}

BitList registersInOrder(const SharedUser &user) {
  Bits held = user.layout.inRegisters();
  BitList order;
  llvm::copy_if(user.preferred, std::back_inserter(order), [&](Bits bit) { return bit & held; });
  return extended(order, splitBits(held), std::popcount(held));
}

/// The tile bit at each of the low address bits that a vector can span.
BitList plainRun(const SharedLayout &shared) {
  unsigned limit = std::min(shared.plainBits, bitsToFill(kVectorBytes, shared.elementBytes));
  BitList run(shared.address.transposed(32).getColumns().take_front(limit));
  run.erase(llvm::find(run, 0), run.end());
  return run;
}

/// The lanes that the hardware serves together, given each lane's `bytes`.
unsigned phaseLanes(unsigned bytes) { return kLaneBits - bitsToFill(bytes, kWordBytes); }

unsigned conflictDegree(llvm::ArrayRef<Bits> phase, const SharedLayout &shared) {
  BitMatrix offsets = BitMatrix(phase).then(shared.byteOffsets());
  BitList words;
  BitList banks;
  for (Bits offset : offsets.getColumns()) {
    words.push_back(offset / kWordBytes);
    banks.push_back(offset % kBankRowBytes / kWordBytes);
  }
  return 1U << (BitMatrix(words).rank() - BitMatrix(banks).rank());
}

SharedAccess vectorAccess(const SharedUser &user, const SharedLayout &shared) {
  BitList run = plainRun(shared);
  if (user.contiguous)
    run.truncate(std::min(run.size(), user.contiguous->size()));
  SharedAccess access{Kind::Vector, BitList(user.layout.registerPrefix(run)),
                      user.layout.threads()};
  access.instructions = user.layout.numRegisters() >> access.covered.size();
  unsigned lanes = phaseLanes(shared.elementBytes << access.covered.size());
  access.wavefronts = (access.instructions << (kLaneBits - lanes)) *
                      conflictDegree(user.layout.lanes().take_front(lanes), shared);
  return access;
}

/// A matrix is eight rows of 16 bytes. Plainly, a lane gets one word: lanes 0 and 1 pick the word
/// and lanes 2 to 4 the row. Transposed, it gets two halves from neighbouring rows: lanes 0 and 1
/// pick the pair of rows and lanes 2 to 4 the column.
std::optional<SharedAccess> matrixAccess(const SharedUser &user, const SharedLayout &shared) {
  const Layout &layout = user.layout;
  BitList run = plainRun(shared);
  if (!user.allowsMatrix || shared.elementBytes > kWordBytes ||
      (shared.elementBytes << run.size()) != kVectorBytes)
    return std::nullopt;

  llvm::ArrayRef<Bits> lanes = layout.lanes();
  llvm::ArrayRef<Bits> inWord = llvm::ArrayRef(run).drop_back(2);
  llvm::ArrayRef<Bits> inHalf = inWord.drop_back(inWord.empty() ? 0 : 1);
  BitList registers = registersInOrder(user);
  SharedAccess access;
  BitList rows;
  if (layout.registerPrefix(inWord) == inWord &&
      llvm::ArrayRef(run).take_back(2) == lanes.take_front(2)) {
    access = {Kind::Matrix, BitList(inWord), {}};
    rows = BitList(lanes.drop_front(2));
  } else if (shared.elementBytes < kWordBytes && layout.registerPrefix(inHalf) == inHalf &&
             llvm::ArrayRef(run).take_back(3) == lanes.drop_front(2) &&
             registers.size() > inHalf.size()) {
    access = {Kind::TransposedMatrix, extended(BitList(inHalf), registers, inWord.size()), {}};
    rows = {access.covered.back(), lanes[0], lanes[1]};
  } else {
    return std::nullopt;
  }

  unsigned wordBits = access.covered.size();
  access.covered = extended(access.covered, registers, wordBits + 2);
  access.instructions = layout.numRegisters() >> access.covered.size();
  access.wavefronts = (layout.numRegisters() >> wordBits) * conflictDegree(rows, shared);
  llvm::append_range(rows, llvm::drop_begin(access.covered, wordBits));
  rows.resize(kLaneBits, 0);
  llvm::append_range(rows, layout.warps());
  access.addressed = BitMatrix(rows);
  return access;
}

/// The orders of low address bits that would let some user move wide pieces.
llvm::SmallVector<BitList> candidateRuns(llvm::ArrayRef<SharedUser> users, unsigned elementBytes) {
  unsigned wordBits = bitsToFill(kWordBytes, elementBytes);
  unsigned vectorBits = bitsToFill(kVectorBytes, elementBytes);
  Bits common = ~Bits(0);
  BitList forced;
  for (const SharedUser &user : users) {
    common &= user.layout.inRegisters();
    if (user.contiguous && user.contiguous->size() > forced.size())
      forced = *user.contiguous;
  }

  llvm::SmallVector<BitList> runs;
  auto offer = [&](const BitList &run) {
    bool fits = llvm::ArrayRef(run).take_front(forced.size()) == llvm::ArrayRef(forced);
    if (fits && !llvm::is_contained(runs, run))
      runs.push_back(run);
  };
  BitList shared = extended(forced, splitBits(common), vectorBits);
  offer(shared);
  for (const SharedUser &user : users) {
    BitList registers = registersInOrder(user);
    llvm::ArrayRef<Bits> lanes = user.layout.lanes();
    offer(extended(shared, registers, vectorBits));
    offer(extended(shared, registers, wordBits));
    if (!user.allowsMatrix)
      continue;
    for (const BitList &start : {forced, shared})
      offer(extended(
          extended(BitList(llvm::ArrayRef(start).take_front(wordBits)), registers, wordBits),
          lanes.take_front(2), vectorBits));
    offer(extended({}, lanes.drop_front(2), vectorBits));
  }
  return runs;
}

/// Puts `run` at the lowest address bits and spreads the rest over the banks.
///
/// The tile bits that vary within one phase of an access must reach different bank bits. The first
/// tile bit that is given a bank bit lies there; a later one lies higher up and is xored into it.
SharedLayout swizzle(BitList run, llvm::ArrayRef<SharedUser> users, unsigned elementBytes) {
  unsigned tileBits = users.front().layout.tileBits();
  BitList all = splitBits(lowBits(tileBits));
  // Bits within a word select no bank, so they go to lanes, which then share the word.
  run = extended(run, users.front().layout.lanes(), bitsToFill(kWordBytes, elementBytes));
  run = extended(run, all, bitsToFill(kWordBytes, elementBytes));
  SharedLayout unswizzled(BitMatrix(extended(run, all, tileBits)).transposed(tileBits),
                          elementBytes);
  unswizzled.plainBits = run.size();

  Bits bankBits =
      lowBits(std::min(tileBits, bitsToFill(kBankRowBytes, elementBytes))) & ~lowBits(run.size());
  BitMatrix bankOf(BitList(tileBits, 0));
  for (const SharedUser &user : users) {
    SharedAccess access = planSharedAccess(user, unswizzled);
    unsigned lanes = access.kind == Kind::Vector ? phaseLanes(elementBytes << access.covered.size())
                                                 : kMatrixRowBits;
    Bits phase = unionOf(access.addressed.getColumns().take_front(lanes)) & ~unionOf(run);
    for (Bits bit : splitBits(phase)) {
      Bits taken = unionOf(BitMatrix(splitBits(phase)).then(bankOf).getColumns());
      if (!bankOf(bit))
        bankOf[log2Exact(bit)] = lowestBit(bankBits & ~taken);
    }
  }

  BitMatrix address = BitMatrix(run).transposed(tileBits);
  Bits vacant = lowBits(tileBits) & ~lowBits(run.size());
  for (unsigned bit : llvm::seq(tileBits))
    if (bankOf[bit] & vacant)
      vacant &= ~(address[bit] = bankOf[bit]);
  for (unsigned bit : llvm::seq(tileBits))
    if (!address[bit] && !bankOf[bit]) {
      address[bit] = lowestBit(vacant);
      vacant &= vacant - 1;
    }
  for (unsigned bit : llvm::seq(tileBits))
    if (!address[bit]) {
      address[bit] = lowestBit(vacant) | bankOf[bit];
      vacant &= vacant - 1;
    }
  return {address, elementBytes};
}

} // namespace

SharedLayout::SharedLayout(BitMatrix addressMap, unsigned elementBytes)
    : address(std::move(addressMap)), elementBytes(elementBytes) {
  BitMatrix sources = address.transposed(32);
  while (std::has_single_bit(sources[plainBits]) && address(sources[plainBits]) == Bits(1)
                                                                                       << plainBits)
    ++plainBits;
}

SharedLayout SharedLayout::viewed(const BitMatrix &view) const {
  SharedLayout part = *this;
  part.address = view.then(address);
  return part;
}

BitMatrix SharedLayout::byteOffsets() const {
  BitMatrix offsets = address;
  for (unsigned bit : llvm::seq(offsets.size()))
    offsets[bit] *= elementBytes;
  return offsets;
}

SharedAccess planSharedAccess(const SharedUser &user, const SharedLayout &shared) {
  SharedAccess vector = vectorAccess(user, shared);
  std::optional<SharedAccess> matrix = matrixAccess(user, shared);
  return matrix && matrix->cost() < vector.cost() ? *matrix : vector;
}

SharedLayout chooseSharedLayout(llvm::ArrayRef<SharedUser> users, unsigned elementBytes) {
  SharedLayout best;
  unsigned lowest = std::numeric_limits<unsigned>::max();
  for (const BitList &run : candidateRuns(users, elementBytes)) {
    SharedLayout shared = swizzle(run, users, elementBytes);
    unsigned cost = 0;
    for (const SharedUser &user : users) {
      SharedAccess access = planSharedAccess(user, shared);
      cost += access.cost();
      // The operands of a dot must be neighbouring registers, and narrow values are paired along
      // the first register bit. Another order takes moves, and another pairing permutes.
      BitList order = registersInOrder(user);
      bool isReordered =
          !user.preferred.empty() &&
          llvm::ArrayRef(access.covered) != llvm::ArrayRef(order).take_front(access.covered.size());
      if (isReordered || (elementBytes < kWordBytes && !access.covered.empty() &&
                          access.covered.front() != order.front()))
        cost += user.layout.numRegisters() * elementBytes / kWordBytes;
    }
    if (cost < lowest) {
      lowest = cost;
      best = shared;
    }
  }
  return best;
}

} // namespace nereid
