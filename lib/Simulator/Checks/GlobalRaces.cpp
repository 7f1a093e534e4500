#include "Checks/GlobalRaces.h"

#include "Machine/Program.h"

namespace nereid::sim {

using enum AccessHistory::Plane;

void AccessHistory::Page::set(unsigned plane, uint32_t cell, uint32_t value) {
  if (!planes[plane] && value) [[unlikely]]
    planes[plane] = std::make_unique<uint32_t[]>(pageBytes >> shift);
  if (planes[plane])
    planes[plane][cell] = value;
}

void AccessHistory::Page::split(unsigned newShift) {
  for (std::unique_ptr<uint32_t[]> &plane : planes) {
    if (!plane)
      continue;
    auto finer = std::make_unique_for_overwrite<uint32_t[]>(pageBytes >> newShift);
    for (uint32_t cell = 0; cell < pageBytes >> newShift; ++cell)
      finer[cell] = plane[cell >> (shift - newShift)];
    plane = std::move(finer);
  }
  shift = newShift;
}

AccessHistory::Page &AccessHistory::pageAt(uint64_t number) {
  std::lock_guard lock(mutex);
  return pages[number];
}

GlobalRaces::GlobalRaces(AccessHistory &history, Program &program)
    : history(history), program(program), states(program.warps.size()) {
  knowledge.reserve(program.warps.size());
  for (Warp &warp : program.warps)
    knowledge.emplace_back(history.graph, warp.timeline, knowledge, warp.index);
}

void GlobalRaces::start() {
  for (Knowledge &ofWarp : knowledge)
    ofWarp.start(program.index);
  std::ranges::fill(states, WarpState{});
}

Knowledge &GlobalRaces::knowledgeOf(const Warp &warp) { return knowledge[warp.index]; }

void GlobalRaces::beginTile(const Warp &warp) {
  states[warp.index] = {0, history.records.size() - 1};
}

void GlobalRaces::endTile(const Warp &warp) { states[warp.index].beforeTile.reset(); }

GlobalRaces::Visit::Visit(Warp &warp, const Actor &actor)
    : warp(warp), races(*warp.program.races), knowledge(races.knowledgeOf(warp)),
      isStrong(actor.isStrong), isAtomicInProgramOnly(warp.current->hasProgramScope) {
  AccessHistory::Record record{warp.program.index, warp.index, actor.stamp.time,
                               actor.stamp.instruction, actor.stamp.agent};
  uint32_t &latest = races.states[warp.index].latestRecord;
  if (!latest || races.history.records[latest] != record)
    latest = races.history.records.add(record);
  mark = latest * warpSize;
}

void GlobalRaces::Visit::hold(uint64_t address) {
  uint64_t number = address / AccessHistory::pageBytes;
  if (page && number == pageNumber)
    return;
  lock = {};
  auto &[recentNumber, recent] = races.recentPages[number * 0x9e3779b97f4a7c15 >> 56];
  if (!recent || recentNumber != number)
    recent = &races.history.pageAt(number);
  recentNumber = pageNumber = number;
  page = recent;
  lock = std::unique_lock(page->mutex);
}

template <typename Action>
[[gnu::always_inline]] inline void GlobalRaces::Visit::forEachCell(unsigned lane, uint64_t address,
                                                                   uint32_t size, Action action) {
  mark = mark / warpSize * warpSize + lane;
  unsigned shift = std::countr_zero(address | size);
  for (uint64_t end = address + size; address < end; address += 1ULL << page->shift) {
    hold(address);
    if (shift < page->shift) [[unlikely]]
      page->split(shift);
    cell = address % AccessHistory::pageBytes >> page->shift;
    action(address);
  }
}

unsigned GlobalRaces::Visit::distanceTo(Mark earlier) const {
  const AccessHistory::Record &record = recordOf(earlier);
  return record.program != warp.program.index ? 2 : record.warp != warp.index;
}

bool GlobalRaces::Visit::followsInProgram(Mark earlier) const {
  const AccessHistory::Record &record = recordOf(earlier);
  return record.program == warp.program.index &&
         (record.time <= warp.timeline.seen[record.agent] ||
          (earlier % warpSize == mark % warpSize &&
           record.time <= warp.timeline.awaited[record.agent]));
}

bool GlobalRaces::Visit::follows(Mark earlier) {
  if (earlier / warpSize == followed || followsInProgram(earlier))
    return true;
  const AccessHistory::Record &record = recordOf(earlier);
  bool isUnchecked = record.program != warp.program.index && !warp.program.options.checks.races;
  if (!isUnchecked && !knowledge.follows(record.program, record.agent, record.time))
    return false;
  followed = earlier / warpSize;
  return true;
}

/// Inductor updates a tensor in place by passing it twice. Threads that hold unused copies of an
/// element then read it while its owner writes it.
bool GlobalRaces::Visit::isExcused(Mark earlier, Plane use, bool isWrite) const {
  if (warp.program.options.globalRaces || distanceTo(earlier) == 2 ||
      use != (isWrite ? Read : Write))
    return false;
  const Instruction &other = warp.module.code[recordOf(earlier).instruction];
  auto isCopy = [&](Mark read) {
    return read && distanceTo(read) < 2 &&
           &warp.module.code[recordOf(read).instruction] == (isWrite ? &other : warp.current);
  };
  return other.origin != warp.current->origin && isCopy(page->get(Read, cell)) &&
         (!isWrite || isCopy(page->get(Read + 1, cell)));
}

[[gnu::always_inline]] inline void GlobalRaces::Visit::expectOrdered(Plane use, bool isWrite) {
  if (!page->planes[use])
    return;
  for (Mark earlier : {page->get(use, cell), page->get(use + 1, cell)}) {
    if (!earlier)
      continue;
    if (isStrong && use >= StrongWrite &&
        (distanceTo(earlier) < 2 ||
         !(isAtomicInProgramOnly ||
           warp.module.code[recordOf(earlier).instruction].hasProgramScope)))
      continue;
    if (!follows(earlier) && !isExcused(earlier, use, isWrite))
      report(earlier, use, isWrite);
  }
}

[[gnu::always_inline]] inline void GlobalRaces::Visit::remember(Plane use) {
  Mark latest = page->get(use, cell);
  page->set(use, cell, mark);
  if (!latest || latest == mark || followsInProgram(latest))
    return;
  Mark earlier = page->get(use + 1, cell);
  if (!earlier || distanceTo(latest) >= distanceTo(earlier) || followsInProgram(earlier))
    page->set(use + 1, cell, latest);
}

inline void GlobalRaces::Visit::readCell() {
  expectOrdered(StrongWrite, false);
  // Writers of equal bytes may each read them back, and not all of them are on record.
  if (!page->get(Write + 1, cell))
    expectOrdered(Write, false);
  remember(isStrong ? StrongRead : Read);
}

inline void GlobalRaces::Visit::writeCell(bool hasChanged) {
  Mark written = page->get(Write, cell);
  if (hasChanged) {
    const std::optional<uint32_t> &beforeTile = races.states[warp.index].beforeTile;
    if (beforeTile && written / warpSize > *beforeTile && distanceTo(written) == 0)
      report(written, Write, true);
    for (Plane use : {Write, Read, StrongRead})
      expectOrdered(use, true);
  }
  expectOrdered(StrongWrite, true);
  if (!isStrong && hasChanged) {
    // What is cleared comes before this write, and so before whatever follows the write.
    for (unsigned plane = Write; plane <= Released; ++plane)
      if (page->planes[plane] &&
          (plane != Read || (page->get(Read, cell) && distanceTo(page->get(Read, cell)) == 2)))
        page->planes[plane][cell] = 0;
  }
  remember(isStrong ? StrongWrite : Write);
  if (!isStrong)
    return;
  if (!releasing) {
    releasing = warp.current->releases ? knowledge.release() : knowledge.fenced;
    joined = {0, *releasing};
  }
  if (Node before = page->get(Released, cell); before != joined.first)
    joined = {before, races.history.graph.join(before, *releasing)};
  page->set(Released, cell, joined.second);
}

void GlobalRaces::Visit::read(unsigned lane, uint64_t address, uint32_t size) {
  forEachCell(lane, address, size, [&](uint64_t) { readCell(); });
}

void GlobalRaces::Visit::acquire(uint64_t address, uint32_t size) {
  forEachCell(mark % warpSize, address, size, [&](uint64_t) {
    Node node = page->get(Released, cell);
    warp.current->acquires ? knowledge.acquire(node) : knowledge.observe(node);
  });
}

void GlobalRaces::Visit::write(unsigned lane, uint64_t address, uint32_t size,
                               const std::byte *data) {
  forEachCell(lane, address, size, [&](uint64_t at) {
    auto move = [&]<size_t Size>() {
      using Bytes = std::array<std::byte, Size>;
      auto *memory = std::bit_cast<Bytes *>(at);
      const auto *wanted = reinterpret_cast<const Bytes *>(data + (at - address));
      bool hasChanged = std::memcmp(memory, wanted, Size) != 0;
      *memory = *wanted;
      return hasChanged;
    };
    writeCell(page->shift == 4   ? move.operator()<16>()
              : page->shift == 3 ? move.operator()<8>()
              : page->shift == 2 ? move.operator()<4>()
              : page->shift == 1 ? move.operator()<2>()
                                 : move.operator()<1>());
  });
}

/// No other thread can tell that an atomic has run if it changed nothing, so it only reads.
void GlobalRaces::Visit::update(unsigned lane, uint64_t address, uint32_t size, bool hasChanged) {
  acquire(address, size);
  forEachCell(lane, address, size, [&](uint64_t) { hasChanged ? writeCell(true) : readCell(); });
}

void GlobalRaces::Visit::report(Mark earlier, Plane use, bool isWrite) const {
  const AccessHistory::Record &record = recordOf(earlier);
  Stamp stamp{record.time, 1U << earlier % warpSize, record.instruction, record.agent};
  Conflict conflict{use == Write || use == StrongWrite ? Conflict::Kind::WithWrite
                                                       : Conflict::Kind::WithRead,
                    static_cast<uint8_t>(record.warp), 0, &stamp};
  uint64_t address = pageNumber * AccessHistory::pageBytes + (uint64_t{cell} << page->shift);
  warp.program.reportGlobal(warp, mark % warpSize, conflict, isWrite, address, record.program);
}

} // namespace nereid::sim
