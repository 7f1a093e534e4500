// Finds the instructions that a program's path and its addresses depend on.

#pragma once

#include "Decode/Assembly.h"

namespace nereid::sim {

enum class Need : uint8_t {
  Never,
  ForAddresses, ///< It accesses memory, or an access depends on it
  Always,       ///< A branch depends on it
};

struct Slice {
  /// By instruction.
  std::vector<Need> needs;
  /// How far what it computes or stores must be right too.
  std::vector<Need> valueNeeds;
  std::vector<std::string> opcodes;
  /// Whether one warp's path or addresses depend on another's.
  bool couplesWarps = false;
};

bool accessesMemory(const Instruction &instruction);

/// Registers must still be virtual.
Slice findSlice(const Assembly &assembly);

} // namespace nereid::sim
