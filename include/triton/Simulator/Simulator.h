// Runs PTX on the CPU and checks it. The simulator shares no code with the compiler.

#pragma once

#include "triton/Simulator/Memory.h"

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace nereid::sim {

using Dim3 = std::array<uint32_t, 3>;

/// The PTX is malformed, or uses something that the simulator lacks.
class PtxError : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

enum class FaultKind : uint8_t {
  OutOfBounds,
  Misaligned,
  Uninitialized,
  Race,
  DivergentBarrier,
  Deadlock,
  Assert,
  Undefined,
  Division,
  Gather,
  Overflow,
  Hint,
};

/// The name that users see, such as "out-of-bounds".
std::string_view toString(FaultKind kind);

/// A line of the program that the PTX was compiled from; `line` is 0 where the PTX does not say.
struct SourceLine {
  std::string file;
  uint32_t line = 0;
};

/// The kernel did something that is wrong on a GPU. `what()` is the whole report.
class KernelFault : public std::runtime_error {
public:
  KernelFault(FaultKind kind, const std::string &report) : std::runtime_error(report), kind(kind) {}

  FaultKind kind;
  SourceLine source;
  uint32_t ptxLine = 0;
  Dim3 program{};
  Dim3 thread{};
};

/// Sums over warp-level instructions.
struct Counters {
  uint64_t instructions = 0;
  uint64_t globalSectors = 0;
  /// The sectors that the same bytes would take if each access were contiguous and aligned.
  uint64_t idealGlobalSectors = 0;
  uint64_t sharedWavefronts = 0;
  /// The wavefronts that the same accesses would take without bank conflicts.
  uint64_t idealSharedWavefronts = 0;
  uint64_t barriers = 0;

  Counters &operator+=(const Counters &other);
};

struct LineCounters {
  SourceLine source;
  Counters counters;
};

struct Report {
  Counters total;
  /// Filled if `Options::profile` is set.
  std::vector<LineCounters> lines;
};

struct Launch {
  Dim3 grid{1, 1, 1};
  Dim3 block{1, 1, 1};
  uint32_t dynamicSharedBytes = 0;
  bool cooperative = false;
  /// The parameters, laid out as `Kernel::parameters` says.
  std::span<const std::byte> parameters;
  /// All global memory that the parameters lead to, scratch and tensor maps' tensors included.
  std::span<const Buffer> buffers;
  /// What a GPU would run, if it is known. The simulator only shows it to the host.
  std::string_view cubin{};
};

/// Those of `TRITON_SIM_CHECKS` that need no help from the compiler or from the buffers.
struct Checks {
  bool races = false;
  bool undefined = false;
  bool division = false;
};

struct Options {
  /// An access outside the buffers is dropped with a warning instead of being a fault.
  bool warnOutOfBounds = false;
  /// Also find races on global memory between the threads of one program.
  bool globalRaces = false;
  Checks checks{};
  bool profile = false;
  /// Chooses the order in which warps run.
  uint64_t seed = 0;
  /// The most host threads to use; 0 is one for each processor.
  unsigned threads = 0;
};

class Kernel;

/// What a launch needs from the process around it. But for `allocations`, only the launching thread
/// calls these.
class Host {
public:
  virtual ~Host() = default;
  /// Sees each launch first, and may keep it from running.
  virtual bool admits(const Kernel &kernel, const Launch &launch) { return true; }
  virtual Options options() { return {}; }
  /// The memory that a pointer read from memory may point to: what is quick to find, or with
  /// `thorough` all of it. A launch asks for each at most once.
  virtual std::vector<Buffer> allocations(bool thorough) { return {}; }
  /// Called many times a second during a long launch. Throwing stops the launch.
  virtual void poll() {}
  /// Receives the kernel's `printf` output, in the order of the programs.
  virtual void print(std::string_view text) {}
  /// A program waits at a `brkpt`, before which it has printed `variables`.
  virtual void pause(std::string_view variables) {}
  virtual void warn(const KernelFault &fault) {}
  virtual void finished(const Kernel &kernel, const Launch &launch, const Report &report) {}
};

struct Parameter {
  /// `Bits` is a scalar of the untyped kind, and `Bytes` an array.
  enum class Kind : uint8_t { Integer, Float, Bits, Bytes };

  std::string name;
  Kind kind = Kind::Integer;
  uint32_t offset = 0;
  uint32_t size = 0;
};

struct Module;

/// One entry of a PTX module, decoded. Several threads may launch it at once.
class Kernel {
public:
  /// An empty `entry` chooses the only one. Throws PtxError.
  explicit Kernel(std::string_view ptx, std::string_view entry = {});
  ~Kernel();

  const std::string &name() const;
  const std::string &ptx() const { return text; }
  std::span<const Parameter> parameters() const;
  uint32_t parameterBytes() const;
  uint32_t staticSharedBytes() const;

  /// Runs the grid to its end. Throws KernelFault, or std::invalid_argument for a launch that a GPU
  /// would refuse.
  Report launch(const Launch &launch, Host &host) const;

private:
  friend class Tracer;
  Kernel(std::string_view ptx, std::unique_ptr<Module> module);

  std::string text;
  std::unique_ptr<Module> module;
};

/// The simulator's `cuTensorMapEncodeTiled`. Throws std::invalid_argument where that call fails.
std::array<std::byte, 128> encodeTensorMap(const TiledTensor &tensor);

} // namespace nereid::sim
