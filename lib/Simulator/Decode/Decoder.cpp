#include "Decode/Decoder.h"

#include "Checks/Undefined.h"
#include "Instructions/Opcodes.h"
#include "Parse/Lexer.h"

#include <algorithm>

namespace nereid::sim {

using syntax::Expression;
using Kind = Expression::Kind;

Decoder::Decoder(const syntax::Operation &operation, Instruction &instruction, Assembly &assembly,
                 Symbols &symbols)
    : instruction(instruction), assembly(assembly), operation(operation), symbols(symbols),
      end(operation.operands.size()) {
  assembly.opcodes.push_back(operation.opcode);
  instruction.ptxLine = operation.line;
  instruction.location = operation.location;
  if (operation.guard)
    instruction.guard = resolve(*operation.guard, Type::Pred, Fit::Exact);
}

void Decoder::decode() {
  DecodeFunction function = findOpcode(operation.opcode);
  if (!function || operation.modifiers.size() > 64)
    fail("the simulator does not have this instruction");
  function(*this);
  if (std::optional<std::string_view> left = takeIf([](std::string_view) { return true; }))
    fail("`." + std::string(*left) + "` is not supported here");
  if (operandsLeft())
    fail("too many operands");
  chooseSpread(instruction, operation.opcode);
}

void Decoder::fail(const std::string &why) const {
  std::string spelling(operation.opcode);
  for (std::string_view modifier : operation.modifiers)
    spelling.append(".").append(modifier);
  failAt(operation.line, "`" + spelling + "`: " + why);
}

template <typename Predicate>
std::optional<std::string_view> Decoder::takeIf(Predicate predicate) {
  for (size_t index = 0; index < operation.modifiers.size(); ++index)
    if (!(takenModifiers >> index & 1) && predicate(operation.modifiers[index])) {
      takenModifiers |= 1ULL << index;
      return operation.modifiers[index];
    }
  return std::nullopt;
}

bool Decoder::take(std::string_view modifier) {
  return takeIf([&](std::string_view text) { return text == modifier; }).has_value();
}

std::optional<unsigned> Decoder::takeAny(std::initializer_list<std::string_view> choices) {
  const std::string_view *found = nullptr;
  if (takeIf(
          [&](auto text) { return (found = std::ranges::find(choices, text)) != choices.end(); }))
    return found - choices.begin();
  return std::nullopt;
}

unsigned Decoder::takeOneOf(std::initializer_list<std::string_view> choices) {
  if (std::optional<unsigned> choice = takeAny(choices))
    return *choice;
  std::string names;
  for (std::string_view choice : choices)
    names.append(" .").append(choice);
  fail("it needs one of" + names);
}

std::optional<std::string_view> Decoder::takePrefixed(std::string_view prefix) {
  auto found = takeIf([&](std::string_view text) { return text.starts_with(prefix); });
  return found ? std::optional(found->substr(prefix.size())) : std::nullopt;
}

Type Decoder::takeType() {
  std::optional<Type> type;
  takeIf([&](std::string_view text) { return (type = parseType(text)).has_value(); });
  if (!type)
    fail("it needs a supported type");
  return *type;
}

Space Decoder::takeSpace() {
  using enum Space;
  constexpr Space spaces[] = {Global, Shared, Shared, Shared, Local, Const, Param, Param, Param};
  auto choice = takeAny({"global", "shared", "shared::cta", "shared::cluster", "local", "const",
                         "param", "param::entry", "param::func"});
  return choice ? spaces[*choice] : Generic;
}

Space Decoder::takeSharedSpace() {
  return takeAny({"shared", "shared::cta", "shared::cluster"}) ? Space::Shared : Space::Generic;
}

void Decoder::takeWarpWide() {
  require(take("sync") && take("aligned"));
  instruction.gather = Gather::WholeWarp;
}

bool Decoder::takeRounding() {
  auto choice = takeAny({"rn", "rz", "rm", "rp"});
  instruction.rounding = static_cast<Rounding>(choice.value_or(0));
  return choice.has_value();
}

unsigned Decoder::takeVectorLength() {
  auto choice = takeAny({"v2", "v4", "v8"});
  return choice ? 2U << *choice : 1;
}

void Decoder::takeOrdering() {
  instruction.hasProgramScope = takeAny({"gpu", "sys", "cta", "cluster"}) >= 2U;
  // Bit 0 of the choice acquires, and bit 1 releases.
  if (auto order = takeAny({"relaxed", "acquire", "release", "acq_rel", "volatile"})) {
    instruction.isStrong = true;
    instruction.acquires = *order & 1;
    instruction.releases = *order & 2;
  }
}

void Decoder::takeCacheHints() {
  if (take("L2::cache_hint")) {
    require(operandsLeft() > 0);
    resolve(operation.operands[--end], Type::B64, Fit::Exact);
  }
  while (takePrefixed("L1::") || takePrefixed("L2::"))
    ;
}

const Expression &Decoder::peek(size_t ahead) const {
  if (ahead >= operandsLeft())
    fail("too few operands");
  return operation.operands[position + ahead];
}

const Expression &Decoder::next() {
  const Expression &expression = peek();
  ++position;
  return expression;
}

Symbol Decoder::find(const Expression &reference) {
  if (reference.kind != Kind::Name)
    fail("an operand has the wrong form");
  return symbols.find(reference, operation.line);
}

Operand Decoder::resolve(const Expression &expression, Type type, Fit fit) {
  if (expression.isNumber())
    return assembly.constant(bitsOfNumber(expression, type), type);
  Symbol symbol = find(expression);
  if (symbol.kind == Symbol::Kind::Variable && isInteger(type))
    return assembly.constant(symbol.value + expression.value, type);
  std::string_view name = expression.name;
  if (symbol.kind != Symbol::Kind::Register || expression.value != 0)
    fail("`" + std::string(name) + "` cannot be used like this");
  bool fits = symbol.type == Type::Pred || type == Type::Pred
                  ? symbol.type == type
                  : !expression.negated && sizeOf(symbol.type) >= sizeOf(type) &&
                        (fit == Fit::OrWider || symbol.operand.isWide() == (sizeOf(type) == 8));
  if (!fits)
    fail("`" + std::string(name) + "` is not a ." + std::string(infoOf(type).name) + " register");
  return {symbol.operand.bits | (expression.negated ? Operand::negatedBit : 0)};
}

void Decoder::push(Operand operand, Type type, bool isDestination) {
  Module &module = assembly.module;
  int behind = isDestination ? instruction.operandCount - instruction.destinationCount : 0;
  module.operands.insert(module.operands.end() - behind, operand);
  module.operandTypes.insert(module.operandTypes.end() - behind, type);
  instruction.destinationCount += isDestination;
  ++instruction.operandCount;
}

std::span<const Operand> Decoder::addedOperands() const {
  return std::span(assembly.module.operands).last(instruction.operandCount);
}

void Decoder::add(const Expression &expression, Type type, Fit fit, bool isDestination) {
  if (isDestination && expression.name == "_")
    return discardedDestination(type);
  Operand operand = resolve(expression, type, fit);
  if (isDestination && (operand.isConstant() || operand.isNegated()))
    fail("a destination must be a register");
  push(operand, type, isDestination);
}

void Decoder::addVector(const Expression &expression, unsigned count, Type type, Fit fit,
                        bool isDestination) {
  if (count == 1 && expression.kind != Kind::Vector)
    return add(expression, type, fit, isDestination);
  if (expression.kind != Kind::Vector || expression.parts.size() != count)
    fail("expected a vector of " + std::to_string(count) + " operands");
  for (const Expression &part : expression.parts)
    add(part, type, fit, isDestination);
}

void Decoder::destinations(unsigned count, Type type, Fit fit) {
  addVector(next(), count, type, fit, true);
}

void Decoder::sources(unsigned count, Type type, Fit fit) {
  addVector(next(), count, type, fit, false);
}

void Decoder::destinationAndPredicate(Type type) {
  if (peek().kind != Kind::Pair) {
    destination(type);
    return discardedDestination(Type::Pred);
  }
  const Expression &pair = next();
  add(pair.parts[0], type, Fit::Exact, true);
  add(pair.parts[1], Type::Pred, Fit::Exact, true);
}

void Decoder::uniformOperands(Type type, unsigned count) {
  destination(type);
  while (count--)
    source(type);
}

Space Decoder::addAddress(const Expression &base, Space space) {
  uint64_t offset = base.value;
  Operand operand = assembly.constant(0, Type::B64);
  if (base.kind != Kind::Integer) {
    Symbol symbol = find(base);
    if (symbol.kind == Symbol::Kind::Variable) {
      if (space == Space::Param && symbol.space == Space::Local)
        space = Space::Local;
      if (space != Space::Generic && space != symbol.space)
        fail("`" + std::string(base.name) + "` is in another state space");
      offset += symbol.value + (space == Space::Generic ? windowOf(symbol.space) : 0);
    } else if (symbol.kind == Symbol::Kind::Register && sizeOf(symbol.type) >= 4) {
      operand = symbol.operand;
    } else {
      fail("`" + std::string(base.name) + "` is not an address");
    }
  }
  push(operand, operand.isWide() ? Type::B64 : Type::B32, false);
  literalSource(offset);
  return space;
}

Space Decoder::address(Space space) {
  const Expression &expression = next();
  if (expression.kind != Kind::Address || expression.parts.size() != 1)
    fail("expected an address in brackets");
  space = addAddress(expression.parts[0], space);
  if (Operand base = addedOperands().last(2)[0]; space <= Space::Global && !base.isConstant())
    assembly.globalAddresses.push_back(
        {base.virtualRegister(), assembly.module.indexOf(instruction)});
  return space;
}

void Decoder::tensorAddress(unsigned rank) {
  const Expression &expression = next();
  if (expression.kind != Kind::Address || expression.parts.size() != 2)
    fail("expected a tensor map and coordinates in brackets");
  addAddress(expression.parts[0], Space::Generic);
  addVector(expression.parts[1], rank, Type::S32, Fit::Exact, false);
}

uint64_t Decoder::immediate(uint64_t limit) {
  const Expression &expression = next();
  if (expression.kind != Kind::Integer || expression.value > limit)
    fail("expected a whole number up to " + std::to_string(limit));
  return expression.value;
}

void Decoder::discardedDestination(Type type) { push(assembly.newRegister(type), type, true); }

void Decoder::carryFlag(bool isDestination) {
  if (!assembly.carryFlag)
    assembly.carryFlag = assembly.newRegister(Type::Pred);
  push(*assembly.carryFlag, Type::Pred, isDestination);
}

void Decoder::propagatesPointers(unsigned firstSource) {
  Operand result = addedOperands()[0];
  for (Operand source : addedOperands().subspan(instruction.destinationCount + firstSource))
    if (result.isWide() && source.isWide() && !source.isConstant())
      assembly.pointerFlows.push_back({source.virtualRegister(), result.virtualRegister()});
}

void Decoder::destinationsComeFrom(Origin origin) {
  for (Operand result : addedOperands().first(instruction.destinationCount)) {
    Origin &known = assembly.registers[result.virtualRegister()].origin;
    known = {known.parameters | origin.parameters, known.elsewhere || origin.elsewhere};
  }
}

void Decoder::writesMemory(Space space, unsigned bytes) {
  Module &module = assembly.module;
  if (space == Space::Shared || space == Space::Generic)
    module.sharedGranule = std::min(module.sharedGranule, bytes);
  instruction.writesGlobal = space == Space::Global || space == Space::Generic;
}

} // namespace nereid::sim
