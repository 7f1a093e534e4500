#include "Trace/Slice.h"

#include <algorithm>

namespace nereid::sim {
namespace {

bool isAtomic(const Instruction &instruction) {
  return instruction.spread == Spread::Effect && instruction.isStrong;
}

class Slicer {
public:
  explicit Slicer(const Assembly &assembly)
      : module(assembly.module), writers(assembly.registers.size()),
        registerNeeds(assembly.registers.size()) {
    slice.valueNeeds.resize(module.code.size());
    slice.opcodes.assign(assembly.opcodes.begin(), assembly.opcodes.end());
    slice.needs.resize(module.code.size());
    for (uint32_t index = 0; index < module.code.size(); ++index)
      for (Operand result : module.code[index].destinations())
        writers[result.virtualRegister()].push_back(index);
  }

  Slice run() {
    // Copies by the TMA and their barriers keep state from trip to trip.
    slice.couplesWarps = std::ranges::count(slice.opcodes, "mbarrier") > 0;
    for (uint32_t index = 0; index < module.code.size(); ++index) {
      const Instruction &instruction = module.code[index];
      const std::string &opcode = slice.opcodes[index];
      if (instruction.flow != Flow::Next)
        needValue(index, Need::Always);
      else if (accessesMemory(instruction))
        needAddress(index);
      else if (opcode == "setmaxnreg")
        needValue(index, Need::Always);
      else if (opcode == "mbarrier" || opcode == "tensormap" || opcode == "cp")
        needValue(index, slice.couplesWarps ? Need::Always : Need::ForAddresses);
      // A tensor map is built from stores of constants.
      else if (opcode == "wgmma" || (opcode == "mov" && std::ranges::all_of(instruction.sources(),
                                                                            &Operand::isConstant)))
        needValue(index, Need::ForAddresses);
    }
    spread();
    for (uint32_t index = 0; index < module.code.size(); ++index)
      if (slice.couplesWarps && module.code[index].isBarrier)
        needValue(index, Need::Always);
    spread();
    return std::move(slice);
  }

private:
  void needRegister(Operand operand, Need need) {
    if (!operand.isConstant() && registerNeeds[operand.virtualRegister()] < need) {
      registerNeeds[operand.virtualRegister()] = need;
      for (uint32_t writer : writers[operand.virtualRegister()])
        pending.emplace_back(writer, need);
    }
  }

  void needValue(uint32_t index, Need need) { pending.emplace_back(index, need); }

  void needAddress(uint32_t index) {
    const Instruction &instruction = module.code[index];
    slice.needs[index] = std::max(slice.needs[index], Need::ForAddresses);
    needRegister(instruction.guard, Need::ForAddresses);
    for (unsigned position = 0; Operand source : instruction.sources())
      if (instruction.holdsRegisters ? source.isWide()
                                     : position++ < 2 || instruction.spread == Spread::Copy)
        needRegister(source, Need::ForAddresses);
  }

  bool mayWriteWhatIsRead(const Instruction &writer, const Instruction &reader) const {
    if (writer.spread != Spread::Store && writer.spread != Spread::Copy && !isAtomic(writer))
      return false;
    Space space = writer.spread == Spread::Copy ? Space::Shared : writer.space;
    if (space > Space::Global || reader.space > Space::Global)
      return space == reader.space || space == Space::Generic || reader.space == Space::Generic;
    uint64_t written = module.origins[writer.origin].parameters;
    uint64_t read = module.origins[reader.origin].parameters;
    return written & read || !(written | read);
  }

  void spread() {
    while (!pending.empty()) {
      auto [index, need] = pending.back();
      pending.pop_back();
      if (slice.valueNeeds[index] >= need)
        continue;
      const Instruction &instruction = module.code[index];
      slice.valueNeeds[index] = need;
      slice.needs[index] = std::max(slice.needs[index], need);
      needRegister(instruction.guard, need);
      for (Operand source : instruction.sources())
        needRegister(source, need);
      if (!accessesMemory(instruction) ||
          (instruction.destinations().empty() && !instruction.holdsRegisters))
        continue;
      Instruction reader = instruction;
      reader.space = instruction.holdsRegisters ? Space::Shared : instruction.space;
      slice.couplesWarps |= reader.space == Space::Shared;
      if (Need &known = memoryNeeds[{reader.space, reader.origin}]; known < need) {
        known = need;
        for (const Instruction &writer : module.code)
          if (mayWriteWhatIsRead(writer, reader))
            needValue(module.indexOf(writer), need);
      }
    }
  }

  const Module &module;
  Slice slice;
  /// By register, the instructions that write it.
  std::vector<std::vector<uint32_t>> writers;
  std::vector<Need> registerNeeds;
  std::map<std::pair<Space, uint32_t>, Need> memoryNeeds;
  std::vector<std::pair<uint32_t, Need>> pending;
};

} // namespace

bool accessesMemory(const Instruction &instruction) {
  using enum Spread;
  return (instruction.spread == Load && instruction.space < Space::Const) ||
         instruction.spread == Store || instruction.spread == Copy || instruction.holdsRegisters ||
         isAtomic(instruction);
}

Slice findSlice(const Assembly &assembly) { return Slicer(assembly).run(); }

} // namespace nereid::sim
