// Predicts a kernel's time from its machine code and a few traced programs. It takes any compiler's
// code, and uses nothing of ours. docs/timing.md has the method and the source of each constant.

#pragma once

#include "triton/Simulator/Trace.h"

#include <functional>

namespace nereid::timing {

class NotModelled : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

/// A card as the model sees it. Latencies are in cycles, and bandwidths in bytes a second.
struct Gpu {
  bool isHopper = false;
  unsigned multiprocessors = 0;
  double hertz = 0;
  double l1Latency = 0, l2Latency = 0, dramLatency = 0;
  /// L1 and shared memory together, and what L2 holds before it begins to miss.
  double l1Bytes = 0, l2Bytes = 0;
  double l2Bandwidth = 0, dramBandwidth = 0;
  /// What a launch that does nothing is timed at.
  double launchSeconds = 0;
  std::function<unsigned(unsigned warps, unsigned registers, unsigned sharedBytes)>
      residentPrograms;
};

enum class Resource : uint8_t {
  Issue,
  Integer,
  Float,
  Special,
  Double,
  Tensor,
  SharedAndL1,
  L2,
  Dram,
  MemoryLatency,
  Dependence,
  Barrier,
  Launch,
};
constexpr unsigned resourceCount = 13;

/// The name that users see, such as "tensor cores".
std::string_view toString(Resource resource);

struct LineShare {
  sim::SourceLine source;
  double share = 0;
  /// What most of that is spent on.
  Resource reason = Resource::Issue;
};

struct Estimate {
  double seconds = 0, low = 0, high = 0;
  Resource limit = Resource::Launch;
  /// The share of the time for which each resource up to `Dram` is busy.
  std::array<double, resourceCount> usage{};
  std::vector<LineShare> lines;
  unsigned registers = 0, residentPrograms = 0;
  double waves = 0;
  /// Over the whole launch.
  double tensorOperations = 0, otherOperations = 0, dramBytes = 0, l2Bytes = 0, instructions = 0;
};

struct Code;

/// A kernel, ready for estimates of any launch. Several threads may use it at once.
class Model {
public:
  /// `listing` is from `nvdisasm -c -hex -gp`, of a `cubin` with line information. Throws
  /// sim::PtxError or NotModelled.
  Model(std::string_view ptx, std::string_view entry, std::string_view cubin,
        std::string_view listing);
  ~Model();

  const sim::Kernel &kernel() const { return tracer.kernel(); }

  /// Throws NotModelled, sim::KernelFault or std::invalid_argument.
  Estimate estimate(const sim::Launch &launch, sim::Host &host, const Gpu &gpu) const;

private:
  sim::Tracer tracer;
  std::unique_ptr<Code> code;
};

} // namespace nereid::timing
