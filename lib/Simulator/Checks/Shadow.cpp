#include "Checks/Shadow.h"

#include <cstring>

namespace nereid::sim {
namespace {

bool isSynchronised(const Stamp &stamp, const Actor &actor) {
  return stamp.time <= actor.timeline->seen[stamp.agent];
}

bool isOwn(const Stamp &stamp, const Actor &actor) {
  return stamp.time <= actor.timeline->awaited[stamp.agent];
}

/// Whether the access of every lane in the stamp happened before the actor's.
bool followsAll(const Stamp &stamp, const Actor &actor) {
  return isSynchronised(stamp, actor) ||
         (isOwn(stamp, actor) && !(stamp.lanes & ~actor.stamp.lanes));
}

bool followsAny(const Stamp &stamp, const Actor &actor) {
  return isSynchronised(stamp, actor) ||
         (isOwn(stamp, actor) && (stamp.lanes & actor.stamp.lanes || !actor.stamp.lanes));
}

} // namespace

Shadow::Shadow(uint32_t bytes, uint32_t granule)
    : shift(std::countr_zero(granule)), cells(alignUp(bytes, granule) / granule) {}

void Shadow::clear() { std::ranges::fill(cells, Cell{}); }

inline Conflict Shadow::conflictWith(Use use, unsigned warp, uint32_t index) const {
  bool isWrite = use == Write || use == StrongWrite;
  return {isWrite ? Conflict::Kind::WithWrite : Conflict::Kind::WithRead,
          static_cast<uint8_t>(warp), index << shift, &stamps[use][warp][index]};
}

inline Conflict Shadow::findUnordered(const Actor &actor, Use use, uint32_t warps,
                                      uint32_t index) const {
  for (unsigned warp : SetBits{warps})
    if (!followsAll(stamps[use][warp][index], actor))
      return conflictWith(use, warp, index);
  return {};
}

[[gnu::always_inline]] inline void Shadow::record(const Actor &actor, Use use, uint32_t index) {
  std::unique_ptr<Stamp[]> &table = stamps[use][actor.warp];
  if (!table) [[unlikely]]
    table = std::make_unique_for_overwrite<Stamp[]>(cells.size());
  Stamp &stamp = table[index];
  uint32_t &warps = cells[index].warps[use];
  LaneMask lanes = actor.stamp.lanes;
  if (warps >> actor.warp & 1 && !isSynchronised(stamp, actor)) {
    if (stamp.agent == actor.stamp.agent)
      lanes |= stamp.lanes;
    else if (use == Read && !isOwn(stamp, actor))
      return; // The asynchronous read that is on record outlasts this one.
  }
  stamp = actor.stamp;
  stamp.lanes = lanes;
  warps |= 1U << actor.warp;
}

[[gnu::always_inline]] inline Conflict Shadow::readCell(const Actor &actor, uint32_t index) {
  const Cell &cell = cells[index];
  if (cell.warps[StrongWrite] && !actor.isStrong)
    if (Conflict conflict = findUnordered(actor, StrongWrite, cell.warps[StrongWrite], index))
      return conflict;

  // The writers on record all wrote the same bytes, so it is enough to follow one of them.
  Conflict conflict;
  if (!cell.warps[Write] && !cell.warps[StrongWrite])
    conflict = {Conflict::Kind::Unwritten, 0, index << shift, nullptr};
  for (unsigned warp : SetBits{cell.warps[Write]}) {
    const Stamp &stamp = stamps[Write][warp][index];
    if (!followsAny(stamp, actor)) {
      conflict = conflictWith(Write, warp, index);
    } else if (actor.needsProxyFence && stamp.agent == agentOf(warp, Queue::Threads) &&
               stamp.time > actor.timeline->seen[fencedEntryOf(warp)]) {
      conflict = conflictWith(Write, warp, index);
      conflict.kind = Conflict::Kind::Unfenced;
    } else {
      conflict = {};
      break;
    }
  }
  record(actor, actor.isStrong ? StrongRead : Read, index);
  return conflict;
}

[[gnu::always_inline]] inline Conflict Shadow::writeCell(const Actor &actor, uint32_t index,
                                                         const std::byte *before,
                                                         const std::byte *after) {
  Cell &cell = cells[index];
  bool isDuplicate = false;
  if (Conflict conflict = findUnordered(actor, Write, cell.warps[Write], index)) {
    if (std::memcmp(before, after, size_t{1} << shift) != 0)
      return conflict;
    isDuplicate = true;
  }
  if (Conflict conflict =
          findUnordered(actor, Read, isDuplicate ? cell.staleReaders : cell.warps[Read], index))
    return conflict;
  if (actor.isStrong) {
    record(actor, StrongWrite, index);
    return {};
  }
  for (Use use : {StrongWrite, StrongRead})
    if (Conflict conflict = findUnordered(actor, use, cell.warps[use], index))
      return conflict;

  if (!isDuplicate) {
    // A read by the writing thread itself stays on record: a duplicate write would race with it.
    for (unsigned warp : SetBits{cell.warps[Read]})
      cell.warps[Read] ^= isSynchronised(stamps[Read][warp][index], actor) << warp;
    cell = {{0, cell.warps[Read], 0, 0}, cell.warps[Read]};
  }
  record(actor, Write, index);
  return {};
}

Conflict Shadow::read(const Actor &actor, uint32_t offset, uint32_t size) {
  Conflict unwritten;
  for (uint32_t index = offset >> shift, last = (offset + size - 1) >> shift; index <= last;
       ++index)
    if (Conflict conflict = readCell(actor, index)) [[unlikely]] {
      if (conflict.kind != Conflict::Kind::Unwritten)
        return conflict;
      if (!unwritten)
        unwritten = conflict;
    }
  return unwritten;
}

Conflict Shadow::write(const Actor &actor, uint32_t offset, uint32_t size, const std::byte *before,
                       const std::byte *after) {
  for (uint32_t done = 0; done + (1U << shift) <= size; done += 1U << shift)
    if (Conflict conflict = writeCell(actor, (offset + done) >> shift, before + done, after + done))
        [[unlikely]]
      return conflict;
  return {};
}

} // namespace nereid::sim
