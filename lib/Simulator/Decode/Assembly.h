// A module while it is being decoded, and the passes that finish it.

#pragma once

#include "Module.h"

#include <unordered_map>

namespace nereid::sim {

struct VirtualRegister {
  Type type;
  /// Keeps a place of its own from the first instruction to the last.
  bool isPinned = false;
  /// What the instructions that write it add, besides what flows in from other registers.
  Origin origin;
};

/// From one virtual register to another.
struct Edge {
  uint32_t from;
  uint32_t to;
};

class Assembly {
public:
  explicit Assembly(Module &module);

  Operand newRegister(Type type);
  /// The same value in each lane.
  Operand constant(uint64_t value, Type type);
  /// A value that is stored once; handlers read it with `Warp::literal`.
  Operand literal(uint64_t value);

  Module &module;
  std::vector<VirtualRegister> registers;
  /// Where a pointer in one register would give a pointer into the same allocation in another.
  std::vector<Edge> pointerFlows;
  /// From the register that holds a global address to the index of the instruction that uses it.
  std::vector<Edge> globalAddresses;
  std::optional<Operand> carryFlag;
  /// By instruction.
  std::vector<std::string_view> opcodes;

private:
  template <typename T>
  Operand intern(std::unordered_map<uint64_t, Operand> &known, T value, unsigned copies);

  std::unordered_map<uint64_t, Operand> narrowConstants, wideConstants, literals;
};

/// Marks the starts of blocks and ranks the instructions for reconvergence.
void rankInstructions(Module &module);

/// Finds the parameters from which each global access may take its address.
void traceOrigins(Assembly &assembly);

/// Marks the instructions that could touch a register while a wgmma holds it.
void watchWgmmaRegisters(Assembly &assembly);

/// Lets virtual registers share places, so that a warp's registers fit the processor's cache.
void allocateRegisters(Assembly &assembly);

} // namespace nereid::sim
