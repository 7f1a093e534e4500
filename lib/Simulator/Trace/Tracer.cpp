// Every instruction gets one handler, which runs its own or skips ahead: to the next that a branch
// depends on, or during the first trips through a block to the next that an address depends on.

#include "triton/Simulator/Trace.h"

#include "Machine/Grid.h"
#include "Machine/Program.h"
#include "Machine/Traffic.h"
#include "Trace/Slice.h"

#include <unordered_set>
#include <utility>

namespace nereid::sim {

struct Tracer::Plan {
  struct Step {
    Handler run;
    uint32_t blockStart;
    /// Where to go on from here, in an early and in a late trip.
    uint32_t nextForAddresses, nextAlways;
    uint32_t row;
  };

  const Module *module = nullptr;
  Slice slice;
  std::vector<Step> steps;
  std::vector<uint32_t> blockStarts;
  /// Instruction `i` has the location, and so the counters, `firstLocation + i`.
  uint32_t firstLocation = 0;
};

namespace {

constexpr uint64_t measuredTrips = 8;
constexpr uint64_t maxSteps = 400'000'000;
constexpr unsigned maxPollingPauses = 64;
/// A program that draws more numbers than this from a shared counter is taking others' work.
constexpr uint64_t maxTickets = 8;
constexpr uint64_t cacheLineBytes = 128;

class Run final : public Observer {
public:
  struct Extra {
    uint32_t activeRuns = 0, sectors = 0, freshSectors = 0, cacheLines = 0;
    int buffer = -1;
  };

  Run(const Tracer::Plan &plan, const Launch &launch, Host &host)
      : plan(plan), module(*plan.module),
        context{module, launch, {.warnOutOfBounds = true}, host, {module, launch, host}, nullptr},
        counters(alignUp(volume(launch.block), warpSize) / warpSize * volume(module.cluster) *
                 module.locations.size()),
        program(context, std::span(counters).first(module.locations.size())) {
    program.observer = this;
    for (Warp &warp : program.warps)
      warp.counterTable = &counters[warp.index * module.locations.size()];
  }
  Run(const Run &) = delete;
  ~Run() override { undo(); }

  static void runStep(Warp &warp, const Instruction &instruction) {
    auto &self = static_cast<Run &>(*warp.program.observer);
    uint32_t index = self.module.indexOf(instruction);
    const Tracer::Plan::Step &step = self.plan.steps[index];
    self.isEarly = self.countersOf(warp.index, step.blockStart).instructions <= self.earlyTrips;
    if (uint32_t next = self.isEarly ? step.nextForAddresses : step.nextAlways; next != index)
      return warp.skipTo(next);
    if (!self.extras.empty())
      ++self.extraOf(warp.index, index).activeRuns;
    self.sectors.clear();
    step.run(warp, instruction);
  }

  void touch(const Warp &warp, uint64_t address, uint64_t size) override {
    if (extras.empty())
      return warp.index == 0 || warp.registerLimit < program.startingRegisters ? noteFirst(address)
                                                                               : void();
    if (!isEarly)
      return;
    Extra &extra = extraOf(warp.index, module.indexOf(*warp.current));
    if (extra.buffer < 0)
      extra.buffer = bufferOf(address);
    // On a GPU, every allocation starts a cache line.
    address -= extra.buffer < 0 ? 0 : context.launch.buffers[extra.buffer].begin % cacheLineBytes;
    for (uint64_t sector = address / sectorBytes; sector * sectorBytes < address + size; ++sector) {
      std::span<const uint64_t> recent =
          std::span(sectors).last(std::min<size_t>(sectors.size(), warpSize));
      if (std::ranges::count(recent, sector))
        continue;
      ++extra.sectors;
      extra.freshSectors += touched.insert(sector).second;
      extra.cacheLines += std::ranges::none_of(
          recent, [&](uint64_t other) { return (other ^ sector) < cacheLineBytes / sectorBytes; });
      sectors.push_back(sector);
    }
  }

  bool needsResult(const Instruction &instruction) const override {
    return plan.slice.valueNeeds[module.indexOf(instruction)] != Need::Never;
  }

  void overwrite(std::byte *bytes, uint64_t size) override {
    overwritten.emplace_back(bytes, size);
    contents.insert(contents.end(), bytes, bytes + size);
  }

  /// Returns the steps that it took.
  uint64_t runToEnd(uint64_t index, Host &host) {
    extras.resize(program.warps.size() * module.code.size());
    program.start(index / program.blockCount);
    uint64_t steps = 0;
    for (unsigned polls = 0; !program.run(); host.poll()) {
      Activity activity = std::exchange(program.activity, {});
      polls = activity.polledGlobal && !activity.progressed ? polls + 1 : 0;
      if (polls > maxPollingPauses)
        throw TraceError("its programs wait for each other");
      if ((steps += program.stepsSincePause) > maxSteps)
        throw TraceError("one program runs for too long");
    }
    return steps + program.stepsSincePause;
  }

  std::vector<uint64_t> findFirstSectors(uint64_t index, std::span<const int> buffers) {
    wanted = buffers;
    first.assign(buffers.size(), 0);
    earlyTrips = 1;
    for (const Warp &warp : program.warps)
      for (uint32_t start : plan.blockStarts)
        countersOf(warp.index, start).instructions = 0;
    program.start(index / program.blockCount);
    try {
      plan.slice.couplesWarps ? void(program.run()) : program.warps[0].run();
    } catch (const AllFound &) { // NOLINT(bugprone-empty-catch)
    }
    undo();
    return first;
  }

  Counters &countersOf(unsigned warp, uint32_t index) {
    return counters[warp * module.locations.size() + plan.firstLocation + index];
  }
  Extra &extraOf(unsigned warp, uint32_t index) {
    return extras[warp * module.code.size() + index];
  }
  /// The first block stands for the others of its cluster.
  size_t warpCount() const { return program.warpsPerBlock; }

private:
  struct AllFound {};

  int bufferOf(uint64_t address) const {
    std::span<const Buffer> buffers = context.launch.buffers;
    auto found = std::ranges::find_if(
        buffers, [&](const Buffer &buffer) { return contains(buffer, address, 1); });
    return found == buffers.end() ? -1 : static_cast<int>(found - buffers.begin());
  }

  void noteFirst(uint64_t address) {
    size_t position = std::ranges::find(wanted, bufferOf(address)) - wanted.begin();
    if (position == wanted.size() || first[position])
      return;
    first[position] = address / sectorBytes;
    if (std::ranges::count(first, 0) == 0)
      throw AllFound();
  }

  void undo() {
    for (; !overwritten.empty(); overwritten.pop_back()) {
      auto [bytes, size] = overwritten.back();
      std::memcpy(bytes, &contents[contents.size() - size], size);
      contents.resize(contents.size() - size);
    }
  }

  const Tracer::Plan &plan;
  const Module &module;
  LaunchContext context;
  std::vector<Counters> counters;
  Program program;
  uint64_t earlyTrips = measuredTrips;
  bool isEarly = true;

  /// By warp and instruction; empty while only first sectors are sought.
  std::vector<Extra> extras;
  std::unordered_set<uint64_t> touched;
  /// Of the current instruction.
  std::vector<uint64_t> sectors;

  std::span<const int> wanted;
  std::vector<uint64_t> first;

  std::vector<std::pair<std::byte *, uint64_t>> overwritten;
  std::vector<std::byte> contents;
};

} // namespace

Tracer::Tracer(std::string_view ptx, std::string_view entry) : plan(std::make_unique<Plan>()) {
  std::unique_ptr<Module> module =
      loadModule(ptx, entry, [&](const Assembly &assembly) { plan->slice = findSlice(assembly); });
  std::vector<Instruction> &code = module->code;
  plan->module = module.get();
  plan->firstLocation = module->locations.size();
  plan->steps.resize(code.size());
  module->sharedGranule = 16;
  module->marksUndefinedValues = false;

  std::unordered_map<uint32_t, uint32_t> rowOfLine;
  for (uint32_t index = 0; index < code.size(); ++index) {
    Instruction &instruction = code[index];
    if (instruction.startsBlock)
      plan->blockStarts.push_back(index);
    auto [row, isNew] = rowOfLine.try_emplace(instruction.ptxLine, rows.size());
    if (isNew)
      rows.push_back({instruction.ptxLine, plan->slice.opcodes[index],
                      module->userLine(instruction.location)});
    if (row->second + 1 == rows.size() && accessesMemory(instruction)) {
      ++rows.back().accesses;
      rows.back().opcode = plan->slice.opcodes[index];
    }
    plan->steps[index] = {std::exchange(instruction.run, Run::runStep), plan->blockStarts.back(), 0,
                          0, row->second};
    module->locations.push_back(Location(module->locations[instruction.location]));
    instruction.location = plan->firstLocation + index;
    instruction.checksRegisters = false;
    if (plan->slice.needs[index] == Need::Never)
      instruction.gather = Gather::None;
  }
  // The last instruction is an exit, which is always needed.
  for (uint32_t index = code.size(); index-- > 0;) {
    auto next = [&](Need least, uint32_t Plan::Step::*field) {
      return plan->slice.needs[index] >= least ? index
             : code[index + 1].startsBlock     ? index + 1
                                               : plan->steps[index + 1].*field;
    };
    plan->steps[index].nextForAddresses = next(Need::ForAddresses, &Plan::Step::nextForAddresses);
    plan->steps[index].nextAlways = next(Need::Always, &Plan::Step::nextAlways);
  }
  sliced.reset(new Kernel(ptx, std::move(module)));
}

Tracer::~Tracer() = default;

unsigned Tracer::clusterSize() const { return volume(plan->module->cluster); }

ProgramTrace Tracer::trace(const Launch &launch, Host &host, uint64_t program) const {
  const Module &module = *plan->module;
  validate(module, launch);
  Run run(*plan, launch, host);
  ProgramTrace trace;
  trace.steps = run.runToEnd(program, host);
  for (unsigned warp = 0; warp < run.warpCount(); ++warp) {
    std::vector<Tally> &tallies = trace.warps.emplace_back(rows.size());
    for (uint32_t index = 0; index < module.code.size(); ++index) {
      const Plan::Step &step = plan->steps[index];
      uint64_t executions = run.countersOf(warp, step.blockStart).instructions;
      if (!executions)
        continue;
      trace.instructions += static_cast<double>(executions);
      Tally &tally = tallies[step.row];
      if (index == 0 || plan->steps[index - 1].row != step.row)
        tally.executions += static_cast<float>(executions);
      const Counters &counters = run.countersOf(warp, index);
      const Run::Extra &extra = run.extraOf(warp, index);
      bool isAlways = plan->slice.needs[index] == Need::Always;
      if (isAlways && plan->slice.opcodes[index] == "atom" && extra.activeRuns > maxTickets &&
          module.code[index].mode == 0 && counters.globalSectors)
        throw TraceError("its programs share out their work through an atomic counter");
      // These are sums for now, as a function's lines are met once for each call.
      float ofEarly =
          static_cast<float>(executions) / static_cast<float>(std::min(executions, measuredTrips));
      float scale = isAlways ? 1 : ofEarly;
      if (counters.globalSectors || counters.sharedWavefronts || !rows[step.row].accesses)
        tally.activity += static_cast<float>(extra.activeRuns) * scale;
      tally.sectors += static_cast<float>(extra.sectors) * ofEarly;
      tally.freshSectors += static_cast<float>(extra.freshSectors) * ofEarly;
      tally.cacheLines += static_cast<float>(extra.cacheLines) * ofEarly;
      tally.wavefronts += static_cast<float>(counters.sharedWavefronts) * scale;
      tally.buffer = std::max(tally.buffer, extra.buffer);
    }
    for (Tally &tally : tallies)
      for (float *sum : {&tally.activity, &tally.sectors, &tally.freshSectors, &tally.cacheLines,
                         &tally.wavefronts})
        *sum /= std::max(tally.executions, 1.0F);
  }
  return trace;
}

std::vector<std::vector<uint64_t>> Tracer::firstSectors(const Launch &launch, Host &host,
                                                        std::span<const uint64_t> programs,
                                                        std::span<const int> buffers) const {
  Run run(*plan, launch, host);
  std::vector<std::vector<uint64_t>> sectors;
  for (uint64_t program : programs)
    sectors.push_back(run.findFirstSectors(program, buffers));
  return sectors;
}

} // namespace nereid::sim
