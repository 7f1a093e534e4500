// A decoded instruction: a function that runs it for a whole warp, and what that function reads.

#pragma once

#include "FloatFormat.h"
#include "Type.h"

#include <span>

namespace nereid::sim {

constexpr unsigned warpSize = 32;
constexpr unsigned maxWarps = 32;

using LaneMask = uint32_t;
constexpr LaneMask allLanes = ~0U;

/// The indices of the set bits: `for (unsigned lane : SetBits{mask})`.
struct SetBits {
  uint32_t mask;

  SetBits begin() const { return *this; }
  SetBits end() const { return {0}; }
  unsigned operator*() const { return std::countr_zero(mask); }
  void operator++() { mask &= mask - 1; }
  bool operator==(const SetBits &) const = default;
};

/// Where an operand's value is: in the warp's registers or among the module's constants. A
/// predicate is a lane mask. Other values are 32 lanes of 8 bytes if wide and of 4 bytes if not;
/// bits beyond the value's type are undefined.
struct Operand {
  static constexpr uint32_t constantBit = 1;
  static constexpr uint32_t wideBit = 2;
  static constexpr uint32_t negatedBit = 4;
  static constexpr uint32_t tagBits = 7;

  /// A byte offset and the tags. Until registers are allocated, it is their number times eight.
  uint32_t bits = constantBit;

  bool isConstant() const { return bits & constantBit; }
  bool isWide() const { return bits & wideBit; }
  bool isNegated() const { return bits & negatedBit; }
  uint32_t offset() const { return bits & ~tagBits; }
  uint32_t virtualRegister() const { return bits / 8; }
};

class Warp;
struct Instruction;

using Handler = void (*)(Warp &, const Instruction &);

/// One lane's result from the bits of its sources, for instructions that have no vector form.
using Sources = std::array<uint64_t, 4>;
using ScalarFunction = uint64_t (*)(const Instruction &, const Sources &);

enum class Flow : uint8_t { Next, Branch, IndexedBranch, Exit };

/// Which lanes must have arrived before an instruction runs.
enum class Gather : uint8_t {
  None,
  Members,  ///< Those in the mask that is the last operand
  WholeWarp ///< All that have not exited
};

/// How undefined bits pass from an instruction's sources to its results.
enum class Spread : uint8_t {
  ByElement,
  Move,
  And,
  Or,
  Bitwise,
  AcrossLanes,
  Quotient,
  Product,
  Load,
  Store,
  Copy,
  Effect, ///< Any undefined source is a fault
  Marker, ///< The result is undefined, because the compiler says so
  Own,    ///< The handler sees to it
};

struct Instruction {
  Handler run = nullptr;
  /// Destinations, then sources. An address is two sources: a base and a literal offset.
  const Operand *operands = nullptr;
  Operand guard;
  /// An index into `Module::locations`.
  uint32_t location = 0;
  uint16_t operandCount = 0;
  uint16_t destinationCount = 0;
  Flow flow = Flow::Next;
  Gather gather = Gather::None;

  bool startsBlock : 1 = false;
  bool isMove : 1 = false;
  bool isBarrier : 1 = false;
  bool writesGlobal : 1 = false;
  /// Lanes at different instructions of this kind count as having met.
  bool meetsAnywhere : 1 = false;
  /// A wgmma, which reads its destinations and goes on using its registers until it is awaited.
  bool holdsRegisters : 1 = false;
  /// Names a register that a wgmma may be holding.
  bool checksRegisters : 1 = false;

  bool flushesSubnormals : 1 = false;
  bool saturates : 1 = false;
  bool saturatesToFinite : 1 = false;
  bool clampsNegative : 1 = false;

  /// Atomic, volatile or with a memory order. Such accesses do not race with each other.
  bool isStrong : 1 = false;
  bool acquires : 1 = false;
  bool releases : 1 = false;
  /// Strong only among the threads of its program.
  bool hasProgramScope : 1 = false;

  Spread spread = Spread::ByElement;
  uint8_t movedSources = 0;

  Type type = Type::B32;
  Type sourceType = Type::B32;
  Type secondSourceType = Type::B32;
  Space space = Space::Generic;
  Rounding rounding = Rounding::NearestEven;
  /// Vector length, rank or the like.
  uint8_t count = 1;
  /// Which form of its opcode this is; each handler has its own meaning for it.
  uint16_t mode = 0;

  ScalarFunction scalar = nullptr;
  /// An instruction's index, or for an indexed branch that of a jump table.
  uint32_t target = 0;
  /// Of diverged lanes, those at the lowest rank run first, and so catch up with the others.
  uint32_t rank = 0;
  /// For a global access, an index into `Module::origins`.
  uint32_t origin = 0;
  uint32_t ptxLine = 0;

  std::span<const Operand> destinations() const { return {operands, destinationCount}; }
  std::span<const Operand> sources() const {
    return {operands + destinationCount, operands + operandCount};
  }
};

} // namespace nereid::sim
