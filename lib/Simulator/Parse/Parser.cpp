// A recursive-descent parser of PTX. What an operation means is left to the decoder.

#include "Parse/ExpressionParser.h"

#include <algorithm>
#include <bit>

namespace nereid::sim::syntax {
namespace {

constexpr uint64_t maxElements = 1ULL << 30;

class Parser : ExpressionParser {
public:
  explicit Parser(std::string_view text) : ExpressionParser(text) {}

  Unit parseUnit() {
    while (token.kind != Token::Kind::End)
      parseTopLevel();
    return std::move(unit);
  }

private:
  using Kind = Expression::Kind;

  void parseTopLevel() {
    if (accept("version")) {
      expect(Token::Kind::Number, "a version");
    } else if (accept("target")) {
      do
        parseName();
      while (accept(','));
    } else if (accept("address_size")) {
      uint32_t line = token.line;
      if (parseCount() != 64)
        failAt(line, "only 64-bit addresses are supported");
    } else if (accept("section")) {
      skipThrough('}');
    } else if (accept("entry")) {
      parseFunction(true);
    } else if (accept("func")) {
      parseFunction(false);
    } else if (std::optional<Space> space = acceptSpace()) {
      for (Variable &variable : parseVariables(*space))
        unit.variables.push_back(std::move(variable));
    } else if (!accept("visible") && !accept("extern") && !accept("weak") && !accept("common") &&
               !acceptAnnotation()) {
      unexpected("a directive");
    }
  }

  /// The directives that may stand anywhere.
  bool acceptAnnotation() {
    if (accept("loc")) {
      parseLocation();
    } else if (accept("file")) {
      std::string &path = unit.files[parseCount()];
      path = unescape(expect(Token::Kind::String, "a path"));
      if (token.kind == Token::Kind::String)
        path += "/" + unescape(advance().text);
      while (accept(','))
        parseNumber();
    } else if (accept("pragma")) {
      skipThrough(';');
    } else {
      return false;
    }
    return true;
  }

  void parseLocation() {
    using Position = std::array<uint64_t, 3>;
    auto parsePosition = [&] { return Position{parseCount(), parseCount(), parseCount()}; };
    Position position = parsePosition();
    uint32_t caller = 0;
    while (accept(',')) {
      if (parseName() != "inlined_at") {
        // The function's name, which is a label in a debug section.
        advance();
        if (accept('+'))
          parseCount();
        continue;
      }
      Position call = parsePosition();
      auto known = latestLocations.find(call);
      caller = known != latestLocations.end() ? known->second : internLocation(call[0], call[1], 0);
    }
    location = latestLocations[position] = internLocation(position[0], position[1], caller);
  }

  uint32_t internLocation(uint64_t file, uint64_t line, uint32_t caller) {
    auto [entry, isNew] = locationIndices.try_emplace({file, line, caller}, unit.locations.size());
    if (isNew)
      unit.locations.push_back({file, static_cast<uint32_t>(line), caller});
    return entry->second;
  }

  std::optional<Space> acceptSpace() {
    static constexpr std::pair<std::string_view, Space> spaces[] = {
        {"reg", Space::Register}, {"param", Space::Param},   {"local", Space::Local},
        {"const", Space::Const},  {"global", Space::Global}, {"shared", Space::Shared}};
    for (auto [name, space] : spaces)
      if (accept(name))
        return space;
    return std::nullopt;
  }

  /// What stands between a state space and a name.
  Variable parseVariableType(Space space) {
    Variable variable;
    variable.space = space;
    variable.line = token.line;
    std::optional<Type> type;
    bool isPointer = false;
    while (token.kind == Token::Kind::Dotted) {
      if (accept("align")) {
        auto alignment = static_cast<uint32_t>(parseCount(1 << 16));
        if (!std::has_single_bit(alignment))
          failAt(variable.line, "an alignment must be a power of two");
        // After `.ptr`, the alignment is that of what the parameter points to.
        if (!isPointer)
          variable.alignment = alignment;
      } else if (accept("ptr")) {
        isPointer = true;
        acceptSpace();
      } else if (!type && parseType(token.text)) {
        type = parseType(advance().text);
      } else {
        unexpected("a supported type");
      }
    }
    if (!type || (type == Type::Pred && space != Space::Register))
      unexpected("a type");
    variable.type = *type;
    variable.alignment = std::max(variable.alignment, sizeOf(*type));
    return variable;
  }

  Variable parseDeclarator(Variable variable) {
    variable.name = parseName();
    if (variable.space == Space::Register) {
      if (accept('<')) {
        variable.range = parseCount();
        expect('>');
      }
      return variable;
    }
    while (accept('[')) {
      variable.elements *= token.is(']') ? 0 : parseCount();
      if (variable.elements > maxElements)
        failAt(variable.line, "this array is too large");
      expect(']');
    }
    if (accept('=')) {
      flatten(parseExpression(), variable.initialiser);
      if (variable.elements == 0)
        variable.elements = variable.initialiser.size();
      if (variable.initialiser.size() > variable.elements)
        failAt(variable.line, "more initial values than elements");
    }
    return variable;
  }

  static void flatten(Expression expression, std::vector<Expression> &values) {
    if (expression.kind != Kind::Vector)
      return values.push_back(std::move(expression));
    for (Expression &part : expression.parts)
      flatten(std::move(part), values);
  }

  std::vector<Variable> parseVariables(Space space) {
    Variable common = parseVariableType(space);
    std::vector<Variable> variables;
    do
      variables.push_back(parseDeclarator(common));
    while (accept(','));
    expect(';');
    return variables;
  }

  std::vector<Variable> parseParameters() {
    std::vector<Variable> parameters;
    if (!accept('(') || accept(')'))
      return parameters;
    do {
      if (!accept("param"))
        unexpected("`.param`");
      parameters.push_back(parseDeclarator(parseVariableType(Space::Param)));
    } while (accept(','));
    expect(')');
    return parameters;
  }

  Dim3 parseDimensions() {
    Dim3 dimensions{1, 1, 1};
    unsigned axis = 0;
    do
      dimensions[axis++] = parseCount(1 << 16);
    while (axis < 3 && accept(','));
    return dimensions;
  }

  void parseFunction(bool isEntry) {
    Function function;
    function.isEntry = isEntry;
    function.line = token.line;
    function.results = parseParameters();
    function.name = parseName();
    function.parameters = parseParameters();
    while (token.kind == Token::Kind::Dotted) {
      if (accept("reqntid")) {
        function.requiredBlock = parseDimensions();
      } else if (accept("maxntid")) {
        function.maximalBlock = parseDimensions();
      } else if (accept("reqnctapercluster")) {
        function.cluster = parseDimensions();
      } else if (accept("maxnreg")) {
        function.maxRegisters = parseCount();
      } else if (accept("minnctapersm") || accept("maxclusterrank")) {
        parseCount();
      } else if (!accept("noreturn") && !accept("explicitcluster") && !acceptAnnotation()) {
        unexpected("a function's body");
      }
    }
    location = 0;
    if (!accept(';'))
      function.body = parseBlock(0);
    unit.functions.push_back(std::move(function));
  }

  Block parseBlock(unsigned depth) {
    if (depth > maxNesting)
      failAt(token.line, "blocks are nested too deeply");
    Block block;
    expect('{');
    while (!accept('}')) {
      if (token.is('{')) {
        block.statements.emplace_back(parseBlock(depth + 1));
      } else if (token.kind != Token::Kind::Dotted) {
        if (!accept(';'))
          parseLabelOrOperation(block);
      } else if (std::optional<Space> space = acceptSpace()) {
        for (Variable &variable : parseVariables(*space))
          block.statements.emplace_back(std::move(variable));
      } else if (!acceptAnnotation()) {
        unexpected("a statement");
      }
    }
    return block;
  }

  void parseLabelOrOperation(Block &block) {
    Operation operation;
    operation.line = token.line;
    operation.location = location;
    if (accept('@'))
      operation.guard = parseExpression();
    operation.opcode = expect(Token::Kind::Name, "an instruction");
    if (!operation.guard && accept(':'))
      return parseLabelled({operation.opcode, operation.line}, block);

    while (token.kind == Token::Kind::Dotted)
      operation.modifiers.push_back(advance().text);
    operation.operands = parseOperands(operation.opcode == "call");
    block.statements.emplace_back(std::move(operation));
  }

  void parseLabelled(Label label, Block &block) {
    if (accept("callprototype"))
      return skipThrough(';');
    if (!accept("branchtargets")) {
      block.statements.emplace_back(label);
      return;
    }
    BranchTargets table{label, {}};
    do
      table.targets.push_back(parseName());
    while (accept(','));
    expect(';');
    block.statements.emplace_back(std::move(table));
  }

  Unit unit;
  uint32_t location = 0;
  /// By file, line and column, which is how `inlined_at` names an earlier location.
  std::map<std::array<uint64_t, 3>, uint32_t> latestLocations;
  /// By file, line and caller.
  std::map<std::array<uint64_t, 3>, uint32_t> locationIndices;
};

} // namespace

Unit parse(std::string_view text) { return Parser(text).parseUnit(); }

} // namespace nereid::sim::syntax
