// MLIR's parser and printer trust their text: they recurse as deep as it nests, and take time and
// memory in proportion to what it stands for. One pass over the tokens bounds both.

#include "triton/Compiler/TextLimits.h"

#include "triton/Compiler/Diagnostics.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/FormatVariadic.h"

namespace mlir::triton {
namespace {

constexpr int kMostBrackets = 1024;
constexpr size_t kLongestWord = 4096;
constexpr size_t kMostAliasedBytes = 1 << 20;
constexpr unsigned kMostResults = 1 << 16;

bool isInWord(char c) { return llvm::isAlnum(c) || c == '_' || c == '$' || c == '.'; }
bool isInName(char c) { return isInWord(c) || c == '-'; }

class Scanner {
public:
  Scanner(StringRef text, StringRef fileName) : text(text), rest(text), fileName(fileName) {}

  void run() {
    if (text.size() > kMostTextBytes)
      refuse(llvm::formatv("the text is longer than {0} MiB", kMostTextBytes >> 20));
    while (!rest.empty())
      scanToken();
  }

private:
  /// What an alias stands for, with the aliases in it written out.
  struct Extent {
    int depth = 0;
    size_t bytes = 0;
  };

  StringRef take(size_t count) {
    StringRef token = rest.take_front(count);
    rest = rest.substr(count);
    if (defined)
      defined->bytes += token.size();
    return token;
  }

  void scanToken() {
    char first = rest.front();
    if (rest.starts_with("//")) {
      rest = rest.substr(rest.find_first_of("\r\n"));
    } else if (first == '"') {
      size_t end = 1;
      while (end < rest.size() && rest[end] != '"')
        end += rest[end] == '\\' ? 2 : 1;
      noteOperation(take(end + 1));
    } else if (StringRef("#!%^@").contains(first)) {
      scanName(take(1 + rest.drop_front().take_while(isInName).size()));
    } else if (isInWord(first)) {
      scanWord(take(rest.take_while(isInWord).size()));
    } else if (StringRef("([{<").contains(first)) {
      take(1);
      reach(++depth);
    } else {
      take(rest.starts_with("->") ? 2 : 1);
      if (StringRef(")]}>").contains(first))
        depth = std::max(depth - 1, 0);
    }
  }

  void scanWord(StringRef word) {
    if (word.size() > kLongestWord)
      refuse(
          llvm::formatv("a number, shape or keyword has more than {0} characters", kLongestWord));
    // Their expressions nest without brackets.
    if (word == "affine_map" || word == "affine_set")
      refuse(llvm::formatv("{0} has no meaning in a kernel", word));
    noteOperation(word);
  }

  /// The definition of an alias runs on to the next one, or to a module or a function.
  void noteOperation(StringRef token) {
    if (depth == 0 &&
        llvm::is_contained({"module", "builtin.module", "tt.func"}, token.trim('"')) &&
        !text.drop_back(rest.size() + token.size()).rtrim().ends_with("="))
      defined = nullptr;
  }

  void scanName(StringRef name) {
    if (name.front() != '#' && name.front() != '!')
      return;
    // The parser makes room for that many values, before it looks at what the name is.
    if (StringRef digits = name.drop_front().take_while(llvm::isDigit); !digits.empty())
      if (unsigned number = 0; digits.getAsInteger(10, number) || number >= kMostResults)
        refuse(llvm::formatv("an operation has at most {0} results", kMostResults));
    if (depth == 0 && startsWithEquals(rest)) {
      defined = &aliases[name];
      return;
    }
    Extent alias = aliases.lookup(name);
    reach(depth + alias.depth);
    if (!defined || alias.bytes == 0)
      return;
    defined->bytes += alias.bytes;
    if (defined->bytes > kMostAliasedBytes)
      refuse(llvm::formatv("an alias that uses others stands for more than {0} MiB of text",
                           kMostAliasedBytes >> 20));
  }

  static bool startsWithEquals(StringRef text) {
    // To the parser, a zero byte is a space.
    auto skipSpace = [&] { text = text.drop_while([](char c) { return !c || llvm::isSpace(c); }); };
    for (skipSpace(); text.starts_with("//"); skipSpace())
      text = text.substr(text.find_first_of("\r\n"));
    return text.starts_with("=");
  }

  void reach(int reached) {
    if (reached > kMostBrackets)
      refuse(llvm::formatv("brackets are nested more than {0} deep", kMostBrackets));
    if (defined)
      defined->depth = std::max(defined->depth, reached);
  }

  [[noreturn]] void refuse(const std::string &problem) const {
    auto line = static_cast<unsigned>(text.drop_back(rest.size()).count('\n') + 1);
    throw UserError(llvm::formatv("{0}:{1}:1: {2}", fileName, line, problem),
                    {{fileName.str(), line, 1, {}}});
  }

  StringRef text, rest, fileName;
  int depth = 0;
  llvm::StringMap<Extent> aliases;
  /// The alias whose definition is being scanned.
  Extent *defined = nullptr;
};

} // namespace

void checkTextLimits(StringRef text, StringRef fileName) { Scanner(text, fileName).run(); }

} // namespace mlir::triton
