// The part of the CUDA Driver API that is used, declared here so that no toolkit is needed to
// build. `test/python/stand_in_cuda` implements the same calls against NVIDIA's `cuda.h`.

#pragma once

#include <array>
#include <cstdint>
#include <string>

namespace nereid::runtime::cuda {

using Result = int;
using Context = struct OpaqueContext *;
using Module = struct OpaqueModule *;
using Kernel = struct OpaqueFunction *;

inline constexpr Result success = 0;
inline constexpr Result errorInvalidValue = 1;
inline constexpr int pointerAttributeDevicePointer = 3;
inline constexpr int functionAttributeMaxDynamicSharedBytes = 8;
inline constexpr int launchAttributeCooperative = 2;
inline constexpr int launchAttributeProgrammaticStreamSerialization = 6;
inline constexpr int streamCaptureModeRelaxed = 2;
inline constexpr int tensorMapL2Promotion128B = 2;

struct LaunchAttribute {
  int id;
  alignas(8) std::array<int, 16> value;
};

struct LaunchConfig {
  std::array<unsigned, 3> grid;
  std::array<unsigned, 3> block;
  unsigned sharedBytes;
  uintptr_t stream;
  LaunchAttribute *attributes;
  unsigned attributeCount;
};

/// The entry points of one loaded `libcuda`.
struct Api {
  /// Throws DeviceError if the library or one of the entry points is missing.
  explicit Api(const std::string &library);

  /// Throws DeviceError, with the driver's words, unless `result` is success.
  void check(Result result, const char *call) const {
    if (result != success) [[unlikely]]
      fail(result, call);
  }
  [[noreturn]] void fail(Result result, const char *call) const;

  Result (*getErrorName)(Result, const char **);
  Result (*getErrorString)(Result, const char **);
  Result (*init)(unsigned flags);
  Result (*deviceGetCount)(int *);
  Result (*deviceGet)(int *device, int ordinal);
  Result (*deviceGetName)(char *, int size, int device);
  Result (*deviceGetAttribute)(int *, int attribute, int device);
  Result (*devicePrimaryCtxRetain)(Context *, int device);
  Result (*ctxGetCurrent)(Context *);
  Result (*ctxSetCurrent)(Context);
  Result (*ctxGetDevice)(int *);
  Result (*moduleLoadData)(Module *, const void *image);
  Result (*moduleUnload)(Module);
  Result (*moduleGetFunction)(Kernel *, Module, const char *name);
  Result (*funcSetAttribute)(Kernel, int attribute, int value);
  Result (*pointerGetAttribute)(void *, int attribute, uint64_t address);
  Result (*streamIsCapturing)(uintptr_t stream, int *status);
  Result (*streamSynchronize)(uintptr_t stream);
  Result (*threadExchangeStreamCaptureMode)(int *mode);
  Result (*launchKernelEx)(const LaunchConfig *, Kernel, void *const *parameters, void **extra);
  Result (*tensorMapEncodeTiled)(void *map, uint32_t dataType, uint32_t rank, uint64_t address,
                                 const uint64_t *shape, const uint64_t *strides,
                                 const uint32_t *box, const uint32_t *elementStrides,
                                 uint32_t interleave, uint32_t swizzle, uint32_t l2Promotion,
                                 uint32_t outOfBoundsFill);
};

} // namespace nereid::runtime::cuda
