// Turns one operation into an instruction. Each family of opcodes takes the modifiers that it
// knows and adds the operands; whatever is left over is an error, so nothing is silently ignored.

#pragma once

#include "Decode/Symbols.h"

#include <initializer_list>

namespace nereid::sim {

/// Loads, stores and conversions may use a register that is wider than their type.
enum class Fit : uint8_t { Exact, OrWider };

class Decoder {
public:
  Decoder(const syntax::Operation &operation, Instruction &instruction, Assembly &assembly,
          Symbols &symbols);

  /// Runs the decoding function of the operation's family.
  void decode();

  [[noreturn]] void fail(const std::string &why) const;
  void require(bool condition) const {
    if (!condition)
      fail("this form is not supported");
  }

  std::string_view opcode() const { return operation.opcode; }

  // Modifiers. Each can be taken once.

  bool take(std::string_view modifier);
  /// The position in `choices` of the one that is present.
  std::optional<unsigned> takeAny(std::initializer_list<std::string_view> choices);
  unsigned takeOneOf(std::initializer_list<std::string_view> choices);
  /// Returns what follows the prefix.
  std::optional<std::string_view> takePrefixed(std::string_view prefix);
  /// The first that is left.
  Type takeType();
  /// The first that is left, or else the generic space.
  Space takeSpace();
  /// The shared or the generic space.
  Space takeSharedSpace();
  /// `.sync.aligned`, which all the lanes of a warp run together.
  void takeWarpWide();
  /// `.rn`, `.rz`, `.rm` or `.rp`.
  bool takeRounding();
  /// `.v2`, `.v4` or `.v8`; otherwise 1.
  unsigned takeVectorLength();
  /// Memory order and scope.
  void takeOrdering();
  /// Eviction and prefetch hints. If they come with a cache policy, that last operand is dropped.
  void takeCacheHints();

  // Operands, from left to right.

  size_t operandsLeft() const { return end - position; }
  const syntax::Expression &peek(size_t ahead = 0) const;
  const syntax::Expression &next();
  Symbol find(const syntax::Expression &reference);

  void destination(Type type, Fit fit = Fit::Exact) { add(next(), type, fit, true); }
  void source(Type type, Fit fit = Fit::Exact) { add(next(), type, fit, false); }
  /// `{a, b, ...}`; the braces are optional around a single operand.
  void destinations(unsigned count, Type type, Fit fit = Fit::Exact);
  void sources(unsigned count, Type type, Fit fit = Fit::Exact);
  /// `d` or `d|p`. Either way there are two destinations.
  void destinationAndPredicate(Type type);
  /// A destination and `count` sources of one type.
  void uniformOperands(Type type, unsigned count);
  /// Returns the space that is really accessed: the parameters of calls are local memory.
  Space address(Space space);
  /// `[map, {coordinates}]`.
  void tensorAddress(unsigned rank);
  uint64_t immediate(uint64_t limit);

  /// For operands that the text leaves out.
  void discardedDestination(Type type);
  void constantSource(uint64_t value, Type type) {
    push(assembly.constant(value, type), type, false);
  }
  void literalSource(uint64_t value) { push(assembly.literal(value), Type::B64, false); }
  /// The condition code's carry flag, which is a predicate here.
  void carryFlag(bool isDestination);

  std::span<const Operand> addedOperands() const;

  // Facts for the passes.

  /// The destination points into the same allocation as any source from `firstSource` on.
  void propagatesPointers(unsigned firstSource = 0);
  void destinationsComeFrom(Origin origin);
  void writesMemory(Space space, unsigned bytes);

  Instruction &instruction;
  Assembly &assembly;

private:
  void add(const syntax::Expression &expression, Type type, Fit fit, bool isDestination);
  void addVector(const syntax::Expression &expression, unsigned count, Type type, Fit fit,
                 bool isDestination);
  Space addAddress(const syntax::Expression &base, Space space);
  Operand resolve(const syntax::Expression &expression, Type type, Fit fit);
  void push(Operand operand, Type type, bool isDestination);
  template <typename Predicate>
  std::optional<std::string_view> takeIf(Predicate predicate);

  const syntax::Operation &operation;
  Symbols &symbols;
  uint64_t takenModifiers = 0;
  size_t position = 0;
  size_t end;
};

} // namespace nereid::sim
