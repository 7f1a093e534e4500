#include "Machine/Traffic.h"

namespace nereid::sim {
namespace {

constexpr unsigned bankBytes = 4;

bool neighboursAgree(const Lanes<uint64_t> &addresses, LaneMask lanes, unsigned distance) {
  for (unsigned lane : SetBits{lanes})
    if (lanes >> (lane ^ distance) & 1 && addresses[lane] != addresses[lane ^ distance])
      return false;
  return true;
}

/// The most distinct words that these lanes want from one bank. A unit is the banks of one access.
unsigned countPasses(const Lanes<uint64_t> &addresses, LaneMask lanes, unsigned unitShift) {
  unsigned unitMask = (wavefrontBytes >> unitShift) - 1;
  uint32_t usedUnits = 0;
  Lanes<uint64_t> first;
  Lanes<uint64_t> others;
  unsigned otherCount = 0;
  Lanes<uint8_t> extra{};
  unsigned passes = 1;
  for (unsigned lane : SetBits{lanes}) {
    uint64_t word = addresses[lane] >> unitShift;
    unsigned unit = word & unitMask;
    if (!(usedUnits >> unit & 1)) {
      usedUnits |= 1U << unit;
      first[unit] = word;
    } else if (first[unit] != word &&
               !std::count(others.begin(), others.begin() + otherCount, word)) {
      others[otherCount++] = word;
      passes = std::max(passes, ++extra[unit] + 1U);
    }
  }
  return passes;
}

} // namespace

void countSectors(Counters &counters, const Lanes<uint64_t> &addresses, LaneMask lanes,
                  unsigned size) {
  Lanes<uint64_t> sorted;
  unsigned count = 0;
  for (unsigned lane : SetBits{lanes})
    sorted[count++] = addresses[lane];
  if (!std::is_sorted(sorted.begin(), sorted.begin() + count))
    std::sort(sorted.begin(), sorted.begin() + count);
  unsigned sectors = 1;
  unsigned distinct = 1;
  for (unsigned index = 1; index < count; ++index) {
    sectors += sorted[index] / sectorBytes != sorted[index - 1] / sectorBytes;
    distinct += sorted[index] != sorted[index - 1];
  }
  counters.globalSectors += sectors;
  counters.idealGlobalSectors += (distinct * size + sectorBytes - 1) / sectorBytes;
}

void countWavefronts(Counters &counters, const Lanes<uint64_t> &addresses, LaneMask lanes,
                     unsigned size, bool broadcasts) {
  // Wide accesses are served by half or quarter warps, and only lanes of one part can conflict.
  unsigned unitShift = std::countr_zero(std::max(size, bankBytes));
  unsigned width = wavefrontBytes >> unitShift;
  if (broadcasts && width < warpSize &&
      (neighboursAgree(addresses, lanes, 1) || neighboursAgree(addresses, lanes, 2)))
    width *= 2;
  for (unsigned first = 0; first < warpSize; first += width)
    if (LaneMask part = lanes & lowBits(width) << first) {
      counters.sharedWavefronts += countPasses(addresses, part, unitShift);
      ++counters.idealSharedWavefronts;
    }
}

void countBulkSectors(Counters &counters, uint64_t address, uint64_t size) {
  counters.globalSectors += alignUp(address % sectorBytes + size, sectorBytes) / sectorBytes;
  counters.idealGlobalSectors += alignUp(size, sectorBytes) / sectorBytes;
}

void countBulkWavefronts(Counters &counters, uint64_t size) {
  uint64_t passes = alignUp(size, wavefrontBytes) / wavefrontBytes;
  counters.sharedWavefronts += passes;
  counters.idealSharedWavefronts += passes;
}

} // namespace nereid::sim
