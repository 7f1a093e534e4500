// Reads a launch's arguments. Numbers and PyTorch's tensors take no detour through Python code.

#ifndef TRITON_PYTHON_RUNTIME_ARGUMENTS_H
#define TRITON_PYTHON_RUNTIME_ARGUMENTS_H

#include "NativeCallable.h"

#include <cstdint>

namespace nereid::python {

/// `triton.runtime.specialization.Kind`.
enum class Kind : uint8_t {
  Constant,
  Boolean,
  Integer,
  Float,
  Tuple,
  TorchTensor,
  Tensor,
  Descriptor,
  Unsupported,
};

/// The Python side of a launch, from `triton.runtime.launch_support`.
struct Support {
  static const Support &get();

  py::object constexprType, kindOf, addressOf, dtypeOf, descriptorKey, producerStream, storageOf,
      refuseUnreachable;
  py::object dataPtrName, dtypeName, getDeviceName, valueName;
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

/// `kind` is one of the two kinds of tensor.
uint64_t addressOf(py::handle tensor, Kind kind);
py::object dtypeOf(py::handle tensor, Kind kind);

/// The index of a PyTorch tensor's device; -1 for the CPU.
int deviceOf(py::handle torchTensor);

/// A tensor whose address has been read.
struct KnownAddress {
  PyObject *tensor;
  uint64_t address;
};

} // namespace nereid::python

#endif // TRITON_PYTHON_RUNTIME_ARGUMENTS_H
