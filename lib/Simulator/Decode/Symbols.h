// What the names in a module stand for. Variables get their memory when they are first used, so
// that an entry does not pay for the others' variables.

#pragma once

#include "Decode/Assembly.h"
#include "Parse/Syntax.h"

namespace nereid::sim {

struct Symbol {
  enum class Kind : uint8_t { Register, Variable, Label, JumpTable };

  Kind kind = Kind::Register;
  Type type = Type::B32;
  Space space = Space::Register;
  Operand operand{};
  /// A variable's address in its space, or the number of a label or jump table.
  uint64_t value = 0;
};

/// The bits of a number in PTX, used as a `type`.
uint64_t bitsOfNumber(const syntax::Expression &number, Type type);

class Symbols {
public:
  Symbols(const syntax::Unit &unit, Assembly &assembly);

  /// A function's scope hides the scopes of its caller.
  void openScope(bool isFunction);
  void closeScope();

  void define(std::string_view name, const Symbol &symbol, uint32_t line);
  void declare(const syntax::Variable &variable);

  /// Throws PtxError if there is no such name.
  Symbol find(const syntax::Expression &reference, uint32_t line);

  /// The alignment that the dynamic shared arrays in use ask for, or 0 if there are none.
  uint32_t dynamicSharedAlignment = 0;

private:
  struct Scope {
    bool isFunction;
    uint32_t outerFrameBytes;
    std::unordered_map<std::string_view, Symbol> names{};
    std::vector<const syntax::Variable *> registerRanges{};
  };

  const Symbol *findInScope(Scope &scope, std::string_view name);
  std::optional<Symbol> findSpecial(const syntax::Expression &reference);
  Symbol place(const syntax::Variable &variable);
  Symbol placeOnce(const syntax::Variable &variable);
  void initialise(const syntax::Variable &variable);

  Assembly &assembly;
  Module &module;
  std::deque<Scope> scopes;
  std::unordered_map<std::string_view, const syntax::Variable *> moduleVariables;
  std::unordered_map<const syntax::Variable *, Symbol> placed;
  std::deque<const syntax::Variable *> uninitialised;
  uint32_t frameBytes = 0;
  uint64_t globalBytes = 0;
};

} // namespace nereid::sim
