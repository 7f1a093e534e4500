// From a few programs to the whole launch: waves, bandwidths, and the blame for each line.

#include "Processor.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>
#include <numeric>
#include <set>

namespace nereid::timing {
namespace {

constexpr uint64_t mostSamples = 24;
constexpr uint64_t fewestSamples = 3;
/// Sampling stops after this many steps of the simulator, and a schedule aims at this many issues.
constexpr uint64_t samplingBudget = 100'000;
constexpr double scheduleBudget = 60'000;
/// Twelve trips hold a whole number of rounds of any ring of up to four slots.
constexpr Detail details[] = {{4, 12}, {2, 4}, {1, 2}, {1, 1}};

// The range: the error that remains on measured times, and fast and slow memory.
constexpr double modelError = 0.12;
constexpr double memoryError = 0.15;

constexpr size_t at(Resource resource) { return static_cast<size_t>(resource); }

struct Samples {
  /// The program that does the median of the work.
  sim::ProgramTrace typical;
  /// Over the typical one's.
  double meanWork = 1, mostWork = 1;
  double meanInstructions = 0;
};

Samples sample(const sim::Tracer &tracer, const sim::Launch &launch, sim::Host &host,
               uint64_t programs) {
  std::vector<sim::ProgramTrace> traces;
  std::vector<double> works;
  std::set<uint64_t> taken;
  uint64_t steps = 0;
  auto take = [&](uint64_t program) {
    if (!taken.insert(program).second)
      return;
    traces.push_back(tracer.trace(launch, host, program));
    works.push_back(traces.back().instructions);
    steps += traces.back().steps;
  };
  // Multiples of the golden ratio fall evenly along the grid.
  auto spread = [&](uint64_t index) {
    return static_cast<uint64_t>(std::fmod(static_cast<double>(index) * std::numbers::phi, 1) *
                                 static_cast<double>(programs));
  };
  for (uint64_t index = 0; index < fewestSamples; ++index)
    take(spread(index));
  // With each program's mirror image, the mean is right for work that grows along any axis.
  if (std::ranges::max(works) >= 1.05 * std::ranges::min(works))
    for (uint64_t index = 0;
         index < mostSamples / 2 && (index < fewestSamples || steps <= samplingBudget); ++index) {
      take(spread(index));
      take(programs - 1 - spread(index));
    }
  std::ranges::sort(traces, {}, &sim::ProgramTrace::instructions);
  double total = std::accumulate(works.begin(), works.end(), 0.0);
  auto typical = traces.begin();
  for (double sum = typical->instructions; sum < total / 2;)
    sum += (++typical)->instructions;
  double mean = total / static_cast<double>(works.size());
  double own = typical->instructions, most = traces.back().instructions;
  return {std::move(*typical), mean / own, most / own, mean};
}

/// What one program asks of each resource.
struct Demand {
  /// Cycles of a whole multiprocessor; bytes for L2 and DRAM.
  ByResource amounts{};
  double tensorOperations = 0, otherOperations = 0, l2Bytes = 0, dramBytes = 0;
  /// By instruction, of L2 and of DRAM.
  std::vector<std::array<double, 2>> bytes;
};

Demand addUp(const Code &code, const Gpu &gpu, std::span<const WarpWork> warps) {
  Demand demand;
  demand.bytes.resize(code.instructions.size());
  for (const WarpWork &warp : warps)
    for (auto [block, weight] : warp.path)
      for (uint32_t index = code.blocks[block].begin; index < code.blocks[block].end; ++index) {
        const Instruction &instruction = code.instructions[index];
        const Cost &cost = warp.costs[index];
        demand.amounts[at(Resource::Issue)] += weight / 4;
        if (instruction.pipe != Resource::Issue && instruction.pipe != Resource::SharedAndL1)
          demand.amounts[at(instruction.pipe)] += weight * instruction.interval[gpu.isHopper] / 4;
        demand.amounts[at(Resource::SharedAndL1)] += weight * cost.passes;
        demand.amounts[at(Resource::L2)] += weight * cost.l2Bytes * cost.l2Waste;
        demand.amounts[at(Resource::Dram)] += weight * cost.dramBytes * cost.dramWaste;
        demand.l2Bytes += weight * cost.l2Bytes;
        demand.dramBytes += weight * cost.dramBytes;
        demand.bytes[index][0] += weight * cost.l2Bytes * cost.l2Waste;
        demand.bytes[index][1] += weight * cost.dramBytes * cost.dramWaste;
        (instruction.pipe == Resource::Tensor ? demand.tensorOperations : demand.otherOperations) +=
            weight * instruction.operations;
      }
  return demand;
}

/// Waves with the same number of programs on the busiest multiprocessor. Times are in seconds.
struct Phase {
  double scheduled = 0, l2 = 0, dram = 0;
  /// The share of `scheduled` in which warps wait for memory.
  double waiting = 0;
  Schedule schedule;

  double seconds(double memorySlowness) const {
    auto power = [](double time) { return std::pow(time * 1e6, fitted::overlap); };
    return 1e-6 * std::pow(power(scheduled * (1 + waiting * (memorySlowness - 1))) +
                               power(std::max(l2, dram) * memorySlowness),
                           1 / fitted::overlap);
  }
};

class Estimator {
public:
  Estimator(const Code &code, const sim::Tracer &tracer, const sim::Launch &launch, sim::Host &host,
            const Gpu &gpu, uint64_t programs)
      : code(code), lines(tracer.lines()), gpu(gpu), programs(programs),
        samples(sample(tracer, launch, host, programs)) {
    unsigned sharedBytes = tracer.kernel().staticSharedBytes() + launch.dynamicSharedBytes;
    result.registers = code.registers;
    result.residentPrograms =
        gpu.residentPrograms(samples.typical.warps.size(), code.registers, sharedBytes);
    if (result.residentPrograms == 0)
      throw NotModelled("its " + std::to_string(sharedBytes) +
                        " bytes of shared memory do not fit this GPU");
    onBusiest = (programs + gpu.multiprocessors - 1) / gpu.multiprocessors;
    resident = std::min<uint64_t>(onBusiest, result.residentPrograms);
    uint64_t concurrent = std::min(programs, uint64_t{resident} * gpu.multiprocessors);
    std::vector<Misses> misses = findMisses(
        tracer, launch, host, gpu, {programs, resident, concurrent, sharedBytes}, samples.typical);
    for (const std::vector<sim::Tally> &tallies : samples.typical.warps) {
      if (counts.empty() || !std::ranges::equal(tallies, (&tallies)[-1], {},
                                                &sim::Tally::executions, &sim::Tally::executions))
        counts.emplace_back(code, lines, tallies);
      else
        counts.push_back(counts.back());
      warps.push_back(
          {counts.back().path(details[0]), findCosts(code, gpu, lines, tallies, misses)});
    }
    demand = addUp(code, gpu, warps);
  }

  Estimate run() {
    // Many waves fall out of step, so that there is no last one to speak of.
    uint64_t left = onBusiest > 6 * uint64_t{resident} ? 0 : onBusiest % resident;
    double waves = static_cast<double>(onBusiest - left) / resident;
    double early = std::min(static_cast<double>(programs), waves * resident * gpu.multiprocessors);
    std::vector<Phase> phases{runPhase(resident, waves, early)};
    if (left)
      phases.push_back(runPhase(left, 1, static_cast<double>(programs) - early));
    // A single wave lasts as long as its longest program, which has less company towards its end.
    if (double spread = samples.mostWork / samples.meanWork; onBusiest <= resident)
      phases[0].scheduled *= spread / std::sqrt(std::min<double>(resident, spread));

    result.seconds = result.low = result.high = gpu.launchSeconds;
    for (const Phase &phase : phases) {
      result.seconds += phase.seconds(1);
      result.low += phase.seconds(1 - memoryError);
      result.high += phase.seconds(1 + memoryError);
    }
    result.low *= 1 - modelError;
    result.high *= 1 + modelError;
    describe(phases);
    return std::move(result);
  }

private:
  double countIssues() const {
    double issues = 0;
    for (const WarpWork &warp : warps)
      for (Visit visit : warp.path)
        issues += code.blocks[visit.block].end - code.blocks[visit.block].begin;
    return issues;
  }

  /// A busy memory answers later, so a rough schedule first finds how busy it is.
  Phase runPhase(unsigned together, double waves, double count) {
    Phase phase;
    phase.l2 = demand.amounts[at(Resource::L2)] * count * samples.meanWork / gpu.l2Bandwidth;
    double all = demand.dramBytes * static_cast<double>(programs) * samples.meanWork;
    double evicted = fitted::dirtyShare * std::min(1.0, gpu.l2Bytes / std::max(all, 1.0));
    phase.dram = demand.amounts[at(Resource::Dram)] * count * samples.meanWork * (1 + evicted) /
                 gpu.dramBandwidth;
    runSchedule(phase, together, waves, scheduleBudget / 8, 1);
    double load = std::max(phase.l2, phase.dram) / phase.seconds(1);
    runSchedule(phase, together, waves, scheduleBudget, 1 + fitted::slowdownUnderLoad * load);
    return phase;
  }

  void runSchedule(Phase &phase, unsigned together, double waves, double budget,
                   double memorySlowness) {
    for (Detail detail : details) {
      for (size_t warp = 0; warp < warps.size(); ++warp)
        warps[warp].path = counts[warp].path(detail);
      if (countIssues() * together <= budget)
        break;
    }
    bool isShortened = demand.amounts[at(Resource::Issue)] * 4 > 1.01 * countIssues();
    bool refills = waves >= 3 && !isShortened && countIssues() * together <= budget;
    phase.schedule = schedule(code, gpu, warps, together, refills, memorySlowness);
    double cycles = phase.schedule.cycles;
    for (size_t pipe = 0; pipe <= at(Resource::SharedAndL1); ++pipe)
      cycles = std::max(cycles, demand.amounts[pipe] * together);
    phase.scheduled = cycles * waves * samples.meanWork / gpu.hertz;
    ByResource reasons = sumOf(phase.schedule);
    phase.waiting = reasons[at(Resource::MemoryLatency)] / total(reasons);
  }

  static double total(const ByResource &amounts) {
    return std::max(std::accumulate(amounts.begin(), amounts.end(), 0.0), 1e-30);
  }

  static ByResource sumOf(const Schedule &schedule) {
    ByResource sums{};
    for (const ByResource &blame : schedule.blame)
      std::ranges::transform(sums, blame, sums.begin(), std::plus());
    return sums;
  }

  void describe(std::span<const Phase> phases) {
    double scale = static_cast<double>(programs) * samples.meanWork;
    result.waves = static_cast<double>(programs) / gpu.multiprocessors / result.residentPrograms;
    result.tensorOperations = demand.tensorOperations * scale;
    result.otherOperations = demand.otherOperations * scale;
    result.l2Bytes = demand.l2Bytes * scale;
    result.dramBytes = demand.dramBytes * scale;
    result.instructions = samples.meanInstructions * static_cast<double>(programs);
    for (size_t pipe = 0; pipe <= at(Resource::SharedAndL1); ++pipe)
      result.usage[pipe] = demand.amounts[pipe] * static_cast<double>(onBusiest) *
                           samples.meanWork / gpu.hertz / result.seconds;
    result.usage[at(Resource::L2)] =
        demand.amounts[at(Resource::L2)] * scale / gpu.l2Bandwidth / result.seconds;
    result.usage[at(Resource::Dram)] =
        demand.amounts[at(Resource::Dram)] * scale / gpu.dramBandwidth / result.seconds;

    // What a bandwidth adds to the schedule goes to the lines that use it.
    std::map<std::pair<std::string, uint32_t>, ByResource> byLine;
    ByResource overall{};
    for (const Phase &phase : phases) {
      double scheduled = phase.scheduled / total(sumOf(phase.schedule));
      bool isDram = phase.dram > phase.l2;
      Resource bound = isDram ? Resource::Dram : Resource::L2;
      double added =
          (phase.seconds(1) - phase.scheduled) / std::max(demand.amounts[at(bound)], 1.0);
      for (size_t index = 0; index < code.instructions.size(); ++index) {
        int row = code.instructions[index].row;
        ByResource &ofLine =
            row == noRow ? byLine[{}] : byLine[{lines[row].source.file, lines[row].source.line}];
        for (size_t reason = 0; reason < resourceCount; ++reason) {
          double seconds = phase.schedule.blame[index][reason] * scheduled +
                           (reason == at(bound) ? demand.bytes[index][isDram] * added : 0);
          ofLine[reason] += seconds;
          overall[reason] += seconds;
        }
      }
    }
    auto greatest = [](const ByResource &amounts) {
      return static_cast<Resource>(std::ranges::max_element(amounts) - amounts.begin());
    };
    for (const auto &[place, seconds] : byLine)
      if (double share = total(seconds) / total(overall); share > 1e-9)
        result.lines.push_back({{place.first, place.second}, share, greatest(seconds)});
    overall[at(Resource::Launch)] = gpu.launchSeconds;
    result.limit =
        std::ranges::max(result.usage) > 0.6 ? greatest(result.usage) : greatest(overall);
  }

  const Code &code;
  std::span<const sim::TracedLine> lines;
  const Gpu &gpu;
  const uint64_t programs;
  const Samples samples;
  uint64_t onBusiest = 0;
  unsigned resident = 0;
  /// By warp.
  std::vector<BlockCounts> counts;
  std::vector<WarpWork> warps;
  Demand demand;
  Estimate result;
};

} // namespace

std::string_view toString(Resource resource) {
  constexpr std::string_view names[] = {"instruction issue",
                                        "integer units",
                                        "float units",
                                        "special functions",
                                        "fp64 units",
                                        "tensor cores",
                                        "shared memory and L1",
                                        "L2 bandwidth",
                                        "DRAM bandwidth",
                                        "memory latency",
                                        "dependent instructions",
                                        "barriers",
                                        "launch"};
  return names[at(resource)];
}

Model::Model(std::string_view ptx, std::string_view entry, std::string_view cubin,
             std::string_view listing)
    : tracer(ptx, entry), code(std::make_unique<Code>(parseListing(listing, tracer))) {
  code->registers = readRegisterCount(cubin, kernel().name());
}

Model::~Model() = default;

Estimate Model::estimate(const sim::Launch &launch, sim::Host &host, const Gpu &gpu) const {
  uint64_t programs = uint64_t{launch.grid[0]} * launch.grid[1] * launch.grid[2];
  if (programs == 0)
    return {};
  try {
    return Estimator(*code, tracer, launch, host, gpu, programs).run();
  } catch (const sim::TraceError &error) {
    throw NotModelled(error.what());
  }
}

} // namespace nereid::timing
