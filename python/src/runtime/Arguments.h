// Reads a launch's arguments. Numbers and PyTorch's tensors take no detour through Python code.

#pragma once

#include "NativeCallable.h"

#include <cstdint>

namespace nereid::python {

/// `triton.launching.specialization.Kind`.
enum class Kind : uint8_t {
  Constant,
  Boolean,
  Integer,
  Float,
  Tuple,
  PlainTensor,
  Tensor,
  Descriptor,
  Unsupported,
};

/// The Python side of a launch, from `triton.launching.support`.
struct Support {
  static const Support &get();

  py::object constexprType, kindOf, locate, dtypeOf, descriptorKey, producerStream, storageOf,
      copyToHost, refuseUnreachable;
  py::object valueName;
};

Kind kindOf(py::handle value);

/// An integer between -2^63 and 2^64, or the fact that it is not.
struct Integer {
  enum Range : uint8_t { Signed, Unsigned, TooLarge };

  uint64_t bits;
  Range range;
};

/// Throws Python's TypeError for what is not an integer.
Integer readInteger(py::handle value);

struct TensorFacts {
  static constexpr int unknownDevice = -2;

  /// Borrowed.
  PyObject *tensor;
  uint64_t address;
  /// CUDA's number for its device, -1 for any other device, or `unknownDevice`.
  int device;
  /// DLPack's description of its element type; 0 if only `dtypeOf` can tell.
  uint32_t dtype;
  /// Whether it reaches beyond 2^31 elements.
  bool isWide;
};

/// `kind` is one of the two kinds of tensor.
TensorFacts readTensor(py::handle tensor, Kind kind);
py::object dtypeOf(py::handle tensor);

} // namespace nereid::python
