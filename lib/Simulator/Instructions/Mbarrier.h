// What copies need of mbarriers.

#pragma once

#include "Machine/Program.h"

namespace nereid::sim {

/// The mbarrier at the address that `lanes` give. Faults if there is none.
Mbarrier &findMbarrier(Warp &warp, LaneMask lanes, const Operand *address, Space space);
Mbarrier &findMbarrier(Warp &warp, LaneMask lanes, uint32_t offset);

/// Counts arrivals by a lane, and completes the phase if they are the last.
void arriveAtMbarrier(Warp &warp, unsigned lane, Mbarrier &mbarrier, uint32_t count);

} // namespace nereid::sim
