// Reads nvdisasm's text.

#include "Sass.h"

#include <algorithm>
#include <charconv>
#include <ranges>
#include <unordered_map>

namespace nereid::timing {
namespace {

std::string_view trim(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  return text.substr(0, text.find_last_not_of(" \t\r") + 1);
}

/// Takes the first word off `text`.
std::string_view takeWord(std::string_view &text) {
  std::string_view word = text.substr(0, text.find(' '));
  text = trim(text.substr(word.size()));
  return word;
}

std::string_view after(std::string_view text, std::string_view marker) {
  size_t found = text.find(marker);
  return found == std::string_view::npos ? "" : text.substr(found + marker.size());
}

class Parser {
public:
  explicit Parser(const sim::Tracer &tracer) : lines(tracer.lines()) {
    for (int row = 0; const sim::TracedLine &line : lines)
      rowOfLine[line.ptxLine] = row++;
  }

  void read(std::string_view line) {
    if (line.starts_with("//##")) {
      auto found = rowOfLine.find(readNumber(after(line, ", line ")));
      row = found == rowOfLine.end() ? noRow : found->second;
    } else if (line.starts_with("/* 0x") && !code.instructions.empty()) {
      readControlBits(readNumber(line.substr(5), 16));
    } else if (line.starts_with("/*")) {
      std::string_view text = trim(after(line, "*/"));
      readInstruction(trim(text.substr(0, text.find(';'))));
    } else if (line.ends_with(':')) {
      isBlockOver = true;
      labels[line.substr(0, line.size() - 1)] = code.blocks.size();
    }
  }

  Code finish() {
    if (std::ranges::all_of(code.instructions, [](auto &each) { return each.row == noRow; }))
      throw NotModelled("its cubin has no code for this PTX, or no line information");
    for (auto [block, label] : jumps)
      if (auto found = labels.find(label); found != labels.end())
        code.blocks[block].successors.push_back(found->second);
    for (auto [block, label] : calls)
      if (auto found = labels.find(label); found != labels.end())
        code.blocks[block].callee = found->second;
    for (Block &block : code.blocks)
      std::erase(block.successors, code.blocks.size());
    findLoops(code);
    return std::move(code);
  }

private:
  /// From the upper 64 of an instruction's 128 bits.
  void readControlBits(uint64_t bits) {
    Instruction &instruction = code.instructions.back();
    instruction.stall = std::max<uint64_t>(bits >> 41 & 15, 1);
    instruction.resultScoreboard = bits >> 46 & 7;
    instruction.operandScoreboard = bits >> 49 & 7;
    instruction.waitMask |= bits >> 52 & 63;
  }

  void readInstruction(std::string_view text) {
    if (isBlockOver) {
      auto begin = static_cast<uint32_t>(code.instructions.size());
      code.blocks.push_back({begin, begin, {static_cast<uint32_t>(code.blocks.size() + 1)}});
    }
    std::string_view guard = text.starts_with('@') ? takeWord(text) : "@PT";
    bool isConditional = guard != "@PT";
    std::string_view opcode = takeWord(text);
    if (guard == "@!PT") // The assembler pads with accesses that never happen.
      opcode = "NOP";
    Instruction &instruction = code.instructions.emplace_back();
    instruction.row = row;
    classify(instruction, opcode, text, row == noRow ? "" : std::string_view(lines[row].opcode));
    ++code.blocks.back().end;
    // A warp that has not diverged never takes a BRA.DIV.
    isBlockOver = instruction.kind == Kind::Branch && !opcode.ends_with(".DIV");
    if (isBlockOver)
      readTargets(opcode, text, isConditional || (opcode.starts_with("BRA") && text[0] != '`'));
  }

  void readTargets(std::string_view opcode, std::string_view operands, bool isConditional) {
    Block &block = code.blocks.back();
    auto index = static_cast<uint32_t>(code.blocks.size() - 1);
    std::string_view target = after(operands, "`(");
    target = target.substr(0, target.find(')'));
    // A call of a plain label is how a far branch is written.
    if (opcode.starts_with("CALL") && !target.starts_with(".L")) {
      calls.emplace_back(index, target);
      block.isSlowPath = target.find("$__internal_") != std::string_view::npos &&
                         (row == noRow || lines[row].opcode != "call");
      return;
    }
    block.returns = opcode.starts_with("RET");
    if (!isConditional)
      block.successors.clear();
    for (size_t at = 0; (at = operands.find(".L_", at)) != std::string_view::npos; ++at)
      jumps.emplace_back(index, operands.substr(at, operands.find_first_of(",\")", at) - at));
  }

  std::span<const sim::TracedLine> lines;
  std::unordered_map<uint64_t, int> rowOfLine;
  Code code;
  int row = noRow;
  bool isBlockOver = true;
  std::unordered_map<std::string_view, uint32_t> labels;
  std::vector<std::pair<uint32_t, std::string_view>> jumps, calls;
};

} // namespace

uint64_t readNumber(std::string_view text, int base) {
  uint64_t number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number, base);
  return number;
}

Code parseListing(std::string_view listing, const sim::Tracer &tracer) {
  Parser parser(tracer);
  std::string section = ".text." + tracer.kernel().name() + ",";
  bool isInKernel = false;
  for (auto piece : std::views::split(listing, '\n')) {
    std::string_view line = trim({piece.begin(), piece.end()});
    if (line.starts_with(".section") && !line.starts_with(".sectioninfo") &&
        !line.starts_with(".sectionflags"))
      isInKernel = trim(after(line, ".section")).starts_with(section);
    else if (isInKernel)
      parser.read(line);
  }
  return parser.finish();
}

} // namespace nereid::timing
