#include "Launcher.h"

#include <algorithm>

namespace nereid::python {

runtime::Grid readGrid(Objects sizes) {
  if (sizes.empty() || sizes.size() > 3)
    throw py::value_error("a grid has one to three sizes, not " + std::to_string(sizes.size()));
  runtime::Grid grid{1, 1, 1};
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    py::handle size = sizes[axis];
    if (!PyIndex_Check(size.ptr()))
      throw py::type_error(py::str("the sizes of a grid are integers, not {!r}").format(size));
    Integer count = readInteger(size);
    if (count.range != Integer::Signed || count.bits > runtime::maxGrid[axis])
      throw py::value_error(py::str("axis {} of a grid has between 0 and {} programs, not {}")
                                .format(axis, runtime::maxGrid[axis], size));
    grid[axis] = count.bits;
  }
  return grid;
}

Launcher::Launcher(std::shared_ptr<runtime::Device> device,
                   std::shared_ptr<runtime::Function> function, std::vector<Slot> slots,
                   py::object makeScratch, py::object explainFailure, Schedule schedule)
    : device(std::move(device)), function(std::move(function)), slots(std::move(slots)),
      makeScratch(std::move(makeScratch)), explainFailure(std::move(explainFailure)),
      schedule(std::move(schedule)) {}

bool Launcher::launchOnHostCopies(const runtime::Grid &grid, Objects args) const {
  py::list given;
  for (py::handle arg : args)
    given.append(arg);
  py::object copies = Support::get().copyToHost(given);
  if (copies.is_none())
    return false;
  py::tuple onHost = copies.attr("args");
  try {
    packAndRun(grid, 0, {PySequence_Fast_ITEMS(onHost.ptr()), onHost.size()}, {});
  } catch (const std::exception &) {
    copies.attr("copy_back")();
    throw;
  }
  copies.attr("copy_back")();
  return true;
}

void Launcher::launch(const runtime::Grid &grid, runtime::Stream stream, Objects args,
                      std::span<const TensorFacts> known) const {
  if (args.size() != slots.size())
    throw py::type_error(py::str("the kernel takes {} arguments, constants included, but got {}")
                             .format(slots.size(), args.size()));
  if (!device->checksAccesses() || !launchOnHostCopies(grid, args))
    packAndRun(grid, stream, args, known);
}

void Launcher::packAndRun(const runtime::Grid &grid, runtime::Stream stream, Objects args,
                          std::span<const TensorFacts> known) const {
  Packer packer(*device, stream, known);
  for (size_t index = 0; index < slots.size(); ++index)
    packer.pack(slots[index], args[index]);
  uint64_t programs = uint64_t{grid[0]} * grid[1] * grid[2];
  if (programs == 0)
    return;
  py::object scratch;
  if (!makeScratch.is_none()) {
    scratch = makeScratch(programs, stream);
    static const Slot slot{.name = "scratch", .type = Slot::Pointer, .parts = {}, .expand = {}};
    packer.pack(slot, scratch);
  }
  if (grid[0] % schedule.clusterSize || !std::ranges::all_of(schedule.maps, [&](InferredMap &map) {
        return map.append(*device, packer.parameters);
      }))
    return NativeCallable<Launcher>::get(schedule.getPlain()).packAndRun(grid, stream, args, known);
  try {
    // A launch waits when the GPU's queue is full, and the simulator runs the whole kernel.
    py::gil_scoped_release unlocked;
    function->launch(grid, stream, packer.parameters, packer.buffers);
  } catch (const runtime::DeviceError &error) {
    py::object exception = explainFailure(error.what());
    py::set_error(py::type::handle_of(exception), exception);
    throw py::error_already_set();
  }
}

py::object Launcher::call(const Call &call) const {
  enum Position : uint8_t { StreamAt = 3, MetadataAt = 6, EnterAt, ExitAt, ArgumentsAt };
  Objects args = call.positional;
  if (args.size() < ArgumentsAt || call.names)
    throw py::type_error("run takes the grid, the stream, the function, two kinds of metadata, "
                         "two hooks and the kernel's arguments, all by position");
  runtime::Grid grid = readGrid(args.first(3));
  runtime::Stream stream = args[StreamAt] == Py_None ? 0 : readInteger(args[StreamAt]).bits;
  auto notify = [metadata = py::handle(args[MetadataAt])](py::handle hook) {
    if (!metadata.is_none() && !hook.is_none())
      hook(metadata);
  };
  notify(args[EnterAt]);
  launch(grid, stream, args.subspan(ArgumentsAt), {});
  notify(args[ExitAt]);
  return py::none();
}

} // namespace nereid::python
