#include "Parse/ExpressionParser.h"

#include <bit>
#include <charconv>

namespace nereid::sim::syntax {

using Kind = Expression::Kind;

std::vector<Expression> ExpressionParser::parseOperands(bool isCall) {
  isInCall = isCall;
  std::vector<Expression> operands = parseList(';', 0);
  isInCall = false;
  return operands;
}

std::vector<Expression> ExpressionParser::parseList(char close, unsigned depth) {
  std::vector<Expression> parts;
  if (accept(close))
    return parts;
  parts.reserve(4);
  do
    parts.push_back(parseExpression(depth));
  while (accept(','));
  expect(close);
  return parts;
}

Expression ExpressionParser::parseExpression(unsigned depth) {
  if (depth > maxNesting)
    failAt(token.line, "this operand is nested too deeply");
  Expression expression;
  if (token.is('{') || token.is('[') || (token.is('(') && isInCall)) {
    char open = advance().text[0];
    expression.kind = open == '{' ? Kind::Vector : open == '[' ? Kind::Address : Kind::List;
    expression.parts = parseList(open == '{' ? '}' : open == '[' ? ']' : ')', depth + 1);
    return expression;
  }
  if (token.kind != Token::Kind::Name && !token.is('!'))
    return parseConstant(0, depth);
  expression = parseReference();
  if (accept('+') || token.is('-'))
    expression.value = wholeNumber(parseConstant(0, depth));
  if (!accept('|'))
    return expression;
  Expression pair;
  pair.kind = Kind::Pair;
  pair.parts = {std::move(expression), parseReference()};
  return pair;
}

uint64_t ExpressionParser::wholeNumber(const Expression &number) const {
  if (number.kind != Kind::Integer)
    failAt(token.line, "expected a whole number");
  return number.value;
}

/// A number, or arithmetic on whole numbers with no operator below the precedence `lowest`.
Expression ExpressionParser::parseConstant(unsigned lowest, unsigned depth) {
  static constexpr std::string_view levels[] = {"|", "^", "&", "<>", "+-", "*/"};
  Expression left = parseUnary(depth);
  while (token.kind == Token::Kind::Punctuation) {
    char sign = token.text[0];
    unsigned level = lowest;
    while (level < std::size(levels) && levels[level].find(sign) == std::string_view::npos)
      ++level;
    if (level == std::size(levels))
      break;
    advance();
    if (sign == '<' || sign == '>')
      expect(sign);
    left.value = apply(sign, wholeNumber(left), wholeNumber(parseConstant(level + 1, depth + 1)));
  }
  return left;
}

uint64_t ExpressionParser::apply(char sign, uint64_t a, uint64_t b) const {
  switch (sign) {
  case '|':
    return a | b;
  case '^':
    return a ^ b;
  case '&':
    return a & b;
  case '<':
    return a << b % 64;
  case '>':
    return static_cast<int64_t>(a) >> b % 64;
  case '+':
    return a + b;
  case '-':
    return a - b;
  case '*':
    return a * b;
  default:
    if (b == 0)
      failAt(token.line, "division by zero");
    return b == ~0ULL ? -a : static_cast<int64_t>(a) / static_cast<int64_t>(b);
  }
}

Expression ExpressionParser::parseUnary(unsigned depth) {
  if (depth > maxNesting)
    failAt(token.line, "this operand is nested too deeply");
  Expression number;
  if (accept('(')) {
    number = parseConstant(0, depth + 1);
    expect(')');
  } else if (accept('~')) {
    number.value = ~wholeNumber(parseUnary(depth + 1));
  } else if (accept('-')) {
    number = parseUnary(depth + 1);
    uint64_t signBit = number.kind == Kind::Single ? 1ULL << 31 : 1ULL << 63;
    number.value = number.kind == Kind::Integer ? -number.value : number.value ^ signBit;
  } else {
    number = parseNumber();
  }
  return number;
}

Expression ExpressionParser::parseReference() {
  Expression expression;
  expression.kind = Kind::Name;
  expression.negated = accept('!');
  expression.name = parseName();
  if (expression.name == "generic" && accept('(')) {
    expression.kind = Kind::Generic;
    expression.name = parseName();
    expect(')');
  } else if (token.kind == Token::Kind::Dotted) {
    expression.component = advance().text;
  }
  return expression;
}

Expression ExpressionParser::parseNumber() {
  if (token.kind != Token::Kind::Number)
    unexpected("a number");
  std::string_view digits = token.text;
  char prefix = digits.size() > 2 && digits[0] == '0' ? static_cast<char>(digits[1] | 0x20) : '\0';
  bool hasPrefix = prefix == 'x' || prefix == 'b' || prefix == 'f' || prefix == 'd';
  Expression number;
  std::from_chars_result result{};
  if (!hasPrefix && digits.find_first_of(".eE") != std::string_view::npos) {
    double value = 0;
    result = std::from_chars(digits.data(), digits.data() + digits.size(), value);
    number.kind = Kind::Double;
    number.value = std::bit_cast<uint64_t>(value);
  } else {
    int base = prefix == 'b' ? 2 : hasPrefix ? 16 : digits[0] == '0' ? 8 : 10;
    digits.remove_prefix(hasPrefix ? 2 : 0);
    digits.remove_suffix(digits.ends_with('U') ? 1 : 0);
    result = std::from_chars(digits.data(), digits.data() + digits.size(), number.value, base);
    number.kind = prefix == 'f' ? Kind::Single : prefix == 'd' ? Kind::Double : Kind::Integer;
  }
  if (result.ec != std::errc() || result.ptr != digits.data() + digits.size())
    unexpected("a number");
  advance();
  return number;
}

uint64_t ExpressionParser::parseCount(uint64_t limit) {
  uint32_t line = token.line;
  Expression number = parseNumber();
  if (number.kind != Kind::Integer || number.value > limit)
    failAt(line, "expected a whole number up to " + std::to_string(limit));
  return number.value;
}

} // namespace nereid::sim::syntax
