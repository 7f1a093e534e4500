// Undefined values in memory. Global memory has no twin: where nothing has written it, it holds a
// pattern.

#include "Checks/Undefined.h"
#include "Machine/Access.h"

namespace nereid::sim {
namespace {

/// Sets the twins of the `size` bytes at `address` that hold the pattern, and says if any does.
/// Only a 16-bit float tells by itself, as a NaN; other types are compared four bytes at a time.
bool findUnwritten(const Buffer &buffer, uint64_t address, uint32_t size, std::byte *twin) {
  constexpr uint32_t pattern = unwrittenPattern * 0x10001U;
  uint64_t unit = buffer.isFloat && buffer.elementSize == 2 ? 2 : 4;
  bool isFound = false;
  for (uint64_t word = address & -unit; word < address + size; word += unit) {
    const auto *bytes = std::bit_cast<const void *>(word);
    if (!contains(buffer, word, unit) || std::memcmp(bytes, &pattern, 2) != 0 ||
        (unit == 4 && std::memcmp(bytes, &pattern, 4) != 0))
      continue;
    isFound = true;
    for (uint64_t byte = std::max(word, address); byte < std::min(word + unit, address + size);
         ++byte)
      twin[byte - address] = std::byte{0xff};
  }
  return isFound;
}

bool hasSetBits(const std::byte *bytes, size_t size) {
  return std::any_of(bytes, bytes + size, [](std::byte bits) { return bits != std::byte{0}; });
}

} // namespace

void Undefined::checkAddress(Operand base, Space space, Intent intent, LaneMask lanes) {
  if (!causeOf(base))
    return;
  LaneMask undefined = 0;
  for (unsigned lane : SetBits{lanes})
    undefined |= (warp.get(twinOf(base), lane) != 0) << lane;
  // A table in shared or local memory may be read at a lane that is dropped again.
  if (undefined & ~detoured && (space <= Space::Global || intent == Intent::Write)) {
    cause = causeOf(base);
    fault(undefined & ~detoured, "becomes an address");
  }
  spoiled |= undefined;
}

void Undefined::redirect(Access &access, Intent intent) {
  Program &program = warp.program;
  UndefinedMemory &memory = program.undefinedMemory;
  if (intent == Intent::Write && spoiled & access.global)
    fault(spoiled & access.global, "is stored");
  memory.isUsed |= intent == Intent::Write && cause;
  for (unsigned lane : SetBits{access.lanes}) {
    std::byte *&host = access.host[lane];
    bool isShared = access.shared >> lane & 1;
    uint64_t offset = host - (isShared ? program.shared : program.local).data();
    UndefinedMemory::Twin &twin = isShared ? memory.shared : memory.local;
    if (access.global >> lane & 1 || offset >= twin.bits.bytes().size()) {
      host = access.clearedSpare(lane);
      const Buffer *buffer = access.global >> lane & 1 ? access.bufferOf(lane) : nullptr;
      if (buffer && intent == Intent::Read && program.options.checks.undefined &&
          findUnwritten(*buffer, access.addresses[lane], access.lengthOf(lane), host))
        cause = module.indexOf(*warp.current) + 1;
      continue;
    }
    host = twin.bits.data() + offset;
    Cause &known = twin.causes[offset / UndefinedMemory::bytesPerCause];
    if (intent == Intent::Write && cause)
      known = cause;
    else if (known && hasSetBits(host, access.size))
      cause = known;
  }
}

void Undefined::checkUpdate(const Access &access) {
  std::array<std::byte, Access::maxSize> twin{};
  for (unsigned lane : SetBits{warp.program.options.checks.undefined ? access.global : 0})
    if (const Buffer *buffer = access.bufferOf(lane);
        buffer && findUnwritten(*buffer, access.addresses[lane], access.size, twin.data())) {
      cause = module.indexOf(*warp.current) + 1;
      fault(1U << lane, "an atomic updates");
    }
}

void Undefined::copyToShared(uint32_t offset, uint32_t size, uint64_t address, uint32_t inside) {
  UndefinedMemory &memory = warp.program.undefinedMemory;
  std::byte *twin = memory.shared.bits.data() + offset;
  std::memset(twin, 0, size);
  const Buffer *buffer = inside && warp.program.options.checks.undefined
                             ? warp.program.global.find(warp.current->origin, address, inside)
                             : nullptr;
  if (buffer && findUnwritten(*buffer, address, inside, twin)) {
    memory.isUsed = true;
    memory.shared.causes[offset / UndefinedMemory::bytesPerCause] =
        module.indexOf(*warp.current) + 1;
  }
}

const std::byte *Undefined::twinInShared(uint32_t offset, uint32_t size) {
  const UndefinedMemory::Twin &twin = warp.program.undefinedMemory.shared;
  if (hasSetBits(twin.bits.data() + offset, size))
    cause = twin.causes[offset / UndefinedMemory::bytesPerCause];
  return twin.bits.data() + offset;
}

void Undefined::checkCopyFromShared(unsigned lane, uint32_t offset, uint32_t size) {
  if (hasSetBits(twinInShared(offset, size), size))
    fault(1U << lane, "is stored");
}

} // namespace nereid::sim
