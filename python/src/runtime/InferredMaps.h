// The tensor maps that a launch makes from a kernel's plain pointers and strides.

#pragma once

#include "NativeCallable.h"

#include "triton/Runtime/Device.h"

namespace nereid::python {

class InferredMap {
public:
  /// From the base's position among the parameters, a row's bytes, each of its factors' position
  /// and whether it has 64 bits, the data type, the shape, the box and the swizzle.
  explicit InferredMap(py::handle description);

  /// Appends the map for the parameters so far, unless no map can have their stride.
  bool append(runtime::Device &device, runtime::Parameters &parameters);

private:
  size_t base;
  int64_t rowBytes;
  std::vector<std::pair<size_t, bool>> factors;
  /// As it was last encoded.
  runtime::TiledTensor tensor;
  runtime::TensorMap map{};
};

} // namespace nereid::python
