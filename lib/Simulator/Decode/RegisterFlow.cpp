// Two facts that spread from register to register, whatever the order of the instructions.

#include "Decode/Assembly.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <utility>

namespace nereid::sim {
namespace {

/// Applies `merge(from, to)`, which says whether it changed `to`, until nothing changes.
template <typename Merge>
void spread(std::vector<VirtualRegister> &registers, std::vector<Edge> edges, Merge merge) {
  std::ranges::sort(edges, {}, &Edge::from);
  std::vector<uint32_t> pending(registers.size());
  std::iota(pending.rbegin(), pending.rend(), 0);
  while (!pending.empty()) {
    uint32_t from = pending.back();
    pending.pop_back();
    for (Edge edge : std::ranges::equal_range(edges, from, {}, &Edge::from))
      if (merge(registers[from], registers[edge.to]))
        pending.push_back(edge.to);
  }
}

} // namespace

void traceOrigins(Assembly &assembly) {
  spread(assembly.registers, assembly.pointerFlows,
         [](const VirtualRegister &from, VirtualRegister &to) {
           Origin before = to.origin;
           to.origin.parameters |= from.origin.parameters;
           to.origin.elsewhere |= from.origin.elsewhere;
           return to.origin != before;
         });

  Module &module = assembly.module;
  module.origins = {Origin{0, true}};
  std::map<Origin, uint32_t> indices;
  for (Edge use : assembly.globalAddresses) {
    Origin origin = assembly.registers[use.from].origin;
    auto [entry, isNew] = indices.try_emplace(origin, module.origins.size());
    if (isNew)
      module.origins.push_back(origin);
    module.code[use.to].origin = entry->second;
  }
  module.isWritten.resize(module.origins.size());
  for (const Instruction &instruction : module.code)
    if (instruction.writesGlobal)
      module.isWritten[instruction.origin] = true;
}

void watchWgmmaRegisters(Assembly &assembly) {
  Module &module = assembly.module;
  if (!module.hasWgmma)
    return;
  // Assemblers remove the copies that compilers leave between the wgmmas of a loop, so a copy of
  // a held register is no fault: it is held too.
  std::vector<VirtualRegister> held(assembly.registers.size(), {Type::B32, false, {}});
  std::vector<Edge> copies;
  for (const Instruction &instruction : module.code) {
    if (instruction.holdsRegisters)
      for (Operand operand : std::span(instruction.operands, instruction.operandCount))
        if (!operand.isConstant() &&
            sizeOf(assembly.registers[operand.virtualRegister()].type) == 4)
          held[operand.virtualRegister()].isPinned = true;
    if (instruction.isMove)
      for (Operand from : instruction.sources())
        for (Operand to : instruction.destinations())
          if (!from.isConstant())
            copies.push_back({from.virtualRegister(), to.virtualRegister()});
  }
  spread(held, std::move(copies), [](const VirtualRegister &from, VirtualRegister &to) {
    return from.isPinned && !std::exchange(to.isPinned, true);
  });

  for (Instruction &instruction : module.code)
    for (Operand operand : std::span(instruction.operands, instruction.operandCount))
      if (!operand.isConstant() && held[operand.virtualRegister()].isPinned) {
        assembly.registers[operand.virtualRegister()].isPinned = true;
        instruction.checksRegisters = !instruction.holdsRegisters;
      }
}

} // namespace nereid::sim
