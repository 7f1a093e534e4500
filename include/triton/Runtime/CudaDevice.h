// NVIDIA's GPUs, through the CUDA Driver API.

#pragma once

#include "triton/Runtime/Device.h"

namespace nereid::runtime {

namespace cuda {
struct Api;
} // namespace cuda

/// An initialised `libcuda`. Every call throws DeviceError if the driver refuses it.
class CudaLibrary {
public:
  explicit CudaLibrary(const std::string &path);

  int deviceCount() const;
  /// The device of this thread's context; 0 if it has none.
  int currentOrdinal() const;
  std::string deviceName(int ordinal) const;
  /// `attribute` is a `CUdevice_attribute`.
  int deviceAttribute(int ordinal, int attribute) const;
  /// Creates the device's primary context, which is the one that PyTorch and CuPy use.
  std::shared_ptr<Device> openDevice(int ordinal) const;

private:
  int deviceHandle(int ordinal) const;

  std::shared_ptr<const cuda::Api> api;
};

} // namespace nereid::runtime
