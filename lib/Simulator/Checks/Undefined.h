// Follows undefined values through a warp's registers and its program's memory, bit by bit, and
// faults where one is stored to global memory, becomes an address or decides what else happens.
//
// Each register has a twin whose set bits are the undefined ones. An instruction that only moves
// bits is run once more, on the twins.

#pragma once

#include "Module.h"

namespace nereid::sim {

class Access;
class Warp;
enum class Intent : uint8_t;

/// One more than the index of the instruction that made a value undefined; 0 if it is defined.
using Cause = uint32_t;

/// The twins of a program's shared and local memory.
struct UndefinedMemory {
  static constexpr unsigned bytesPerCause = 16;

  struct Twin {
    AlignedBytes bits;
    std::vector<Cause> causes;
  };

  Twin shared, local;
  /// Until it is set, all their bits are clear.
  bool isUsed = false;
};

/// How the instructions of an opcode treat undefined sources.
void chooseSpread(Instruction &instruction, std::string_view opcode);

class Undefined {
public:
  explicit Undefined(Warp &warp);

  /// The bytes of a warp's registers together with their twins.
  static size_t registerBytes(const Module &module);

  void start();
  /// Runs the current instruction, which `lanes` have reached.
  void run(LaneMask lanes);

  // For `Access`, while an instruction runs on the twins.

  bool isOnTwins = false;
  void checkAddress(Operand base, Space space, Intent intent, LaneMask lanes);
  /// Points the access at the twins of its bytes.
  void redirect(Access &access, Intent intent);

  // For the instructions that reach memory in other ways.

  /// Faults if an atomic builds on unwritten memory.
  void checkUpdate(const Access &access);
  void copyToShared(uint32_t offset, uint32_t size, uint64_t address, uint32_t inside);
  void checkCopyFromShared(unsigned lane, uint32_t offset, uint32_t size);
  const std::byte *twinInShared(uint32_t offset, uint32_t size);
  /// The rows of A, or the columns of B, in which this register holds an undefined element.
  uint8_t linesOf(Operand fragment);
  /// A register of a product, by the undefined rows and columns of its 8 x 8 piece.
  void setProduct(Operand result, Operand addend, unsigned part, uint8_t rows, uint8_t columns);

private:
  using Bits = std::array<uint64_t, warpSize>;

  /// Lanes that took a branch on an undefined condition, until their paths meet again.
  struct Detour {
    const Instruction *end;
    LaneMask lanes;
    Cause cause;
  };

  Cause &causeOf(Operand operand) { return causes[operand.isConstant() ? 0 : slotOf(operand)]; }
  static size_t slotOf(Operand operand) { return 1 + operand.offset() / 8; }
  Operand twinOf(Operand operand) const;
  bool isPredicate(Operand operand) const { return operand.offset() >= module.firstPredicate; }
  /// `operand` must be in an instruction, which knows its type.
  Bits bitsOf(const Operand &operand) const;
  LaneMask lanesOf(const Operand &operand);
  LaneMask lanesOf(std::span<const Operand> operands);
  void assign(Operand destination, const Bits &bits, LaneMask lanes);
  void markWhole(Operand destination, LaneMask lanes);
  void settle(Operand destination);
  void clearDestinations();

  void spread();
  void runOnTwins();
  void spreadBitwise();
  void spreadByElement();
  void spreadThroughProduct();
  void takeDetour(LaneMask lanes);
  [[noreturn]] void fault(LaneMask lanes, std::string_view use) const;

  Warp &warp;
  const Module &module;
  const uint32_t twinOffset;
  /// By register, after one entry for all constants. Where it is 0, the twin is clear.
  std::vector<Cause> causes;
  std::vector<Detour> detours;

  // Of the current instruction.
  Cause cause = 0;
  /// Lanes in which all its results are undefined.
  LaneMask spoiled = 0;
  LaneMask detoured = 0;
};

} // namespace nereid::sim
