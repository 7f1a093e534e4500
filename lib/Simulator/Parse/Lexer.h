// Splits PTX into tokens.

#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace nereid::sim {

/// Throws PtxError.
[[noreturn]] void failAt(uint32_t ptxLine, const std::string &message);

struct Token {
  /// `Dotted` is a directive, a type or a modifier. Its text lacks the dot, as a string's lacks
  /// the quotes.
  enum class Kind : uint8_t { End, Name, Dotted, Number, String, Punctuation };

  Kind kind = Kind::End;
  std::string_view text;
  uint32_t line = 1;

  bool is(char punctuation) const { return kind == Kind::Punctuation && text[0] == punctuation; }
};

class Lexer {
public:
  explicit Lexer(std::string_view text) : text(text) {}

  Token next();

private:
  char at(size_t index) const { return index < text.size() ? text[index] : '\0'; }
  void skipBlanks();
  size_t endOfNumber() const;
  size_t endOfString() const;

  std::string_view text;
  size_t position = 0;
  uint32_t line = 1;
};

/// Resolves the escapes in the text of a string token.
std::string unescape(std::string_view text);

} // namespace nereid::sim
