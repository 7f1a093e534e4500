// Maps how often a warp ran each line of PTX onto the blocks of the machine code.

#pragma once

#include "Sass.h"

namespace nereid::timing {

/// One pass through a block, which stands for `weight` of them.
struct Visit {
  uint32_t block;
  float weight;
};

/// How a long loop is shortened: the trips that count once, and then those that stand for the rest.
struct Detail {
  unsigned warmingTrips, measuredTrips;
};

class BlockCounts {
public:
  /// Throws NotModelled if the counts that come out do not match the tallies.
  BlockCounts(const Code &code, std::span<const sim::TracedLine> lines,
              std::span<const sim::Tally> tallies);

  std::vector<Visit> path(Detail detail) const;

private:
  void addLoop(std::vector<Visit> &path, uint32_t loop, double trips, double weight,
               Detail detail) const;
  void addBlock(std::vector<Visit> &path, uint32_t block, double weight) const;

  const Code &code;
  /// In all, over the whole program.
  std::vector<double> blockCounts, loopCounts;
};

} // namespace nereid::timing
