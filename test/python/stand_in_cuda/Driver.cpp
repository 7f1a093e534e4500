// A `libcuda` for machines with no GPU. It runs nothing: it checks each call as `cuda.h` specifies
// it, against the real cubin, and logs what a GPU would have been given.

#include <cuda.h>

#include <elf.h>
#include <pthread.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <utility>
#include <vector>

struct CUctx_st {
  int device;
  bool retained;
};

struct CUfunc_st {
  CUmod_st *module = nullptr;
  std::string name;
  /// By ordinal.
  std::map<int, unsigned> parameterSizes;
  unsigned requiredThreads = 0;
  unsigned sharedLimit = 48 * 1024;
};

struct CUmod_st {
  CUcontext context;
  std::map<std::string, CUfunc_st> functions;
};

struct CUstream_st {
  int device;
  bool capturing;
};

namespace {

constexpr int deviceCount = 2;
/// Handles differ from ordinals, which `cuda.h` allows.
constexpr int firstHandle = 100;

struct Mapping {
  uint64_t begin, end;
  /// -1 for pinned memory, which every device reaches.
  int device;
};

struct State {
  std::recursive_mutex mutex;
  bool hasStarted = false;
  /// Whether this is the child of a process in which the driver had started. Every call fails
  /// there.
  bool isForked = false;
  int version = CUDA_VERSION;
  int capability = 80;
  bool logging = true;
  CUctx_st contexts[deviceCount] = {{0, false}, {1, false}};
  std::set<CUmodule> modules;
  std::set<CUfunction> functions;
  std::set<CUstream> streams;
  std::vector<Mapping> mappings;
  std::map<std::string, CUresult> failures;
  std::string log, takenLog;
};

State state;
thread_local CUcontext current = nullptr;
thread_local CUstreamCaptureMode captureMode = CU_STREAM_CAPTURE_MODE_GLOBAL;

bool isInitialised() { return state.hasStarted && !state.isForked; }

void note(const std::string &line) {
  if (state.logging)
    state.log += line + "\n";
}

CUresult refuse(const char *call, CUresult result, const char *rule) {
  state.log += std::string("violation ") + call + ": " + rule + "\n";
  return result;
}

CUresult plantedFailure(const char *call) {
  if (state.failures.empty())
    return CUDA_SUCCESS;
  auto planted = state.failures.extract(call);
  return planted ? planted.mapped() : CUDA_SUCCESS;
}

#define REQUIRE(condition, result)                                                                 \
  if (!(condition))                                                                                \
  return refuse(__func__, result, #condition)

#define ENTER()                                                                                    \
  std::scoped_lock lock(state.mutex);                                                              \
  REQUIRE(isInitialised(), CUDA_ERROR_NOT_INITIALIZED);                                            \
  if (CUresult planted = plantedFailure(__func__))                                                 \
  return planted

#define ENTER_CONTEXT()                                                                            \
  ENTER();                                                                                         \
  REQUIRE(current, CUDA_ERROR_INVALID_CONTEXT)

bool isDevice(CUdevice device) {
  return device >= firstHandle && device < firstHandle + deviceCount;
}

bool isStreamOfContext(CUstream stream) {
  return !stream || stream == CU_STREAM_LEGACY || stream == CU_STREAM_PER_THREAD ||
         (state.streams.contains(stream) && stream->device == current->device);
}

int sharedOptIn() {
  if (state.capability == 80 || state.capability == 87)
    return 166912;
  return state.capability >= 90 && state.capability < 120 ? 232448 : 101376;
}

template <typename T>
T readAt(const char *bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

/// Reads a kernel's `.nv.info` section: records of a format, an attribute, and a value or a size.
void readAttributes(const char *at, const char *end, CUfunc_st &function) {
  constexpr char sized = 4, requiredThreads = 0x10, parameter = 0x17;
  for (; at < end; at += 4 + (at[0] == sized ? readAt<uint16_t>(at + 2) : 0)) {
    if (at[1] == requiredThreads)
      function.requiredThreads = readAt<uint32_t>(at + 4);
    if (at[1] == parameter)
      function.parameterSizes[readAt<uint16_t>(at + 8)] = readAt<uint32_t>(at + 12) >> 18;
  }
}

std::string toHex(const void *data, unsigned size) {
  std::string text;
  for (unsigned index = 0; index < size; ++index)
    for (int shift : {4, 0})
      text += "0123456789abcdef"[static_cast<const uint8_t *>(data)[index] >> shift & 15];
  return text;
}

void noteLaunch(const CUlaunchConfig &config, const CUfunc_st &function, void **parameters) {
  std::string line = "launch " + function.name;
  for (uintptr_t number : std::initializer_list<uintptr_t>{
           static_cast<uintptr_t>(current->device), config.gridDimX, config.gridDimY,
           config.gridDimZ, config.blockDimX, config.sharedMemBytes,
           reinterpret_cast<uintptr_t>(config.hStream)})
    line += " " + std::to_string(number);
  line += " attributes";
  for (unsigned index = 0; index < config.numAttrs; ++index)
    line += "," + std::to_string(config.attrs[index].id);
  for (auto [ordinal, size] : function.parameterSizes)
    line += " " + toHex(parameters[ordinal], size);
  note(line);
}

} // namespace

CUresult cuGetErrorName(CUresult error, const char **name) {
  *name = error == CUDA_ERROR_OUT_OF_MEMORY     ? "CUDA_ERROR_OUT_OF_MEMORY"
          : error == CUDA_ERROR_NOT_INITIALIZED ? "CUDA_ERROR_NOT_INITIALIZED"
                                                : nullptr;
  return *name ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGetErrorString(CUresult error, const char **words) {
  *words = error == CUDA_ERROR_OUT_OF_MEMORY     ? "out of memory"
           : error == CUDA_ERROR_NOT_INITIALIZED ? "initialization error"
                                                 : nullptr;
  return *words ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuInit(unsigned flags) {
  std::scoped_lock lock(state.mutex);
  REQUIRE(flags == 0, CUDA_ERROR_INVALID_VALUE);
  if (CUresult planted = plantedFailure(__func__))
    return planted;
  if (state.isForked)
    return CUDA_ERROR_NOT_INITIALIZED;
  if (!std::exchange(state.hasStarted, true))
    pthread_atfork(nullptr, nullptr, [] { state.isForked = true; });
  note("init");
  return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int *version) {
  *version = state.version;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count) {
  ENTER();
  *count = deviceCount;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
  ENTER();
  REQUIRE(ordinal >= 0 && ordinal < deviceCount, CUDA_ERROR_INVALID_DEVICE);
  *device = firstHandle + ordinal;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int size, CUdevice device) {
  ENTER();
  REQUIRE(isDevice(device), CUDA_ERROR_INVALID_DEVICE);
  std::strncpy(name, "Stand-in GPU", size);
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device) {
  ENTER();
  REQUIRE(isDevice(device), CUDA_ERROR_INVALID_DEVICE);
  const std::map<CUdevice_attribute, int> known{
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, state.capability / 10},
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, state.capability % 10},
      {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, sharedOptIn()},
      {CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK, 65536},
      {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 108},
      {CU_DEVICE_ATTRIBUTE_WARP_SIZE, 32},
      {CU_DEVICE_ATTRIBUTE_CLOCK_RATE, 1410000},
      {CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE, 1215000},
      {CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH, 5120}};
  REQUIRE(known.contains(attribute), CUDA_ERROR_INVALID_VALUE);
  *value = known.at(attribute);
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
  ENTER();
  REQUIRE(isDevice(device), CUDA_ERROR_INVALID_DEVICE);
  *context = &state.contexts[device - firstHandle];
  (*context)->retained = true;
  return CUDA_SUCCESS;
}

// Like the real ones, the calls that only read this thread's context take no lock.

CUresult cuCtxGetCurrent(CUcontext *context) {
  REQUIRE(isInitialised(), CUDA_ERROR_NOT_INITIALIZED);
  *context = current;
  return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice *device) {
  REQUIRE(isInitialised(), CUDA_ERROR_NOT_INITIALIZED);
  REQUIRE(current, CUDA_ERROR_INVALID_CONTEXT);
  *device = firstHandle + current->device;
  return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext context) {
  ENTER();
  REQUIRE(!context || context->retained, CUDA_ERROR_INVALID_CONTEXT);
  current = context;
  return CUDA_SUCCESS;
}

CUresult cuModuleLoadData(CUmodule *module, const void *image) {
  ENTER_CONTEXT();
  const char *bytes = static_cast<const char *>(image);
  REQUIRE(std::memcmp(bytes, ELFMAG, SELFMAG) == 0, CUDA_ERROR_INVALID_IMAGE);
  auto header = readAt<Elf64_Ehdr>(bytes);
  int builtFor = header.e_flags >> (header.e_ident[EI_ABIVERSION] >= 8 ? 8 : 0) & 0xff;
  REQUIRE(builtFor / 10 == state.capability / 10 && builtFor <= state.capability,
          CUDA_ERROR_NO_BINARY_FOR_GPU);
  // CUDA 12 wrote this format only for the GPUs after Hopper.
  if (state.version < 13000 && builtFor < 100 && header.e_ident[EI_ABIVERSION] >= 8)
    return CUDA_ERROR_INVALID_IMAGE;
  auto section = [&](size_t index) {
    return readAt<Elf64_Shdr>(bytes + header.e_shoff + index * header.e_shentsize);
  };
  *module = new CUmod_st{current, {}};
  for (size_t index = 0; index < header.e_shnum; ++index) {
    std::string name = bytes + section(header.e_shstrndx).sh_offset + section(index).sh_name;
    if (!name.starts_with(".nv.info."))
      continue;
    name.erase(0, std::strlen(".nv.info."));
    CUfunc_st &function = (*module)->functions[name];
    function.module = *module;
    function.name = name;
    const char *begin = bytes + section(index).sh_offset;
    readAttributes(begin, begin + section(index).sh_size, function);
    state.functions.insert(&function);
  }
  state.modules.insert(*module);
  note("load " + std::to_string(current->device));
  return CUDA_SUCCESS;
}

CUresult cuModuleUnload(CUmodule module) {
  ENTER_CONTEXT();
  REQUIRE(state.modules.contains(module), CUDA_ERROR_INVALID_HANDLE);
  REQUIRE(module->context == current, CUDA_ERROR_INVALID_CONTEXT);
  REQUIRE(captureMode == CU_STREAM_CAPTURE_MODE_RELAXED ||
              std::ranges::none_of(state.streams, &CUstream_st::capturing),
          CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
  for (auto &[name, function] : module->functions)
    state.functions.erase(&function);
  state.modules.erase(module);
  delete module;
  note("unload " + std::to_string(current->device));
  return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) {
  ENTER_CONTEXT();
  REQUIRE(state.modules.contains(module), CUDA_ERROR_INVALID_HANDLE);
  REQUIRE(module->functions.contains(name), CUDA_ERROR_NOT_FOUND);
  *function = &module->functions[name];
  return CUDA_SUCCESS;
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value) {
  ENTER_CONTEXT();
  REQUIRE(state.functions.contains(function), CUDA_ERROR_INVALID_HANDLE);
  REQUIRE(attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, CUDA_ERROR_INVALID_VALUE);
  REQUIRE(value >= 0 && value <= sharedOptIn(), CUDA_ERROR_INVALID_VALUE);
  function->sharedLimit = value;
  return CUDA_SUCCESS;
}

CUresult cuPointerGetAttribute(void *data, CUpointer_attribute attribute, CUdeviceptr address) {
  ENTER_CONTEXT();
  REQUIRE(attribute == CU_POINTER_ATTRIBUTE_DEVICE_POINTER, CUDA_ERROR_INVALID_VALUE);
  for (const Mapping &mapping : state.mappings) {
    bool isReachable = mapping.device == current->device || mapping.device == -1;
    if (isReachable && address >= mapping.begin && address < mapping.end) {
      *static_cast<CUdeviceptr *>(data) = address;
      return CUDA_SUCCESS;
    }
  }
  return CUDA_ERROR_INVALID_VALUE;
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus *status) {
  ENTER_CONTEXT();
  REQUIRE(isStreamOfContext(stream), CUDA_ERROR_INVALID_HANDLE);
  bool isCapturing = state.streams.contains(stream) && stream->capturing;
  *status = isCapturing ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE;
  return CUDA_SUCCESS;
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode) {
  ENTER();
  std::swap(*mode, captureMode);
  return CUDA_SUCCESS;
}

CUresult cuStreamSynchronize(CUstream stream) {
  ENTER_CONTEXT();
  REQUIRE(isStreamOfContext(stream), CUDA_ERROR_INVALID_HANDLE);
  note("synchronize " + std::to_string(reinterpret_cast<uintptr_t>(stream)));
  return CUDA_SUCCESS;
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction function, void **parameters,
                          void **extra) {
  ENTER_CONTEXT();
  REQUIRE(state.functions.contains(function), CUDA_ERROR_INVALID_HANDLE);
  REQUIRE(function->module->context == current, CUDA_ERROR_INVALID_HANDLE);
  REQUIRE(isStreamOfContext(config->hStream), CUDA_ERROR_INVALID_HANDLE);
  REQUIRE(captureMode == CU_STREAM_CAPTURE_MODE_GLOBAL, CUDA_ERROR_ILLEGAL_STATE);
  REQUIRE(!(parameters && extra), CUDA_ERROR_INVALID_VALUE);
  REQUIRE(config->gridDimX - 1 < 0x7fffffffU && config->gridDimY - 1 < 0xffffU &&
              config->gridDimZ - 1 < 0xffffU,
          CUDA_ERROR_INVALID_VALUE);
  REQUIRE(config->blockDimX - 1 < 1024U && config->blockDimY == 1 && config->blockDimZ == 1,
          CUDA_ERROR_INVALID_VALUE);
  REQUIRE(!function->requiredThreads || config->blockDimX == function->requiredThreads,
          CUDA_ERROR_INVALID_VALUE);
  REQUIRE(config->sharedMemBytes <= function->sharedLimit, CUDA_ERROR_INVALID_VALUE);
  for (unsigned index = 0; index < config->numAttrs; ++index) {
    const CUlaunchAttribute &given = config->attrs[index];
    REQUIRE((given.id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE && given.value.cooperative == 1) ||
                (given.id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION &&
                 given.value.programmaticStreamSerializationAllowed == 1 && state.capability >= 90),
            CUDA_ERROR_INVALID_VALUE);
  }
  if (state.logging)
    noteLaunch(*config, *function, parameters);
  return CUDA_SUCCESS;
}

CUresult cuTensorMapEncodeTiled(CUtensorMap *map, CUtensorMapDataType type, cuuint32_t rank,
                                void *address, const cuuint64_t *shape, const cuuint64_t *strides,
                                const cuuint32_t *box, const cuuint32_t *elementStrides,
                                CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
                                CUtensorMapL2promotion promotion, CUtensorMapFloatOOBfill fill) {
  ENTER_CONTEXT();
  constexpr CUresult invalid = CUDA_ERROR_INVALID_VALUE;
  constexpr unsigned elementSizes[] = {1, 2, 4, 4, 8, 8, 2, 4, 8, 2};
  REQUIRE(state.capability >= 90, CUDA_ERROR_NOT_SUPPORTED);
  REQUIRE(reinterpret_cast<uintptr_t>(map) % 64 == 0, invalid);
  REQUIRE(reinterpret_cast<uintptr_t>(address) % 16 == 0, invalid);
  REQUIRE(type <= CU_TENSOR_MAP_DATA_TYPE_BFLOAT16 && rank >= 1 && rank <= 5, invalid);
  REQUIRE(interleave == CU_TENSOR_MAP_INTERLEAVE_NONE, invalid);
  REQUIRE(promotion <= CU_TENSOR_MAP_L2_PROMOTION_L2_256B, invalid);
  REQUIRE(fill == CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE || type >= CU_TENSOR_MAP_DATA_TYPE_FLOAT16,
          invalid);
  unsigned rowBytes = box[0] * elementSizes[type];
  REQUIRE(rowBytes % 16 == 0 && swizzle <= CU_TENSOR_MAP_SWIZZLE_128B, invalid);
  REQUIRE(swizzle == CU_TENSOR_MAP_SWIZZLE_NONE || rowBytes <= 16U << swizzle, invalid);
  std::string line = "tensormap " + std::to_string(reinterpret_cast<uintptr_t>(address));
  for (unsigned axis = 0; axis < rank; ++axis) {
    REQUIRE(shape[axis] - 1 < uint64_t{1} << 32 && box[axis] - 1 < 256U, invalid);
    REQUIRE(elementStrides[axis] - 1 < 8U, invalid);
    uint64_t stride = axis == 0 ? elementSizes[type] : strides[axis - 1];
    REQUIRE(axis == 0 || (stride % 16 == 0 && stride < uint64_t{1} << 40), invalid);
    for (uint64_t number : {shape[axis], stride, uint64_t{box[axis]}})
      line += " " + std::to_string(number);
  }
  note(line);
  std::memset(map, 0xab, sizeof *map);
  return CUDA_SUCCESS;
}

// What tests control it with.
extern "C" {

void standInConfigure(int capability, bool logging) {
  state.capability = capability;
  state.logging = logging;
}

void standInSetVersion(int version) { state.version = version; }

/// As `cudaSetDevice`; -1 leaves the thread with no context.
void standInSetDevice(int device) {
  current = device < 0 ? nullptr : &state.contexts[device];
  if (current)
    current->retained = true;
}

/// As `cuCtxCreate`.
void standInCreateContext(int device) { current = new CUctx_st{device, true}; }

int standInDevice() { return current ? current->device : -1; }

void standInMap(uint64_t begin, uint64_t size, int device) {
  std::scoped_lock lock(state.mutex);
  state.mappings.push_back({begin, begin + size, device});
}

CUstream standInCreateStream(int device, bool capturing) {
  std::scoped_lock lock(state.mutex);
  return *state.streams.insert(new CUstream_st{device, capturing}).first;
}

void standInFailNext(const char *call, CUresult result) {
  std::scoped_lock lock(state.mutex);
  state.failures[call] = result;
}

const char *standInTakeLog() {
  std::scoped_lock lock(state.mutex);
  state.takenLog = std::exchange(state.log, {});
  return state.takenLog.c_str();
}
}
