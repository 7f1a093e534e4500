// The families of elementwise op that `lowerElementwise` chooses among.

#pragma once

#include "triton/Conversion/TritonGPUToLLVM/ScalarLowering.h"
#include "triton/Dialect/Triton/IR/Dialect.h"

namespace mlir::triton {

/// Builds one result from one register of each operand.
using ElementFn = function_ref<Value(ArrayRef<Value>)>;

Registers mapElements(ArrayRef<Registers> operands, ElementFn build);

Value callIntrinsic(Emitter &emitter, StringRef name, Type result, ValueRange arguments);
/// Calls a function of libdevice, or of another library, whose result depends on its arguments
/// only.
Value callPure(Emitter &emitter, StringRef name, Type result, ValueRange arguments);

/// Lowers `op` if it computes floats from floats of the same type.
std::optional<Registers> lowerFloatArithmetic(Emitter &emitter, Operation *op,
                                              ArrayRef<Registers> operands);

Registers convertFloats(Emitter &emitter, ValueRange values, Type from, Type to,
                        RoundingMode rounding);

FailureOr<SmallVector<Registers>> lowerInlineAsm(Emitter &emitter, ElementwiseInlineAsmOp op,
                                                 ArrayRef<Registers> operands);

} // namespace mlir::triton
