#include "Machine/Access.h"

#include "Machine/Traffic.h"

namespace nereid::sim {
namespace {

std::string nameAccess(Intent intent, uint64_t size) {
  return (intent == Intent::Read ? "a read of " : "a write of ") + std::to_string(size) +
         (size == 1 ? " byte at " : " bytes at ");
}

/// The bytes of a space other than the global one.
std::span<const std::byte> bytesOf(const Warp &warp, unsigned lane, Space space) {
  const Program &program = warp.program;
  if (space == Space::Shared)
    return program.shared.bytes();
  if (space == Space::Local)
    return program.local.bytes().subspan(size_t{warp.threadOf(lane)} * warp.module.localBytes,
                                         warp.module.localBytes);
  return space == Space::Const ? warp.module.constSpace
                               : program.launch.parameters.first(warp.module.parameterBytes);
}

/// A storage that is mapped from a file may start at any byte, but its copy on a GPU would not. So
/// a single element counts as aligned if it is within its storage.
uint64_t skewOf(Warp &warp, uint64_t address, uint64_t size) {
  const Buffer *buffer = warp.program.global.find(warp.current->origin, address, size);
  return buffer && buffer->elementSize == size ? buffer->begin % size : 0;
}

std::byte *locateGlobal(Warp &warp, unsigned lane, uint64_t address, uint64_t size, Intent intent) {
  Program &program = warp.program;
  uint32_t origin = warp.current->origin;
  const Buffer *buffer = program.global.find(origin, address, size);
  if (buffer && (buffer->writable || intent == Intent::Read)) {
    if (program.observer && intent == Intent::Write)
      program.observer->overwrite(std::bit_cast<std::byte *>(address), size);
    return std::bit_cast<std::byte *>(address);
  }
  if (program.options.warnOutOfBounds && program.warnings.contains(warp.current->ptxLine))
    return nullptr;

  // Name the first byte that is outside, which a vector may have in its middle.
  const Buffer *meant = program.global.nearest(origin, address);
  uint64_t inside =
      !buffer && meant && contains(*meant, address, 1) ? meant->begin + meant->size - address : 0;
  std::string what = nameAccess(intent, size - inside) +
                     program.global.describe(origin, address + inside) +
                     (buffer  ? " and is read-only"
                      : meant ? ""
                              : ", which is in no tensor");
  if (!program.options.warnOutOfBounds)
    warp.fault(FaultKind::OutOfBounds, lane, what);
  program.warnings.emplace(warp.current->ptxLine,
                           warp.describe(FaultKind::OutOfBounds, lane, what));
  return nullptr;
}

} // namespace

void checkAlignment(const Warp &warp, unsigned lane, uint64_t address, uint32_t alignment) {
  if (uint64_t excess = address & (alignment - 1))
    warp.fault(FaultKind::Misaligned, lane,
               "this access needs an address that is a multiple of " + std::to_string(alignment) +
                   ", and is " + std::to_string(excess) + " bytes past one");
}

std::byte *locate(Warp &warp, unsigned lane, Space space, uint64_t address, uint64_t size,
                  Intent intent) {
  if (space == Space::Generic)
    space = spaceOf(address);
  if (space == Space::Global)
    return locateGlobal(warp, lane, address, size, intent);
  if (space == Space::Shared &&
      (warp.program.blockCount > 1 || static_cast<uint32_t>(address) >> sharedRankShift == 1))
    return warp.program.shared.data() + warp.program.offsetInCluster(warp, lane, address, size);

  std::span<const std::byte> bytes = bytesOf(warp, lane, space);
  uint32_t offset = static_cast<uint32_t>(address) - (space == Space::Shared ? sharedBase : 0);
  bool isReadOnly = intent == Intent::Write && space >= Space::Const;
  if (isReadOnly || size > bytes.size() || offset > bytes.size() - size) {
    constexpr const char *names[] = {"", "", "shared", "local", "constant", "parameter"};
    warp.fault(
        FaultKind::OutOfBounds, lane,
        nameAccess(intent, size) + "offset " + std::to_string(static_cast<int32_t>(offset)) +
            " of " + names[static_cast<size_t>(space)] + " memory, which " +
            (isReadOnly ? "is read-only" : "has " + std::to_string(bytes.size()) + " bytes"));
  }
  return const_cast<std::byte *>(bytes.data()) + offset;
}

uint32_t locateShared(Warp &warp, unsigned lane, Space space, uint64_t address, uint64_t size,
                      uint32_t alignment) {
  if (space == Space::Generic && spaceOf(address) != Space::Shared)
    warp.fault(FaultKind::OutOfBounds, lane, "this instruction needs an address in shared memory");
  checkAlignment(warp, lane, address, alignment);
  return warp.program.offsetInCluster(warp, lane, address, size);
}

void readGeneric(Warp &warp, unsigned lane, uint64_t address, void *into, size_t size) {
  if (const std::byte *bytes = locate(warp, lane, Space::Generic, address, size, Intent::Read))
    std::memcpy(into, bytes, size);
  else
    std::memset(into, 0, size);
}

Access::Access(Warp &warp, const Operand *address, Space space, unsigned size, Intent intent,
               LaneMask lanes, const uint32_t *lengths)
    : warp(warp), size(size), lanes(lanes), lengths(lengths) {
  uint64_t offset = warp.literal(address[1]);
  uint64_t mask = space <= Space::Global ? ~0ULL : UINT32_MAX;
  auto fill = [&](const auto *bases) {
    for (unsigned lane = 0; lane < warpSize; ++lane)
      addresses[lane] = (bases[lane] + offset) & mask;
  };
  address[0].isWide() ? fill(warp.lanesOf<uint64_t>(address[0]))
                      : fill(warp.lanesOf<uint32_t>(address[0]));

  bool isOnTwins = warp.undefined && warp.undefined->isOnTwins;
  if (isOnTwins)
    warp.undefined->checkAddress(address[0], space, intent, lanes);
  if (lanes && !locateTogether(space, intent))
    for (unsigned lane : SetBits{lanes})
      locateLane(lane, space, intent);

  if (isOnTwins) {
    warp.undefined->redirect(*this, intent);
    shared = global = clipped = 0;
    return;
  }
  Program &program = warp.program;
  if (global && program.global.hasViews(warp.current->origin)) [[unlikely]]
    checkViews(intent);
  if (program.races && program.global.mayBeWritten(warp.current->origin))
    trackedGlobal = global & ~clipped;
  program.activity.readGlobal |= global != 0;
  warp.chargeSteps(std::popcount(lanes));
}

/// The usual case, in which one test of bounds and one of alignment serve all lanes.
bool Access::locateTogether(Space space, Intent intent) {
  uint64_t low = ~0ULL;
  uint64_t high = 0;
  uint64_t bits = 0;
  for (unsigned lane : SetBits{lanes}) {
    low = std::min(low, addresses[lane]);
    high = std::max(high, addresses[lane]);
    bits |= addresses[lane];
  }
  if (bits & (size - 1) || space == Space::Local ||
      (space == Space::Shared && warp.program.blockCount > 1))
    return false;

  uint64_t base = 0;
  if (space <= Space::Global) {
    const Buffer *buffer = spaceOf(low) == Space::Global
                               ? warp.program.global.find(warp.current->origin, low, size)
                               : nullptr;
    if (!buffer || !contains(*buffer, high, size) ||
        (intent == Intent::Write && (!buffer->writable || warp.program.observer)))
      return false;
    global = lanes;
    commonBuffer = buffer;
  } else {
    std::span<const std::byte> bytes = bytesOf(warp, 0, space);
    uint64_t first = space == Space::Shared ? sharedBase : 0;
    if (low < first || high - first + size > bytes.size() ||
        (intent == Intent::Write && space != Space::Shared))
      return false;
    base = reinterpret_cast<uint64_t>(bytes.data()) - first;
    shared = space == Space::Shared ? lanes : 0;
  }
  for (unsigned lane = 0; lane < warpSize; ++lane)
    host[lane] = std::bit_cast<std::byte *>(base + addresses[lane]);
  return true;
}

void Access::locateLane(unsigned lane, Space space, Intent intent) {
  if (space == Space::Generic) {
    space = spaceOf(addresses[lane]);
    addresses[lane] -= windowOf(space);
  }
  uint64_t skew = space == Space::Global ? skewOf(warp, addresses[lane], size) : 0;
  checkAlignment(warp, lane, addresses[lane] - skew, size);
  shared |= (space == Space::Shared) << lane;
  global |= (space == Space::Global) << lane;
  host[lane] = locate(warp, lane, space, addresses[lane], lengthOf(lane), intent);
  if (space == Space::Shared)
    addresses[lane] = sharedBase + (host[lane] - warp.program.shared.data());
  if (!host[lane]) {
    clipped |= 1U << lane;
    host[lane] = clearedSpare(lane);
    copyClipped(lane, Intent::Read);
  }
}

const Buffer *Access::bufferOf(unsigned lane) const {
  return commonBuffer ? commonBuffer
         : clipped >> lane & 1
             ? nullptr
             : warp.program.global.find(warp.current->origin, addresses[lane], lengthOf(lane));
}

void Access::checkViews(Intent intent) {
  Program &program = warp.program;
  for (unsigned lane : SetBits{global & ~clipped}) {
    std::optional<uint64_t> stray =
        program.global.findOutsideViews(warp.current->origin, addresses[lane], lengthOf(lane));
    if (!stray)
      continue;
    std::string what = nameAccess(intent, addresses[lane] + lengthOf(lane) - *stray) +
                       program.global.describe(warp.current->origin, *stray) +
                       ", but this is no element of the view that was passed";
    if (!program.options.warnOutOfBounds)
      warp.fault(FaultKind::OutOfBounds, lane, what);
    program.warnings.try_emplace(warp.current->ptxLine,
                                 warp.describe(FaultKind::OutOfBounds, lane, what));
    return;
  }
}

/// A vector that straddles the end of a tensor keeps the elements that are inside.
void Access::copyClipped(unsigned lane, Intent intent) const {
  const Buffer *buffer = warp.program.global.nearest(warp.current->origin, addresses[lane]);
  if (!buffer || (intent == Intent::Write && (!buffer->writable || warp.program.observer)))
    return;
  for (unsigned byte = 0; byte < lengthOf(lane); ++byte) {
    if (!contains(*buffer, addresses[lane] + byte, 1))
      continue;
    auto *real = std::bit_cast<std::byte *>(addresses[lane] + byte);
    if (intent == Intent::Read)
      host[lane][byte] = *real;
    else
      *real = host[lane][byte];
  }
}

void Access::countTraffic(Intent intent) const {
  if (global)
    countSectors(*warp.counters, addresses, global, size);
  if (Observer *observer = warp.program.observer) [[unlikely]]
    for (unsigned lane : SetBits{global})
      observer->touch(warp, addresses[lane], lengthOf(lane));
  if (shared)
    countWavefronts(*warp.counters, addresses, shared, size, intent == Intent::Read);
}

void Access::trackReads(Queue queue) const {
  if (!(shared | trackedGlobal) || warp.program.observer)
    return;
  Actor actor = warp.actor(queue);
  for (unsigned lane : SetBits{shared | trackedGlobal}) {
    actor.stamp.lanes = 1U << lane;
    if (shared >> lane & 1)
      warp.program.trackSharedRead(warp, actor, addresses[lane] - sharedBase, size);
    else
      visitAs(actor).read(lane, addresses[lane], lengthOf(lane));
  }
}

void Access::beginUpdate(Actor &actor, unsigned lane) const {
  actor.stamp.lanes = 1U << lane;
  if (trackedGlobal >> lane & 1) {
    visitAs(actor).hold(addresses[lane]);
  } else if (shared >> lane & 1) {
    warp.program.trackSharedRead(warp, actor, addresses[lane] - sharedBase, size);
    warp.program.trackSharedWrite(warp, actor, addresses[lane] - sharedBase, size, host[lane]);
  }
}

void Access::endUpdate(unsigned lane, bool hasChanged) const {
  if (visit && trackedGlobal >> lane & 1)
    visit->update(lane, addresses[lane], size, hasChanged);
  if (clipped >> lane & 1)
    copyClipped(lane, Intent::Write);
}

void Access::acquireShared() const {
  for (unsigned lane : SetBits{shared}) {
    auto released = warp.program.released.find(addresses[lane]);
    if (released == warp.program.released.end())
      continue;
    if (warp.current->acquires)
      warp.timeline.acquire(released->second);
    else
      warp.timeline.join(warp.observed ? *warp.observed : warp.observed.emplace(),
                         released->second);
  }
}

void Access::releaseShared() const {
  for (unsigned lane : SetBits{shared}) {
    if (warp.current->releases)
      warp.timeline.release(warp.program.released[addresses[lane]]);
    else if (warp.fenced)
      warp.timeline.join(warp.program.released[addresses[lane]], *warp.fenced);
  }
}

void Access::acquireGlobal() const {
  for (unsigned lane : SetBits{trackedGlobal})
    visitAs(warp.actor(Queue::Threads)).acquire(addresses[lane], size);
}

void Access::notePoll() const {
  warp.notePoll();
  Activity &activity = warp.program.activity;
  activity.polledGlobal |= global != 0;
  for (unsigned lane : SetBits{global & ~clipped})
    activity.watch(host[lane], size);
}

} // namespace nereid::sim
