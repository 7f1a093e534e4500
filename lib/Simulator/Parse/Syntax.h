// A PTX module as it is written. Names are views of the text.

#pragma once

#include "Type.h"
#include "triton/Simulator/Simulator.h"

#include <map>
#include <variant>

namespace nereid::sim::syntax {

struct Expression {
  enum class Kind : uint8_t {
    Name,    ///< `name`, `name+value`, `!name` or `name.component`
    Generic, ///< `generic(name)+value`, in an initialiser
    Integer,
    Single, ///< `value` holds the bits of a float
    Double,
    Vector,  ///< `{parts}`
    Address, ///< `[parts]`
    List,    ///< `(parts)`
    Pair,    ///< `part|part`
  };

  Kind kind = Kind::Integer;
  bool negated = false;
  std::string_view name;
  std::string_view component;
  uint64_t value = 0;
  std::vector<Expression> parts;

  bool isNumber() const { return kind >= Kind::Integer && kind <= Kind::Double; }
};

struct Variable {
  Space space = Space::Register;
  Type type = Type::B8;
  std::string_view name;
  uint32_t alignment = 1;
  /// 0 for `name[]`.
  uint64_t elements = 1;
  /// N for the registers `name<N>`.
  std::optional<uint64_t> range;
  std::vector<Expression> initialiser;
  uint32_t line = 0;

  uint64_t size() const { return elements * sizeOf(type); }
};

struct Operation {
  std::optional<Expression> guard;
  std::string_view opcode;
  std::vector<std::string_view> modifiers;
  std::vector<Expression> operands;
  uint32_t line = 0;
  /// An index into `Unit::locations`.
  uint32_t location = 0;
};

struct Label {
  std::string_view name;
  uint32_t line = 0;
};

struct BranchTargets {
  Label label;
  std::vector<std::string_view> targets;
};

struct Block {
  std::vector<std::variant<Operation, Variable, Label, BranchTargets, Block>> statements;
};

struct Function {
  std::string_view name;
  bool isEntry = false;
  std::vector<Variable> results;
  std::vector<Variable> parameters;
  std::optional<Block> body;
  std::optional<Dim3> requiredBlock;
  std::optional<Dim3> maximalBlock;
  Dim3 cluster{1, 1, 1};
  uint64_t maxRegisters = 0;
  uint32_t line = 0;
};

struct Location {
  uint64_t file = 0;
  uint32_t line = 0;
  /// The earlier location into which this one was inlined, or 0.
  uint32_t caller = 0;
};

struct Unit {
  std::vector<Function> functions;
  std::vector<Variable> variables;
  std::map<uint64_t, std::string> files;
  /// The first stands for "unknown".
  std::vector<Location> locations{1};
};

/// Throws PtxError.
Unit parse(std::string_view text);

} // namespace nereid::sim::syntax
