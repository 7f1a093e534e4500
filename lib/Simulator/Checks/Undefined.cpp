// Undefined values in registers and in control flow.

#include "Checks/Undefined.h"

#include "Machine/Program.h"

#include <set>

namespace nereid::sim {
namespace {

constexpr unsigned wideRegisterBytes = 8 * warpSize;
/// No instruction that runs on the twins has more.
constexpr unsigned maxMovedOperands = 16;

bool hasEffect(const Instruction &instruction) {
  return instruction.flow == Flow::Exit || instruction.spread == Spread::Effect ||
         (instruction.spread == Spread::Store && instruction.space != Space::Local);
}

} // namespace

void chooseSpread(Instruction &instruction, std::string_view opcode) {
  using enum Spread;
  // With the number of sources whose bits are moved; the others say which and where.
  static const std::unordered_map<std::string_view, std::pair<Spread, uint8_t>> table{
      {"mov", {Move, 4}},          {"selp", {Move, 2}},
      {"slct", {Move, 2}},         {"prmt", {Move, 2}},
      {"shf", {Move, 2}},          {"bfi", {Move, 2}},
      {"shl", {Move, 1}},          {"shr", {Move, 1}},
      {"bfe", {Move, 1}},          {"brev", {Move, 1}},
      {"szext", {Move, 1}},        {"shfl", {Move, 1}},
      {"movmatrix", {Move, 1}},    {"ld", {Load, 0}},
      {"ldu", {Load, 0}},          {"ldmatrix", {Load, 0}},
      {"st", {Store, 0}},          {"stmatrix", {Store, 0}},
      {"and", {And, 0}},           {"or", {Or, 0}},
      {"xor", {Bitwise, 0}},       {"not", {Bitwise, 0}},
      {"lop3", {Bitwise, 0}},      {"vote", {AcrossLanes, 0}},
      {"match", {AcrossLanes, 0}}, {"redux", {AcrossLanes, 0}},
      {"mma", {Product, 0}},       {"atom", {Effect, 0}},
      {"red", {Effect, 0}},        {"bar", {Effect, 0}},
      {"barrier", {Effect, 0}},    {"brx", {Effect, 0}},
      {"call", {Effect, 0}},       {"cp", {Effect, 0}},
      {"mbarrier", {Effect, 0}},   {"tensormap", {Effect, 0}},
  };
  if (instruction.spread != ByElement || instruction.operandCount == instruction.destinationCount)
    return;
  if (auto entry = table.find(opcode); entry != table.end())
    std::tie(instruction.spread, instruction.movedSources) = entry->second;
  else if (opcode == "cvt" && isInteger(instruction.type) && isInteger(instruction.sourceType) &&
           !instruction.saturates)
    std::tie(instruction.spread, instruction.movedSources) = std::pair(Move, 1);
  else if ((opcode == "div" || opcode == "rem") && isInteger(instruction.type))
    instruction.spread = Quotient;
}

Undefined::Undefined(Warp &warp)
    : warp(warp), module(warp.module), twinOffset(alignUp(module.registerBytes, wideRegisterBytes)),
      causes(2 + module.registerBytes / 8) {}

size_t Undefined::registerBytes(const Module &module) {
  // The last register stays zero, as the twin of all constants.
  return 2 * alignUp(module.registerBytes, wideRegisterBytes) + wideRegisterBytes;
}

void Undefined::start() {
  std::ranges::fill(causes, 0);
  detours.clear();
  isOnTwins = false;
}

Operand Undefined::twinOf(Operand operand) const {
  return {twinOffset + (operand.isConstant() ? twinOffset : operand.offset()) +
          (operand.bits & Operand::wideBit)};
}

Undefined::Bits Undefined::bitsOf(const Operand &operand) const {
  Bits bits{};
  if (operand.isConstant() || !causes[slotOf(operand)])
    return bits;
  Operand twin = twinOf(operand);
  uint64_t used = lowBits(sim::bitsOf(module.typeOf(operand)));
  for (unsigned lane = 0; lane < warpSize; ++lane)
    bits[lane] =
        isPredicate(operand) ? warp.predicate(twin) >> lane & 1 : warp.get(twin, lane) & used;
  return bits;
}

/// Also notes the cause, if any of the lanes is active.
LaneMask Undefined::lanesOf(const Operand &operand) {
  if (!causeOf(operand))
    return 0;
  LaneMask lanes = 0;
  for (unsigned lane = 0; uint64_t bits : bitsOf(operand))
    lanes |= (bits != 0) << lane++;
  if (lanes & warp.active)
    cause = causeOf(operand);
  return lanes;
}

LaneMask Undefined::lanesOf(std::span<const Operand> operands) {
  LaneMask lanes = 0;
  for (const Operand &operand : operands)
    lanes |= lanesOf(operand);
  return lanes & warp.active;
}

/// Brings the cause of a register up to date with its twin.
void Undefined::settle(Operand destination) {
  const auto *words = warp.lanesOf<uint32_t>(twinOf(destination));
  uint32_t any = 0;
  unsigned count = isPredicate(destination) ? 1 : warpSize << destination.isWide();
  for (unsigned index = 0; index < count; ++index)
    any |= words[index];
  Cause &known = causeOf(destination);
  known = !any ? 0 : cause ? cause : known;
}

void Undefined::assign(Operand destination, const Bits &bits, LaneMask lanes) {
  Operand twin = twinOf(destination);
  if (isPredicate(destination)) {
    LaneMask &mask = *warp.registerAt<LaneMask>(twin);
    for (unsigned lane : SetBits{lanes})
      mask = (mask & ~(1U << lane)) | (bits[lane] != 0) << lane;
  } else {
    for (unsigned lane : SetBits{lanes})
      warp.set(twin, lane, bits[lane]);
  }
  settle(destination);
}

void Undefined::markWhole(Operand destination, LaneMask lanes) {
  Bits all;
  all.fill(~0ULL);
  assign(destination, all, lanes);
}

void Undefined::clearDestinations() {
  for (Operand destination : warp.current->destinations())
    if (causeOf(destination))
      assign(destination, {}, warp.active);
}

void Undefined::run(LaneMask lanes) {
  const Instruction &instruction = *warp.current;
  cause = spoiled = detoured = 0;
  Cause controlling = 0;
  if (!detours.empty()) {
    for (Detour &detour : detours) {
      detour.lanes &= detour.end == &instruction ? ~lanes : allLanes;
      detoured |= detour.lanes & lanes;
      controlling = detour.lanes & lanes ? detour.cause : controlling;
    }
    std::erase_if(detours, [](const Detour &detour) { return !detour.lanes; });
  }
  LaneMask doubtful = causeOf(instruction.guard)
                          ? warp.predicate(twinOf(instruction.guard)) & lanes & ~detoured
                          : 0;
  if (doubtful) {
    controlling = cause = causeOf(instruction.guard);
    if (hasEffect(instruction))
      fault(doubtful, instruction.flow == Flow::Exit ? "decides a branch" : "decides a mask");
    if (instruction.flow == Flow::Branch)
      takeDetour(doubtful);
  }
  if (warp.active) {
    spread();
    instruction.run(warp, instruction);
  }
  if (LaneMask controlled = doubtful | (detoured & warp.active); controlled | spoiled) {
    cause = controlled ? controlling : cause;
    for (Operand destination : instruction.destinations())
      markWhole(destination, controlled | spoiled);
  }
}

/// Math libraries branch on each element, dropped ones too. Such a branch only computes, so it is
/// no fault; but all that either of its arms computes is undefined.
void Undefined::takeDetour(LaneMask lanes) {
  auto byRank = [&](uint32_t a, uint32_t b) { return module.code[a].rank < module.code[b].rank; };
  std::set<uint32_t, decltype(byRank)> frontier(byRank);
  std::set<uint32_t> passed;
  for (uint32_t index = module.indexOf(*warp.current);;) {
    passed.insert(index);
    for (uint32_t successor : module.successors(index))
      if (!passed.contains(successor))
        frontier.insert(successor);
    if (frontier.size() == 1)
      break;
    if (frontier.empty() || hasEffect(module.code[*frontier.begin()]))
      fault(lanes, "decides a branch");
    index = frontier.extract(frontier.begin()).value();
    for (Operand destination : module.code[index].destinations())
      markWhole(destination, lanes);
  }
  detours.push_back({&module.code[*frontier.begin()], lanes, cause});
}

void Undefined::spread() {
  const Instruction &instruction = *warp.current;
  std::span<const Operand> sources = instruction.sources();
  Cause inherited = 0;
  for (Operand source : sources)
    inherited = std::max(inherited, causeOf(source));
  cause = inherited;
  bool isInMemory = warp.program.undefinedMemory.isUsed;
  bool mayBeUnwritten = warp.program.options.checks.undefined && instruction.space <= Space::Global;

  switch (instruction.spread) {
  case Spread::Marker:
    cause = module.indexOf(instruction) + 1;
    spoiled = warp.active;
    return;
  case Spread::Quotient:
    spoiled = lanesOf(sources);
    for (unsigned lane : SetBits{warp.program.options.checks.division ? warp.active & ~spoiled : 0})
      if (!extend(warp.get(sources[1], lane), instruction.type)) {
        spoiled |= 1U << lane;
        cause = module.indexOf(instruction) + 1;
      }
    return clearDestinations();
  case Spread::Load:
  case Spread::Copy:
    if (inherited || mayBeUnwritten || (isInMemory && instruction.space != Space::Param))
      return runOnTwins();
    return clearDestinations();
  case Spread::Store:
    return inherited || (isInMemory && instruction.space != Space::Global) ? runOnTwins() : void();
  case Spread::Own:
    return;
  default:
    if (!inherited)
      return clearDestinations();
  }

  switch (instruction.spread) {
  case Spread::Move:
    spoiled = lanesOf(sources.subspan(std::min<size_t>(instruction.movedSources, sources.size())));
    return runOnTwins();
  case Spread::And:
  case Spread::Or:
  case Spread::Bitwise:
    return spreadBitwise();
  case Spread::AcrossLanes:
    spoiled = lanesOf(sources) ? warp.active : 0;
    return clearDestinations();
  case Spread::Product:
    return spreadThroughProduct();
  case Spread::Effect:
    if (LaneMask lanes = lanesOf(sources))
      fault(lanes, instruction.writesGlobal ? "goes into a write to memory" : "is an operand");
    return clearDestinations();
  default:
    return spreadByElement();
  }
}

void Undefined::runOnTwins() {
  const Instruction &instruction = *warp.current;
  std::array<Operand, maxMovedOperands> operands;
  std::span<const Operand> stored =
      instruction.sources().subspan(instruction.spread == Spread::Store ? 2 : 0);
  for (unsigned index = 0; index < instruction.operandCount; ++index) {
    bool isMoved = instruction.spread == Spread::Store
                       ? index >= 2
                       : index < instruction.destinationCount + instruction.movedSources;
    operands[index] = isMoved ? twinOf(instruction.operands[index]) : instruction.operands[index];
  }
  if (instruction.spread == Spread::Store)
    spoiled = lanesOf(stored);
  Instruction twin = instruction;
  twin.operands = operands.data();
  twin.isStrong = false;
  // A parameter is read with no `Access`.
  if (instruction.spread == Spread::Load && instruction.space >= Space::Const) {
    spoiled = lanesOf(stored);
    return clearDestinations();
  }
  isOnTwins = true;
  twin.run(warp, twin);
  isOnTwins = false;
  for (const Operand &destination : instruction.destinations()) {
    // A shuffle's second result says whether its lane was in range.
    if (instruction.gather == Gather::Members && isPredicate(destination))
      assign(destination, {}, warp.active);
    settle(destination);
  }
}

/// A defined 0 decides an `and`, and a defined 1 an `or`.
void Undefined::spreadBitwise() {
  const Instruction &instruction = *warp.current;
  std::span<const Operand> sources = instruction.sources();
  bool isOnPredicates = isPredicate(instruction.operands[0]);
  Bits undefined{}, decided{};
  for (const Operand &source : sources) {
    Bits bits = bitsOf(source);
    for (unsigned lane = 0; lane < warpSize; ++lane) {
      uint64_t value = isOnPredicates ? warp.predicate(source) >> lane & 1 : warp.get(source, lane);
      undefined[lane] |= bits[lane];
      if (instruction.spread != Spread::Bitwise)
        decided[lane] |= (instruction.spread == Spread::Or ? value : ~value) & ~bits[lane];
    }
  }
  for (unsigned lane = 0; lane < warpSize; ++lane)
    undefined[lane] &= ~decided[lane];
  assign(instruction.operands[0], undefined, warp.active);
}

/// A result is undefined if any bit of its sources is, but the halves of a pair stay apart.
void Undefined::spreadByElement() {
  const Instruction &instruction = *warp.current;
  std::span<const Operand> results = instruction.destinations();
  if (results.empty())
    return;
  Type resultType = module.typeOf(results[0]);
  std::array<LaneMask, 2> halves{};
  bool hasPairs = isPacked(resultType);
  for (unsigned position = 0; const Operand &source : instruction.sources()) {
    Type type = module.typeOf(source);
    if (isPacked(type)) {
      hasPairs = true;
      unsigned width = sim::bitsOf(elementOf(type));
      for (unsigned lane = 0; uint64_t bits : bitsOf(source)) {
        halves[0] |= ((bits & lowBits(width)) != 0) << lane;
        halves[1] |= (bits >> width != 0) << lane++;
      }
    } else if (isPacked(resultType) && position < 2) {
      halves[1 - position] |= lanesOf(source);
    } else {
      LaneMask lanes = lanesOf(source);
      halves = {halves[0] | lanes, halves[1] | lanes};
    }
    ++position;
  }
  uint64_t low = hasPairs ? lowBits(sim::bitsOf(resultType) / 2) : ~0ULL;
  for (unsigned position = 0; Operand result : results) {
    if (isPredicate(result))
      low = position++ && hasPairs ? 0 : ~0ULL;
    Bits bits;
    for (unsigned lane = 0; lane < warpSize; ++lane)
      bits[lane] = (halves[0] >> lane & 1 ? low : 0) | (halves[1] >> lane & 1 ? ~low : 0);
    assign(result, bits, warp.active);
  }
}

uint8_t Undefined::linesOf(Operand fragment) {
  if (!causeOf(fragment))
    return 0;
  cause = causeOf(fragment);
  uint8_t lines = 0;
  for (unsigned lane = 0; lane < warpSize; ++lane)
    lines |= (warp.get(twinOf(fragment), lane) != 0) << lane / 4;
  return lines;
}

void Undefined::setProduct(Operand result, Operand addend, unsigned part, uint8_t rows,
                           uint8_t columns) {
  if (!(rows | columns) && !causeOf(addend) && !causeOf(result))
    return;
  cause = cause ? cause : causeOf(addend);
  Bits bits;
  for (unsigned lane = 0; lane < warpSize; ++lane) {
    unsigned pair = rows >> lane / 4 & 1 ? 3 : columns >> lane % 4 * 2;
    bits[lane] = warp.get(twinOf(addend), lane) |
                 (warp.current->type == Type::F16 ? (pair & 1) * 0xffff | (pair & 2) * 0x7fff8000
                                                  : -uint64_t{pair >> part & 1});
  }
  assign(result, bits, allLanes);
}

void Undefined::spreadThroughProduct() {
  const Instruction &instruction = *warp.current;
  const Operand *source = instruction.sources().data();
  std::array<uint8_t, 2> rows{};
  uint8_t columns = 0;
  for (unsigned index = 0; index < instruction.count * instruction.mode; ++index)
    rows[index % instruction.count] |= linesOf(*source++);
  for (unsigned index = 0; index < instruction.mode; ++index)
    columns |= linesOf(*source++);
  unsigned parts = instruction.destinationCount / instruction.count;
  for (unsigned index = 0; Operand result : instruction.destinations()) {
    setProduct(result, *source++, index % parts, rows[index / parts], columns);
    ++index;
  }
}

void Undefined::fault(LaneMask lanes, std::string_view use) const {
  const Instruction &maker = cause ? module.code[cause - 1] : *warp.current;
  auto [kind, what] =
      maker.spread == Spread::Quotient
          ? std::pair<FaultKind, std::string>(FaultKind::Division, "an integer division by zero")
      : maker.spread != Spread::Marker
          ? std::pair(FaultKind::Undefined, "a read of an element of " +
                                                warp.program.global.name(maker.origin) +
                                                " that nothing has written")
      : maker.mode ? std::pair<FaultKind, std::string>(FaultKind::Gather,
                                                       "a gather whose index is out of range")
                   : std::pair<FaultKind, std::string>(FaultKind::Undefined,
                                                       "a masked lane of a load with no `other`");
  warp.fault(kind, std::countr_zero(lanes),
             "a value that " + std::string(use) + " here comes from " + what + ", at " +
                 warp.program.nameLine(maker));
}

} // namespace nereid::sim
