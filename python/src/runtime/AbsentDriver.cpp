// Goes by the name of NVIDIA's driver library, so that a CUDA extension can be imported under the
// simulated GPU. These are the functions that extensions link to directly; each of them fails.

#include <cstdint>

constexpr int32_t noDevice = 100;

#define ABSENT(name)                                                                               \
  extern "C" [[gnu::visibility("default")]] int32_t name() { return noDevice; }

// clang-format off
ABSENT(cuCtxGetCurrent) ABSENT(cuCtxGetDevice) ABSENT(cuCtxSetCurrent) ABSENT(cuDeviceGet)
ABSENT(cuDeviceGetAttribute) ABSENT(cuDevicePrimaryCtxRetain) ABSENT(cuDriverGetVersion)
ABSENT(cuFuncGetAttribute) ABSENT(cuFuncSetAttribute) ABSENT(cuGetErrorName)
ABSENT(cuGetErrorString) ABSENT(cuGetProcAddress_v2) ABSENT(cuInit) ABSENT(cuLaunchKernel)
ABSENT(cuLaunchKernelEx) ABSENT(cuMemAddressFree) ABSENT(cuMemAddressReserve) ABSENT(cuMemCreate)
ABSENT(cuMemGetAllocationGranularity) ABSENT(cuMemMap) ABSENT(cuMemRelease) ABSENT(cuMemSetAccess)
ABSENT(cuMemUnmap) ABSENT(cuModuleGetFunction) ABSENT(cuModuleLoad) ABSENT(cuModuleLoadData)
ABSENT(cuModuleUnload) ABSENT(cuPointerGetAttribute) ABSENT(cuTensorMapEncodeIm2col)
ABSENT(cuTensorMapEncodeTiled)
    // clang-format on
