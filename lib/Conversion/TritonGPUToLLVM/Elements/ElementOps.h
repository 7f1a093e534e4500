// The lowerings that see elements only and know nothing of layouts.

#pragma once

#include "../Emitter.h"

#include "triton/Dialect/Triton/IR/Dialect.h"

namespace mlir::triton {

/// Applies the elementwise `op` to `operands[i][r]`, register `r` of operand `i`, and gives each
/// result's registers. All operands have the same number, which may be any from 1 up; neighbours
/// (2n, 2n + 1) are the ones that pack well.
SmallVector<Registers> lowerElementwise(Emitter &emitter, Operation *op,
                                        ArrayRef<Registers> operands);

/// Converts floats between any two TTIR element types.
Registers convertFloats(Emitter &emitter, ValueRange values, Type from, Type to,
                        RoundingMode rounding = RoundingMode::RTNE);

/// Rounds integers to the nearest float of type `to`, which has at least 16 bits.
Registers convertFromIntegers(Emitter &emitter, ValueRange values, Type to, bool isSigned);

/// Rounds floats toward zero, to the integer type `to`.
Registers convertToIntegers(Emitter &emitter, ValueRange values, Type from, Type to, bool isSigned);

/// Lowers `op` if it computes floats from floats of the same type.
std::optional<Registers> lowerFloatArithmetic(Emitter &emitter, Operation *op,
                                              ArrayRef<Registers> operands);

FailureOr<SmallVector<Registers>> lowerInlineAsm(Emitter &emitter, ElementwiseInlineAsmOp op,
                                                 ArrayRef<Registers> operands);

/// Builds one result from one register of each operand.
using ElementFn = function_ref<Value(ArrayRef<Value>)>;

Registers mapElements(ArrayRef<Registers> operands, ElementFn build);

Value callIntrinsic(Emitter &emitter, StringRef name, Type result, ValueRange arguments);

/// Calls a function of libdevice, or of another library, whose result depends on its arguments
/// only.
Value callPure(Emitter &emitter, StringRef name, Type result, ValueRange arguments);

} // namespace mlir::triton
