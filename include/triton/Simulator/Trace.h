// Runs single programs of a launch only as far as is needed to count what each instruction does.

#pragma once

#include "triton/Simulator/Simulator.h"

#include <optional>

namespace nereid::sim {

/// A program cannot be traced by itself.
class TraceError : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

/// A line of PTX that has instructions.
struct TracedLine {
  uint32_t ptxLine = 0;
  std::string opcode;
  SourceLine source;
  /// How many of its instructions access memory.
  unsigned accesses = 0;
};

/// What one warp did at one line. All but `executions` are means over its first executions.
struct Tally {
  float executions = 0;
  /// The share in which its predicate held in any lane.
  float activity = 0;
  float sectors = 0;
  /// The sectors that the program had not touched before.
  float freshSectors = 0;
  /// Of 128 bytes, in global memory.
  float cacheLines = 0;
  float wavefronts = 0;
  /// The first of `Launch::buffers` that holds what it touches, or -1.
  int buffer = -1;
};

struct ProgramTrace {
  /// By warp, and then as `Tracer::lines`.
  std::vector<std::vector<Tally>> warps;
  /// All that its warps executed, and those of them that had to be run.
  double instructions = 0;
  uint64_t steps = 0;
};

/// Memory is as it was after each call. Several threads may use a tracer at once.
class Tracer {
public:
  /// An empty `entry` chooses the only one. Throws PtxError.
  Tracer(std::string_view ptx, std::string_view entry);
  ~Tracer();

  const Kernel &kernel() const { return *sliced; }
  std::span<const TracedLine> lines() const { return rows; }

  /// Throws KernelFault, TraceError, or std::invalid_argument for a launch that a GPU would refuse.
  ProgramTrace trace(const Launch &launch, Host &host, uint64_t program) const;

  /// For each program and each of the `buffers`, the first sector that its first warp touches
  /// there; 0 if it does not come to that soon. The first block of a cluster stands for them all.
  std::vector<std::vector<uint64_t>> firstSectors(const Launch &launch, Host &host,
                                                  std::span<const uint64_t> programs,
                                                  std::span<const int> buffers) const;
  unsigned clusterSize() const;

  struct Plan;

private:
  std::unique_ptr<Plan> plan;
  std::unique_ptr<Kernel> sliced;
  std::vector<TracedLine> rows;
};

} // namespace nereid::sim
