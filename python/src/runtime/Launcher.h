// Packs Python arguments and launches one loaded kernel.

#pragma once

#include "InferredMaps.h"
#include "Packer.h"

namespace nereid::python {

/// Checks a grid of one to three sizes.
runtime::Grid readGrid(Objects sizes);

class Launcher {
public:
  static constexpr const char *pythonName = "triton._C.libruntime.Launcher";

  /// What warp roles ask of a launch.
  struct Schedule {
    std::vector<InferredMap> maps;
    uint32_t clusterSize;
    /// Gives the launcher for the arguments and grids that do not allow these.
    py::object getPlain;
  };

  /// `slots` has one item for each parameter of the Python function. `makeScratch` is None, or
  /// takes the number of programs and the stream, and gives the kernel's last argument.
  /// `explainFailure` takes the driver's words for a failed launch and gives the exception to
  /// raise.
  Launcher(std::shared_ptr<runtime::Device> device, std::shared_ptr<runtime::Function> function,
           std::vector<Slot> slots, py::object makeScratch, py::object explainFailure,
           Schedule schedule);

  /// `known` spares it from asking tensors for their addresses again.
  void launch(const runtime::Grid &grid, runtime::Stream stream, Objects args,
              std::span<const TensorFacts> known) const;

  /// `CompiledKernel.run(x, y, z, stream, function, packed_metadata, launch_metadata, enter_hook,
  /// exit_hook, *args)`. The hooks are called unless `launch_metadata` is None.
  py::object call(const Call &call) const;

  /// The functions that it holds know only the kernel's metadata, so they are in no cycle.
  void forEachReference(auto) const {}

private:
  /// If the simulator is given tensors that are on a GPU, launches on copies and returns true.
  bool launchOnHostCopies(const runtime::Grid &grid, Objects args) const;
  void packAndRun(const runtime::Grid &grid, runtime::Stream stream, Objects args,
                  std::span<const TensorFacts> known) const;

  std::shared_ptr<runtime::Device> device;
  std::shared_ptr<runtime::Function> function;
  std::vector<Slot> slots;
  py::object makeScratch;
  py::object explainFailure;
  /// Its maps remember their last encoding, under the GIL.
  mutable Schedule schedule;
};

} // namespace nereid::python
