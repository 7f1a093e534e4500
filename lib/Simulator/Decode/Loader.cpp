// Builds a module from an entry. Calls are inlined, so a warp needs no call stack and diverged
// lanes are told apart by their next instruction alone.

#include "Decode/Decoder.h"
#include "Instructions/Opcodes.h"
#include "Parse/Lexer.h"

#include <algorithm>

namespace nereid::sim {
namespace {

using syntax::Expression;
using syntax::Function;
using syntax::Operation;

constexpr size_t maxStatements = 4 << 20;
constexpr size_t maxOperands = 32 << 20;
constexpr unsigned maxDepth = 400;
constexpr uint32_t maxParameterBytes = 32764;

const Function &findEntry(const syntax::Unit &unit, std::string_view name) {
  std::vector<const Function *> matches;
  std::string names;
  for (const Function &function : unit.functions) {
    if (!function.isEntry || !function.body)
      continue;
    names.append(names.empty() ? "" : ", ").append(function.name);
    if (name.empty() || function.name == name)
      matches.push_back(&function);
  }
  if (matches.size() == 1)
    return *matches[0];
  if (names.empty())
    throw PtxError("the PTX has no entry");
  if (matches.empty())
    throw PtxError("the PTX has no entry `" + std::string(name) + "`; it has: " + names);
  throw PtxError("the PTX has several entries, so name one of: " + names);
}

class Loader {
public:
  Loader(const syntax::Unit &unit, Module &module)
      : unit(unit), module(module), assembly(module), symbols(unit, assembly) {
    for (const Function &function : unit.functions)
      if (function.body && !function.isEntry)
        functions[function.name] = &function;
  }

  void load(const Function &entry, const Inspector &inspect) {
    module.name = entry.name;
    module.requiredBlock = entry.requiredBlock;
    module.maximalBlock = entry.maximalBlock;
    module.cluster = entry.cluster;
    module.maxRegisters = std::min<uint64_t>(entry.maxRegisters, 256);
    copyLocations();

    symbols.openScope(true);
    for (const syntax::Variable &parameter : entry.parameters)
      addParameter(parameter);
    addBlock(*entry.body);
    Operation exit;
    exit.opcode = "exit";
    addOperation(exit);
    link();

    rankInstructions(module);
    traceOrigins(assembly);
    watchWgmmaRegisters(assembly);
    if (inspect)
      inspect(assembly);
    allocateRegisters(assembly);
  }

  /// Where dynamic shared memory should start, which is known only once all is loaded.
  uint32_t dynamicSharedOffset() const {
    return alignUp(module.staticSharedBytes, std::max(symbols.dynamicSharedAlignment, 1U));
  }
  bool usesDynamicShared() const { return symbols.dynamicSharedAlignment != 0; }

private:
  struct Call {
    const Function *function;
    uint32_t returnLabel;
  };

  void copyLocations() {
    module.files = {""};
    std::map<uint64_t, uint32_t> indices;
    for (const auto &[number, path] : unit.files) {
      indices[number] = module.files.size();
      module.files.push_back(path);
    }
    for (const syntax::Location &location : unit.locations)
      module.locations.push_back(
          {location.line ? indices[location.file] : 0, location.line, location.caller});
  }

  void addParameter(const syntax::Variable &variable) {
    uint64_t offset = alignUp(module.parameterBytes, variable.alignment);
    if (offset + variable.size() > maxParameterBytes)
      failAt(variable.line,
             "the parameters take more than " + std::to_string(maxParameterBytes) + " bytes");
    module.parameterBytes = offset + variable.size();
    using enum Parameter::Kind;
    module.parameters.push_back({std::string(variable.name),
                                 variable.elements != 1                               ? Bytes
                                 : isFloat(variable.type)                             ? Float
                                 : infoOf(variable.type).typeClass == TypeClass::Bits ? Bits
                                                                                      : Integer,
                                 static_cast<uint32_t>(offset),
                                 static_cast<uint32_t>(variable.size())});
    symbols.define(variable.name, {Symbol::Kind::Variable, variable.type, Space::Param, {}, offset},
                   variable.line);
  }

  uint32_t newLabel() {
    labels.push_back(0);
    return labels.size() - 1;
  }

  uint64_t findLabel(std::string_view name, Symbol::Kind kind, uint32_t line) {
    Expression reference;
    reference.name = name;
    Symbol symbol = symbols.find(reference, line);
    if (symbol.kind != kind)
      failAt(line, "`" + std::string(name) + "` is not a label");
    return symbol.value;
  }

  void defineLabels(const syntax::Block &block) {
    for (const auto &statement : block.statements) {
      if (const auto *label = std::get_if<syntax::Label>(&statement)) {
        symbols.define(label->name, {.kind = Symbol::Kind::Label, .value = newLabel()},
                       label->line);
      } else if (const auto *table = std::get_if<syntax::BranchTargets>(&statement)) {
        symbols.define(table->label.name,
                       {.kind = Symbol::Kind::JumpTable, .value = module.jumpTables.size()},
                       table->label.line);
        module.jumpTables.emplace_back();
      }
    }
  }

  void addBlock(const syntax::Block &block) {
    statements += block.statements.size() + 1;
    if (statements > maxStatements || module.operands.size() > maxOperands || ++depth > maxDepth)
      throw PtxError("the kernel is too large once its calls are inlined");
    symbols.openScope(false);
    defineLabels(block);
    for (const auto &statement : block.statements)
      std::visit([&](const auto &content) { add(content); }, statement);
    symbols.closeScope();
    --depth;
  }

  void add(const syntax::Block &block) { addBlock(block); }
  void add(const syntax::Variable &variable) { symbols.declare(variable); }

  void add(const syntax::Label &label) {
    labels[findLabel(label.name, Symbol::Kind::Label, label.line)] = module.code.size();
  }

  void add(const syntax::BranchTargets &table) {
    auto [name, line] = table.label;
    for (std::string_view target : table.targets)
      module.jumpTables[findLabel(name, Symbol::Kind::JumpTable, line)].push_back(
          findLabel(target, Symbol::Kind::Label, line));
  }

  void add(const Operation &operation) {
    if (operation.opcode == "ret" && !calls.empty())
      return addJump(operation, calls.back().returnLabel, false);
    if (operation.opcode == "call") {
      auto callee =
          std::ranges::find(operation.operands, Expression::Kind::Name, &Expression::kind);
      if (callee != operation.operands.end() && functions.contains(callee->name))
        return inlineCall(operation, *functions[callee->name], callee - operation.operands.begin());
    }
    addOperation(operation);
  }

  void addOperation(const Operation &operation) {
    Decoder(operation, module.code.emplace_back(), assembly, symbols).decode();
  }

  /// A branch under the guard of `operation`, or under its opposite.
  void addJump(const Operation &operation, uint32_t label, bool inverted) {
    Decoder decoder(operation, module.code.emplace_back(), assembly, symbols);
    makeBranch(decoder.instruction, label);
    decoder.instruction.guard.bits ^= inverted ? Operand::negatedBit : 0;
  }

  void inlineCall(const Operation &call, const Function &function, size_t calleePosition) {
    if (std::ranges::count(calls, &function, &Call::function))
      failAt(call.line,
             "`" + std::string(function.name) + "` is recursive, which is not supported");
    std::vector<std::pair<std::string_view, Symbol>> bindings;
    auto bind = [&](const std::vector<syntax::Variable> &formals, size_t position) {
      std::span<const Expression> actuals;
      if (position < call.operands.size())
        actuals = call.operands[position].parts;
      if (actuals.size() != formals.size())
        failAt(call.line, "the call does not match `" + std::string(function.name) + "`");
      for (size_t index = 0; index < formals.size(); ++index) {
        bindings.emplace_back(formals[index].name, symbols.find(actuals[index], call.line));
        if (bindings.back().second.space != Space::Local)
          failAt(call.line, "the arguments of a call must be `.param` variables");
      }
    };
    bind(function.results, calleePosition - 1);
    bind(function.parameters, calleePosition + 1);

    uint32_t returnLabel = newLabel();
    if (call.guard)
      addJump(call, returnLabel, true);
    calls.push_back({&function, returnLabel});
    symbols.openScope(true);
    for (const auto &[name, symbol] : bindings)
      symbols.define(name, symbol, function.line);
    addBlock(*function.body);
    symbols.closeScope();
    calls.pop_back();
    labels[returnLabel] = module.code.size();
  }

  /// Replaces the numbers of labels by positions, and points each instruction at its operands.
  void link() {
    const Operand *operands = module.operands.data();
    for (Instruction &instruction : module.code) {
      instruction.operands = operands;
      operands += instruction.operandCount;
      if (instruction.flow == Flow::Branch)
        instruction.target = labels[instruction.target];
    }
    for (std::vector<uint32_t> &table : module.jumpTables)
      for (uint32_t &target : table)
        target = labels[target];
  }

  const syntax::Unit &unit;
  Module &module;
  Assembly assembly;
  Symbols symbols;
  std::unordered_map<std::string_view, const Function *> functions;
  std::vector<Call> calls;
  std::vector<uint32_t> labels;
  size_t statements = 0;
  unsigned depth = 0;
};

} // namespace

std::unique_ptr<Module> loadModule(std::string_view ptx, std::string_view entry,
                                   const Inspector &inspect) {
  syntax::Unit unit = syntax::parse(ptx);
  const Function &function = findEntry(unit, entry);
  // Dynamic shared memory follows the static, so a kernel that has both is loaded twice.
  for (uint32_t offset = 0;;) {
    auto module = std::make_unique<Module>();
    module->dynamicSharedOffset = offset;
    Loader loader(unit, *module);
    loader.load(function, inspect);
    module->dynamicSharedOffset = loader.dynamicSharedOffset();
    if (module->dynamicSharedOffset == offset || !loader.usesDynamicShared())
      return module;
    offset = module->dynamicSharedOffset;
  }
}

} // namespace nereid::sim
