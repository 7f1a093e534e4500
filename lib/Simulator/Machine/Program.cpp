// Schedules a program's warps and runs its barriers.

#include "Machine/Program.h"

#include <utility>

namespace nereid::sim {
namespace {

/// A program pauses after this much work, so that a launch can be stopped and others can run.
constexpr uint64_t stepsPerPause = 1 << 19;
constexpr unsigned turnsPerPause = 16;

} // namespace

Dim3 coordinatesOf(uint64_t index, const Dim3 &extent) {
  if (index < extent[0])
    return {static_cast<uint32_t>(index), 0, 0};
  return {static_cast<uint32_t>(index % extent[0]),
          static_cast<uint32_t>(index / extent[0] % extent[1]),
          static_cast<uint32_t>(index / extent[0] / extent[1])};
}

Program::Program(LaunchContext &context, std::span<Counters> counters)
    : module(context.module), launch(context.launch), options(context.options),
      global(context.global), counters(counters), blockCount(volume(module.cluster)),
      blockThreads(volume(launch.block)), warpsPerBlock(alignUp(blockThreads, warpSize) / warpSize),
      threadCount(blockCount * blockThreads),
      blockSharedBytes(module.dynamicSharedOffset + launch.dynamicSharedBytes),
      sharedStride(blockCount == 1 ? blockSharedBytes : alignUp(blockSharedBytes, sharedBase)),
      startingRegisters(module.maxRegisters ? module.maxRegisters
                                            : std::min(256U, 2048 / warpsPerBlock) / 8 * 8),
      host(context.host), random(options.seed),
      sharedShadow(blockCount * sharedStride, module.sharedGranule) {
  shared.resize(size_t{blockCount} * sharedStride);
  local.resize(size_t{module.localBytes} * threadCount);
  warps.reserve(alignUp(threadCount, warpSize) / warpSize);
  for (unsigned warp = 0; warp * warpSize < threadCount; ++warp)
    warps.emplace_back(*this, warp);
  if (context.history)
    races = std::make_unique<GlobalRaces>(*context.history, *this);
  if (warps[0].undefined)
    for (auto [twin, bytes] : {std::pair(&undefinedMemory.shared, shared.bytes().size()),
                               std::pair(&undefinedMemory.local, local.bytes().size())}) {
      twin->bits.resize(bytes);
      twin->causes.resize(bytes / UndefinedMemory::bytesPerCause + 1);
    }
}

void Program::start(uint64_t programIndex) {
  index = programIndex;
  random.seed((options.seed * 0x9e3779b97f4a7c15 + index + 1) * 0xbf58476d1ce4e5b9 >> 33);
  std::ranges::fill(shared.bytes(), std::byte{0});
  std::ranges::fill(local.bytes(), std::byte{0});
  sharedShadow.clear();
  if (std::exchange(undefinedMemory.isUsed, false))
    for (UndefinedMemory::Twin *twin : {&undefinedMemory.shared, &undefinedMemory.local}) {
      std::ranges::fill(twin->bits.bytes(), std::byte{0});
      std::ranges::fill(twin->causes, 0);
    }
  if (races)
    races->start();
  barriers.clear();
  clusterBarrier = {};
  registerRequests.clear();
  mbarriers.clear();
  released.clear();
  mbarriersMade = bulkCopyTime = 0;
  storeBeforeExit = nullptr;
  liveWarps = lowBits(warps.size());
  for (Warp &warp : warps)
    warp.start();
}

bool Program::run() {
  bool hasEnded = false;
  try {
    hasEnded = runRounds();
  } catch (const KernelFault &fault) {
    // Any other fault may be the doing of the unwritten value.
    if (!unwrittenRead || fault.kind == FaultKind::Race)
      throw;
  }
  if (unwrittenRead)
    throw KernelFault(*unwrittenRead);
  return hasEnded;
}

bool Program::runRounds() {
  stepsSincePause = turnsSincePause = 0;
  while (liveWarps) {
    if (stepsSincePause > stepsPerPause || turnsSincePause > turnsPerPause * warps.size())
      return false;
    std::array<Warp *, maxWarps> ready{};
    unsigned count = 0;
    for (Warp &warp : warps)
      if (warp.state == Warp::State::Ready) {
        ready[count++] = &warp;
        std::swap(ready[count - 1], ready[random() % count]);
      }
    if (count == 0)
      reportBlockedWarps();
    for (Warp *warp : std::span(ready).first(count))
      warp->run();
  }
  return true;
}

void Program::arrive(Warp &warp, const Arrival &arrival) {
  Barrier &barrier = barriers[{warp.block, arrival.barrier}];
  if (barrier.arrivals++ == 0) {
    barrier.first = arrival;
    barrier.firstWarp = warp.index;
    barrier.instruction = warp.current;
  }
  auto expected = [&](const Arrival &one) {
    return one.threads ? one.threads : warpsPerBlock * warpSize;
  };
  bool mustMatch = !arrival.threads && !barrier.first.threads && !warp.current->meetsAnywhere &&
                   !barrier.instruction->meetsAnywhere;
  if ((mustMatch && warp.current != barrier.instruction) ||
      expected(arrival) != expected(barrier.first) || arrival.reduction != barrier.first.reduction)
    warp.fault(FaultKind::DivergentBarrier, warp.firstLane(),
               "this barrier is met by a different one, which " +
                   nameThread(barrier.firstWarp * warpSize) + " reached at " +
                   nameLine(*barrier.instruction));
  warp.timeline.release(barrier.clock);
  barrier.arrivedWarps |= 1U << warp.index;
  barrier.voters += std::popcount(warp.active);
  barrier.votes += std::popcount(warp.active & arrival.votes);
  if (arrival.waits) {
    barrier.waitingWarps |= 1U << warp.index;
    warp.waitAtBarrier();
  }
  releaseIfComplete(barrier);
}

void Program::releaseIfComplete(Barrier &barrier) {
  unsigned threads = barrier.first.threads;
  bool isForAll = threads == 0 || threads == warpsPerBlock * warpSize;
  uint32_t ofBlock = warpsOfBlock(warps[barrier.firstWarp].block);
  if (barrier.arrivals == 0 || (isForAll ? (liveWarps & ofBlock & ~barrier.arrivedWarps) != 0
                                         : barrier.arrivals * warpSize < threads))
    return;
  if (isForAll) {
    checkNobodySkipped(barrier);
    if (unwrittenRead && blockCount == 1)
      throw KernelFault(*unwrittenRead);
    // Threads that have exited count as having arrived.
    for (unsigned exited : SetBits{ofBlock & ~liveWarps})
      warps[exited].timeline.release(barrier.clock);
  }
  for (unsigned waiting : SetBits{barrier.waitingWarps}) {
    Warp &warp = warps[waiting];
    warp.timeline.acquire(barrier.clock);
    warp.state = Warp::State::Ready;
    using enum Arrival::Reduction;
    if (barrier.first.reduction == Count) {
      for (unsigned lane : SetBits{warp.active})
        warp.set(warp.current->operands[0], lane, barrier.votes);
    } else if (barrier.first.reduction != None) {
      bool result =
          barrier.first.reduction == All ? barrier.votes == barrier.voters : barrier.votes != 0;
      warp.setPredicate(warp.current->operands[0], result ? allLanes : 0);
    }
  }
  barrier = {};
}

/// Leaving early is legal. Going round the barrier to do the work behind it is not.
void Program::checkNobodySkipped(const Barrier &barrier) {
  std::pair pair{barrier.instruction, storeBeforeExit};
  if (!storeBeforeExit || blockCount > 1 || barrier.first.threads ||
      barrier.instruction->meetsAnywhere || pair == harmlessExit)
    return;
  uint32_t wait = module.indexOf(*barrier.instruction);
  uint32_t store = module.indexOf(*storeBeforeExit);
  if (module.reaches(wait, store) && !module.reaches(store, wait)) {
    const Warp &warp = warps[barrier.firstWarp];
    warp.fault(FaultKind::DivergentBarrier, warp.firstLane(),
               nameThread(exitedThread) + " skipped this barrier and went on to " +
                   nameLine(*storeBeforeExit));
  }
  harmlessExit = pair;
}

void Program::noteStoreBeforeExit(const Instruction &store, unsigned thread) {
  if (!storeBeforeExit || store.rank > storeBeforeExit->rank) {
    storeBeforeExit = &store;
    exitedThread = thread;
  }
}

void Program::noteExit(Warp &warp) {
  liveWarps &= ~(1U << warp.index);
  for (auto &[number, barrier] : barriers)
    releaseIfComplete(barrier);
  releaseClusterIfComplete();
}

void Program::reportBlockedWarps() const {
  for (auto [asker, limit] : registerRequests)
    warps[asker].fault(FaultKind::Deadlock, 0,
                       "setmaxnreg waits for " + std::to_string(limit) +
                           " registers a thread, which the other warps never give up");
  for (unsigned waiting : SetBits{clusterBarrier.waitingWarps})
    for (const Warp &other : warps)
      if (other.live && other.clusterArrivals <= clusterBarrier.phase)
        warps[waiting].fault(FaultKind::Deadlock, 0,
                             "the cluster's barrier waits for " + nameThread(other.threadOf(0)) +
                                 ", which waits at " + nameLine(*other.current));
  for (const auto &[number, barrier] : barriers) {
    if (!barrier.waitingWarps)
      continue;
    const Warp &warp = warps[std::countr_zero(barrier.waitingWarps)];
    std::string what =
        "barrier " + std::to_string(number.second) + " waits for " +
        std::to_string(barrier.first.threads ? barrier.first.threads : blockThreads) +
        " threads, but only " + std::to_string(barrier.voters) + " can reach it";
    if (uint32_t others = liveWarps & ~barrier.waitingWarps) {
      const Warp &other = warps[std::countr_zero(others)];
      what += "; " + nameThread(other.threadOf(other.firstLane())) + " waits at " +
              nameLine(*other.current);
    }
    warp.fault(FaultKind::Deadlock, warp.firstLane(), what);
  }
  throw std::logic_error("no warp is ready, yet none waits at a barrier");
}

void Program::pauseForHost() {
  host.print(std::exchange(output, {}));
  host.pause(std::exchange(variables, {}));
}

uint64_t Program::fingerprint() const {
  uint64_t hash = hashBytes(shared.bytes()) ^ hashBytes(local.bytes()) << 1;
  auto mix = [&](uint64_t value) { hash = hash * 0x100000001b3 + value; };
  for (const Warp &warp : warps)
    mix(warp.fingerprint());
  for (const auto &[offset, mbarrier] : mbarriers) {
    mix(mbarrier.phase);
    mix(mbarrier.pending);
  }
  return hash;
}

KernelFault Program::describeSpin() const {
  auto warp = std::ranges::min_element(warps, {}, &Warp::state);
  return warp->describe(FaultKind::Deadlock, warp->firstLane(),
                        "this loop waits for something that no thread can do any more");
}

} // namespace nereid::sim
