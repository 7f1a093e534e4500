// Checked access to memory in any state space.

#pragma once

#include "Machine/Program.h"

namespace nereid::sim {

enum class Intent : uint8_t { Read, Write };

/// Faults unless the address is a multiple of `alignment`, a power of two.
void checkAlignment(const Warp &warp, unsigned lane, uint64_t address, uint32_t alignment);

/// The offset in shared memory of an address in that space or a generic one. Faults if the bytes
/// are outside.
uint32_t locateShared(Warp &warp, unsigned lane, Space space, uint64_t address, uint64_t size,
                      uint32_t alignment);

/// Where these bytes are on the host. Null if they are out of bounds and that is only a warning.
std::byte *locate(Warp &warp, unsigned lane, Space space, uint64_t address, uint64_t size,
                  Intent intent);

/// Reads through a generic address, for the instructions that take strings and tensor maps.
void readGeneric(Warp &warp, unsigned lane, uint64_t address, void *into, size_t size);

/// The accesses that the lanes of a warp make with one instruction. Each is aligned to its size.
class Access {
public:
  static constexpr unsigned maxSize = 32;

  /// `lengths` lets each lane touch only the start of its bytes.
  Access(Warp &warp, const Operand *address, Space space, unsigned size, Intent intent,
         LaneMask lanes, const uint32_t *lengths = nullptr);

  void countTraffic(Intent intent) const;
  void trackReads(Queue queue) const;
  /// Checks for races and writes one lane's bytes.
  void store(Actor &actor, unsigned lane, const std::byte *data) const {
    if (trackedGlobal >> lane & 1)
      return visitAs(actor).write(lane, addresses[lane], size, data);
    if (shared >> lane & 1) {
      actor.stamp.lanes = 1U << lane;
      warp.program.trackSharedWrite(warp, actor, addresses[lane] - sharedBase, size, data);
    }
    copy(host[lane], data, size);
    if (clipped >> lane & 1) [[unlikely]]
      copyClipped(lane, Intent::Write);
  }
  /// These surround an atomic's change through `host`.
  void beginUpdate(Actor &actor, unsigned lane) const;
  void endUpdate(unsigned lane, bool hasChanged) const;

  // These pass knowledge between the warps that synchronise through these addresses. A write to
  // global memory does so by itself.
  void acquireShared() const;
  void releaseShared() const;
  void acquireGlobal() const;

  /// The warp may be waiting for these bytes to change.
  void notePoll() const;

  unsigned lengthOf(unsigned lane) const { return lengths ? lengths[lane] : size; }
  /// Of a lane in `global`; null if it is out of bounds.
  const Buffer *bufferOf(unsigned lane) const;
  std::byte *clearedSpare(unsigned lane) { return (spare[lane] = {}).data(); }

  Warp &warp;
  const unsigned size;
  const LaneMask lanes;
  LaneMask shared = 0;
  LaneMask global = 0;
  /// In each lane's own space.
  Lanes<uint64_t> addresses;
  Lanes<std::byte *> host;

private:
  static void copy(std::byte *into, const std::byte *from, unsigned size) {
    // Constant sizes become single moves.
    size == 16  ? std::memcpy(into, from, 16)
    : size == 4 ? std::memcpy(into, from, 4)
                : std::memcpy(into, from, size);
  }

  bool locateTogether(Space space, Intent intent);
  void locateLane(unsigned lane, Space space, Intent intent);
  void copyClipped(unsigned lane, Intent intent) const;
  void checkViews(Intent intent);
  GlobalRaces::Visit &visitAs(const Actor &actor) const {
    return visit ? *visit : visit.emplace(warp, actor);
  }

  const uint32_t *lengths;
  /// That of all lanes, if they have one.
  const Buffer *commonBuffer = nullptr;
  mutable std::optional<GlobalRaces::Visit> visit;
  LaneMask trackedGlobal = 0;
  /// Lanes that are out of bounds, with a warning, and work on `spare` instead.
  LaneMask clipped = 0;
  alignas(maxSize) Lanes<std::array<std::byte, maxSize>> spare;
};

} // namespace nereid::sim
