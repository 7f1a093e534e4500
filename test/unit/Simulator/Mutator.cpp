#include "Mutator.h"

#include <algorithm>
#include <iterator>
#include <set>
#include <sstream>

namespace nereid::sim {
namespace {

using Tokens = std::vector<std::string>;

Tokens wordsOf(const std::string &text) {
  std::istringstream stream(text);
  return {std::istream_iterator<std::string>(stream), {}};
}

Tokens tokenize(const std::string &text) {
  auto continuesWord = [](unsigned char c) {
    return std::isalnum(c) || c == '_' || c == '%' || c == '$' || c == ':';
  };
  Tokens tokens;
  for (char c : text) {
    if (tokens.empty() || !continuesWord(c) ||
        !(continuesWord(tokens.back().back()) || tokens.back() == "."))
      tokens.emplace_back();
    tokens.back() += c;
  }
  return tokens;
}

bool isNumber(const std::string &token) { return token[0] >= '0' && token[0] <= '9'; }

/// Compilers number the registers of a type, and labels, after a common prefix. Empty for tokens
/// of any other kind.
std::string classOf(const std::string &token) {
  bool isNumbered = (token[0] == '%' || token[0] == '$') && std::isdigit(token.back() & 0x7f);
  return isNumbered ? token.substr(0, token.find_first_of("0123456789")) : "";
}

const Tokens edgeNumbers =
    wordsOf("0 1 2 3 4 7 8 15 16 31 32 33 63 64 128 255 256 1024 4096 65535 65536 -1 -16 "
            "2147483647 2147483648 4294967295 4294967296 0x8000000000000000");
const Tokens edgeFloats = wordsOf("0f7FC00000 0fFF800000 0f00000001 0f80000000 0f4F000000 1e300");

/// Modifiers that can often stand in each other's place.
const std::vector<Tokens> families = {
    wordsOf(".b8 .u8 .s8 .e4m3 .e5m2"),
    wordsOf(".b16 .u16 .s16 .f16 .bf16 .e4m3x2 .b8 .s8"),
    wordsOf(".b32 .u32 .s32 .f32 .f16x2 .bf16x2 .u16x2 .s16x2 .tf32 .s16 .u8"),
    wordsOf(".b64 .u64 .s64 .f64"),
    wordsOf(".global .shared .local .const .param .shared::cta"),
    wordsOf(".rn .rz .rm .rp .rna .rni .rzi"),
    wordsOf(".eq .ne .lt .le .gt .ge .ltu .nan .hi"),
    wordsOf(".lo .hi .wide"),
    wordsOf(".up .down .bfly .idx"),
    wordsOf(".add .min .max .and .or .xor .inc .dec .exch"),
    wordsOf(".relaxed .acquire .release .acq_rel .volatile"),
    wordsOf(".sync .arrive"),
};
const Tokens extraModifiers =
    wordsOf(".sat .ftz .relu .cc .NaN .satfinite .trans .volatile .rz .v2 .v8 .pred .x1 .5d");

/// Opcodes that take the same operands. Some are in no compiler's output.
const std::vector<Tokens> relatives = {
    wordsOf("add sub min max div rem addc subc copysign and or xor shl shr"),
    wordsOf("mul mul24"),
    wordsOf("mad mad24 madc fma sad bfe fns prmt"),
    wordsOf("mov neg abs not cnot brev popc clz bfind rcp sqrt rsqrt sin lg2 ex2 tanh"),
    wordsOf("bar barrier"),
    wordsOf("ret exit trap"),
};

} // namespace

Mutator::Line Mutator::parseLine(const std::string &text) {
  std::string code = text.substr(0, text.find("//"));
  std::istringstream stream(code);
  std::string guard;
  std::string spelling;
  stream >> spelling;
  if (spelling.starts_with('@')) {
    guard = spelling;
    stream >> spelling;
  }
  size_t end = code.find_last_not_of(" \t\r");
  if (!std::islower(spelling[0] & 0x7f) || spelling.ends_with(':') || code[end] != ';')
    return {"", {}, tokenize(code)};
  if (spelling.ends_with(';'))
    return {guard, tokenize(spelling.substr(0, spelling.size() - 1)), {";"}};
  return {guard, tokenize(spelling), tokenize(code.substr(stream.tellg()))};
}

std::string Mutator::shapeOf(const Line &line) {
  std::string shape;
  for (const std::string &token : line.operands)
    if (token != " " && token != "\t")
      shape += isNumber(token) ? "0" : classOf(token).empty() ? token : classOf(token);
  return shape;
}

Mutator::Mutator(const std::vector<std::string> &texts, uint64_t randomSeed) : random(randomSeed) {
  std::set<Tokens> known;
  for (const std::string &text : texts) {
    Seed &seed = seeds.emplace_back();
    std::istringstream stream(text);
    for (std::string line; std::getline(stream, line);) {
      if (line.find(".entry") != std::string::npos)
        seed.instructions.clear();
      if (!seed.lines.emplace_back(parseLine(line)).spelling.empty())
        seed.instructions.push_back(seed.lines.size() - 1);
    }
    for (size_t index : seed.instructions) {
      const Line &line = seed.lines[index];
      for (const std::string &token : line.operands)
        if (!classOf(token).empty())
          seed.names[classOf(token)].push_back(token);
      if (std::vector<Tokens> &alike = spellings[shapeOf(line)];
          !std::ranges::count(alike, line.spelling))
        alike.push_back(line.spelling);
      if (known.insert(line.spelling).second)
        examples.push_back(line);
    }
  }
}

std::string Mutator::mutate(size_t index) {
  std::vector<Line> lines = seeds[index].lines;
  for (unsigned left = 1 + random() % 4; left;)
    left -= change(lines, seeds[index]);
  std::string text;
  for (const Line &line : lines) {
    text.append(line.guard).append(" ");
    for (const Tokens *tokens : {&line.spelling, &line.operands})
      for (const std::string &token : *tokens)
        text += token;
    text += '\n';
  }
  return text;
}

bool Mutator::change(std::vector<Line> &lines, const Seed &seed) {
  // Choosing between two favours the long spellings, which are the rare and intricate ones.
  Line &line =
      lines[std::max(pick(seed.instructions), pick(seed.instructions), [&](auto a, auto b) {
        return lines[a].spelling.size() < lines[b].spelling.size();
      })];
  Line &other = lines[pick(seed.instructions)];
  unsigned choice = random() % 100;
  if (choice < 22)
    return changeName(line, seed);
  if (choice < 44)
    return changeNumber(line.operands);
  if (choice < 54)
    return changeModifier(line);
  if (choice < 62)
    return changeGuard(line, seed);
  if (choice < 72)
    return borrowInstruction(line, seed);
  if (choice < 75)
    return changeNumber(lines[random() % lines.size()].operands);
  if (choice < 78)
    return damage(random() % 2 ? line.spelling : lines[random() % lines.size()].operands);
  if (choice < 86) {
    auto alike = spellings.find(shapeOf(line));
    if (alike == spellings.end())
      return false;
    line.spelling = pick(alike->second);
  } else if (choice < 91) {
    line = {};
  } else if (choice < 96) {
    other = line;
  } else {
    std::swap(line, other);
  }
  return true;
}

bool Mutator::changeName(Line &line, const Seed &seed) {
  if (line.operands.empty())
    return false;
  std::string &token = line.operands[random() % line.operands.size()];
  auto names = seed.names.find(classOf(token));
  if (names == seed.names.end())
    return false;
  bool becomesNumber = random() % 8 == 0 && token[0] == '%' && &token > &line.operands[0] + 3;
  token = pick(becomesNumber ? edgeNumbers : names->second);
  return true;
}

bool Mutator::changeNumber(Tokens &tokens) {
  std::vector<std::string *> numbers;
  for (std::string &token : tokens)
    if (isNumber(token))
      numbers.push_back(&token);
  if (numbers.empty())
    return false;
  std::string &token = *pick(numbers);
  if (token.starts_with("0f") || token.starts_with("0d"))
    token = pick(edgeFloats);
  else if (random() % 2)
    token = pick(edgeNumbers);
  else
    token = std::to_string(std::strtoull(token.c_str(), nullptr, 0) ^
                           1ULL << random() % 64 / (1 + random() % 8));
  return true;
}

bool Mutator::changeModifier(Line &line) {
  if (line.spelling.empty())
    return false;
  size_t position = random() % line.spelling.size();
  std::string &token = line.spelling[position];
  const Tokens &family = pick(position ? families : relatives);
  if (random() % 64 == 0)
    token += pick(extraModifiers);
  else if (position && random() % 64 == 0)
    line.spelling.erase(line.spelling.begin() + position);
  else if (std::ranges::count(family, token))
    token = pick(family);
  else
    return false;
  return true;
}

bool Mutator::changeGuard(Line &line, const Seed &seed) {
  auto predicates = seed.names.find("%p");
  if (predicates == seed.names.end() || line.spelling.empty())
    return false;
  bool removes = !line.guard.empty() && random() % 2;
  line.guard = removes ? "" : (random() % 2 ? "@" : "@!") + pick(predicates->second);
  return true;
}

/// Takes an instruction from any seed, and gives it this one's registers.
bool Mutator::borrowInstruction(Line &line, const Seed &seed) {
  Line borrowed = pick(examples);
  borrowed.guard = line.guard;
  for (std::string &token : borrowed.operands) {
    if (auto names = seed.names.find(classOf(token)); names != seed.names.end())
      token = pick(names->second);
    else if (!classOf(token).empty() || std::isalpha(token[0] & 0x7f))
      return false;
  }
  line = borrowed;
  return true;
}

/// Pays no heed to the grammar.
bool Mutator::damage(Tokens &tokens) {
  if (tokens.empty())
    return false;
  size_t position = random() % tokens.size();
  const Tokens &donor = pick(pick(seeds).lines).operands;
  if (random() % 3 == 0)
    tokens[position] = std::string(1, static_cast<char>(random()));
  else if (donor.empty() || random() % 2)
    tokens.erase(tokens.begin() + position);
  else
    tokens.insert(tokens.begin() + position, pick(donor));
  return true;
}

} // namespace nereid::sim
