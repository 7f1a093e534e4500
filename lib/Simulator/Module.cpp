#include "Module.h"

namespace nereid::sim {

std::vector<uint32_t> Module::successors(uint32_t index) const {
  const Instruction &instruction = code[index];
  std::vector<uint32_t> result;
  if (instruction.flow == Flow::Branch)
    result = {instruction.target};
  else if (instruction.flow == Flow::IndexedBranch)
    result = jumpTables[instruction.target];
  if (instruction.flow == Flow::Next || instruction.guard.bits != Operand().bits)
    result.push_back(index + 1);
  return result;
}

bool Module::reaches(uint32_t from, uint32_t to) const {
  std::vector<bool> seen(code.size());
  for (std::vector<uint32_t> pending{from}; !pending.empty() && !seen[to];) {
    uint32_t index = pending.back();
    pending.pop_back();
    for (uint32_t successor : successors(index))
      if (!seen[successor]) {
        seen[successor] = true;
        pending.push_back(successor);
      }
  }
  return seen[to];
}

SourceLine Module::userLine(uint32_t location) const {
  uint32_t outermost = location;
  while (locations[outermost].caller)
    outermost = locations[outermost].caller;
  while (locations[location].file != locations[outermost].file)
    location = locations[location].caller;
  return {files[locations[location].file], locations[location].line};
}

} // namespace nereid::sim
