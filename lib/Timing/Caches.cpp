#include "Caches.h"

#include <algorithm>
#include <map>
#include <random>
#include <set>

namespace nereid::timing {
namespace {

constexpr uint64_t probedPrograms = 96;

/// 1 while `bytes` fit, and falling to 0 at twice the capacity.
double shareThatStays(double bytes, double capacity) {
  return std::clamp(2 - bytes / std::max(capacity, 1.0), 0.0, 1.0);
}

/// For each buffer, how many of the first `window` programs share one part of it. That follows from
/// how often two of a random few do.
std::vector<double> countSharers(const sim::Tracer &tracer, const sim::Launch &launch,
                                 sim::Host &host, uint64_t window, std::span<const int> buffers) {
  std::set<uint64_t> chosen;
  for (std::mt19937_64 random; chosen.size() < std::min(window, probedPrograms);) // NOLINT
    chosen.insert(window <= probedPrograms ? chosen.size() : random() % window);
  std::vector<std::vector<uint64_t>> sectors =
      tracer.firstSectors(launch, host, std::vector(chosen.begin(), chosen.end()), buffers);

  std::vector<double> sharers;
  for (size_t position = 0; position < buffers.size(); ++position) {
    std::map<uint64_t, double> seen;
    double matches = 0, count = 0;
    for (const std::vector<uint64_t> &ofProgram : sectors)
      if (ofProgram[position]) {
        matches += seen[ofProgram[position]]++;
        ++count;
      }
    double active = static_cast<double>(window) * count / static_cast<double>(sectors.size());
    double all = count < 2 ? 1 : 1 + (active - 1) * matches / (count * (count - 1) / 2);
    // The blocks of a cluster seem to share everything, but each fetches its own part.
    sharers.push_back(std::max(1.0, all / tracer.clusterSize()));
  }
  return sharers;
}

} // namespace

std::vector<Misses> findMisses(const sim::Tracer &tracer, const sim::Launch &launch,
                               sim::Host &host, const Gpu &gpu, const Residence &residence,
                               const sim::ProgramTrace &typical) {
  size_t rows = tracer.lines().size();
  std::vector<double> sectors(rows), fresh(rows);
  std::vector<int> bufferOf(rows, -1);
  std::map<int, double> footprints;
  std::set<int> ofFirstWarp;
  for (const std::vector<sim::Tally> &warp : typical.warps)
    for (size_t row = 0; row < rows; ++row)
      if (const sim::Tally &tally = warp[row]; tally.sectors > 0) {
        sectors[row] += tally.sectors * tally.executions;
        fresh[row] += tally.freshSectors * tally.executions;
        footprints[bufferOf[row] = tally.buffer] +=
            tally.freshSectors * tally.executions * sectorBytes;
        // A producer's copies count as the first warp's.
        if (const auto &opcode = tracer.lines()[row].opcode;
            tally.buffer >= 0 && (&warp == typical.warps.data() ? opcode != "st" : opcode == "cp"))
          ofFirstWarp.insert(tally.buffer);
      }

  std::vector<int> probed(ofFirstWarp.begin(), ofFirstWarp.end());
  std::vector<double> atOnce, inAll;
  if (!probed.empty()) {
    atOnce = inAll = countSharers(tracer, launch, host, residence.concurrent, probed);
    if (residence.programs > residence.concurrent)
      inAll = countSharers(tracer, launch, host, residence.programs, probed);
  }

  // The distinct bytes of each buffer, of the programs that run together and of all.
  struct Distinct {
    double atOnce, inAll;
  };
  std::map<int, Distinct> distinct;
  double ofProgram = 0, ofWave = 0;
  auto programs = static_cast<double>(residence.programs);
  auto concurrent = static_cast<double>(residence.concurrent);
  for (auto [buffer, bytes] : footprints) {
    size_t position = std::ranges::find(probed, buffer) - probed.begin();
    bool isProbed = position < probed.size();
    double size = buffer < 0 ? INFINITY : static_cast<double>(launch.buffers[buffer].size);
    double wave = std::min(size, bytes * concurrent / (isProbed ? atOnce[position] : 1));
    double all = std::min(size, bytes * programs / (isProbed ? inAll[position] : 1));
    distinct[buffer] = {wave, std::clamp(all, wave, wave * programs / concurrent)};
    ofProgram += bytes;
    ofWave += wave;
  }

  double l1Left = gpu.l1Bytes - residence.perProcessor * (residence.sharedBytes + 1024.0);
  // What a program reads again, it mostly does soon after.
  double repeatsInL1 = std::max(0.5, shareThatStays(ofProgram * residence.perProcessor, l1Left));
  double repeatsInL2 = shareThatStays(ofWave, gpu.l2Bytes);
  std::vector<Misses> misses(rows);
  for (size_t row = 0; row < rows; ++row) {
    if (sectors[row] == 0)
      continue;
    auto [wave, all] = distinct[bufferOf[row]];
    double stays = shareThatStays(all + ofWave - wave, gpu.l2Bytes);
    double fetched = stays * all + (1 - stays) * wave * programs / concurrent;
    double first = fresh[row] / sectors[row];
    double again = (1 - first) * (1 - repeatsInL1);
    double fromDram = fetched / std::max(footprints[bufferOf[row]] * programs, 1.0);
    misses[row] = {static_cast<float>(first + again),
                   static_cast<float>((first + again * (1 - repeatsInL2)) * fromDram)};
  }
  return misses;
}

} // namespace nereid::timing
