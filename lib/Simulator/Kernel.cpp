#include "Machine/Grid.h"

#include <map>

namespace nereid::sim {
namespace {

constexpr Dim3 maxGrid{INT32_MAX, 65535, 65535};
constexpr Dim3 maxBlock{1024, 1024, 64};

std::string toString(const Dim3 &extent) {
  return std::to_string(extent[0]) + " x " + std::to_string(extent[1]) + " x " +
         std::to_string(extent[2]);
}

std::vector<LineCounters> sumByLine(const Module &module, std::span<const Counters> byLocation) {
  std::map<std::pair<std::string, uint32_t>, Counters> sums;
  for (uint32_t location = 0; location < byLocation.size(); ++location)
    if (byLocation[location].instructions) {
      SourceLine source = module.userLine(location);
      sums[{source.file, source.line}] += byLocation[location];
    }
  std::vector<LineCounters> lines;
  lines.reserve(sums.size());
  for (const auto &[source, counters] : sums)
    lines.push_back({{source.first, source.second}, counters});
  return lines;
}

} // namespace

void validate(const Module &module, const Launch &launch) {
  auto refuse = [&](const std::string &why) {
    throw std::invalid_argument("cannot launch " + module.name + ": " + why);
  };
  for (unsigned axis = 0; axis < 3; ++axis) {
    if (launch.grid[axis] > maxGrid[axis])
      refuse("the grid " + toString(launch.grid) + " exceeds " + toString(maxGrid));
    if (launch.block[axis] == 0 || launch.block[axis] > maxBlock[axis])
      refuse("the block " + toString(launch.block) + " is empty or exceeds " + toString(maxBlock));
  }
  uint64_t maxThreads =
      std::min<uint64_t>(maxWarps * warpSize, volume(module.maximalBlock.value_or(maxBlock)));
  if (volume(launch.block) > maxThreads)
    refuse("the block " + toString(launch.block) + " has more than " + std::to_string(maxThreads) +
           " threads");
  if (module.requiredBlock && launch.block != *module.requiredBlock)
    refuse("it requires the block " + toString(*module.requiredBlock) + ", not " +
           toString(launch.block));
  for (unsigned axis = 0; axis < 3; ++axis)
    if (module.cluster[axis] == 0 || module.cluster[axis] > maxWarps ||
        launch.grid[axis] % module.cluster[axis])
      refuse("the grid " + toString(launch.grid) + " is not made of clusters of " +
             toString(module.cluster));
  if (uint64_t blocks = volume(module.cluster);
      blocks > 1 &&
      (volume(launch.block) % warpSize || volume(launch.block) * blocks > maxWarps * warpSize))
    refuse("the simulator runs clusters of whole warps, with at most 1024 threads in all");
  uint64_t shared = uint64_t{module.dynamicSharedOffset} + launch.dynamicSharedBytes;
  if (shared > maxSharedBytes)
    refuse(std::to_string(shared) + " bytes of shared memory exceed " +
           std::to_string(maxSharedBytes));
  if (launch.parameters.size() < module.parameterBytes)
    refuse("its parameters take " + std::to_string(module.parameterBytes) + " bytes, not " +
           std::to_string(launch.parameters.size()));
  if (launch.cooperative && volume(launch.grid) > residentPrograms(module, launch))
    refuse("a cooperative grid may have at most " +
           std::to_string(residentPrograms(module, launch)) + " programs");
}

Counters &Counters::operator+=(const Counters &other) {
  instructions += other.instructions;
  globalSectors += other.globalSectors;
  idealGlobalSectors += other.idealGlobalSectors;
  sharedWavefronts += other.sharedWavefronts;
  idealSharedWavefronts += other.idealSharedWavefronts;
  barriers += other.barriers;
  return *this;
}

Kernel::Kernel(std::string_view ptx, std::string_view entry)
    : text(ptx), module(loadModule(ptx, entry)) {}
Kernel::Kernel(std::string_view ptx, std::unique_ptr<Module> module)
    : text(ptx), module(std::move(module)) {}
Kernel::~Kernel() = default;

const std::string &Kernel::name() const { return module->name; }
std::span<const Parameter> Kernel::parameters() const { return module->parameters; }
uint32_t Kernel::parameterBytes() const { return module->parameterBytes; }
uint32_t Kernel::staticSharedBytes() const { return module->staticSharedBytes; }

Report Kernel::launch(const Launch &launch, Host &host) const {
  validate(*module, launch);
  if (!host.admits(*this, launch))
    return {};
  Options options = host.options();
  std::vector<Counters> counters = runGrid(*module, launch, options, host);
  Report report;
  for (const Counters &part : counters)
    report.total += part;
  if (options.profile)
    report.lines = sumByLine(*module, counters);
  host.finished(*this, launch, report);
  return report;
}

} // namespace nereid::sim
