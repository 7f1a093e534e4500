#include "triton/Target/Info.h"

#include <algorithm>
#include <array>

namespace nereid {
namespace {

constexpr unsigned kKiB = 1024;
constexpr unsigned kSharedGranule = 128;
constexpr unsigned kRegisterGranule = 8;
constexpr unsigned kMaxRegisters = 255;

// clang-format off
constexpr std::array<TargetInfo, 9> kTargets = {{
  //    shared/SM  threads programs fp8    bf16   stmatrix vec.atomics wgmma  TMA
  {80,  164 * kKiB, 2048,  32,      false, false, false,   false,      false, false},
  {86,  100 * kKiB, 1536,  16,      false, false, false,   false,      false, false},
  {89,  100 * kKiB, 1536,  24,      true,  false, false,   false,      false, false},
  {90,  228 * kKiB, 2048,  32,      true,  true,  true,    true,       true,  true},
  {100, 228 * kKiB, 2048,  32,      true,  true,  true,    true,       false, true},
  {103, 228 * kKiB, 2048,  32,      true,  true,  true,    true,       false, true},
  {110, 228 * kKiB, 1536,  24,      true,  true,  true,    true,       false, true},
  {120, 100 * kKiB, 1536,  24,      true,  true,  true,    true,       false, true},
  {121, 100 * kKiB, 1536,  24,      true,  true,  true,    true,       false, true},
}};
/// The instructions of sm_80, within the smallest sizes of any later GPU.
constexpr TargetInfo kUnknownTarget =
  {80,  100 * kKiB, 1536,  16,      false, false, false,   false,      false, false};
// clang-format on

unsigned roundUp(unsigned value, unsigned granule) {
  return (value + granule - 1) / granule * granule;
}

} // namespace

const TargetInfo &TargetInfo::get(int capability) {
  const auto *found = std::ranges::find(kTargets, capability, &TargetInfo::capability);
  return found == kTargets.end() ? kUnknownTarget : *found;
}

unsigned TargetInfo::residentPrograms(unsigned numWarps, unsigned registers,
                                      unsigned sharedBytes) const {
  unsigned threads = numWarps * 32;
  unsigned perThread = roundUp(std::clamp(registers, 1U, kMaxRegisters), kRegisterGranule);
  // Each quarter of an SM has registers of its own.
  unsigned warps = 4 * (kRegistersPerSM / 4 / (32 * perThread));
  unsigned byRegisters = std::max(1U, warps / numWarps);
  unsigned byShared =
      sharedBytesPerSM / (roundUp(sharedBytes, kSharedGranule) + kReservedSharedBytes);
  return std::min({programsPerSM, threadsPerSM / threads, byRegisters, byShared});
}

unsigned TargetInfo::sharedBudget(unsigned programs) const {
  unsigned share = sharedBytesPerSM / std::max(programs, 1U) - kReservedSharedBytes;
  return share / kSharedGranule * kSharedGranule;
}

} // namespace nereid
