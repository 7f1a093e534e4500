// What copies need of mbarriers.

#ifndef NEREID_SIMULATOR_INSTRUCTIONS_MBARRIER_H
#define NEREID_SIMULATOR_INSTRUCTIONS_MBARRIER_H

#include "Machine/Program.h"

namespace nereid::sim {

/// The mbarrier at the address that `lanes` give. Faults if there is none.
Mbarrier &findMbarrier(Warp &warp, LaneMask lanes, const Operand *address, Space space);

/// Counts arrivals by a lane, and completes the phase if they are the last.
void arriveAtMbarrier(Warp &warp, unsigned lane, Mbarrier &mbarrier, uint32_t count);

} // namespace nereid::sim

#endif // NEREID_SIMULATOR_INSTRUCTIONS_MBARRIER_H
