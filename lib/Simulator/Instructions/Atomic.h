// Atomic updates of memory, which `atom`, `red` and bulk reductions share.

#pragma once

#include "Decode/Decoder.h"

namespace nereid::sim {

struct AtomicUpdate {
  enum class Operation : uint8_t {
    Add,
    Min,
    Max,
    And,
    Or,
    Xor,
    Increment,
    Decrement,
    Exchange,
    CompareAndSwap
  };

  static Operation take(Decoder &decoder);

  /// The value that replaces `old`. Only a compare-and-swap uses `swapped`.
  uint64_t combine(uint64_t old, uint64_t operand, uint64_t swapped) const;

  /// Is atomic for the host's threads too. Returns the old value, and sets `changed` if the new
  /// one differs.
  uint64_t apply(std::byte *memory, uint64_t operand, uint64_t swapped, bool &changed) const;

  Operation operation;
  Type type;
  bool flushesSubnormals = false;
};

} // namespace nereid::sim
