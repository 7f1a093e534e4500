#include "triton/Runtime/CudaDevice.h"

#include "CudaApi.h"

#include <atomic>
#include <mutex>
#include <utility>
#include <vector>

namespace nereid::runtime {
namespace {

/// A kernel must ask for more shared memory than this.
constexpr uint32_t defaultSharedLimit = 48 * 1024;

/// Modules that nothing uses any more. Unloading one may wait for the whole device and spoil a CUDA
/// graph that is being captured, and the garbage collector frees kernels at any moment. So they
/// wait here for the first launch of another kernel, whose loading has had the same effects.
class RetiredModules {
public:
  void add(cuda::Module module) {
    std::scoped_lock lock(mutex);
    modules.push_back(module);
  }

  /// The context that loaded them must be current.
  void unload(const cuda::Api &api) {
    std::vector<cuda::Module> unused = take();
    if (unused.empty())
      return;
    // Otherwise a capture by another thread would forbid this one's calls too.
    int mode = cuda::streamCaptureModeRelaxed;
    api.check(api.threadExchangeStreamCaptureMode(&mode), "cuThreadExchangeStreamCaptureMode");
    for (cuda::Module module : unused)
      api.moduleUnload(module); // If the context is lost, the launch will say so.
    api.check(api.threadExchangeStreamCaptureMode(&mode), "cuThreadExchangeStreamCaptureMode");
  }

private:
  std::vector<cuda::Module> take() {
    std::scoped_lock lock(mutex);
    return std::exchange(modules, {});
  }

  std::mutex mutex;
  std::vector<cuda::Module> modules;
};

struct Gpu {
  std::shared_ptr<const cuda::Api> api;
  int handle;
  cuda::Context primary;
  std::shared_ptr<RetiredModules> retired;
};

/// Makes a context of the GPU current. A thread that had none keeps it, as with CUDA's runtime; one
/// that was on another GPU goes back there.
class ContextScope {
public:
  explicit ContextScope(const Gpu &gpu) : api(*gpu.api) {
    cuda::Context current = nullptr;
    api.check(api.ctxGetCurrent(&current), "cuCtxGetCurrent");
    if (current == gpu.primary)
      return;
    if (current) {
      int device = 0;
      api.check(api.ctxGetDevice(&device), "cuCtxGetDevice");
      isPrimary = device != gpu.handle;
      if (!isPrimary)
        return;
    }
    api.check(api.ctxSetCurrent(gpu.primary), "cuCtxSetCurrent");
    previous = current;
  }
  ContextScope(const ContextScope &) = delete;
  ContextScope &operator=(const ContextScope &) = delete;

  ~ContextScope() {
    if (previous)
      api.ctxSetCurrent(previous); // It was current a moment ago, so this cannot fail.
  }

  /// False if the program has made a context of its own current, or a green one.
  bool isPrimary = true;

private:
  const cuda::Api &api;
  cuda::Context previous = nullptr;
};

class CudaFunction final : public Function {
public:
  CudaFunction(Gpu gpu, const KernelImage &image) : gpu(std::move(gpu)) {
    const cuda::Api &api = *this->gpu.api;
    ContextScope scope(this->gpu);
    api.check(api.moduleLoadData(&module, image.cubin.data()), "cuModuleLoadData");
    try {
      api.check(api.moduleGetFunction(&kernel, module, image.name.c_str()), "cuModuleGetFunction");
      if (image.sharedBytes > defaultSharedLimit)
        api.check(api.funcSetAttribute(kernel, cuda::functionAttributeMaxDynamicSharedBytes,
                                       static_cast<int>(image.sharedBytes)),
                  "cuFuncSetAttribute");
    } catch (const DeviceError &) {
      api.moduleUnload(module);
      throw;
    }
    staysLoaded = !scope.isPrimary;
    config.block = {image.threads, 1, 1};
    config.sharedBytes = image.sharedBytes;
    config.attributes = attributes.data();
    if (image.cooperative)
      attributes[config.attributeCount++] = {cuda::launchAttributeCooperative, {1}};
    if (image.dependentLaunch)
      attributes[config.attributeCount++] = {cuda::launchAttributeProgrammaticStreamSerialization,
                                             {1}};
  }

  ~CudaFunction() override {
    if (!staysLoaded)
      gpu.retired->add(module);
  }

  void launch(const Grid &grid, Stream stream, const Parameters &parameters,
              std::span<const Buffer>) override {
    const cuda::Api &api = *gpu.api;
    ContextScope scope(gpu);
    int captureStatus = 0;
    if (stream != 0) // The default stream cannot be captured.
      api.check(api.streamIsCapturing(stream, &captureStatus), "cuStreamIsCapturing");
    bool isFirst = !hasRun.load(std::memory_order_relaxed) && !hasRun.exchange(true);
    if (captureStatus != 0)
      staysLoaded = true;
    else if (isFirst && scope.isPrimary)
      gpu.retired->unload(api);
    cuda::LaunchConfig shaped = config;
    shaped.grid = grid;
    shaped.stream = stream;
    api.check(api.launchKernelEx(&shaped, kernel, parameters.pointers().data(), nullptr),
              "cuLaunchKernelEx");
  }

  uintptr_t handle() const override { return reinterpret_cast<uintptr_t>(kernel); }
  uintptr_t moduleHandle() const override { return reinterpret_cast<uintptr_t>(module); }

private:
  Gpu gpu;
  cuda::Module module = nullptr;
  cuda::Kernel kernel = nullptr;
  cuda::LaunchConfig config{};
  std::array<cuda::LaunchAttribute, 2> attributes{};
  /// A CUDA graph may launch the kernel at any later time, or it is in a context of the program's
  /// own, which takes its modules along when it is destroyed.
  std::atomic<bool> staysLoaded = false;
  std::atomic<bool> hasRun = false;
};

class CudaDevice final : public Device {
public:
  CudaDevice(Gpu gpu, int number) : gpu(std::move(gpu)), number(number) {}

  int ordinal() const override { return number; }
  bool checksAccesses() const override { return false; }

  std::unique_ptr<Function> load(KernelImage image) override {
    return std::make_unique<CudaFunction>(gpu, image);
  }

  uint64_t translate(uint64_t address) override {
    ContextScope scope(gpu);
    uint64_t translated = 0;
    cuda::Result result =
        gpu.api->pointerGetAttribute(&translated, cuda::pointerAttributeDevicePointer, address);
    if (result == cuda::errorInvalidValue)
      return 0;
    gpu.api->check(result, "cuPointerGetAttribute");
    return translated;
  }

  TensorMap encodeTensorMap(const TiledTensor &tensor) override {
    ContextScope scope(gpu);
    const std::array<uint32_t, 5> everyElement{1, 1, 1, 1, 1};
    TensorMap map{};
    gpu.api->check(gpu.api->tensorMapEncodeTiled(
                       &map, tensor.dataType, tensor.rank, tensor.address, tensor.shape.data(),
                       tensor.strides.data(), tensor.box.data(), everyElement.data(),
                       /*interleave=*/0, tensor.swizzle, cuda::tensorMapL2Promotion128B,
                       tensor.outOfBoundsFill),
                   "cuTensorMapEncodeTiled");
    return map;
  }

  void synchronize(Stream stream) override {
    ContextScope scope(gpu);
    gpu.api->check(gpu.api->streamSynchronize(stream), "cuStreamSynchronize");
  }

private:
  Gpu gpu;
  int number;
};

} // namespace

CudaLibrary::CudaLibrary(const std::string &path) : api(std::make_shared<cuda::Api>(path)) {
  api->check(api->init(0), "cuInit");
}

int CudaLibrary::deviceCount() const {
  int count = 0;
  api->check(api->deviceGetCount(&count), "cuDeviceGetCount");
  return count;
}

int CudaLibrary::deviceHandle(int ordinal) const {
  int handle = 0;
  api->check(api->deviceGet(&handle, ordinal), "cuDeviceGet");
  return handle;
}

int CudaLibrary::currentOrdinal() const {
  cuda::Context current = nullptr;
  api->check(api->ctxGetCurrent(&current), "cuCtxGetCurrent");
  if (!current)
    return 0;
  int handle = 0;
  api->check(api->ctxGetDevice(&handle), "cuCtxGetDevice");
  int ordinal = 0;
  while (deviceHandle(ordinal) != handle)
    ++ordinal;
  return ordinal;
}

std::string CudaLibrary::deviceName(int ordinal) const {
  std::array<char, 256> name{};
  api->check(api->deviceGetName(name.data(), name.size() - 1, deviceHandle(ordinal)),
             "cuDeviceGetName");
  return name.data();
}

int CudaLibrary::deviceAttribute(int ordinal, int attribute) const {
  int value = 0;
  api->check(api->deviceGetAttribute(&value, attribute, deviceHandle(ordinal)),
             "cuDeviceGetAttribute");
  return value;
}

std::shared_ptr<Device> CudaLibrary::openDevice(int ordinal) const {
  Gpu gpu{api, deviceHandle(ordinal), nullptr, std::make_shared<RetiredModules>()};
  api->check(api->devicePrimaryCtxRetain(&gpu.primary, gpu.handle), "cuDevicePrimaryCtxRetain");
  return std::make_shared<CudaDevice>(std::move(gpu), ordinal);
}

} // namespace nereid::runtime
