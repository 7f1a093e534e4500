// Graphics cards, as their makers describe them.

#pragma once

#include <span>
#include <string_view>

namespace nereid {

struct Card {
  std::string_view name;
  int capability;
  unsigned multiprocessors, clockMHz, memoryClockMHz, memoryBusBits, memoryGiB, l2MiB;

  static std::span<const Card> all();
  /// The card that stands for a capability in the simulator.
  static const Card &standingFor(int capability);
};

} // namespace nereid
