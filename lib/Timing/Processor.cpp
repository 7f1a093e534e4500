#include "Processor.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace nereid::timing {

namespace {

constexpr unsigned schedulerCount = 4;
constexpr double never = INFINITY;
constexpr double barrierLatency = 24;
constexpr double branchLatency = 8;
constexpr double operandLatency = 8;
constexpr double tensorCopyLatency = 369;
/// The cycles of work that may be queued for shared memory and L1 before warps have to wait.
constexpr double memoryQueue = 32;
constexpr double linkBytesPerCycle = 64;

/// Something that a warp may have to wait for.
struct Event {
  double time = 0;
  uint32_t instruction = 0;
  Resource reason = Resource::Dependence;

  void include(const Event &other) { *this = other.time > time ? other : *this; }
};

/// Groups of asynchronous work, which end in order.
struct Groups {
  std::array<Event, 8> ends{};
  unsigned count = 0;

  void add(Event end) {
    end.include(allBut(0));
    ends[count++ % ends.size()] = end;
  }
  Event allBut(unsigned pending) const {
    return pending < std::min<size_t>(count, ends.size())
               ? ends[(count - 1 - pending) % ends.size()]
               : Event{};
  }
};

struct Warp {
  const WarpWork *work;
  unsigned slot;
  const Visit *visit = nullptr;
  uint32_t next = 0;
  Resource pipe = Resource::Issue;
  /// When its next instruction has all that it needs; never, at a barrier or at its end.
  Event ready{};
  double lastIssue = 0, elapsed = 0;
  std::array<Groups, scoreboardCount + 2> scoreboards{};
  Event copies{};
  Groups wgmmas{};
  size_t awaitedTransfers = 0, releases = 0;
  /// With warp roles: whether it starts copies, and whether it waits for the other role.
  bool produces = false, isStarved = false;
};

/// The place of one resident program.
struct Slot {
  unsigned generation = 0;
  uint32_t liveWarps = 0, waitingWarps = 0;
  double lastArrival = 0, longest = 0;
  /// The phases of its mbarriers, which are taken to be awaited in the order in which they start.
  std::vector<Event> transfers;
  /// With warp roles: how many transfers have all their copies, and when each slot was freed.
  size_t published = 0;
  std::vector<double> freed = {};
};

struct Scheduler {
  std::vector<Warp *> warps;
  ByResource free{};
  Warp *chosen = nullptr;
  double time = never;
};

class Processor {
public:
  Processor(const Code &code, const Gpu &gpu, std::span<const WarpWork> work, unsigned resident,
            bool refills, double memorySlowness)
      : code(code), gpu(gpu), warpCount(work.size()), refills(refills),
        memorySlowness(memorySlowness), slots(resident), participants(code.blocks.size()) {
    result.blame.resize(code.instructions.size());
    // Each slot of a ring has two mbarriers.
    if (std::ranges::count(code.instructions, Kind::SetRegisters, &Instruction::kind))
      ringSlots =
          std::ranges::count(code.instructions, Kind::InitialiseMbarrier, &Instruction::kind) / 2;
    warps.reserve(resident * work.size());
    for (unsigned slot = 0; slot < resident; ++slot)
      for (const WarpWork &ofWarp : work) {
        Scheduler &scheduler = schedulers[warps.size() % schedulerCount];
        scheduler.warps.push_back(&warps.emplace_back(Warp{&ofWarp, slot}));
      }
    for (unsigned warp = 0; warp < work.size(); ++warp)
      for (Visit visit : work[warp].path)
        participants[visit.block] |= 1U << warp;
    for (unsigned slot = 0; slot < resident; ++slot)
      start(slot, 0);
  }

  Schedule run() {
    while (lifetimes.size() < slots.size()) {
      if (std::exchange(haveWarpsWoken, false))
        for (Scheduler &scheduler : schedulers)
          choose(scheduler);
      Scheduler &first = *std::ranges::min_element(schedulers, {}, &Scheduler::time);
      if (first.time == never) { // Shortened loops have left two warps at different barriers.
        bool isAnyStarved = std::ranges::any_of(warps, &Warp::isStarved);
        for (unsigned slot = 0; slot < slots.size(); ++slot)
          isAnyStarved ? wakeStarved(slot, true) : release(slot, slots[slot].waitingWarps);
        continue;
      }
      issue(first, *first.chosen, first.time);
      choose(first);
    }
    double sum = 0;
    for (double lifetime : lifetimes)
      sum += lifetime;
    result.cycles = fitted::turnaround + sum / static_cast<double>(lifetimes.size());
    return std::move(result);
  }

private:
  std::span<Warp> warpsOf(unsigned slot) {
    return std::span(warps).subspan(slot * warpCount, warpCount);
  }
  bool isMeasured(const Slot &slot) const { return slot.generation == (refills ? 1 : 0); }

  void start(unsigned slot, double time) {
    slots[slot] = {slots[slot].generation, ~0U >> (32 - warpCount), 0, 0, 0, {}};
    for (Warp &warp : warpsOf(slot)) {
      warp = {warp.work, slot, warp.work->path.data(), code.blocks[warp.work->path[0].block].begin};
      warp.lastIssue = time;
      for (size_t index = 0; ringSlots && index < code.instructions.size(); ++index)
        warp.produces |=
            code.instructions[index].kind == Kind::ExpectBytes && warp.work->costs[index].isActive;
      prepare(warp, {time, warp.next});
    }
    haveWarpsWoken = true;
  }

  void prepare(Warp &warp, Event ready) {
    const Instruction &instruction = code.instructions[warp.next];
    for (unsigned mask = instruction.waitMask; mask; mask &= mask - 1)
      ready.include(warp.scoreboards[std::countr_zero(mask)].allBut(0));
    if (instruction.kind == Kind::AwaitGroups)
      ready.include(warp.scoreboards[instruction.awaited].allBut(instruction.leftPending));
    else if (instruction.kind == Kind::AwaitWgmmas)
      ready.include(warp.wgmmas.allBut(instruction.leftPending));
    else if (instruction.kind == Kind::AwaitMbarrier && ringSlots)
      ready.include(awaitOtherRole(warp));
    else if (const std::vector<Event> &transfers = slots[warp.slot].transfers;
             instruction.kind == Kind::AwaitMbarrier && warp.awaitedTransfers < transfers.size())
      ready.include(transfers[warp.awaitedTransfers++]);
    warp.ready = ready;
    warp.pipe = instruction.pipe;
  }

  /// A consumer waits for the next transfer, and the producer for the slot of an earlier one.
  Event awaitOtherRole(Warp &warp) {
    Slot &slot = slots[warp.slot];
    size_t wanted = warp.awaitedTransfers;
    Event over{0, warp.next, Resource::Barrier};
    if (!warp.produces) {
      warp.isStarved = wanted >= slot.published;
      over = warp.isStarved ? over : slot.transfers[wanted];
    } else if (wanted >= ringSlots) {
      warp.isStarved = std::ranges::any_of(warpsOf(warp.slot),
                                           [&](const Warp &other) {
                                             return other.awaitedTransfers > 0 && !other.produces &&
                                                    other.releases <= wanted - ringSlots;
                                           }) ||
                       slot.freed.size() <= wanted - ringSlots;
      over.time = warp.isStarved ? 0 : slot.freed[wanted - ringSlots];
    }
    warp.awaitedTransfers += !warp.isStarved;
    return warp.isStarved ? Event{never, warp.next} : over;
  }

  /// With `forces`, they go on whatever they wait for, as shortened loops may have left it out.
  void wakeStarved(unsigned slot, bool forces) {
    for (Warp &warp : warpsOf(slot))
      if (std::exchange(warp.isStarved, false)) {
        Event now{warp.lastIssue + 1, warp.next};
        forces ? void(warp.ready = now) : prepare(warp, now);
        haveWarpsWoken |= !warp.isStarved;
      }
  }

  /// Tells the other role what `warp`, which has just issued `done`, has made ready.
  void handOver(Warp &warp, Kind done, double time) {
    Slot &slot = slots[warp.slot];
    if (done == Kind::Release) {
      slot.freed.resize(std::max(slot.freed.size(), ++warp.releases));
      slot.freed[warp.releases - 1] = time + barrierLatency;
    } else if (warp.produces && (done == Kind::Branch || done == Kind::AwaitMbarrier) &&
               slot.published < slot.transfers.size() &&
               slot.transfers.back().reason == Resource::MemoryLatency) {
      slot.published = slot.transfers.size();
    } else {
      return;
    }
    wakeStarved(warp.slot, false);
  }

  void choose(Scheduler &scheduler) {
    scheduler.time = never;
    double slot = scheduler.free[static_cast<size_t>(Resource::Issue)];
    for (Warp *warp : scheduler.warps) {
      double time =
          std::max({warp->ready.time, slot, scheduler.free[static_cast<size_t>(warp->pipe)]});
      if (time < scheduler.time || (time == scheduler.time && time != never &&
                                    warp->ready.time < scheduler.chosen->ready.time)) {
        scheduler.time = time;
        scheduler.chosen = warp;
      }
    }
  }

  /// Returns when the result is there, and sets when the operands have been read.
  Event access(const Instruction &instruction, const Cost &cost, double time, Event &read) {
    double start = std::max(time, memoryFree);
    memoryFree = start + cost.passes;
    read = {memoryFree + operandLatency, read.instruction, Resource::SharedAndL1};
    if (cost.linkCycles == 0)
      return {memoryFree + std::max<double>(cost.latency, instruction.latency), read.instruction,
              Resource::SharedAndL1};
    double &free =
        linkFree[instruction.kind == Kind::Store || instruction.kind == Kind::TensorStore];
    free = std::max(free, start) + cost.linkCycles;
    return {std::max(free, memoryFree) + cost.latency * memorySlowness, read.instruction,
            Resource::MemoryLatency};
  }

  Event execute(Scheduler &scheduler, Warp &warp, double time, Event &read) {
    const Instruction &instruction = code.instructions[warp.next];
    const Cost &cost = warp.work->costs[warp.next];
    double &free = scheduler.free[static_cast<size_t>(instruction.pipe)];
    double interval = instruction.interval[gpu.isHopper];
    Event done{time + instruction.latency, warp.next};
    std::vector<Event> &transfers = slots[warp.slot].transfers;
    if (instruction.pipe == Resource::SharedAndL1) {
      done = access(instruction, cost, time, read);
      free = std::max(time + (cost.isActive ? interval : 2), memoryFree - memoryQueue);
    } else if (instruction.kind == Kind::Wgmma) {
      // It is queued, and its warp goes on.
      double &core = tensorFree[&scheduler - schedulers.data()];
      free = std::max(time + 2, core - 256);
      memoryFree = std::max(memoryFree, time) + cost.passes;
      core = std::max(std::max(core, time) + interval, memoryFree);
      done = {core + instruction.latency, warp.next, Resource::Tensor};
      read = {core, warp.next, Resource::Tensor};
    } else {
      free = time + interval;
    }

    if (instruction.kind == Kind::AsyncCopy)
      warp.copies.include(done);
    else if (instruction.kind == Kind::CommitCopies)
      done.include(warp.copies);
    else if (instruction.kind == Kind::Wgmma && instruction.endsGroup)
      warp.wgmmas.add(done);
    else if (instruction.kind == Kind::ExpectBytes && cost.isActive)
      transfers.push_back(done);
    else if (instruction.kind == Kind::TensorLoad && cost.isActive && !transfers.empty())
      transfers.back().include(done);
    return done;
  }

  void issue(Scheduler &scheduler, Warp &warp, double time) {
    const Instruction &instruction = code.instructions[warp.next];
    double weight = warp.visit->weight;
    warp.elapsed += (time - warp.lastIssue) * weight;
    if (isMeasured(slots[warp.slot])) {
      bool isPipeBusy = scheduler.free[static_cast<size_t>(instruction.pipe)] >= time;
      Resource contested = isPipeBusy ? instruction.pipe : Resource::Issue;
      result.blame[warp.ready.instruction][static_cast<size_t>(warp.ready.reason)] +=
          (warp.ready.time - warp.lastIssue) * weight;
      result.blame[warp.next][static_cast<size_t>(contested)] += (time - warp.ready.time) * weight;
    }
    warp.lastIssue = time;

    Event read{time + operandLatency, warp.next};
    Event done = execute(scheduler, warp, time, read);
    scheduler.free[static_cast<size_t>(Resource::Issue)] = time + 1;
    if (ringSlots)
      handOver(warp, instruction.kind, time);
    if (instruction.resultScoreboard != noScoreboard)
      warp.scoreboards[instruction.resultScoreboard].add(done);
    if (instruction.operandScoreboard != noScoreboard)
      warp.scoreboards[instruction.operandScoreboard].add(read);

    bool isPaced = instruction.pipe != Resource::Issue &&
                   instruction.stall <= instruction.interval[gpu.isHopper];
    Event ready{time + instruction.stall, warp.next,
                isPaced                 ? instruction.pipe
                : instruction.stall > 1 ? Resource::Dependence
                                        : Resource::Issue};
    uint32_t block = warp.visit->block;
    if (++warp.next == code.blocks[block].end) {
      if (++warp.visit == warp.work->path.data() + warp.work->path.size())
        return finish(warp, time);
      ready.time += warp.visit->block == block + 1 ? 0 : branchLatency;
      warp.next = code.blocks[warp.visit->block].begin;
    }
    if (instruction.kind != Kind::Synchronise)
      return prepare(warp, ready);

    Slot &slot = slots[warp.slot];
    warp.ready = {never, ready.instruction};
    slot.waitingWarps |= 1U << (&warp - warpsOf(warp.slot).data());
    slot.lastArrival = time;
    if (uint32_t needed = participants[block] & slot.liveWarps; !(needed & ~slot.waitingWarps))
      release(warp.slot, needed);
  }

  void release(unsigned index, uint32_t mask) {
    Slot &slot = slots[index];
    slot.waitingWarps &= ~mask;
    for (; mask; mask &= mask - 1) {
      Warp &warp = warpsOf(index)[std::countr_zero(mask)];
      prepare(warp, {slot.lastArrival + barrierLatency, warp.ready.instruction, Resource::Barrier});
    }
    haveWarpsWoken = true;
  }

  void finish(Warp &warp, double time) {
    Slot &slot = slots[warp.slot];
    warp.ready.time = never;
    slot.longest = std::max(slot.longest, warp.elapsed);
    slot.lastArrival = time;
    if ((slot.liveWarps &= ~(1U << (&warp - warpsOf(warp.slot).data())))) {
      if (slot.liveWarps == slot.waitingWarps)
        release(warp.slot, slot.waitingWarps);
      return;
    }
    if (isMeasured(slot))
      lifetimes.push_back(slot.longest);
    ++slot.generation;
    if (refills)
      start(warp.slot, time + fitted::turnaround);
  }

  const Code &code;
  const Gpu &gpu;
  const size_t warpCount;
  const bool refills;
  const double memorySlowness;
  /// Of all its rings, if the kernel has warp roles.
  size_t ringSlots = 0;
  std::vector<Warp> warps;
  std::vector<Slot> slots;
  /// By block, the warps of a program that run it.
  std::vector<uint32_t> participants;
  std::array<Scheduler, schedulerCount> schedulers;
  std::array<double, schedulerCount> tensorFree{};
  double memoryFree = 0;
  /// From L2 and to it.
  std::array<double, 2> linkFree{};
  bool haveWarpsWoken = false;
  std::vector<double> lifetimes;
  Schedule result;
};

} // namespace

std::vector<Cost> findCosts(const Code &code, const Gpu &gpu,
                            std::span<const sim::TracedLine> lines,
                            std::span<const sim::Tally> tallies, std::span<const Misses> misses) {
  std::vector<Cost> costs(code.instructions.size());
  for (size_t index = 0; index < costs.size(); ++index) {
    const Instruction &instruction = code.instructions[index];
    Cost &cost = costs[index];
    int row = instruction.row;
    sim::Tally tally = row == noRow ? sim::Tally{} : tallies[row];
    bool isTraced = row != noRow && (lines[row].accesses || lines[row].opcode == "cp");
    float share = row == noRow ? 1 : 1.0F / static_cast<float>(std::max(lines[row].accesses, 1U));
    if (instruction.kind == Kind::ExpectBytes)
      cost.isActive = tally.activity > 0.25;
    if (instruction.kind == Kind::Wgmma)
      cost.passes = tally.wavefronts;
    if (instruction.pipe != Resource::SharedAndL1)
      continue;
    if (instruction.kind == Kind::Local || !isTraced) {
      cost.passes = instruction.width;
      cost.latency = instruction.kind == Kind::Shared ? 0 : static_cast<float>(gpu.l1Latency);
      continue;
    }
    cost.isActive = tally.activity * share > 0.25;
    cost.passes = share * std::max({tally.wavefronts, tally.cacheLines, tally.sectors / 4});
    if (tally.sectors == 0)
      continue;

    bool isCached = !instruction.bypassesL1 &&
                    (instruction.kind == Kind::Load || instruction.kind == Kind::AsyncCopy);
    double leaving = isCached ? misses[row].ofL1 : 1;
    double missing = std::min<double>(misses[row].ofL2 / std::max(leaving, 1e-6), 1);
    double beyondL1 =
        gpu.l2Latency - gpu.l1Latency +
        (gpu.dramLatency - gpu.l2Latency) * std::pow(missing, fitted::sharedMissPower);
    cost.l2Bytes = static_cast<float>(share * tally.sectors * sectorBytes * leaving);
    cost.dramBytes = static_cast<float>(share * tally.sectors * sectorBytes * misses[row].ofL2);
    double emptiness = std::max(4 * tally.cacheLines / tally.sectors - 1, 0.0F);
    cost.l2Waste = 1 + fitted::l2Waste * emptiness;
    cost.dramWaste = 1 + fitted::dramWaste * emptiness;
    cost.linkCycles = static_cast<float>(
        std::max<double>(cost.l2Bytes / linkBytesPerCycle, share * tally.cacheLines * leaving));
    cost.latency = static_cast<float>(
        gpu.l1Latency + std::min(2 * leaving, 1.0) * beyondL1 +
        (instruction.kind == Kind::TensorLoad ? tensorCopyLatency - gpu.l2Latency : 0));
  }
  return costs;
}

Schedule schedule(const Code &code, const Gpu &gpu, std::span<const WarpWork> warps,
                  unsigned resident, bool refills, double memorySlowness) {
  return Processor(code, gpu, warps, resident, refills, memorySlowness).run();
}

} // namespace nereid::timing
