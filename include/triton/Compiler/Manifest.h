// The parameters of a compiled kernel, for all who launch it.

#pragma once

#include "triton/Dialect/Triton/IR/Dialect.h"

#include "mlir/IR/BuiltinOps.h"

#include <string>
#include <vector>

namespace mlir::triton {

/// What a launcher needs to encode a descriptor as a tensor map.
struct TensorMapEncoding {
  unsigned swizzleMode, elementBytes, elementType;
  std::vector<int64_t> box;
};

/// One parameter of the PTX entry.
struct Parameter {
  /// Which of `getSignature`'s arguments it comes from. Scratch memory counts as one more.
  unsigned argument;
  /// "value" for a number or a pointer; "map", "base", "shape", "strides" or "padding" for a part
  /// of a descriptor; "scratch"; or "inferred" for a map that the launcher makes from a pointer.
  std::string field;
  /// As a signature spells it, or "tensormap".
  std::string type;
  /// Of "shape" and "strides".
  unsigned axis = 0;
  /// Of a "map" that the kernel makes tensor copies through.
  std::optional<TensorMapEncoding> encoding = {};
  /// Of "scratch": what each program needs, for the tensor maps that it makes.
  int64_t bytes = 0, alignment = 0;
  /// Of "inferred", whose rows are `bytes` times these parameters apart: its rows and columns.
  std::vector<int64_t> factors = {}, shape = {};
};

/// The type of each argument of a TTIR kernel, as "*fp16". A descriptor includes the sizes and the
/// strides that follow it.
std::vector<std::string> getSignature(FuncOp kernel);

/// The parameters that the TTIR `kernel` has in `lowered`. Throws if they do not add up.
std::vector<Parameter> getManifest(FuncOp kernel, ModuleOp lowered);

} // namespace mlir::triton
