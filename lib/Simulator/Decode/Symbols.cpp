#include "Decode/Symbols.h"

#include "Parse/Lexer.h"

#include <algorithm>
#include <charconv>
#include <cstring>

namespace nereid::sim {

using syntax::Expression;
using syntax::Variable;

namespace {

constexpr uint32_t maxLocalBytes = 512 << 10;
constexpr uint32_t maxConstBytes = 64 << 10;
constexpr uint64_t maxGlobalBytes = 1 << 30;

/// Returns the offset of the variable in a space of which `used` bytes are taken, and takes it.
template <typename T>
uint64_t reserve(T &used, const Variable &variable, uint64_t limit) {
  uint64_t offset = alignUp(used, variable.alignment);
  if (offset + variable.size() > limit)
    failAt(variable.line, "`" + std::string(variable.name) + "` does not fit in the " +
                              std::to_string(limit) + " bytes of its state space");
  used = offset + variable.size();
  return offset;
}

bool isInRange(std::string_view name, const Variable &range) {
  if (!name.starts_with(range.name))
    return false;
  uint64_t number = 0;
  const char *end = name.data() + name.size();
  auto result = std::from_chars(name.data() + range.name.size(), end, number);
  return result.ec == std::errc() && result.ptr == end && number < range.range;
}

} // namespace

uint64_t bitsOfNumber(const Expression &number, Type type) {
  using Kind = Expression::Kind;
  if (number.kind == Kind::Integer || !isFloat(type) || isPacked(type))
    return number.value;
  Type written = number.kind == Kind::Single ? Type::F32 : Type::F64;
  return written == type ? number.value : encodeFloat(decodeFloat(number.value, written), type);
}

Symbols::Symbols(const syntax::Unit &unit, Assembly &assembly)
    : assembly(assembly), module(assembly.module) {
  for (const Variable &variable : unit.variables) {
    if (variable.space > Space::Const || variable.space == Space::Local)
      failAt(variable.line, "this state space is not allowed outside a function");
    moduleVariables[variable.name] = &variable;
  }
}

void Symbols::openScope(bool isFunction) { scopes.push_back({isFunction, frameBytes}); }

void Symbols::closeScope() {
  frameBytes = scopes.back().outerFrameBytes;
  scopes.pop_back();
}

void Symbols::define(std::string_view name, const Symbol &symbol, uint32_t line) {
  if (!scopes.back().names.try_emplace(name, symbol).second)
    failAt(line, "`" + std::string(name) + "` is defined twice");
}

void Symbols::declare(const Variable &variable) {
  if (variable.range)
    scopes.back().registerRanges.push_back(&variable);
  else if (variable.space >= Space::Param || variable.space == Space::Local)
    define(variable.name, place(variable), variable.line);
  else
    define(variable.name, placeOnce(variable), variable.line);
}

Symbol Symbols::place(const Variable &variable) {
  Symbol symbol{Symbol::Kind::Variable, variable.type, variable.space};
  switch (variable.space) {
  case Space::Register:
    symbol.kind = Symbol::Kind::Register;
    symbol.operand = assembly.newRegister(variable.type);
    break;
  case Space::Shared:
    if (variable.elements == 0) {
      dynamicSharedAlignment = std::max({dynamicSharedAlignment, variable.alignment, 16U});
      symbol.value = sharedBase + module.dynamicSharedOffset;
    } else {
      symbol.value = sharedBase + reserve(module.staticSharedBytes, variable, maxSharedBytes);
    }
    break;
  case Space::Const: {
    size_t used = module.constSpace.size();
    symbol.value = reserve(used, variable, maxConstBytes);
    module.constSpace.resize(used);
    break;
  }
  case Space::Global: {
    reserve(globalBytes, variable, maxGlobalBytes);
    GlobalVariable &global = module.globals.emplace_back();
    global.name = variable.name;
    global.size = variable.size();
    global.bytes.resize(global.size + variable.alignment);
    global.address = alignUp(reinterpret_cast<uint64_t>(global.bytes.data()), variable.alignment);
    symbol.value = global.address;
    break;
  }
  default:
    // The arguments of a call live in the caller's frame, like its local variables.
    symbol.space = Space::Local;
    symbol.value = reserve(frameBytes, variable, maxLocalBytes);
    module.localBytes = std::max<uint32_t>(module.localBytes, alignUp(frameBytes, 16));
  }
  return symbol;
}

Symbol Symbols::placeOnce(const Variable &variable) {
  if (auto known = placed.find(&variable); known != placed.end())
    return known->second;
  Symbol symbol = placed[&variable] = place(variable);
  // Initial values can name other variables. A queue keeps a long chain of them off the stack.
  uninitialised.push_back(&variable);
  if (uninitialised.size() == 1)
    for (; !uninitialised.empty(); uninitialised.pop_front())
      initialise(*uninitialised.front());
  return symbol;
}

void Symbols::initialise(const Variable &variable) {
  uint64_t address = placed.at(&variable).value;
  for (const Expression &value : variable.initialiser) {
    uint64_t bits = bitsOfNumber(value, variable.type);
    if (!value.isNumber()) {
      auto pointee = moduleVariables.find(value.name);
      if (pointee == moduleVariables.end())
        failAt(variable.line, "an initial value must be a number or the address of a variable");
      Symbol symbol = placeOnce(*pointee->second);
      bits = symbol.value + value.value +
             (value.kind == Expression::Kind::Generic ? windowOf(symbol.space) : 0);
    }
    if (variable.space == Space::Shared)
      failAt(variable.line, "shared memory cannot have initial values");
    void *bytes = variable.space == Space::Const ? module.constSpace.data() + address
                                                 : std::bit_cast<void *>(address);
    std::memcpy(bytes, &bits, sizeOf(variable.type));
    address += sizeOf(variable.type);
  }
}

const Symbol *Symbols::findInScope(Scope &scope, std::string_view name) {
  if (auto known = scope.names.find(name); known != scope.names.end())
    return &known->second;
  for (const Variable *range : scope.registerRanges)
    if (isInRange(name, *range))
      return &(scope.names[name] = place(*range));
  return nullptr;
}

std::optional<Symbol> Symbols::findSpecial(const Expression &reference) {
  using enum Special::Kind;
  static const std::unordered_map<std::string_view, Special::Kind> varying = {
      {"%tid", Thread},
      {"%ntid", BlockSize},
      {"%ctaid", Program},
      {"%nctaid", GridSize},
      {"%clusterid", Cluster},
      {"%nclusterid", ClusterCount},
      {"%cluster_ctaid", InCluster},
      {"%cluster_nctaid", ClusterSize},
      {"%cluster_ctarank", ClusterRank},
      {"%cluster_nctarank", ClusterRanks},
      {"%laneid", Lane},
      {"%warpid", Warp},
      {"%smid", Processor},
      {"%lanemask_eq", LanesEqual},
      {"%lanemask_lt", LanesBelow},
      {"%lanemask_le", LanesUpTo},
      {"%lanemask_gt", LanesAbove},
      {"%lanemask_ge", LanesFrom},
      {"%dynamic_smem_size", DynamicSharedBytes},
      {"%total_smem_size", TotalSharedBytes}};
  static const std::unordered_map<std::string_view, uint32_t> fixed = {
      {"WARP_SZ", warpSize}, {"%nwarpid", 64}, {"%nsmid", processorCount}};

  Symbol symbol{Symbol::Kind::Register, Type::U32};
  if (auto value = fixed.find(reference.name); value != fixed.end()) {
    symbol.operand = assembly.constant(value->second, Type::U32);
    return symbol;
  }
  if (reference.name == "%envreg1" || reference.name == "%envreg2") {
    // The halves of the address at which the driver keeps the barrier of a cooperative grid.
    static const Variable barrier = [] {
      Variable variable;
      variable.space = Space::Global;
      variable.type = Type::U64;
      variable.name = "the grid's barrier";
      variable.alignment = sizeOf(variable.type);
      return variable;
    }();
    uint64_t address = placeOnce(barrier).value;
    symbol.operand =
        assembly.constant(reference.name == "%envreg1" ? address >> 32 : address, Type::U32);
    return symbol;
  }
  auto kind = varying.find(reference.name);
  size_t axis = std::string_view("xyz").find(reference.component);
  if (kind == varying.end() || axis > 2 ||
      reference.component.size() != (kind->second <= ClusterSize))
    return std::nullopt;
  auto known = std::ranges::find_if(module.specials, [&](const Special &special) {
    return special.kind == kind->second && special.axis == axis;
  });
  if (known == module.specials.end()) {
    known = module.specials.insert(
        known, {kind->second, static_cast<uint8_t>(axis), assembly.newRegister(Type::U32)});
    assembly.registers.back().isPinned = true;
  }
  symbol.operand = known->operand;
  return symbol;
}

Symbol Symbols::find(const Expression &reference, uint32_t line) {
  if (reference.component.empty()) {
    for (auto scope = scopes.rbegin(); scope != scopes.rend(); ++scope) {
      if (const Symbol *symbol = findInScope(*scope, reference.name))
        return *symbol;
      if (scope->isFunction)
        break;
    }
    if (auto variable = moduleVariables.find(reference.name); variable != moduleVariables.end())
      return placeOnce(*variable->second);
  }
  if (std::optional<Symbol> special = findSpecial(reference))
    return *special;
  std::string name(reference.name);
  if (!reference.component.empty())
    name.append(".").append(reference.component);
  failAt(line, "`" + name + "` is not a known register, variable or label");
}

} // namespace nereid::sim
