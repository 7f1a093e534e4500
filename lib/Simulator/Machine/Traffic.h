// What the accesses of one instruction would cost a GPU's memory system.

#pragma once

#include "Machine/Warp.h"

namespace nereid::sim {

constexpr unsigned sectorBytes = 32;
constexpr unsigned wavefrontBytes = 128;

/// Each address is aligned to `size`.
void countSectors(Counters &counters, const Lanes<uint64_t> &addresses, LaneMask lanes,
                  unsigned size);

/// With `broadcasts`, neighbouring lanes that read the same wide value share their place in a pass.
void countWavefronts(Counters &counters, const Lanes<uint64_t> &addresses, LaneMask lanes,
                     unsigned size, bool broadcasts);

/// For hardware that moves whole rows, and meets no bank conflicts.
void countBulkSectors(Counters &counters, uint64_t address, uint64_t size);
void countBulkWavefronts(Counters &counters, uint64_t size);

} // namespace nereid::sim
