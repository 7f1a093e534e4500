// Turns Python arguments into a kernel's parameters.

#pragma once

#include "Arguments.h"
#include "triton/Runtime/Device.h"

#include <string>
#include <vector>

namespace nereid::python {

/// How one argument is passed.
struct Slot {
  enum Type : uint8_t {
    Constant,
    I1,
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
    F16,
    BF16,
    F32,
    F64,
    Pointer,
    /// A tuple of a tensor, a data type, a shape, strides, a box, a swizzle and a fill.
    TensorMap,
    Tuple,
  };

  /// From `(name, type)`, or for a tuple from `(name, [slot, ...], expand)`.
  static Slot fromPython(py::handle description);

  std::string name;
  Type type;
  std::vector<Slot> parts;
  /// If set, makes the tuple from the argument.
  py::object expand;
};

class Packer {
public:
  Packer(runtime::Device &device, runtime::Stream stream, std::span<const TensorFacts> known)
      : device(device), stream(stream), known(known), ordinal(device.ordinal()),
        checksAccesses(device.checksAccesses()) {}

  void pack(const Slot &slot, py::handle value);

  runtime::Parameters parameters;
  /// Their names are those of the slots, which must outlive them.
  std::vector<runtime::Buffer> buffers;

private:
  void packTuple(const Slot &slot, py::handle value);
  void packTensorMap(const Slot &slot, py::handle value);
  uint64_t pointerTo(const Slot &slot, py::handle value);
  uint64_t reachFromGpu(const Slot &slot, const TensorFacts &facts);

  runtime::Device &device;
  runtime::Stream stream;
  std::span<const TensorFacts> known;
  int ordinal;
  bool checksAccesses;
};

} // namespace nereid::python
