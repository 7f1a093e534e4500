// A warp's matrix instructions: mma, ldmatrix, stmatrix and movmatrix.

#include "Decode/Decoder.h"
#include "Instructions/Opcodes.h"
#include "Instructions/TensorCore.h"
#include "Machine/Access.h"

namespace nereid::sim {
namespace {

// For mma, `count` is the number of pieces of 8 rows, and `mode` the number of registers of B.
// Register `r` of A holds piece `r % count` of the rows, and the part of K that register
// `r / count` of B holds.

void runMma(Warp &warp, const Instruction &instruction) {
  unsigned pieces = instruction.count;
  unsigned parts = instruction.mode;
  const Operand *source = instruction.sources().data();
  Panel<16> a(8 * pieces, 4 * parts);
  Panel<8> b(8, 4 * parts);
  for (unsigned index = 0; index < pieces * parts; ++index)
    a.place(warp.lanesOf<uint32_t>(*source++), 4 * (index / pieces), 8 * (index % pieces));
  for (unsigned index = 0; index < parts; ++index)
    b.place(warp.lanesOf<uint32_t>(*source++), 4 * index, 0);
  a.decode(instruction.sourceType);
  unsigned length = b.decode(instruction.secondSourceType);

  std::array<Lanes<uint32_t>, 4> results;
  unsigned done = 0;
  for (size_t piece = 0; piece < pieces; ++piece) {
    Product product = multiply(a.values.data() + 8 * piece, a.width, b.values.data(), 8, length);
    for (unsigned part = 0; part < registersPerPiece(instruction.type); ++part)
      results[done++] = accumulate(instruction, product, part, warp.lanesOf<uint32_t>(*source++));
  }
  for (unsigned index = 0; index < done; ++index)
    warp.write(instruction.operands[index], results[index]);
}

void runDoubleMma(Warp &warp, const Instruction &instruction) {
  size_t pieces = instruction.count;
  size_t parts = instruction.mode;
  const Operand *a = instruction.sources().data();
  const Operand *b = a + pieces * parts;
  const Operand *c = b + parts;
  std::array<Lanes<double>, 4> results;
  for (size_t index = 0; index < 2 * pieces; ++index)
    for (size_t lane = 0; lane < warpSize; ++lane) {
      size_t row = lane / 4;
      size_t column = lane % 4 * 2 + index % 2;
      double sum = warp.lanesOf<double>(c[index])[lane];
      for (size_t k = 0; k < 4 * parts; ++k)
        sum = std::fma(warp.lanesOf<double>(a[k / 4 * pieces + index / 2])[4 * row + k % 4],
                       warp.lanesOf<double>(b[k / 4])[4 * column + k % 4], sum);
      results[index][lane] = sum;
    }
  for (size_t index = 0; index < 2 * pieces; ++index)
    warp.write(instruction.operands[index], results[index]);
}

void decodeMma(Decoder &decoder) {
  Instruction &instruction = decoder.instruction;
  decoder.takeWarpWide();
  decoder.require(decoder.take("row") && decoder.take("col"));
  unsigned shape =
      decoder.takeOneOf({"m8n8k4", "m8n8k16", "m16n8k4", "m16n8k8", "m16n8k16", "m16n8k32"});
  constexpr unsigned lengths[] = {4, 16, 4, 8, 16, 32};
  instruction.saturatesToFinite = decoder.take("satfinite");
  decoder.take("rn");
  instruction.type = decoder.takeType();
  instruction.sourceType = decoder.takeType();
  instruction.secondSourceType = decoder.takeType();
  decoder.require(decoder.takeType() == instruction.type);

  bool isDouble = instruction.type == Type::F64;
  unsigned pieces = instruction.count = shape < 2 ? 1 : 2;
  unsigned parts = instruction.mode =
      isDouble ? lengths[shape] / 4 : lengths[shape] * sizeOf(instruction.sourceType) / 16;
  decoder.require(isDouble ? instruction.sourceType == Type::F64
                           : hasTensorCoreTypes(instruction) && parts >= 1 && parts <= 2);
  Type word = isDouble ? Type::F64 : Type::B32;
  Type sum = instruction.type == Type::F16 ? Type::B32 : instruction.type;
  unsigned sums = pieces * registersPerPiece(instruction.type);
  decoder.destinations(sums, sum);
  decoder.sources(pieces * parts, word);
  decoder.sources(parts, word);
  decoder.sources(sums, sum);
  instruction.run = isDouble ? runDoubleMma : vectorised<runMma>();
}

/// Eight rows of eight 16-bit elements, which is also a register's 32 lanes.
using Matrix = std::array<uint16_t, 64>;
constexpr size_t rowBytes = 16;

Matrix transpose(const Matrix &matrix) {
  Matrix result;
  for (size_t index = 0; index < result.size(); ++index)
    result[index] = matrix[index % 8 * 8 + index / 8];
  return result;
}

Matrix readMatrix(const Warp &warp, Operand operand) {
  Matrix matrix;
  std::memcpy(matrix.data(), warp.lanesOf<uint32_t>(operand), sizeof(matrix));
  return matrix;
}

void runLoadMatrix(Warp &warp, const Instruction &instruction) {
  Access access(warp, instruction.sources().data(), instruction.space, rowBytes, Intent::Read,
                lowBits(8 * instruction.count));
  // Each matrix takes a pass of its own, as a store's quarter warps do.
  access.countTraffic(Intent::Write);
  access.trackReads(Queue::Threads);
  for (size_t first = 0; Operand destination : instruction.destinations()) {
    Matrix matrix;
    for (size_t row = 0; row < 8; ++row)
      std::memcpy(&matrix[8 * row], access.host[first + row], rowBytes);
    warp.write(destination,
               std::bit_cast<Lanes<uint32_t>>(instruction.mode ? transpose(matrix) : matrix));
    first += 8;
  }
}

void runStoreMatrix(Warp &warp, const Instruction &instruction) {
  Access access(warp, instruction.operands, instruction.space, rowBytes, Intent::Write,
                lowBits(8 * instruction.count));
  access.countTraffic(Intent::Write);
  Actor actor = warp.actor(Queue::Threads);
  for (size_t first = 0; Operand source : instruction.sources().subspan(2)) {
    Matrix matrix =
        instruction.mode ? transpose(readMatrix(warp, source)) : readMatrix(warp, source);
    for (size_t row = 0; row < 8; ++row)
      access.store(actor, first + row, reinterpret_cast<const std::byte *>(&matrix[8 * row]));
    first += 8;
  }
}

void takeMatrixModifiers(Decoder &decoder) {
  decoder.takeWarpWide();
  decoder.require(decoder.take("m8n8") && decoder.takeType() == Type::B16);
  decoder.instruction.mode = decoder.take("trans");
}

void decodeMatrixAccess(Decoder &decoder) {
  Instruction &instruction = decoder.instruction;
  takeMatrixModifiers(decoder);
  instruction.count = 1 << decoder.takeOneOf({"x1", "x2", "x4"});
  instruction.space = decoder.takeSharedSpace();
  if (decoder.opcode() == "ldmatrix") {
    decoder.destinations(instruction.count, Type::B32);
    decoder.address(instruction.space);
    instruction.run = runLoadMatrix;
  } else {
    decoder.address(instruction.space);
    decoder.sources(instruction.count, Type::B32);
    decoder.writesMemory(Space::Shared, rowBytes);
    instruction.run = runStoreMatrix;
  }
}

void decodeMoveMatrix(Decoder &decoder) {
  takeMatrixModifiers(decoder);
  decoder.require(decoder.instruction.mode);
  decoder.uniformOperands(Type::B32, 1);
  decoder.instruction.run = [](Warp &warp, const Instruction &self) {
    warp.write(self.operands[0],
               std::bit_cast<Lanes<uint32_t>>(transpose(readMatrix(warp, self.operands[1]))));
  };
}

} // namespace

void addMmaOpcodes(OpcodeTable &table) {
  table.insert({{"mma", decodeMma},
                {"ldmatrix", decodeMatrixAccess},
                {"stmatrix", decodeMatrixAccess},
                {"movmatrix", decodeMoveMatrix}});
}

} // namespace nereid::sim
