// What happens before what, within one program, kept as vector clocks.
//
// Accesses are made by agents. Each warp is one, and has one more for each kind of asynchronous
// work that it can start; bulk copies belong to the mbarrier that tracks them. An asynchronous
// access takes effect at once, but its agent's time is handed on only by the matching wait.
// Touching its bytes any earlier is therefore a race, however the warps are scheduled.

#pragma once

#include "Instruction.h"

#include <algorithm>

namespace nereid::sim {

/// A bulk copy to global memory reads as `BulkCopies` and writes as `BulkWrites`, as a wait may be
/// for the reads alone.
enum class Queue : uint8_t { Threads, Copies, Wgmmas, BulkCopies, BulkWrites };
constexpr unsigned queueCount = 5;

using Agent = uint8_t;
constexpr unsigned mbarrierAgents = 32;
/// A warp's last entry is not an agent: it says how far its threads' writes are proxy-fenced.
constexpr unsigned entriesPerWarp = queueCount + 1;

constexpr Agent agentOf(unsigned warp, Queue queue) {
  return mbarrierAgents + warp * entriesPerWarp + static_cast<unsigned>(queue);
}
constexpr Agent fencedEntryOf(unsigned warp) { return agentOf(warp, Queue::Threads) + queueCount; }

/// For each agent, the time up to which its accesses are known to be over.
using Clock = std::array<uint32_t, mbarrierAgents + maxWarps * entriesPerWarp>;

/// The most groups that a wait may leave pending.
constexpr unsigned maxPendingGroups = 63;

/// One warp's knowledge.
class Timeline {
public:
  void reset(unsigned index, unsigned warpCount) {
    warp = index;
    warps = warpCount;
    seen = {};
    awaited = {};
    queues = {};
    awaited[agentOf(warp, Queue::Threads)] = now(Queue::Threads);
  }

  /// The time of an access that starts now.
  uint32_t now(Queue queue) const { return queues[static_cast<unsigned>(queue)].now; }

  void acquire(const Clock &clock) { join(seen, clock); }

  void release(Clock &clock) {
    join(clock, seen);
    for (unsigned agent = agentOf(warp, Queue::Threads); agent < fencedEntryOf(warp); ++agent)
      clock[agent] = std::max(clock[agent], awaited[agent]);
    tick();
  }

  void synchroniseLanes() { release(seen); }

  /// Makes the writes that this warp knows of visible to wgmma and bulk copies.
  void fenceProxy() {
    for (unsigned other = 0; other < warps; ++other)
      seen[fencedEntryOf(other)] =
          std::max(seen[fencedEntryOf(other)], seen[agentOf(other, Queue::Threads)]);
    seen[fencedEntryOf(warp)] = now(Queue::Threads);
    tick();
  }

  /// Returns a time that covers the work started so far and none that starts later.
  uint32_t cut(Queue queue) { return queues[static_cast<unsigned>(queue)].now++; }

  void commitGroup(Queue queue) {
    Groups &groups = queues[static_cast<unsigned>(queue)];
    groups.ends[groups.committed++ % groups.ends.size()] = cut(queue);
  }

  void waitForGroups(Queue queue, unsigned leftPending) {
    const Groups &groups = queues[static_cast<unsigned>(queue)];
    uint32_t &time = awaited[agentOf(warp, queue)];
    if (groups.committed > leftPending)
      time = std::max(time, groups.ends[(groups.committed - leftPending - 1) % groups.ends.size()]);
  }

  void join(Clock &into, const Clock &from) const {
    for (unsigned entry = 0, end = agentOf(warps - 1, Queue::Threads) + entriesPerWarp; entry < end;
         ++entry)
      into[entry] = std::max(into[entry], from[entry]);
  }

  /// What every lane of the warp knows.
  Clock seen{};
  /// What each lane knows of its own accesses. Only this warp's agents are ever above 0.
  Clock awaited{};

private:
  struct Groups {
    uint32_t now = 1;
    uint64_t committed = 0;
    std::array<uint32_t, maxPendingGroups + 1> ends{};
  };

  void tick() {
    // Time stops rather than wraps, so that an endless kernel gets no false report.
    uint32_t &time = queues[static_cast<unsigned>(Queue::Threads)].now;
    time += time != UINT32_MAX;
    awaited[agentOf(warp, Queue::Threads)] = time;
  }

  unsigned warp = 0;
  unsigned warps = 1;
  std::array<Groups, queueCount> queues;
};

} // namespace nereid::sim
