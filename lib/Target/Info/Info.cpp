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
//                                   fp8    bf16   stmatrix vectors wgmma  TMA
constexpr InstructionSet kAmpere    {false, false, false,   false,  false, false};
constexpr InstructionSet kAda       {true,  false, false,   false,  false, false};
constexpr InstructionSet kHopper    {true,  true,  true,    true,   true,  true};
constexpr InstructionSet kBlackwell {true,  true,  true,    true,   false, true};

constexpr std::array<TargetInfo, 10> kTargets = {{
  //           sm   PTX for, from  shared/SM   threads programs
  {kAmpere,    80,  80,      70,   164 * kKiB, 2048,   32,      {2048, 128, 512}},
  {kAmpere,    86,  86,      71,   100 * kKiB, 1536,   16,      {1024, 256, 256}},
  {kAmpere,    87,  80,      70,   164 * kKiB, 1536,   16,      {2048, 256, 512}},
  {kAda,       89,  89,      78,   100 * kKiB, 1536,   24,      {1024, 256, 256}},
  {kHopper,    90,  90,      80,   228 * kKiB, 2048,   32,      {4096, 256, 512}},
  {kBlackwell, 100, 100,     86,   228 * kKiB, 2048,   32,      {8192, 256, 512}},
  {kBlackwell, 103, 103,     88,   228 * kKiB, 2048,   32,      {8192, 256, 512}},
  {kBlackwell, 110, 110,     90,   228 * kKiB, 1536,   24,      {8192, 256, 512}},
  {kBlackwell, 120, 120,     87,   100 * kKiB, 1536,   24,      {1024, 256, 256}},
  {kBlackwell, 121, 121,     88,   100 * kKiB, 1536,   24,      {1024, 256, 256}},
}};
constexpr TargetInfo kUnknownTarget =
  {kAmpere,    0,   80,      70,   100 * kKiB, 1536,   16,      {4096, 256, 512}};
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
