// Makes variants of PTX modules. Most changes keep the text well formed, so that the variant runs.

#pragma once

#include <map>
#include <random>
#include <string>
#include <vector>

namespace nereid::sim {

class Mutator {
public:
  Mutator(const std::vector<std::string> &texts, uint64_t randomSeed);

  /// The text of this index with a few changes.
  std::string mutate(size_t index);

private:
  /// Words, modifiers with their dot, and single other characters.
  using Tokens = std::vector<std::string>;

  /// A line of the text. Unless it is a whole instruction, all of it is in `operands`.
  struct Line {
    std::string guard;
    /// The opcode and its modifiers.
    Tokens spelling;
    Tokens operands;
  };

  struct Seed {
    std::vector<Line> lines;
    /// The lines of the last function that are instructions.
    std::vector<size_t> instructions;
    /// The names that those use, by `classOf`.
    std::map<std::string, Tokens> names;
  };

  static Line parseLine(const std::string &text);
  static std::string shapeOf(const Line &line);

  // Each returns false if the line has nothing of its kind to change.
  bool change(std::vector<Line> &lines, const Seed &seed);
  bool changeName(Line &line, const Seed &seed);
  bool changeNumber(Tokens &tokens);
  bool changeModifier(Line &line);
  bool changeGuard(Line &line, const Seed &seed);
  bool borrowInstruction(Line &line, const Seed &seed);
  bool damage(Tokens &tokens);

  template <typename T>
  const T &pick(const std::vector<T> &from) {
    return from[random() % from.size()];
  }

  std::vector<Seed> seeds;
  /// The spellings in all seeds, by the shape of their operands.
  std::map<std::string, std::vector<Tokens>> spellings;
  /// One instruction of each spelling, so that rare ones are borrowed as often as common ones.
  std::vector<Line> examples;
  std::mt19937_64 random;
};

} // namespace nereid::sim
