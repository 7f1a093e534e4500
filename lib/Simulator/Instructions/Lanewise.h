// Two ways to run an instruction that works on each lane by itself: `lanewise` compiles a lambda
// into vector code and is for the common forms; `useScalar` calls a function for each lane, and
// takes types and modifiers from the instruction.

#pragma once

#include "Machine/Warp.h"

#include <utility>

namespace nereid::sim {

#ifdef __x86_64__
template <Handler Body>
[[gnu::target("avx2,fma"), gnu::flatten]] void runWithAvx2(Warp &warp,
                                                           const Instruction &instruction) {
  Body(warp, instruction);
}
#endif

/// The handler, compiled for the best vector instructions that this processor has. Results are
/// the same bits either way.
template <Handler Body>
Handler vectorised() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
    return runWithAvx2<Body>;
#endif
  return Body;
}

inline constexpr auto laneBits = [] {
  Lanes<LaneMask> bits{};
  for (unsigned lane = 0; lane < warpSize; ++lane)
    bits[lane] = 1U << lane;
  return bits;
}();

/// How a register holds a `T`.
template <typename T>
using Stored = std::conditional_t<sizeof(T) < 4, uint32_t, T>;

template <typename T>
struct Input {
  Input(const Warp &warp, Operand operand) : values(warp.lanesOf<Stored<T>>(operand)) {}
  T operator[](unsigned lane) const { return static_cast<T>(values[lane]); }

  const Stored<T> *values;
};

template <>
struct Input<bool> {
  Input(const Warp &warp, Operand operand) : mask(warp.predicate(operand)) {}
  bool operator[](unsigned lane) const { return mask & laneBits[lane]; }

  LaneMask mask;
};

/// Writes `function(inputs[lane]...)` to the destination.
template <typename Function, typename... Inputs>
[[gnu::always_inline]] inline void mapLanes(Warp &warp, Operand destination, Function function,
                                            Inputs... inputs) {
  Lanes<Stored<decltype(function(inputs[0]...))>> results;
  for (unsigned lane = 0; lane < warpSize; ++lane)
    results[lane] = function(inputs[lane]...); // NOLINT(bugprone-signed-char-misuse)
  warp.write(destination, results);
}

template <typename Signature>
struct LambdaTraits;

template <typename Lambda, typename Result, typename... Arguments>
struct LambdaTraits<Result (Lambda::*)(Arguments...) const> {
  template <typename Function>
  [[gnu::always_inline]] static void map(Warp &warp, const Instruction &instruction,
                                         Function function) {
    map(warp, instruction.operands, function, std::index_sequence_for<Arguments...>());
  }

  template <typename Function, size_t... Index>
  [[gnu::always_inline]] static void map(Warp &warp, const Operand *operands, Function function,
                                         std::index_sequence<Index...>) {
    mapLanes(warp, operands[0], function, Input<Arguments>(warp, operands[Index + 1])...);
  }

  static void run(Warp &warp, const Instruction &instruction) { map(warp, instruction, Lambda()); }
};

/// The lambda's parameters say how the sources are read. It runs on inactive lanes too.
template <typename Lambda>
Handler lanewise(Lambda) {
  return vectorised<LambdaTraits<decltype(&Lambda::operator())>::run>();
}

/// One destination and up to four sources.
void runScalar(Warp &warp, const Instruction &instruction);
/// The same, for each half of a packed type in turn.
void runScalarOnHalves(Warp &warp, const Instruction &instruction);

inline void useScalar(Instruction &instruction, ScalarFunction function) {
  instruction.scalar = function;
  instruction.run = isPacked(instruction.type) ? runScalarOnHalves : runScalar;
}

} // namespace nereid::sim
