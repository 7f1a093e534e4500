// Remembers each warp's latest accesses to a piece of memory, and finds races with them.

#pragma once

#include "Machine/Timeline.h"

#include <memory>
#include <vector>

namespace nereid::sim {

struct Stamp {
  uint32_t time;
  /// Several, if they made the access with no synchronisation between them. None, for a wgmma.
  LaneMask lanes;
  uint32_t instruction : 24;
  uint32_t agent : 8;
};

struct Actor {
  const Timeline *timeline;
  Stamp stamp;
  uint8_t warp;
  bool isStrong;
  /// Reads through the asynchronous proxy, as wgmma and bulk copies do.
  bool needsProxyFence;
};

struct Conflict {
  enum class Kind : uint8_t { None, Unwritten, Unfenced, WithWrite, WithRead };

  Kind kind = Kind::None;
  uint8_t warp = 0;
  /// From the start of the shadowed memory.
  uint32_t offset = 0;
  const Stamp *earlier = nullptr;

  explicit operator bool() const { return kind != Kind::None; }
};

class Shadow {
public:
  /// No write is smaller than `granule`, or aligned to less.
  Shadow(uint32_t bytes, uint32_t granule);

  void clear();

  /// An unwritten byte is reported only if the read has no other conflict.
  Conflict read(const Actor &actor, uint32_t offset, uint32_t size);

  /// `before` and `after` are the bytes at `offset`: writes of equal bytes do not race.
  Conflict write(const Actor &actor, uint32_t offset, uint32_t size, const std::byte *before,
                 const std::byte *after);

private:
  enum Use : uint8_t { Write, Read, StrongWrite, StrongRead, UseCount };

  struct Cell {
    /// The warps that have a stamp of each use.
    std::array<uint32_t, UseCount> warps;
    /// The readers that saw an earlier value than the present one.
    uint32_t staleReaders;
  };

  Conflict readCell(const Actor &actor, uint32_t index);
  Conflict writeCell(const Actor &actor, uint32_t index, const std::byte *before,
                     const std::byte *after);
  Conflict findUnordered(const Actor &actor, Use use, uint32_t warps, uint32_t index) const;
  Conflict conflictWith(Use use, unsigned warp, uint32_t index) const;
  void record(const Actor &actor, Use use, uint32_t index);

  unsigned shift;
  std::vector<Cell> cells;
  /// By use, warp and cell. A table is made when it is first needed, and is never cleared.
  std::array<std::array<std::unique_ptr<Stamp[]>, maxWarps>, UseCount> stamps;
};

} // namespace nereid::sim
