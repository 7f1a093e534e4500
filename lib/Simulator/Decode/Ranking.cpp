// Orders instructions so that a join comes after all the paths that lead to it, wherever a compiler
// has placed those paths.

#include "Decode/Assembly.h"

#include <algorithm>

namespace nereid::sim {

void rankInstructions(Module &module) {
  std::vector<Instruction> &code = module.code;
  code[0].startsBlock = true;
  for (uint32_t index = 0; index < code.size(); ++index) {
    if (code[index].flow == Flow::Next)
      continue;
    for (uint32_t successor : module.successors(index))
      code[successor].startsBlock = true;
    if (index + 1 < code.size())
      code[index + 1].startsBlock = true;
  }

  // Reverse postorder. The last successor in the text is searched first and so is ranked last,
  // which puts a loop's exit after its body.
  struct Visit {
    uint32_t first;
    uint32_t last;
    std::vector<uint32_t> successors;
  };
  std::vector<Visit> stack;
  std::vector<bool> seen(code.size());
  auto enter = [&](uint32_t first) {
    seen[first] = true;
    uint32_t last = first;
    while (last + 1 < code.size() && !code[last + 1].startsBlock)
      ++last;
    stack.push_back({first, last, module.successors(last)});
    std::ranges::sort(stack.back().successors);
  };
  uint32_t rank = code.size();
  for (enter(0); !stack.empty();) {
    Visit &visit = stack.back();
    if (visit.successors.empty()) {
      for (uint32_t index = visit.last + 1; index-- > visit.first;)
        code[index].rank = --rank;
      stack.pop_back();
      continue;
    }
    uint32_t successor = visit.successors.back();
    visit.successors.pop_back();
    if (!seen[successor])
      enter(successor);
  }
}

} // namespace nereid::sim
