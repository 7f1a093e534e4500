// The pieces of the instructions that are written as inline PTX.

#pragma once

#include "Emitter.h"

namespace mlir::triton::gpu {

struct Address {
  Value base;
  int64_t offset;

  /// As inline PTX, with `base` as operand `index`.
  std::string text(unsigned index) const { return llvm::formatv("[${0}+{1}]", index, offset); }
};

/// `$first, $first + 1, ...` for `count` inline PTX operands, in braces if `asVector`.
std::string operandList(unsigned first, unsigned count, bool asVector);

/// The types of the words that `Emitter::toWords` makes from `bytes` of elements.
SmallVector<Type> getWordTypes(Emitter &emit, unsigned elementBytes, unsigned bytes);

/// The vector and type suffix of a load or store of that many bytes, as `.v4.b32`.
std::string accessSuffix(unsigned elementBytes, unsigned bytes);

/// Runs an instruction with side effects in the threads where `condition` holds. `initial` is what
/// the other threads get as its results.
Registers ptxIf(Emitter &emit, Value condition, const Twine &instruction, TypeRange results,
                Registers operands, ValueRange initial = {});

/// An instruction that does nothing, and that `ptxas` moves no other across.
void fenceSchedule(Emitter &emit);

} // namespace mlir::triton::gpu
