// Linear-scan allocation. Lanes diverge, so only registers of one width may share a place: each
// lane then keeps to its own bytes.

#include "Decode/Assembly.h"

#include <algorithm>

namespace nereid::sim {
namespace {

constexpr uint32_t maxRegisterBytes = 16 << 20;

struct Interval {
  uint32_t first = UINT32_MAX;
  uint32_t last = 0;
};

/// For each instruction, the span of the outermost loop around it, or else the instruction alone.
std::vector<Interval> findLoops(const Module &module) {
  std::vector<Interval> spans(module.code.size());
  Interval loop;
  for (uint32_t index = module.code.size(); index-- > 0;) {
    if (index < loop.first)
      loop = {index, index};
    if (module.code[index].flow != Flow::Next)
      for (uint32_t successor : module.successors(index))
        loop.first = std::min(loop.first, successor);
    spans[index].last = loop.last;
  }
  for (uint32_t index = 0; index < spans.size(); ++index)
    spans[index].first = index && spans[index - 1].last >= index ? spans[index - 1].first : index;
  return spans;
}

std::vector<Interval> findLifetimes(const Assembly &assembly) {
  const Module &module = assembly.module;
  std::vector<Interval> lifetimes(assembly.registers.size());
  // A temporary is written before it is read, all in one block, so no loop carries it.
  std::vector<bool> isTemporary(assembly.registers.size());
  uint32_t blockStart = 0;
  for (uint32_t index = 0; index < module.code.size(); ++index) {
    const Instruction &instruction = module.code[index];
    if (instruction.startsBlock)
      blockStart = index;
    auto mention = [&](Operand operand, bool overwrites) {
      if (operand.isConstant())
        return;
      Interval &lifetime = lifetimes[operand.virtualRegister()];
      if (lifetime.first == UINT32_MAX)
        isTemporary[operand.virtualRegister()] = overwrites;
      else if (lifetime.first < blockStart)
        isTemporary[operand.virtualRegister()] = false;
      lifetime = {std::min(lifetime.first, index), index};
    };
    mention(instruction.guard, false);
    for (Operand operand : instruction.sources())
      mention(operand, false);
    for (Operand operand : instruction.destinations())
      mention(operand, instruction.guard.bits == Operand().bits);
  }

  std::vector<Interval> loops = findLoops(module);
  for (size_t index = 0; index < lifetimes.size(); ++index) {
    Interval &lifetime = lifetimes[index];
    if (assembly.registers[index].isPinned)
      lifetime = {0, static_cast<uint32_t>(module.code.size() - 1)};
    else if (lifetime.first != UINT32_MAX && !isTemporary[index])
      lifetime = {loops[lifetime.first].first, loops[lifetime.last].last};
  }
  return lifetimes;
}

} // namespace

void allocateRegisters(Assembly &assembly) {
  Module &module = assembly.module;
  std::vector<Interval> lifetimes = findLifetimes(assembly);
  std::vector<uint32_t> byStart;
  for (uint32_t index = 0; index < lifetimes.size(); ++index)
    if (lifetimes[index].first != UINT32_MAX)
      byStart.push_back(index);
  std::vector<uint32_t> byEnd = byStart;
  std::ranges::sort(byStart, {}, [&](uint32_t index) { return lifetimes[index].first; });
  std::ranges::sort(byEnd, {}, [&](uint32_t index) { return lifetimes[index].last; });

  struct Pool {
    uint32_t bytesEach;
    uint32_t count = 0;
    std::vector<uint32_t> free{};
    uint32_t base = 0;
  };
  std::array<Pool, 3> pools{{{4 * warpSize}, {8 * warpSize}, {8}}};
  auto poolOf = [&](uint32_t index) -> Pool & {
    Type type = assembly.registers[index].type;
    return pools[type == Type::Pred ? 2 : sizeOf(type) == 8];
  };
  std::vector<uint32_t> places(lifetimes.size());
  auto expired = byEnd.begin();
  for (uint32_t index : byStart) {
    for (; lifetimes[*expired].last < lifetimes[index].first; ++expired)
      poolOf(*expired).free.push_back(places[*expired]);
    Pool &pool = poolOf(index);
    if (pool.free.empty())
      pool.free.push_back(pool.count++);
    places[index] = pool.free.back();
    pool.free.pop_back();
  }
  for (Pool &pool : pools) {
    if (pool.count > (maxRegisterBytes - module.registerBytes) / pool.bytesEach)
      throw PtxError("the kernel keeps too many registers in use at once");
    pool.base = module.registerBytes;
    module.registerBytes += pool.count * pool.bytesEach;
  }
  module.firstPredicate = pools[2].base;

  auto place = [&](Operand &operand) {
    if (operand.isConstant())
      return;
    const Pool &pool = poolOf(operand.virtualRegister());
    operand.bits = (pool.base + places[operand.virtualRegister()] * pool.bytesEach) |
                   (operand.bits & Operand::tagBits);
  };
  for (Operand &operand : module.operands)
    place(operand);
  for (Instruction &instruction : module.code)
    place(instruction.guard);
  for (Special &special : module.specials)
    place(special.operand);
}

} // namespace nereid::sim
