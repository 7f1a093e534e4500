// Where a launch's reads are served from, starting with empty caches.

#pragma once

#include "Sass.h"

namespace nereid::timing {

constexpr double sectorBytes = 32;

/// Shares of the sectors that one line asks for.
struct Misses {
  /// If it may use L1 at all.
  float ofL1 = 1;
  float ofL2 = 1;
};

struct Residence {
  uint64_t programs;
  /// On one multiprocessor, and on all at once.
  unsigned perProcessor;
  uint64_t concurrent;
  unsigned sharedBytes;
};

/// By line. Programs that touch the same sector first in a tensor are taken to share all of their
/// part of it.
std::vector<Misses> findMisses(const sim::Tracer &tracer, const sim::Launch &launch,
                               sim::Host &host, const Gpu &gpu, const Residence &residence,
                               const sim::ProgramTrace &typical);

} // namespace nereid::timing
