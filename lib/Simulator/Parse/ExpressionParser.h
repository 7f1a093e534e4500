// The lower half of the parser: tokens, numbers and operands.

#pragma once

#include "Parse/Lexer.h"
#include "Parse/Syntax.h"

#include <utility>

namespace nereid::sim::syntax {

constexpr unsigned maxNesting = 100;

class ExpressionParser {
protected:
  explicit ExpressionParser(std::string_view text) : lexer(text), token(lexer.next()) {}

  [[noreturn]] void unexpected(const std::string &wanted) const {
    std::string found = token.kind == Token::Kind::Dotted ? "." : "";
    failAt(token.line, "expected " + wanted + ", found `" + found.append(token.text) + "`");
  }

  Token advance() { return std::exchange(token, lexer.next()); }

  bool accept(char punctuation) { return token.is(punctuation) && (advance(), true); }

  bool accept(std::string_view directive) {
    return token.kind == Token::Kind::Dotted && token.text == directive && (advance(), true);
  }

  void expect(char punctuation) {
    if (!accept(punctuation))
      unexpected(std::string("`") + punctuation + "`");
  }

  std::string_view expect(Token::Kind kind, const char *wanted) {
    if (token.kind != kind)
      unexpected(wanted);
    return advance().text;
  }

  std::string_view parseName() { return expect(Token::Kind::Name, "a name"); }

  void skipThrough(char punctuation) {
    while (!accept(punctuation))
      if (advance().kind == Token::Kind::End)
        unexpected(std::string("`") + punctuation + "`");
  }

  /// Up to and with the semicolon. In a call, parentheses make lists.
  std::vector<Expression> parseOperands(bool isCall);
  Expression parseExpression(unsigned depth = 0);
  Expression parseNumber();
  uint64_t parseCount(uint64_t limit = UINT32_MAX);

  Lexer lexer;
  Token token;

private:
  std::vector<Expression> parseList(char close, unsigned depth);
  Expression parseReference();
  Expression parseConstant(unsigned lowest, unsigned depth);
  Expression parseUnary(unsigned depth);
  uint64_t wholeNumber(const Expression &number) const;
  uint64_t apply(char sign, uint64_t a, uint64_t b) const;

  bool isInCall = false;
};

} // namespace nereid::sim::syntax
