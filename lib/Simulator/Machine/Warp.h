// Thirty-two threads that run each instruction together, or in strands while they are diverged.

#pragma once

#include "Checks/Shadow.h"
#include "Checks/Undefined.h"

#include <cstring>

namespace nereid::sim {

class Program;

template <typename T>
using Lanes = std::array<T, warpSize>;

class Warp {
public:
  enum class State : uint8_t { Ready, AtBarrier, Exited };

  Warp(Program &program, unsigned index);

  void start();
  /// Runs until the warp waits, polls, exits or has had its turn.
  void run();

  // Operands.

  template <typename T>
  const T *lanesOf(Operand operand) const {
    return reinterpret_cast<const T *>(bases[operand.isConstant()] + operand.offset());
  }
  uint64_t literal(Operand operand) const { return *lanesOf<uint64_t>(operand); }
  LaneMask predicate(Operand operand) const {
    return *lanesOf<LaneMask>(operand) ^ (operand.isNegated() ? allLanes : 0);
  }
  uint64_t get(Operand operand, unsigned lane) const {
    return operand.isWide() ? lanesOf<uint64_t>(operand)[lane] : lanesOf<uint32_t>(operand)[lane];
  }
  /// `address` points to a base and an offset.
  uint64_t addressOf(const Operand *address, unsigned lane) const {
    return get(address[0], lane) + literal(address[1]);
  }

  void set(Operand operand, unsigned lane, uint64_t value) {
    if (operand.isWide())
      registerAt<uint64_t>(operand)[lane] = value;
    else
      registerAt<uint32_t>(operand)[lane] = static_cast<uint32_t>(value);
  }
  /// This and `write` change the active lanes only.
  void setPredicate(Operand operand, LaneMask value) {
    LaneMask &bits = *registerAt<LaneMask>(operand);
    bits = (bits & ~active) | (value & active);
  }
  template <typename T>
  void write(Operand operand, const Lanes<T> &values) {
    if (active == allLanes) [[likely]]
      std::memcpy(registerAt<T>(operand), values.data(), sizeof(values));
    else
      writeActive(operand, values.data());
  }
  template <typename T>
  T *registerAt(Operand operand) {
    return reinterpret_cast<T *>(registers.data() + operand.offset());
  }

  // Control.

  void jump(uint32_t target, LaneMask taking);
  /// Within the current block, or to the start of the next.
  void skipTo(uint32_t target) { next = &module.code[target]; }
  void exit();
  void waitAtBarrier() {
    state = State::AtBarrier;
    isTurnOver = true;
  }
  /// The warp may be spinning, so the end of this trip round its loop ends its turn.
  void notePoll() { hasPolled = true; }

  /// Counts a slow instruction as several, so that turns and pauses come in good time.
  void chargeSteps(uint64_t count) { steps += count; }

  // Faults. `what` follows the kind in the report.

  KernelFault describe(FaultKind kind, unsigned lane, const std::string &what) const;
  [[noreturn]] void fault(FaultKind kind, unsigned lane, const std::string &what) const;
  unsigned firstLane() const { return std::countr_zero(active ? active : 1); }
  unsigned threadOf(unsigned lane) const { return index * warpSize + lane; }

  /// The current instruction as the maker of accesses. Its lanes are still to be set.
  Actor actor(Queue queue) const;

  /// Keeps a register from other instructions until the wgmmas started so far are awaited.
  void holdRegister(Operand operand, bool isAccumulator);

  /// Equal if the warp is back in the same state.
  uint64_t fingerprint() const;

  Program &program;
  const Module &module;
  /// Among all the warps of its cluster, as is `threadOf`.
  const unsigned index;
  /// The rank of its block in the cluster.
  const unsigned block;
  /// What `setmaxnreg` has left each thread.
  unsigned registerLimit = 0;
  uint32_t clusterArrivals = 0, clusterWaits = 0;
  State state = State::Exited;
  const Instruction *current = nullptr;
  /// The lanes that run the current instruction.
  LaneMask active = 0;
  /// The lanes that have not exited.
  LaneMask live = 0;
  /// The program's, and those of the current instruction's source line.
  Counters *counterTable;
  Counters *counters = nullptr;

  /// Null unless undefined values are followed.
  std::unique_ptr<Undefined> undefined;

  Timeline timeline;
  /// What strong writes release after a fence, and what strong reads leave for one to acquire.
  std::optional<Clock> fenced, observed;
  bool hasFencedWgmma = false;
  const Instruction *lastStore = nullptr;
  LaneMask lastStoreLanes = 0;

private:
  struct Strand {
    const Instruction *next;
    LaneMask lanes;
    /// For the other lanes that its next instruction needs.
    bool isWaiting = false;
    /// It has had its turn, and the others go first.
    bool hasYielded = false;
  };

  struct Hold {
    uint32_t time = 0;
    bool isAccumulator = false;
  };

  template <bool FollowsUndefined>
  void runSteps();
  void writeActive(Operand operand, const void *values);
  uint32_t specialValue(const Special &special, unsigned lane) const;
  bool reconverge();
  bool gather(const Instruction &instruction);
  void chooseStrand();
  void meetApart();
  void checkHeldRegisters(const Instruction &instruction);

  AlignedBytes registers;
  std::array<const std::byte *, 2> bases;
  /// The strand that is running.
  const Instruction *next = nullptr;
  LaneMask lanes = 0;
  std::vector<Strand> parked;
  /// By register.
  std::vector<Hold> holds;
  uint64_t steps = 0;
  bool hasPolled = false;
  bool isTurnOver = false;
};

} // namespace nereid::sim
