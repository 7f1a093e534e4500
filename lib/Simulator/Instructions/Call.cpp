// The functions that the driver provides: vprintf and __assertfail. The loader inlines all others.

#include "Decode/Decoder.h"
#include "Instructions/Opcodes.h"
#include "Machine/Access.h"

#include <cstdio>

namespace nereid::sim {
namespace {

using syntax::Expression;

constexpr size_t maxTextBytes = 1 << 20;
constexpr int maxFieldWidth = 4096;

/// A call's sources are the addresses of its arguments in the frame, and then that of its result.
std::byte *slotOf(Warp &warp, unsigned lane, unsigned index, size_t size) {
  return locate(warp, lane, Space::Local, warp.literal(warp.current->operands[index]), size,
                Intent::Read);
}

template <typename T>
T argument(Warp &warp, unsigned lane, unsigned index) {
  T value;
  std::memcpy(&value, slotOf(warp, lane, index, sizeof(T)), sizeof(T));
  return value;
}

std::string readString(Warp &warp, unsigned lane, uint64_t address) {
  if (!address)
    return "(null)";
  std::string text;
  for (char c = 0; text.size() < maxTextBytes; text += c)
    if (readGeneric(warp, lane, address++, &c, 1); c == '\0')
      break;
  return text;
}

/// Formats one thread's call. The host's printf sees only conversions that were rebuilt here.
class Formatter {
public:
  Formatter(Warp &warp, unsigned lane)
      : warp(warp), lane(lane), format(readString(warp, lane, argument<uint64_t>(warp, lane, 0))),
        values(argument<uint64_t>(warp, lane, 1)) {}

  /// Returns the number of values that it used.
  int32_t appendTo(Program &program) {
    bool isVariable = warp.module.hasBreakpoint && format.find('\x01') != std::string::npos;
    std::string &output = isVariable ? program.variables : program.output;
    while (position < format.size()) {
      size_t start = position++;
      if (format[start] != '%')
        output += format[start];
      else if (std::optional<std::string> text = convert())
        output += *text;
      else
        output += format.substr(start, position - start);
    }
    return used;
  }

private:
  bool accept(std::string_view choices) {
    bool matches =
        position < format.size() && choices.find(format[position]) != std::string_view::npos;
    position += matches;
    return matches;
  }

  template <typename T>
  T nextValue() {
    T value;
    values = alignUp(values, sizeof(T));
    readGeneric(warp, lane, values, &value, sizeof(T));
    values += sizeof(T);
    ++used;
    return value;
  }

  int parseNumber() {
    if (accept("*"))
      return std::clamp(nextValue<int32_t>(), -maxFieldWidth, maxFieldWidth);
    int number = 0;
    while (accept("0123456789"))
      number = std::min(number * 10 + (format[position - 1] - '0'), maxFieldWidth);
    return number;
  }

  template <typename T>
  std::string print(const std::string &conversion, T value) const {
    std::string specification = "%" + flags + "*.*" + conversion;
    std::string text(
        std::max(std::snprintf(nullptr, 0, specification.c_str(), width, precision, value), 0),
        '\0');
    std::snprintf(text.data(), text.size() + 1, specification.c_str(), width, precision, value);
    return text;
  }

  std::optional<std::string> convert() {
    if (accept("%"))
      return "%";
    for (flags.clear(); accept("-+ #0");)
      flags += format[position - 1];
    width = parseNumber();
    precision = accept(".") ? parseNumber() : -1;
    unsigned bits = 32;
    while (accept("hlzjt"))
      bits = format[position - 1] == 'h' ? std::max(bits / 2, 8U) : 64;
    if (!accept("diuoxXfFeEgGaAcsp"))
      return std::nullopt;

    std::string conversion(1, format[position - 1]);
    if (conversion == "s")
      return print(conversion, readString(warp, lane, nextValue<uint64_t>()).c_str());
    if (conversion == "p")
      return print(conversion, std::bit_cast<void *>(nextValue<uint64_t>()));
    if (conversion == "c")
      return print(conversion, nextValue<int32_t>());
    if (conversion.find_first_of("diuoxX") == std::string::npos)
      return print(conversion, nextValue<double>());
    uint64_t value = (bits == 64 ? nextValue<uint64_t>() : nextValue<uint32_t>()) & lowBits(bits);
    if ((conversion == "d" || conversion == "i") && value >> (bits - 1))
      value |= ~lowBits(bits);
    return print("ll" + conversion, static_cast<unsigned long long>(value));
  }

  Warp &warp;
  unsigned lane;
  std::string format;
  uint64_t values;
  size_t position = 0;
  int32_t used = 0;
  std::string flags;
  int width = 0;
  int precision = -1;
};

void runPrint(Warp &warp, const Instruction &instruction) {
  Program &program = warp.program;
  for (unsigned lane : SetBits{warp.active}) {
    int32_t used = Formatter(warp, lane).appendTo(program);
    if (instruction.operandCount > 2)
      std::memcpy(slotOf(warp, lane, 2, sizeof(used)), &used, sizeof(used));
  }
  program.activity.progressed = true;
  warp.chargeSteps(1024);
}

void runAssertFail(Warp &warp, const Instruction &) {
  unsigned lane = warp.firstLane();
  auto text = [&](unsigned index) {
    return readString(warp, lane, argument<uint64_t>(warp, lane, index));
  };
  SourceLine source{text(1), argument<uint32_t>(warp, lane, 2)};
  // Line information also says from where a helper was called, but it may be missing, or be that
  // of several asserts whose calls were merged.
  bool hasLine = false;
  for (uint32_t index = warp.current->location; index; index = warp.module.locations[index].caller)
    hasLine |= warp.module.locations[index].line == source.line;
  // The asserts that a compiler adds for a check start with its name.
  std::string message = text(0);
  FaultKind kind = FaultKind::Assert;
  for (FaultKind check : {FaultKind::Overflow, FaultKind::Hint})
    if (std::string prefix = std::string(toString(check)) + ": "; message.starts_with(prefix)) {
      kind = check;
      message.erase(0, prefix.size());
    }
  KernelFault fault = warp.describe(
      kind, lane,
      message + (hasLine ? "" : "\n  at " + source.file + ":" + std::to_string(source.line)));
  if (!hasLine)
    fault.source = source;
  throw KernelFault(fault);
}

void decodeCall(Decoder &decoder) {
  decoder.take("uni");
  std::span<const Expression> results;
  if (decoder.peek().kind == Expression::Kind::List)
    results = decoder.next().parts;
  std::string_view name = decoder.next().name;
  bool prints = name == "vprintf";
  if (!prints && name != "__assertfail")
    decoder.fail("`" + std::string(name) + "` is not a function that this module defines");
  std::span<const Expression> arguments = decoder.next().parts;
  decoder.require(arguments.size() == (prints ? 2 : 5) && results.size() <= 1);
  for (std::span<const Expression> list : {arguments, results})
    for (const Expression &reference : list) {
      Symbol symbol = decoder.find(reference);
      decoder.require(symbol.space == Space::Local);
      decoder.literalSource(symbol.value);
    }
  decoder.instruction.run = prints ? runPrint : runAssertFail;
  decoder.instruction.flow = prints ? Flow::Next : Flow::Exit;
}

} // namespace

void addCallOpcodes(OpcodeTable &table) { table["call"] = decodeCall; }

} // namespace nereid::sim
