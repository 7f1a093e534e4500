// Graphics cards, as their makers describe them.

#pragma once

#include <optional>
#include <span>
#include <string_view>

namespace nereid {

struct Card {
  std::string_view name;
  int capability;
  unsigned multiprocessors, clockMHz, memoryClockMHz, memoryBusBits, memoryGiB, l2MiB;

  /// What the model of time needs; docs/timing.md has the source of each. Latencies are in cycles.
  struct Measured {
    double sustainedMHz, l1Latency, l2Latency, dramLatency, l2GBs, dramGBs, launchMicroseconds;
  };
  std::optional<Measured> measured{};

  static std::span<const Card> all();
  /// The card that stands for a capability in the simulator.
  static const Card &standingFor(int capability);
};

} // namespace nereid
