// Schedules the warps of one multiprocessor, an instruction at a time.

#pragma once

#include "Caches.h"
#include "Fitted.h"
#include "Path.h"

namespace nereid::timing {

/// What one execution of an instruction costs in memory, on average.
struct Cost {
  /// Cycles of the pipe that shared memory and L1 have in common, and of the link to L2.
  float passes = 0, linkCycles = 0;
  float latency = 0;
  float l2Bytes = 0, dramBytes = 0;
  /// How much longer they take than as many bytes in whole cache lines.
  float l2Waste = 1, dramWaste = 1;
  bool isActive = true;
};

struct WarpWork {
  std::vector<Visit> path;
  /// By instruction.
  std::vector<Cost> costs;
};

using ByResource = std::array<double, resourceCount>;

std::vector<Cost> findCosts(const Code &code, const Gpu &gpu,
                            std::span<const sim::TracedLine> lines,
                            std::span<const sim::Tally> tallies, std::span<const Misses> misses);

struct Schedule {
  /// From the start of a program to the start of the next in its place.
  double cycles = 0;
  /// By instruction, the time that warps spent on it or waiting for it, in proportion.
  std::vector<ByResource> blame;
};

/// Runs `resident` copies of a program together. With `refills`, each is followed by two more, and
/// the middle one is measured.
Schedule schedule(const Code &code, const Gpu &gpu, std::span<const WarpWork> warps,
                  unsigned resident, bool refills, double memorySlowness);

} // namespace nereid::timing
