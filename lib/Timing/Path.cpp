// `ptxas` moves, copies and drops instructions, so no single one can be trusted. A block's count is
// the median of what its instructions say. Where a line has copies in several loops, as after
// unrolling, the loop with the most gets all its executions.

#include "Path.h"

#include <algorithm>
#include <cmath>
#include <map>

namespace nereid::timing {
namespace {

constexpr size_t maxVisits = 1 << 22;
/// In the place of a loop's count: one trip each time that it is reached.
constexpr double once = -1;

double median(std::vector<double> values) {
  auto middle = values.begin() + static_cast<ptrdiff_t>(values.size() / 2);
  std::ranges::nth_element(values, middle);
  return values.empty() ? 0 : *middle;
}

std::span<const Instruction> instructionsOf(const Code &code, const Block &block) {
  return std::span(code.instructions).subspan(block.begin, block.end - block.begin);
}

/// It waits at an mbarrier again and again, which the model does in one step.
bool isSpin(const Code &code, const Loop &loop) {
  std::span<const Instruction> body = instructionsOf(code, code.blocks[loop.header]);
  return loop.members.size() <= 2 && body.size() <= 8 &&
         std::ranges::count(body, Kind::AwaitMbarrier, &Instruction::kind);
}

bool isOutOfLine(const Code &code, const Loop &loop) {
  return loop.header > 0 &&
         std::ranges::count(code.blocks[loop.header - 1].successors, loop.header) == 0;
}

} // namespace

BlockCounts::BlockCounts(const Code &code, std::span<const sim::TracedLine> lines,
                         std::span<const sim::Tally> tallies)
    : code(code), blockCounts(code.blocks.size()), loopCounts(code.loops.size()) {
  // By row, and then by loop.
  std::vector<std::map<int, double>> copies(lines.size());
  for (const Block &block : code.blocks)
    for (const Instruction &instruction : instructionsOf(code, block))
      if (instruction.isAnchor && instruction.row != noRow && block.loop >= 0)
        copies[instruction.row][block.loop] += 1.0 / std::max(lines[instruction.row].accesses, 1U);
  auto ownerOf = [&](int row) {
    return std::ranges::max_element(
               copies[row], {},
               [](const auto &entry) { return std::pair(entry.first != 0, entry.second); })
        ->first;
  };

  std::vector<std::vector<double>> unrolling(code.loops.size());
  std::vector<std::optional<double>> anchored(code.blocks.size());
  for (size_t index = 0; index < code.blocks.size(); ++index) {
    const Block &block = code.blocks[index];
    std::vector<double> ofAnchors, ofAll;
    for (const Instruction &instruction : instructionsOf(code, block)) {
      if (instruction.row == noRow || block.loop < 0)
        continue;
      double executions = tallies[instruction.row].executions;
      ofAll.push_back(executions);
      if (!instruction.isAnchor)
        continue;
      double number = std::max(copies[instruction.row][block.loop], 1.0);
      unrolling[block.loop].push_back(number);
      // Outside loops, copies of an access are its parts as often as its repeats.
      ofAnchors.push_back(ownerOf(instruction.row) != block.loop ? 0
                          : block.loop                           ? executions / number
                                                                 : executions);
    }
    if (!ofAnchors.empty())
      anchored[index] = median(ofAnchors);
    blockCounts[index] =
        block.isSlowPath ? 0 : anchored[index].value_or(ofAll.empty() ? 1 : median(ofAll));
  }

  loopCounts[0] = 1;
  for (size_t index = 1; index < code.loops.size(); ++index) {
    const Loop &loop = code.loops[index];
    int row = code.instructions[code.blocks[loop.latch].end - 1].row;
    double most = 0;
    bool hasAnchors = false;
    for (auto [isLoop, member] : loop.members)
      if (!isLoop && anchored[member]) {
        hasAnchors = true;
        most = std::max(most, *anchored[member]);
      }
    bool ownsAny = std::ranges::any_of(loop.members, [&](Loop::Member member) {
      return !member.isLoop &&
             std::ranges::any_of(instructionsOf(code, code.blocks[member.index]), [&](auto &each) {
               return each.isAnchor && each.row != noRow &&
                      ownerOf(each.row) == static_cast<int>(index);
             });
    });
    double branched = row != noRow && lines[row].opcode == "bra" ? tallies[row].executions
                                                                 : blockCounts[loop.header];
    // The assembler often makes the first attempt before the loop, and moves the loop out of line.
    if (isSpin(code, loop))
      loopCounts[index] = isOutOfLine(code, loop) ? 0 : once;
    else if (!hasAnchors || ownsAny)
      loopCounts[index] = std::max(most, branched / std::max(median(unrolling[index]), 1.0));
  }

  double expected = 0, mapped = 0;
  for (size_t row = 0; row < lines.size(); ++row)
    expected += copies[row].empty() ? 0 : tallies[row].executions;
  for (Visit visit : path({0, 1}))
    for (const Instruction &instruction : instructionsOf(code, code.blocks[visit.block]))
      if (instruction.isAnchor && instruction.row != noRow &&
          tallies[instruction.row].executions > 0)
        mapped += visit.weight / static_cast<float>(std::max(lines[instruction.row].accesses, 1U));
  if (std::abs(mapped - expected) > 16 && (mapped > 2 * expected || expected > 2 * mapped))
    throw NotModelled("the loops of its machine code cannot be matched with those of its PTX");
}

std::vector<Visit> BlockCounts::path(Detail detail) const {
  std::vector<Visit> visits;
  addLoop(visits, 0, 1, 1, detail);
  return visits;
}

void BlockCounts::addBlock(std::vector<Visit> &path, uint32_t block, double weight) const {
  if (path.size() > maxVisits)
    throw NotModelled("its loops are nested too deeply");
  path.push_back({block, static_cast<float>(weight)});
  // A subroutine is taken to run straight through.
  if (std::optional<uint32_t> callee = code.blocks[block].callee)
    for (uint32_t inner = *callee; inner < code.blocks.size(); ++inner) {
      path.push_back({inner, static_cast<float>(weight)});
      if (code.blocks[inner].returns)
        break;
    }
}

void BlockCounts::addLoop(std::vector<Visit> &path, uint32_t index, double trips, double weight,
                          Detail detail) const {
  const Loop &loop = code.loops[index];
  bool isOuter = std::ranges::any_of(loop.members, [&](Loop::Member member) {
    return member.isLoop && loopCounts[member.index] > 2 * loopCounts[index];
  });
  Detail own = isOuter ? Detail{std::min(detail.warmingTrips, 1U), 1} : detail;
  unsigned taken = std::min<double>(std::ceil(trips - 1e-3), own.warmingTrips + own.measuredTrips);
  unsigned warming = trips > taken ? own.warmingTrips : 0;
  // A block that runs in some trips only is spread evenly over them.
  std::vector<double> due(loop.members.size(), 0.5);
  for (unsigned trip = 0; trip < taken; ++trip) {
    double tripWeight = weight * (trip < warming ? 1 : (trips - warming) / (taken - warming));
    for (size_t position = 0; auto [isLoop, member] : loop.members) {
      double &owed = due[position++];
      if (isLoop && loopCounts[member] == once)
        addBlock(path, code.loops[member].header, tripWeight);
      else if (isLoop && loopCounts[member] > 0)
        addLoop(path, member, loopCounts[member] / loopCounts[index], tripWeight, detail);
      else if (!isLoop) {
        owed += std::min(blockCounts[member] / loopCounts[index], 1.0);
        if (owed < 1)
          continue;
        owed -= 1;
        addBlock(path, member, tripWeight);
      }
    }
  }
}

} // namespace nereid::timing
