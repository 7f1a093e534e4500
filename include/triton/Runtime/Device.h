// Where kernels run: a GPU or the simulator.

#pragma once

#include "triton/Runtime/Parameters.h"
#include "triton/Simulator/Memory.h"

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>

namespace nereid::runtime {

using sim::Buffer;
using sim::TiledTensor;

/// A `CUstream`; 0 is the default stream.
using Stream = uintptr_t;
using Grid = std::array<uint32_t, 3>;

/// The most programs along each axis, on every supported GPU.
inline constexpr Grid maxGrid{0x7fffffff, 0xffff, 0xffff};

/// The device refused a call. `what()` has its own words.
class DeviceError : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

/// A compiled kernel, and how every launch of it is shaped.
struct KernelImage {
  std::string name;
  std::string ptx;
  std::string cubin;
  uint32_t threads = 0;
  uint32_t sharedBytes = 0;
  bool cooperative = false;
  /// The kernel may start before the one ahead of it in the stream has ended.
  bool dependentLaunch = false;
};

/// A kernel that is loaded on a device. Several threads may launch it at once.
class Function {
public:
  virtual ~Function() = default;

  /// `buffers` is empty unless the device `checksAccesses`. No axis of `grid` is 0.
  virtual void launch(const Grid &grid, Stream stream, const Parameters &parameters,
                      std::span<const Buffer> buffers) = 0;

  /// The `CUfunction` and the `CUmodule`, for programs that call the driver themselves.
  virtual uintptr_t handle() const = 0;
  virtual uintptr_t moduleHandle() const = 0;
};

class Device {
public:
  virtual ~Device() = default;

  /// CUDA's number for the device; -1 for the host.
  virtual int ordinal() const = 0;

  /// Whether a launch needs to be told the buffer behind each pointer.
  virtual bool checksAccesses() const = 0;

  virtual std::unique_ptr<Function> load(KernelImage image) = 0;

  /// The address at which this device's kernels reach `address`, or 0 if they cannot.
  virtual uint64_t translate(uint64_t address) = 0;

  virtual TensorMap encodeTensorMap(const TiledTensor &tensor) = 0;

  /// Waits for the work in `stream` to end.
  virtual void synchronize(Stream stream) = 0;
};

} // namespace nereid::runtime
