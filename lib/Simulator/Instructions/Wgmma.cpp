// The warpgroup's asynchronous matrix product. Each of its four warps computes 16 rows by itself.

#include "Decode/Decoder.h"
#include "Instructions/Opcodes.h"
#include "Instructions/TensorCore.h"
#include "Instructions/TensorMap.h"
#include "Machine/Access.h"
#include "Machine/Traffic.h"

#include <charconv>

namespace nereid::sim {
namespace {

constexpr unsigned warpsPerGroup = 4;
constexpr unsigned rowsPerWarp = 16;
constexpr unsigned maxColumns = 256;

enum Mode : uint8_t { AInRegisters = 1, Negates = 2, TransposesA = 4, TransposesB = 8 };

/// A matrix in shared memory. It is made of atoms of 8 lines, each as long as the swizzle is wide.
/// A line runs along K, or along M or N if the matrix is transposed.
class Descriptor {
public:
  explicit Descriptor(uint64_t bits)
      : start((bits & 0x3fff) << 4), leadingOffset((bits >> 16 & 0x3fff) << 4),
        strideOffset((bits >> 32 & 0x3fff) << 4), baseOffset(bits >> 49 & 7),
        lineBytes(bits >> 62 ? 256 >> (bits >> 62) : chunkBytes) {}

  uint32_t addressOf(uint32_t line, uint32_t byte, bool isTransposed) const {
    bool swaps = isTransposed && lineBytes == chunkBytes;
    uint32_t address =
        start + line / 8 * (swaps ? leadingOffset : strideOffset) + line % 8 * lineBytes +
        (byte >> std::countr_zero(lineBytes)) * (swaps ? strideOffset : leadingOffset) +
        (byte & (lineBytes - 1));
    return swizzle(address - baseOffset * 128, lineBytes) + baseOffset * 128;
  }

private:
  uint32_t start;
  uint32_t leadingOffset;
  uint32_t strideOffset;
  uint32_t baseOffset;
  uint32_t lineBytes;
};

/// Reads the rows of A, or the columns of B, from `first` on; or else their undefined bits.
template <bool ReadsTwins = false, unsigned MaxWidth>
void readPanel(Warp &warp, Operand operand, unsigned first, bool isTransposed,
               Panel<MaxWidth> &panel) {
  Descriptor descriptor(warp.get(operand, warp.firstLane()));
  Actor actor = warp.actor(Queue::Wgmmas);
  auto readChunk = [&](unsigned line, unsigned byte) -> const std::byte * {
    uint32_t offset =
        locateShared(warp, 0, Space::Shared, descriptor.addressOf(line, byte, isTransposed),
                     chunkBytes, chunkBytes);
    if constexpr (ReadsTwins)
      return warp.undefined->twinInShared(offset, chunkBytes);
    warp.program.trackSharedRead(warp, actor, offset, chunkBytes);
    return warp.program.shared.data() + offset;
  };
  if (!isTransposed) {
    for (unsigned index = 0; index < panel.width; ++index)
      for (unsigned word = 0; word < maxWordsAlongK; word += 4) {
        const std::byte *chunk = readChunk(first + index, 4 * word);
        for (size_t part = 0; part < 4; ++part)
          std::memcpy(&panel.word(word + part, index), chunk + 4 * part, 4);
      }
    return;
  }
  for (unsigned word = 0; word < maxWordsAlongK; ++word)
    for (unsigned index = 0; index < panel.width; index += 8) {
      std::array<std::array<uint16_t, 8>, 2> halves;
      for (unsigned half = 0; half < 2; ++half)
        std::memcpy(halves[half].data(), readChunk(2 * word + half, 2 * (first + index)),
                    chunkBytes);
      for (unsigned part = 0; part < 8; ++part)
        panel.word(word, index + part) = halves[0][part] | uint32_t{halves[1][part]} << 16;
    }
}

/// For each eight rows of A or columns of B in shared memory, those with an undefined element.
std::array<uint8_t, maxColumns / 8> findUndefinedLines(Warp &warp, Operand operand, unsigned first,
                                                       unsigned count, bool isTransposed) {
  std::array<uint8_t, maxColumns / 8> lines{};
  if (!warp.program.undefinedMemory.isUsed)
    return lines;
  Panel<maxColumns> twins(count, maxWordsAlongK);
  readPanel<true>(warp, operand, first, isTransposed, twins);
  for (unsigned word = 0; word < maxWordsAlongK; ++word)
    for (unsigned index = 0; index < count; ++index)
      lines[index / 8] |= (twins.word(word, index) != 0) << index % 8;
  return lines;
}

void spreadUndefined(Warp &warp, const Instruction &instruction) {
  const Operand *source = instruction.sources().data();
  std::array<uint8_t, maxColumns / 8> rows{};
  if (instruction.mode & AInRegisters)
    for (unsigned index = 0; index < 4; ++index)
      rows[index % 2] |= warp.undefined->linesOf(*source++);
  else
    rows = findUndefinedLines(warp, *source++, warp.index % warpsPerGroup * rowsPerWarp,
                              rowsPerWarp, instruction.mode & TransposesA);
  auto columns =
      findUndefinedLines(warp, *source++, 0, 8 * instruction.count, instruction.mode & TransposesB);
  bool accumulates = warp.predicate(*source) >> warp.firstLane() & 1;
  unsigned parts = registersPerPiece(instruction.type);
  for (unsigned index = 0; Operand sum : instruction.destinations()) {
    warp.undefined->setProduct(sum, accumulates ? sum : Operand(), index % parts,
                               rows[index / parts % 2], columns[index / parts / 2]);
    ++index;
  }
}

void runWgmma(Warp &warp, const Instruction &instruction) {
  if (warp.threadOf(0) % warp.program.blockThreads / 128 * 128 + 128 > warp.program.blockThreads)
    warp.fault(FaultKind::DivergentBarrier, 0, "a wgmma needs a whole warpgroup of 128 threads");
  if (!warp.hasFencedWgmma)
    warp.fault(FaultKind::Race, 0, "no wgmma.fence comes before this warp's first wgmma");
  if (warp.undefined)
    spreadUndefined(warp, instruction);

  // The four warps share one reading of B.
  constexpr unsigned lineBytes = 4 * maxWordsAlongK;
  if (!(instruction.mode & AInRegisters))
    countBulkWavefronts(*warp.counters, size_t{lineBytes} * rowsPerWarp);
  countBulkWavefronts(*warp.counters, lineBytes * 8 * instruction.count / warpsPerGroup);
  if (warp.program.observer && !warp.program.observer->needsResult(instruction))
    return;

  const Operand *source = instruction.sources().data();
  Panel<rowsPerWarp> a(rowsPerWarp, maxWordsAlongK);
  Panel<maxColumns> b(8 * instruction.count, maxWordsAlongK);
  if (instruction.mode & AInRegisters) {
    for (unsigned index = 0; index < 4; ++index) {
      warp.holdRegister(*source, false);
      a.place(warp.lanesOf<uint32_t>(*source++), 4 * (index / 2), 8 * (index % 2));
    }
  } else {
    readPanel(warp, *source++, warp.index % warpsPerGroup * rowsPerWarp,
              instruction.mode & TransposesA, a);
  }
  readPanel(warp, *source++, 0, instruction.mode & TransposesB, b);
  unsigned length = a.decode(instruction.sourceType);
  b.decode(instruction.secondSourceType);
  if (instruction.mode & Negates)
    for (float &value : std::span(a.values).first(size_t{length} * rowsPerWarp))
      value = -value;

  bool accumulates = warp.predicate(*source) >> warp.firstLane() & 1;
  static constexpr Lanes<uint32_t> zeros{};
  const Operand *sum = instruction.operands;
  for (size_t column = 0; column < b.width; column += 8)
    for (size_t row = 0; row < rowsPerWarp; row += 8) {
      Product product =
          multiply(a.values.data() + row, rowsPerWarp, b.values.data() + column, b.width, length);
      for (unsigned part = 0; part < registersPerPiece(instruction.type); ++part, ++sum) {
        warp.write(*sum, accumulate(instruction, product, part,
                                    accumulates ? warp.lanesOf<uint32_t>(*sum) : zeros.data()));
        warp.holdRegister(*sum, true);
      }
    }
  warp.chargeSteps(b.width);
}

void decodeProduct(Decoder &decoder) {
  Instruction &instruction = decoder.instruction;
  std::string_view shape = decoder.takePrefixed("m64n").value_or("");
  instruction.saturatesToFinite = decoder.take("satfinite");
  instruction.type = decoder.takeType();
  Type input = instruction.sourceType = decoder.takeType();
  instruction.secondSourceType = decoder.takeType();
  unsigned columns = 0;
  std::from_chars(shape.data(), shape.data() + shape.size(), columns);
  decoder.require(hasTensorCoreTypes(instruction) && columns >= 8 && columns <= maxColumns &&
                  columns % 8 == 0 &&
                  shape == std::to_string(columns) + "k" +
                               std::to_string(4 * maxWordsAlongK / sizeOf(input)));
  instruction.count = columns / 8;

  decoder.destinations(2 * instruction.count * registersPerPiece(instruction.type), Type::B32);
  bool inRegisters = decoder.peek().kind == syntax::Expression::Kind::Vector;
  inRegisters ? decoder.sources(4, Type::B32) : decoder.source(Type::B64);
  decoder.source(Type::B64);
  decoder.source(Type::Pred);
  instruction.mode = inRegisters ? AInRegisters : 0;
  for (unsigned scale = 0; scale < 2 && isFloat(input); ++scale) {
    uint64_t factor = decoder.immediate(~0ULL);
    decoder.require(factor == 1 || factor == ~0ULL);
    instruction.mode ^= factor == 1 ? 0 : Negates;
  }
  if (sizeOf(input) == 2) {
    instruction.mode |= !inRegisters && decoder.immediate(1) ? TransposesA : 0;
    instruction.mode |= decoder.immediate(1) ? TransposesB : 0;
  }
  instruction.holdsRegisters = decoder.assembly.module.hasWgmma = true;
  instruction.spread = Spread::Own;
  instruction.run = vectorised<runWgmma>();
}

void decodeWgmma(Decoder &decoder) {
  Instruction &instruction = decoder.instruction;
  decoder.takeWarpWide();
  switch (decoder.takeOneOf({"mma_async", "fence", "commit_group", "wait_group"})) {
  case 0:
    return decodeProduct(decoder);
  case 1:
    instruction.run = [](Warp &warp, const Instruction &) { warp.hasFencedWgmma = true; };
    return;
  case 2:
    return decodeCommitGroup(decoder, Queue::Wgmmas);
  default:
    return decodeWaitGroup(decoder, Queue::Wgmmas);
  }
}

} // namespace

void addWgmmaOpcodes(OpcodeTable &table) { table["wgmma"] = decodeWgmma; }

} // namespace nereid::sim
