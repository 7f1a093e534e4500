#include "Machine/Warp.h"

#include "Machine/Program.h"

namespace nereid::sim {
namespace {

/// A warp that meets no barrier lets the others run after this many instructions.
constexpr uint64_t stepsPerTurn = 1 << 15;
constexpr unsigned narrowRegisterBytes = 4 * warpSize;

template <typename T>
void blend(void *into, const void *from, LaneMask mask) {
  for (unsigned lane : SetBits{mask})
    std::memcpy(static_cast<T *>(into) + lane, static_cast<const T *>(from) + lane, sizeof(T));
}

} // namespace

Warp::Warp(Program &program, unsigned index)
    : program(program), module(program.module), index(index), block(index / program.warpsPerBlock),
      counterTable(program.counters.data()) {
  const Checks &checks = program.options.checks;
  if (checks.undefined || checks.division || module.marksUndefinedValues)
    undefined = std::make_unique<Undefined>(*this);
  registers.resize(undefined ? Undefined::registerBytes(module) : module.registerBytes);
  bases = {registers.data(), module.constants.data()};
}

void Warp::start() {
  std::ranges::fill(registers.bytes(), std::byte{0});
  for (const Special &special : module.specials)
    for (unsigned lane = 0; lane < warpSize; ++lane)
      set(special.operand, lane, specialValue(special, lane));
  state = State::Ready;
  current = next = module.code.data();
  live = lanes = lowBits(std::min(warpSize, program.threadCount - threadOf(0)));
  registerLimit = program.startingRegisters;
  clusterArrivals = clusterWaits = 0;
  parked.clear();
  timeline.reset(index, program.warps.size());
  if (undefined)
    undefined->start();
  fenced.reset();
  observed.reset();
  hasFencedWgmma = hasPolled = false;
  lastStoreLanes = 0;
  holds.assign(module.hasWgmma ? module.registerBytes / narrowRegisterBytes + 1 : 0, {});
}

uint32_t Warp::specialValue(const Special &special, unsigned lane) const {
  using enum Special::Kind;
  const Launch &launch = program.launch;
  switch (special.kind) {
  case Thread:
    return coordinatesOf(threadOf(lane) % program.blockThreads, launch.block)[special.axis];
  case BlockSize:
    return launch.block[special.axis];
  case Program:
    return program.coordinatesOfBlock(block)[special.axis];
  case Cluster:
    return program.coordinatesOfBlock(block)[special.axis] / module.cluster[special.axis];
  case ClusterCount:
    return launch.grid[special.axis] / module.cluster[special.axis];
  case InCluster:
    return coordinatesOf(block, module.cluster)[special.axis];
  case ClusterSize:
    return module.cluster[special.axis];
  case ClusterRank:
    return block;
  case ClusterRanks:
    return program.blockCount;
  case GridSize:
    return launch.grid[special.axis];
  case Lane:
    return lane;
  case Warp:
    return index % program.warpsPerBlock;
  case Processor:
    return (program.index * program.blockCount + block) % processorCount;
  case LanesEqual:
    return 1U << lane;
  case LanesBelow:
    return lowBits(lane);
  case LanesUpTo:
    return lowBits(lane + 1);
  case LanesAbove:
    return ~lowBits(lane + 1);
  case LanesFrom:
    return ~lowBits(lane);
  case DynamicSharedBytes:
    return launch.dynamicSharedBytes;
  case TotalSharedBytes:
    break;
  }
  return program.blockSharedBytes;
}

void Warp::writeActive(Operand operand, const void *values) {
  (operand.isWide() ? blend<uint64_t> : blend<uint32_t>)(registerAt<void>(operand), values, active);
}

void Warp::run() { undefined ? runSteps<true>() : runSteps<false>(); }

template <bool FollowsUndefined>
void Warp::runSteps() {
  Counters *table = counterTable;
  uint32_t locationMask = program.counters.size() > 1 ? ~0U : 0;
  steps = 0;
  isTurnOver = false;
  while (!isTurnOver) {
    if (!parked.empty() && reconverge()) [[unlikely]]
      continue;
    const Instruction &instruction = *next++;
    current = &instruction;
    active = lanes & predicate(instruction.guard);
    if (active != live && active && instruction.gather != Gather::None && !gather(instruction))
        [[unlikely]]
      continue;
    counters = table + (instruction.location & locationMask);
    ++counters->instructions;
    ++steps;
    if (!FollowsUndefined && !active)
      continue;
    if (instruction.checksRegisters && active) [[unlikely]]
      checkHeldRegisters(instruction);
    if constexpr (FollowsUndefined)
      undefined->run(lanes);
    else
      instruction.run(*this, instruction);
  }
  program.stepsSincePause += steps;
}

/// Returns whether the running strand was given up.
bool Warp::reconverge() {
  if (lanes) {
    auto goesFirst = [&](const Strand &strand) {
      return !strand.isWaiting &&
             (strand.next == next || (!strand.hasYielded && strand.next->rank < next->rank));
    };
    if (!next->startsBlock || std::ranges::none_of(parked, goesFirst))
      return false;
    parked.push_back({next, lanes});
  }
  chooseStrand();
  return true;
}

void Warp::chooseStrand() {
  auto best = std::ranges::min_element(parked, {}, [](const Strand &strand) {
    return std::tuple(strand.isWaiting, strand.hasYielded, strand.next->rank);
  });
  if (best->isWaiting)
    return meetApart();
  if (best->hasYielded)
    for (Strand &strand : parked)
      strand.hasYielded = false;
  next = best->next;
  lanes = 0;
  std::erase_if(parked, [&](const Strand &strand) {
    bool joins = strand.next == next && !strand.isWaiting;
    lanes |= joins ? strand.lanes : 0;
    return joins;
  });
}

/// Returns whether all the lanes that the instruction needs are here. If not, these ones wait.
bool Warp::gather(const Instruction &instruction) {
  std::erase_if(parked, [&](const Strand &strand) {
    bool joins = strand.next == &instruction && strand.isWaiting;
    active |= joins ? strand.lanes : 0;
    return joins;
  });
  lanes |= active;
  LaneMask needed = instruction.gather == Gather::WholeWarp ? allLanes : 0;
  if (instruction.gather == Gather::Members)
    for (unsigned lane : SetBits{active})
      needed |= get(instruction.sources().back(), lane);
  if (!(needed & live & ~active))
    return true;
  parked.push_back({&instruction, active, true});
  lanes &= ~active;
  return false;
}

/// Every strand waits, each at an instruction of its own.
void Warp::meetApart() {
  auto atBarrier =
      std::ranges::find_if(parked, [](const Strand &strand) { return strand.next->isBarrier; });
  Strand chosen = atBarrier == parked.end() ? parked.front() : *atBarrier;
  current = chosen.next;
  active = chosen.lanes;
  for (const Strand &other : parked)
    if (other.next != current &&
        !(current->meetsAnywhere && other.next->meetsAnywhere && other.next->run == current->run))
      fault(current->isBarrier || current->gather == Gather::WholeWarp ? FaultKind::DivergentBarrier
                                                                       : FaultKind::Deadlock,
            firstLane(),
            "only " + std::to_string(std::popcount(active)) + " of a warp's " +
                std::to_string(std::popcount(live)) + " threads reach this " +
                (current->isBarrier ? "barrier" : "warp-wide instruction") + "; " +
                program.nameThread(threadOf(std::countr_zero(other.lanes))) + " waits at " +
                program.nameLine(*other.next));
  for (Strand &strand : parked)
    strand = {strand.next + 1, strand.lanes};
  ++counters->instructions;
  current->run(*this, *current);
  chooseStrand();
}

void Warp::jump(uint32_t target, LaneMask taking) {
  const Instruction *destination = &module.code[target];
  bool endsTurn = destination <= current && (hasPolled || steps > stepsPerTurn);
  if (taking == lanes && parked.empty()) {
    next = destination;
  } else {
    parked.push_back({destination, taking, false, endsTurn});
    lanes &= ~taking;
  }
  if (endsTurn) {
    hasPolled = false;
    isTurnOver = true;
    ++program.turnsSincePause;
  }
}

void Warp::exit() {
  if (LaneMask stored = lastStoreLanes & active)
    program.noteStoreBeforeExit(*lastStore, threadOf(std::countr_zero(stored)));
  live &= ~active;
  lanes &= ~active;
  for (Strand &strand : parked)
    strand.isWaiting = false;
  if (live)
    return;
  state = State::Exited;
  isTurnOver = true;
  program.noteExit(*this);
}

Actor Warp::actor(Queue queue) const {
  return {&timeline,
          {timeline.now(queue), 0, module.indexOf(*current), agentOf(index, queue)},
          static_cast<uint8_t>(index),
          current->isStrong,
          queue == Queue::Wgmmas || queue == Queue::BulkCopies};
}

void Warp::holdRegister(Operand operand, bool isAccumulator) {
  if (!operand.isConstant())
    holds[operand.offset() / narrowRegisterBytes] = {timeline.now(Queue::Wgmmas), isAccumulator};
}

void Warp::checkHeldRegisters(const Instruction &instruction) {
  uint32_t awaited = timeline.awaited[agentOf(index, Queue::Wgmmas)];
  auto holdOf = [&](Operand operand) -> Hold & {
    return holds[operand.offset() / narrowRegisterBytes];
  };
  Hold latest;
  for (Operand source : instruction.sources())
    if (!source.isConstant() && holdOf(source).isAccumulator && holdOf(source).time > latest.time)
      latest = holdOf(source);
  if (latest.time > awaited && !instruction.isMove)
    fault(FaultKind::Race, firstLane(), "an accumulator is read before its wgmma is awaited");
  for (Operand destination : instruction.destinations()) {
    if (instruction.isMove)
      holdOf(destination) = latest;
    else if (holdOf(destination).time > awaited)
      fault(FaultKind::Race, firstLane(),
            "a register is overwritten before the wgmma that uses it is awaited");
  }
}

uint64_t Warp::fingerprint() const {
  uint64_t hash = hashBytes(registers.bytes());
  auto mix = [&](const Instruction *position, LaneMask mask) {
    hash =
        hash * 0x100000001b3 + (static_cast<uint64_t>(position - module.code.data()) << 32 | mask);
  };
  mix(next, lanes);
  for (const Strand &strand : parked)
    mix(strand.next, strand.lanes);
  return hash + static_cast<uint64_t>(state);
}

} // namespace nereid::sim
