// One entry with everything that it calls, ready to run.

#pragma once

#include "Instruction.h"
#include "triton/Simulator/Simulator.h"

#include <compare>
#include <deque>
#include <functional>

namespace nereid::sim {

/// Global addresses are the host's. The other spaces have small addresses, and each has a window
/// of generic addresses where the host has no memory.
constexpr uint64_t windowOf(Space space) {
  return space <= Space::Global ? 0 : (0x50ULL + static_cast<uint64_t>(space)) << 56;
}

constexpr Space spaceOf(uint64_t genericAddress) {
  for (Space space : {Space::Shared, Space::Local, Space::Const, Space::Param})
    if (genericAddress >> 32 == windowOf(space) >> 32)
      return space;
  return Space::Global;
}

/// The address of the first byte of shared memory; the system keeps what is below.
constexpr uint32_t sharedBase = 1024;
/// From this bit up, an address in a cluster's shared memory has a block's rank plus one, or 0 for
/// the thread's own block.
constexpr unsigned sharedRankShift = 24;
constexpr uint32_t maxSharedBytes = 227 * 1024;
/// The multiprocessors of the largest GPU that is simulated.
constexpr uint32_t processorCount = 132;

inline uint64_t volume(const Dim3 &extent) { return uint64_t{extent[0]} * extent[1] * extent[2]; }

/// Zeroed bytes, aligned for vector instructions.
class AlignedBytes {
public:
  void resize(size_t bytes) {
    lines.resize(alignUp(bytes, sizeof(Line)) / sizeof(Line));
    size = bytes;
  }
  std::byte *data() { return reinterpret_cast<std::byte *>(lines.data()); }
  const std::byte *data() const { return reinterpret_cast<const std::byte *>(lines.data()); }
  std::span<std::byte> bytes() { return {data(), size}; }
  std::span<const std::byte> bytes() const { return {data(), size}; }

private:
  struct alignas(64) Line {
    std::byte bytes[64];
  };
  std::vector<Line> lines;
  size_t size = 0;
};

/// A special register that keeps its value while a program runs.
struct Special {
  enum class Kind : uint8_t {
    Thread,
    BlockSize,
    Program,
    GridSize,
    Cluster,
    ClusterCount,
    InCluster,
    ClusterSize,
    ClusterRank,
    ClusterRanks,
    Lane,
    Warp,
    Processor,
    LanesEqual,
    LanesBelow,
    LanesUpTo,
    LanesAbove,
    LanesFrom,
    DynamicSharedBytes,
    TotalSharedBytes,
  };

  Kind kind;
  uint8_t axis;
  Operand operand;
};

/// What an address may have been computed from.
struct Origin {
  /// A bit for each of the first 64 parameters.
  uint64_t parameters = 0;
  /// Also from something else that could be a pointer, such as a value read from memory.
  bool elsewhere = false;

  auto operator<=>(const Origin &) const = default;
};

struct Location {
  /// An index into `Module::files`.
  uint32_t file = 0;
  uint32_t line = 0;
  /// The earlier location into which this one was inlined, or 0.
  uint32_t caller = 0;
};

struct GlobalVariable {
  std::string name;
  AlignedBytes bytes;
  uint64_t address = 0;
  uint64_t size = 0;
};

struct Module {
  std::string name;
  std::vector<Parameter> parameters;
  uint32_t parameterBytes = 0;
  std::optional<Dim3> requiredBlock;
  std::optional<Dim3> maximalBlock;
  Dim3 cluster{1, 1, 1};
  /// 0 if the PTX sets no limit.
  uint32_t maxRegisters = 0;

  std::vector<Instruction> code;
  std::vector<Operand> operands;
  /// How its instruction reads or writes each of `operands`.
  std::vector<Type> operandTypes;
  std::vector<std::vector<uint32_t>> jumpTables;
  /// What constant operands refer to. It begins with the predicate "true".
  AlignedBytes constants;
  std::vector<Special> specials;
  std::vector<Origin> origins;
  /// By origin, whether any instruction writes to an address of it.
  std::vector<bool> isWritten;

  uint32_t registerBytes = 0;
  /// The offset from which all registers are predicates.
  uint32_t firstPredicate = 0;
  uint32_t localBytes = 0;
  uint32_t staticSharedBytes = 0;
  /// From `sharedBase`.
  uint32_t dynamicSharedOffset = 0;
  std::vector<std::byte> constSpace;
  std::deque<GlobalVariable> globals;
  /// No write to shared memory is smaller, so races are tracked in units of this size.
  uint32_t sharedGranule = 16;
  bool hasWgmma = false;
  bool marksUndefinedValues = false;
  bool hasBreakpoint = false;

  std::vector<std::string> files;
  std::vector<Location> locations;

  uint32_t indexOf(const Instruction &instruction) const { return &instruction - code.data(); }
  Type typeOf(const Operand &operand) const { return operandTypes[&operand - operands.data()]; }

  /// The instructions that can run straight after this one.
  std::vector<uint32_t> successors(uint32_t index) const;
  bool reaches(uint32_t from, uint32_t to) const;

  /// The line that a user would call theirs: the innermost that is in the kernel's own file.
  SourceLine userLine(uint32_t location) const;
};

class Assembly;
/// Sees a module whose registers are still virtual.
using Inspector = std::function<void(const Assembly &)>;

/// Throws PtxError.
std::unique_ptr<Module> loadModule(std::string_view ptx, std::string_view entry,
                                   const Inspector &inspect = {});

} // namespace nereid::sim
