// One cluster of blocks, mostly of one: its warps, shared memory and barriers. An object is reused
// for program after program of a launch.

#pragma once

#include "Checks/GlobalRaces.h"
#include "Machine/GlobalMemory.h"
#include "Machine/Warp.h"

#include <map>
#include <random>
#include <unordered_map>

namespace nereid::sim {

constexpr unsigned barrierCount = 16;

Dim3 coordinatesOf(uint64_t index, const Dim3 &extent);

inline uint64_t hashBytes(std::span<const std::byte> bytes) {
  return std::hash<std::string_view>()(
      {reinterpret_cast<const char *>(bytes.data()), bytes.size()});
}

/// One warp's arrival at a barrier.
struct Arrival {
  enum class Reduction : uint8_t { None, Count, All, Any };

  unsigned barrier = 0;
  /// 0 for all the program's threads.
  unsigned threads = 0;
  bool waits = true;
  Reduction reduction = Reduction::None;
  LaneMask votes = 0;
};

struct Mbarrier {
  struct Copy {
    uint32_t bytes;
    uint32_t time;
  };

  Agent agent = 0;
  uint32_t expected = 0;
  int64_t pending = 0;
  int64_t pendingBytes = 0;
  uint64_t phase = 0;
  /// Bulk copies complete only once somebody waits for them.
  std::deque<Copy> copies;
  Clock arrived{};
  Clock completed{};
};

/// What a program did that bears on whether it, or another, can go on.
struct Activity {
  /// Wrote global memory, printed or read a clock.
  bool progressed = false;
  bool readGlobal = false;
  /// Made a strong global access that changed nothing.
  bool polledGlobal = false;

  /// A sample of the bytes that it polled, with their values then.
  struct Polled {
    const std::byte *address = nullptr;
    uint32_t size = 0;
    uint64_t value = 0;

    uint64_t now() const {
      uint64_t bits = 0;
      std::memcpy(&bits, address, size);
      return bits;
    }
  };
  std::array<Polled, 4> polled{};

  void watch(const std::byte *address, uint32_t size) {
    Polled &slot = polled[std::bit_cast<uint64_t>(address) * 0x9e3779b97f4a7c15 >> 62];
    slot = {address, std::min(size, 8U)};
    slot.value = slot.now();
  }
};

/// Watches one program's accesses to global memory.
class Observer {
public:
  virtual ~Observer() = default;
  virtual void touch(const Warp &warp, uint64_t address, uint64_t size) = 0;
  virtual bool needsResult(const Instruction &instruction) const = 0;
  virtual void overwrite(std::byte *bytes, uint64_t size) = 0;
};

/// What the programs of a launch share.
struct LaunchContext {
  const Module &module;
  const Launch &launch;
  const Options options;
  Host &host;
  GlobalMemory global;
  /// Null unless races on global memory are checked.
  std::unique_ptr<AccessHistory> history;
};

class Program {
public:
  /// `counters` has one entry, or for a profile one for each location.
  Program(LaunchContext &context, std::span<Counters> counters);

  void start(uint64_t programIndex);
  /// Returns whether the program has ended; if not, it has paused to let others run.
  bool run();

  /// Equal if the program is back in the same state.
  uint64_t fingerprint() const;
  /// For a program that runs round and round.
  KernelFault describeSpin() const;

  /// At a breakpoint. All programs then run on the launching thread.
  void pauseForHost();

  void arrive(Warp &warp, const Arrival &arrival);
  // Clusters.cpp
  Dim3 coordinatesOfBlock(unsigned block) const;
  /// The offset in `shared` of an address in the shared space. Faults if the bytes are outside
  /// their block's, or if that block has ended.
  uint32_t offsetInCluster(const Warp &warp, unsigned lane, uint32_t address, uint64_t size) const;
  void arriveInCluster(Warp &warp, bool releases);
  void waitInCluster(Warp &warp);
  /// `setmaxnreg`. A warp that asks for more than is spare waits for it.
  void setRegisterLimit(Warp &warp, unsigned limit, bool grows);

  void noteExit(Warp &warp);
  void noteStoreBeforeExit(const Instruction &store, unsigned thread);

  // Race detection. Shared accesses are by offset from the start of shared memory.

  void trackSharedRead(Warp &warp, const Actor &actor, uint32_t offset, uint32_t size) {
    if (Conflict conflict = sharedShadow.read(actor, offset, size)) [[unlikely]]
      reportShared(warp, actor, conflict, false);
  }
  /// Call it before the bytes are written.
  void trackSharedWrite(Warp &warp, const Actor &actor, uint32_t offset, uint32_t size,
                        const std::byte *data) {
    if (Conflict conflict = sharedShadow.write(actor, offset, size, shared.data() + offset, data))
        [[unlikely]]
      reportShared(warp, actor, conflict, true);
  }
  [[noreturn]] void reportGlobal(Warp &warp, unsigned lane, const Conflict &conflict, bool isWrite,
                                 uint64_t address, uint64_t otherProgram) const;

  // Pieces of fault reports.

  std::string nameThread(unsigned thread) const;
  std::string nameLine(const Instruction &instruction) const;

  const Module &module;
  const Launch &launch;
  const Options &options;
  GlobalMemory &global;
  const std::span<Counters> counters;
  const unsigned blockCount, blockThreads, warpsPerBlock;
  /// Of all its blocks.
  const unsigned threadCount;
  /// What each block has, and how far apart the blocks lie in `shared`.
  const uint32_t blockSharedBytes, sharedStride;
  const unsigned startingRegisters;

  uint64_t index = 0;
  std::vector<Warp> warps;
  AlignedBytes shared;
  /// Each thread's frame in turn.
  AlignedBytes local;
  UndefinedMemory undefinedMemory;
  std::unique_ptr<GlobalRaces> races;

  /// By offset in shared memory.
  std::map<uint32_t, Mbarrier> mbarriers;
  unsigned mbarriersMade = 0;
  /// The time of the latest bulk copy to shared memory.
  uint32_t bulkCopyTime = 0;
  /// What strong writes have released, by address in shared memory.
  std::unordered_map<uint64_t, Clock> released;

  /// Set while the program is traced, which leaves out so much that races mean nothing.
  Observer *observer = nullptr;

  Activity activity;
  uint64_t stepsSincePause = 0;
  unsigned turnsSincePause = 0;
  /// For the launch to collect.
  std::string output;
  /// What it has printed for its next breakpoint.
  std::string variables;
  /// The first for each line of PTX.
  std::map<uint32_t, KernelFault> warnings;

private:
  struct Barrier {
    uint32_t arrivedWarps = 0;
    uint32_t waitingWarps = 0;
    unsigned arrivals = 0;
    Arrival first;
    unsigned firstWarp = 0;
    const Instruction *instruction = nullptr;
    unsigned voters = 0;
    unsigned votes = 0;
    Clock clock{};
  };

  bool runRounds();
  uint32_t warpsOfBlock(unsigned block) const {
    return lowBits(warpsPerBlock) << block * warpsPerBlock;
  }
  void releaseIfComplete(Barrier &barrier);
  void releaseClusterIfComplete();
  void grantRegisters();
  void checkNobodySkipped(const Barrier &barrier);
  [[noreturn]] void reportBlockedWarps() const;
  void reportShared(Warp &warp, const Actor &actor, const Conflict &conflict, bool isWrite);
  std::string nameEarlierAccess(const Conflict &conflict, LaneMask lanes) const;

  Host &host;
  std::minstd_rand random;
  uint32_t liveWarps = 0;
  /// By block and number.
  std::map<std::pair<unsigned, unsigned>, Barrier> barriers;
  struct ClusterBarrier {
    uint32_t phase = 0, waitingWarps = 0;
    Clock arrived{}, completed{};
  } clusterBarrier;
  /// The warps that wait for registers, each with the limit that it asks for.
  std::map<unsigned, unsigned> registerRequests;

  /// The latest store that a thread made on its way out.
  const Instruction *storeBeforeExit = nullptr;
  unsigned exitedThread = 0;
  /// A barrier and a store for which `checkNobodySkipped` has already searched the code.
  std::pair<const Instruction *, const Instruction *> harmlessExit;

  Shadow sharedShadow;
  /// A read of unwritten bytes. It waits for the next barrier, since a write that has yet to run
  /// would show it to be a race.
  std::optional<KernelFault> unwrittenRead;
};

} // namespace nereid::sim
