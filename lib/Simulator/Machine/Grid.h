// Spreads the programs of a launch over host threads, which exist only while it runs.

#pragma once

#include "Module.h"

namespace nereid::sim {

/// How many programs the largest simulated GPU holds at once. No more are ever live here, so a
/// kernel that needs more is a deadlock, as it is on a GPU.
uint64_t residentPrograms(const Module &module, const Launch &launch);

/// Returns one entry, or for a profile one for each of the module's locations.
std::vector<Counters> runGrid(const Module &module, const Launch &launch, const Options &options,
                              Host &host);

/// Throws std::invalid_argument for a launch that a GPU would refuse.
void validate(const Module &module, const Launch &launch);

} // namespace nereid::sim
