#include "triton/Target/Cards.h"

#include <algorithm>
#include <array>

namespace nereid {

// clang-format off
constexpr std::array<Card, 9> kCards = {{
  //                                 memory                             latencies      GB/s
  // name        sm   SMs  MHz   MHz    bits  GiB  L2    MHz   L1  L2   DRAM  L2    DRAM  launch
  {"A100",       80,  108, 1410, 1593,  5120, 80,  40, {{1410, 36, 211, 572,  5300, 1900, 5.5}}},
  {"A100-40GB",  80,  108, 1410, 1215,  5120, 40,  40, {{1410, 36, 211, 572,  5300, 1450, 5.5}}},
  {"H100",       90,  132, 1980, 2619,  5120, 80,  50, {{1755, 34, 265, 652,  11500, 3120, 4}}},
  {"H100-PCIe",  90,  114, 1755, 1593,  5120, 80,  50, {{1755, 34, 265, 652,  7000, 2000, 4}}},
  {"H100-HBM2e", 90,  132, 1980, 1593,  6144, 96,  60, {{1755, 34, 265, 652,  11500, 2300, 4}}},
  {"RTX 3090",   86,  82,  1695, 9751,  384,  24,  6},
  {"RTX 4090",   89,  128, 2520, 10501, 384,  24,  72},
  {"B200",       100, 148, 1965, 3996,  7680, 180, 126},
  {"RTX 5090",   120, 170, 2407, 14001, 512,  32,  96},
}};
// clang-format on

std::span<const Card> Card::all() { return kCards; }

const Card &Card::standingFor(int capability) {
  int known = capability == 103 || capability == 110 ? 100 : capability == 121 ? 120 : capability;
  const auto *found = std::ranges::find(kCards, known, &Card::capability);
  return found == kCards.end() ? kCards.front() : *found;
}

} // namespace nereid
