#include "InferredMaps.h"

#include <pybind11/stl.h>

namespace nereid::python {

InferredMap::InferredMap(py::handle description) {
  std::array<uint64_t, 2> shape{};
  std::array<uint32_t, 2> box{};
  std::tie(base, rowBytes, factors, tensor.dataType, shape, box, tensor.swizzle) =
      description.cast<std::tuple<size_t, int64_t, decltype(factors), uint32_t, decltype(shape),
                                  decltype(box), uint32_t>>();
  // `Roles/Boxes.cpp` explains the two outer dimensions.
  tensor.rank = 4;
  tensor.shape = {shape[1], shape[0], 1U << 30, 1U << 30};
  tensor.strides = {0, 16, uint64_t{16} << 30};
  tensor.box = {box[1], box[0], 1, 1};
}

bool InferredMap::append(runtime::Device &device, runtime::Parameters &parameters) {
  auto read = [&]<typename T>(size_t position, T value) {
    std::memcpy(&value, parameters.pointers()[position], sizeof(value));
    return value;
  };
  int64_t stride = rowBytes;
  for (auto [position, isWide] : factors)
    if (__builtin_mul_overflow(
            stride, isWide ? read(position, int64_t{}) : read(position, int32_t{}), &stride))
      return false;
  uint64_t address = read(base, uint64_t{});
  if (stride <= 0 || stride >> 40 || address == 0 || (address | stride) % 16)
    return false;
  if (address != tensor.address || std::cmp_not_equal(stride, tensor.strides[0])) {
    runtime::TiledTensor next = tensor;
    next.address = address;
    next.strides[0] = stride;
    map = device.encodeTensorMap(next);
    tensor = next;
  }
  parameters.append(map);
  return true;
}

} // namespace nereid::python
