#include "Sass.h"

#include <algorithm>
#include <map>
#include <ranges>

namespace nereid::timing {

void findLoops(Code &code) {
  std::vector<Block> &blocks = code.blocks;
  enum State : uint8_t { Unseen, Open, Done };
  std::vector<State> states(blocks.size());
  std::vector<std::vector<uint32_t>> predecessors(blocks.size()), latches(blocks.size());
  std::vector<uint32_t> postorder;

  // The block that comes next in the text is searched last, and so comes next in the order too.
  std::vector<std::pair<uint32_t, size_t>> stack{{0, blocks[0].successors.size()}};
  for (states[0] = Open; !stack.empty();) {
    auto &[block, left] = stack.back();
    if (left == 0) {
      states[block] = Done;
      postorder.push_back(block);
      stack.pop_back();
      continue;
    }
    uint32_t successor = blocks[block].successors[--left];
    predecessors[successor].push_back(block);
    if (states[successor] == Open)
      latches[successor].push_back(block);
    if (states[successor] == Unseen) {
      states[successor] = Open;
      stack.emplace_back(successor, blocks[successor].successors.size());
    }
  }

  // Outer loops come first, so an inner one takes its blocks from them.
  code.loops = {Loop{}};
  for (uint32_t block : postorder)
    blocks[block].loop = 0;
  for (uint32_t header : postorder | std::views::reverse) {
    if (!latches[header].empty()) {
      int parent = blocks[header].loop;
      auto loop = static_cast<int>(code.loops.size());
      code.loops[parent].members.push_back({true, static_cast<uint32_t>(loop)});
      code.loops.push_back({{}, parent, header, std::ranges::max(latches[header])});
      blocks[header].loop = loop;
      for (std::vector<uint32_t> pending = latches[header]; !pending.empty();) {
        uint32_t block = pending.back();
        pending.pop_back();
        if (blocks[block].loop == loop)
          continue;
        if (block == 0 || blocks[block].loop != parent)
          throw NotModelled("its machine code has a loop with two entries");
        blocks[block].loop = loop;
        pending.insert(pending.end(), predecessors[block].begin(), predecessors[block].end());
      }
    }
    code.loops[blocks[header].loop].members.push_back({false, header});
  }
}

} // namespace nereid::timing
