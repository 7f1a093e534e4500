#include "Parse/Lexer.h"

#include "triton/Simulator/Simulator.h"

#include <algorithm>

namespace nereid::sim {
namespace {

bool isDigit(char c) { return c >= '0' && c <= '9'; }
bool isOctal(char c) { return c >= '0' && c <= '7'; }
bool isLetter(char c) { return (c | 0x20) >= 'a' && (c | 0x20) <= 'z'; }
bool continuesName(char c) { return isLetter(c) || isDigit(c) || c == '_' || c == '$'; }

} // namespace

void failAt(uint32_t ptxLine, const std::string &message) {
  throw PtxError("PTX line " + std::to_string(ptxLine) + ": " + message);
}

void Lexer::skipBlanks() {
  while (true) {
    char c = at(position);
    if (c == ' ' || c == '\t' || c == '\r' || c == '\n') {
      line += c == '\n';
      ++position;
    } else if (c == '/' && at(position + 1) == '/') {
      position = std::min(text.find('\n', position), text.size());
    } else if (c == '/' && at(position + 1) == '*') {
      size_t end = text.find("*/", position + 2);
      if (end == std::string_view::npos)
        failAt(line, "this comment never ends");
      line += std::count(text.begin() + position, text.begin() + end, '\n');
      position = end + 2;
    } else {
      return;
    }
  }
}

size_t Lexer::endOfNumber() const {
  bool decimal = at(position) != '0' || !isLetter(at(position + 1));
  size_t end = position + 1;
  while (continuesName(at(end)) || at(end) == '.' ||
         (decimal && (at(end) == '-' || at(end) == '+') && (at(end - 1) | 0x20) == 'e'))
    ++end;
  return end;
}

size_t Lexer::endOfString() const {
  size_t end = position + 1;
  for (; at(end) != '"'; end += at(end) == '\\' ? 2 : 1)
    if (end >= text.size() || text[end] == '\n')
      failAt(line, "this string never ends");
  return end;
}

Token Lexer::next() {
  skipBlanks();
  // Drivers take PTX as a C string, so a saved copy may end in its terminator.
  char first = at(position);
  if (first == '\0' && position + 1 >= text.size())
    return {Token::Kind::End, "the end of the text", line};

  size_t begin = position;
  size_t end = position + 1;
  Token::Kind kind = Token::Kind::Punctuation;
  if (isDigit(first)) {
    kind = Token::Kind::Number;
    end = endOfNumber();
  } else if (continuesName(first) || first == '%') {
    kind = Token::Kind::Name;
    while (continuesName(at(end)))
      ++end;
  } else if (first == '.') {
    kind = Token::Kind::Dotted;
    ++begin;
    while (continuesName(at(end)) || (at(end) == ':' && at(end + 1) == ':'))
      end += at(end) == ':' ? 2 : 1;
  } else if (first == '"') {
    kind = Token::Kind::String;
    ++begin;
    end = endOfString();
  } else if (first < ' ' || first > '~') {
    failAt(line, "unexpected byte " + std::to_string(static_cast<uint8_t>(first)));
  }
  position = end + (kind == Token::Kind::String);
  return {kind, text.substr(begin, end - begin), line};
}

std::string unescape(std::string_view text) {
  constexpr std::string_view letters = "bfnrt";
  constexpr std::string_view controls = "\b\f\n\r\t";
  std::string result;
  for (size_t i = 0; i < text.size();) {
    char c = text[i++];
    if (c != '\\' || i == text.size()) {
      result += c;
    } else if (isOctal(text[i])) {
      unsigned code = 0;
      for (size_t end = std::min(i + 3, text.size()); i < end && isOctal(text[i]); ++i)
        code = code * 8 + (text[i] - '0');
      result += static_cast<char>(code);
    } else {
      size_t control = letters.find(text[i]);
      result += control == std::string_view::npos ? text[i] : controls[control];
      ++i;
    }
  }
  return result;
}

} // namespace nereid::sim
