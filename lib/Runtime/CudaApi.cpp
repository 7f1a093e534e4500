#include "CudaApi.h"

#include "triton/Runtime/Device.h"

#include <dlfcn.h>

namespace nereid::runtime::cuda {

Api::Api(const std::string &library) {
  // The library is never closed: its threads and exit handlers outlive us.
  void *handle = dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (!handle)
    throw DeviceError(dlerror());
  auto find = [&]<typename Entry>(Entry &entry, const char *name) {
    entry = reinterpret_cast<Entry>(dlsym(handle, name));
    if (!entry)
      throw DeviceError(library + " lacks " + name + "; a driver for CUDA 12 or later is needed");
  };
  find(getErrorName, "cuGetErrorName");
  find(getErrorString, "cuGetErrorString");
  find(init, "cuInit");
  find(deviceGetCount, "cuDeviceGetCount");
  find(deviceGet, "cuDeviceGet");
  find(deviceGetName, "cuDeviceGetName");
  find(deviceGetAttribute, "cuDeviceGetAttribute");
  find(devicePrimaryCtxRetain, "cuDevicePrimaryCtxRetain");
  find(ctxGetCurrent, "cuCtxGetCurrent");
  find(ctxSetCurrent, "cuCtxSetCurrent");
  find(ctxGetDevice, "cuCtxGetDevice");
  find(moduleLoadData, "cuModuleLoadData");
  find(moduleUnload, "cuModuleUnload");
  find(moduleGetFunction, "cuModuleGetFunction");
  find(funcSetAttribute, "cuFuncSetAttribute");
  find(pointerGetAttribute, "cuPointerGetAttribute");
  find(streamIsCapturing, "cuStreamIsCapturing");
  find(streamSynchronize, "cuStreamSynchronize");
  find(threadExchangeStreamCaptureMode, "cuThreadExchangeStreamCaptureMode");
  find(launchKernelEx, "cuLaunchKernelEx");
  find(tensorMapEncodeTiled, "cuTensorMapEncodeTiled");
}

void Api::fail(Result result, const char *call) const {
  const char *name = nullptr;
  const char *words = nullptr;
  if (getErrorName(result, &name) != success || getErrorString(result, &words) != success)
    throw DeviceError(std::string(call) + " failed with CUDA error " + std::to_string(result));
  throw DeviceError(std::string(call) + " failed with " + name + ": " + words);
}

} // namespace nereid::runtime::cuda
