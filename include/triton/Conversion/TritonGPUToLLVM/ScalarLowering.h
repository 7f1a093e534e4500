#pragma once

#include "triton/Conversion/TritonGPUToLLVM/Emitter.h"

/// The lowerings that see elements only and know nothing of layouts.
namespace mlir::triton {

/// Applies the elementwise `op` to `operands[i][r]`, register `r` of operand `i`, and gives each
/// result's registers. All operands have the same number, which may be any from 1 up; neighbours
/// (2n, 2n + 1) are the ones that pack well. An op that has no lowering gets a diagnostic.
FailureOr<SmallVector<Registers>> lowerElementwise(Emitter &emitter, Operation *op,
                                                   ArrayRef<Registers> operands);

/// Converts floats between any two TTIR element types, rounding to nearest even.
Registers convertFloats(Emitter &emitter, ValueRange values, Type from, Type to);

/// Reports a failed assertion at the emitter's location where `failed` holds, and ends the launch.
void emitAssertFailure(Emitter &emitter, Value failed, StringRef message);

/// One line of `tt.print` in the running thread. `index` is the element's position in its tile,
/// and empty for a scalar; `value` is null if only the prefix is printed.
struct PrintedElement {
  StringRef prefix;
  ArrayRef<int64_t> shape;
  Registers index;
  /// Which of the op's operands this is, if it has several.
  std::optional<unsigned> operand;
  Value value;
  /// The element's TTIR type.
  Type type;
  bool isSigned;
  bool hex;
};
void emitPrint(Emitter &emitter, const PrintedElement &element);

} // namespace mlir::triton
