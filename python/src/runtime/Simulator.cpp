#include "Simulator.h"

#include <pybind11/stl.h>

#include <unistd.h>

namespace py = pybind11;
using namespace pybind11::literals;

namespace nereid::python {
namespace {

py::object hostFunction(const char *name) {
  return py::module_::import("triton.sim.host").attr(name);
}

py::tuple toPython(const sim::Dim3 &point) { return py::make_tuple(point[0], point[1], point[2]); }

py::object toPython(const sim::KernelFault &fault) {
  return hostFunction("make_fault")(decode(fault.what()), toString(fault.kind),
                                    decode(fault.source.file), fault.source.line, fault.ptxLine,
                                    toPython(fault.program), toPython(fault.thread));
}

py::tuple toPython(const sim::Counters &counters) {
  return py::make_tuple(counters.instructions, counters.globalSectors, counters.sharedWavefronts,
                        counters.barriers, counters.idealGlobalSectors,
                        counters.idealSharedWavefronts);
}

/// A daemon thread's kernel may outlive the interpreter, and then has nowhere to go on to.
py::gil_scoped_acquire takeGil() {
  while (!Py_IsInitialized() && !PyGILState_GetThisThreadState())
    pause();
  return {};
}

class PythonHost final : public sim::Host {
public:
  bool admits(const sim::Kernel &kernel, const sim::Launch &launch) override {
    py::gil_scoped_acquire gil = takeGil();
    py::object predict = hostFunction("predictor")();
    if (predict.is_none())
      return true;
    std::string parameters(reinterpret_cast<const char *>(launch.parameters.data()),
                           launch.parameters.size());
    PackedLaunch packed{launch, parameters, {launch.buffers.begin(), launch.buffers.end()}, {}};
    return predict(decode(kernel.ptx()), kernel.name(), py::bytes(launch.cubin), std::move(packed))
        .cast<bool>();
  }

  sim::Options options() override {
    py::gil_scoped_acquire gil = takeGil();
    sim::Options options;
    std::tie(options.warnOutOfBounds, options.globalRaces, options.checks.races,
             options.checks.undefined, options.checks.division, options.profile, options.seed,
             options.threads) =
        hostFunction("options")()
            .cast<std::tuple<bool, bool, bool, bool, bool, bool, uint64_t, unsigned>>();
    return options;
  }

  std::vector<sim::Buffer> allocations(bool thorough) override {
    py::gil_scoped_acquire gil = takeGil();
    std::vector<sim::Buffer> buffers;
    for (py::handle storage : hostFunction("allocations")(thorough))
      buffers.push_back(toBuffer({}, storage.attr("begin").cast<uint64_t>(), storage));
    return buffers;
  }

  void poll() override {
    py::gil_scoped_acquire gil = takeGil();
    if (PyErr_CheckSignals() != 0)
      throw py::error_already_set();
  }

  void print(std::string_view text) override {
    py::gil_scoped_acquire gil = takeGil();
    py::print(decode(text), "end"_a = "", "flush"_a = true);
  }

  void pause(std::string_view variables) override {
    py::gil_scoped_acquire gil = takeGil();
    hostFunction("pause")(decode(variables));
  }

  void warn(const sim::KernelFault &fault) override {
    py::gil_scoped_acquire gil = takeGil();
    hostFunction("warn")(toPython(fault));
  }

  void finished(const sim::Kernel &kernel, const sim::Launch &launch,
                const sim::Report &report) override {
    py::gil_scoped_acquire gil = takeGil();
    py::list lines;
    for (const sim::LineCounters &line : report.lines)
      lines.append(
          py::make_tuple(decode(line.source.file), line.source.line, toPython(line.counters)));
    hostFunction("finished")(kernel.name(), toPython(launch.grid), toPython(launch.block),
                             kernel.staticSharedBytes() + launch.dynamicSharedBytes,
                             toPython(report.total), lines,
                             report.lines.empty() ? py::str() : decode(kernel.ptx()));
  }
};

py::list describeParameters(const sim::Kernel &kernel) {
  constexpr const char *kinds[] = {"integer", "float", "bits", "bytes"};
  py::list result;
  for (const sim::Parameter &parameter : kernel.parameters())
    result.append(py::make_tuple(parameter.name, kinds[static_cast<size_t>(parameter.kind)],
                                 parameter.offset, parameter.size));
  return result;
}

std::unique_ptr<PackedLaunch>
pack(sim::Dim3 grid, sim::Dim3 block, uint32_t sharedBytes, bool cooperative,
     std::string parameters,
     const std::vector<std::tuple<std::string, uint64_t, py::object>> &buffers) {
  auto launch = std::make_unique<PackedLaunch>();
  launch->shape = {grid, block, sharedBytes, cooperative, {}, {}};
  launch->parameters = std::move(parameters);
  for (const auto &[name, pointer, storage] : buffers)
    launch->buffers.push_back(toBuffer(launch->names.emplace_back(name), pointer, storage));
  return launch;
}

py::tuple launch(const sim::Kernel &kernel, const PackedLaunch &launch) {
  sim::Report report;
  {
    py::gil_scoped_release unlocked;
    report = kernel.launch(launch.view(), simulatorHost());
  }
  return toPython(report.total);
}

py::bytes encodeTensorMap(uint32_t dataType, uint32_t rank, uint64_t address,
                          std::array<uint64_t, 5> shape, std::array<uint64_t, 4> strides,
                          std::array<uint32_t, 5> box, uint32_t swizzle, uint32_t fill) {
  auto map = sim::encodeTensorMap({.dataType = dataType,
                                   .rank = rank,
                                   .address = address,
                                   .shape = shape,
                                   .strides = strides,
                                   .box = box,
                                   .swizzle = swizzle,
                                   .outOfBoundsFill = fill});
  return {reinterpret_cast<const char *>(map.data()), map.size()};
}

void raise(const py::object &error) {
  PyErr_SetObject(py::type::handle_of(error).ptr(), error.ptr());
}

} // namespace

py::str decode(std::string_view text) { return py::bytes(text).attr("decode")("utf-8", "replace"); }

sim::Launch PackedLaunch::view() const {
  sim::Launch launch = shape;
  launch.parameters = std::as_bytes(std::span(parameters));
  launch.buffers = buffers;
  return launch;
}

sim::Buffer toBuffer(std::string_view name, uint64_t pointer, py::handle storage) {
  using ViewFields = std::tuple<uint64_t, uint64_t, decltype(sim::View::axes)>;
  auto [begin, size, elementSize, writable, isFloat, view] =
      storage
          .cast<std::tuple<uint64_t, uint64_t, uint32_t, bool, bool, std::optional<ViewFields>>>();
  sim::Buffer buffer{name, begin, size, pointer, elementSize, writable, isFloat};
  if (view)
    buffer.view = std::make_from_tuple<sim::View>(std::move(*view));
  return buffer;
}

sim::Host &simulatorHost() {
  static PythonHost host;
  return host;
}

void initSimulator(py::module_ module) {
  py::register_exception_translator([](std::exception_ptr thrown) {
    try {
      std::rethrow_exception(std::move(thrown));
    } catch (const sim::KernelFault &fault) {
      raise(toPython(fault));
    } catch (const sim::PtxError &error) {
      raise(py::module_::import("triton.sim").attr("PtxError")(decode(error.what())));
    }
  });

  module.attr("UNWRITTEN_PATTERN") = sim::unwrittenPattern;
  py::class_<PackedLaunch>(module, "Launch")
      .def(py::init(&pack), "grid"_a, "block"_a, "shared_bytes"_a, "cooperative"_a, "parameters"_a,
           "buffers"_a);
  py::class_<sim::Kernel>(module, "Kernel")
      .def(py::init<std::string_view, std::string_view>(), "ptx"_a, "entry"_a,
           py::call_guard<py::gil_scoped_release>())
      .def_property_readonly("name", &sim::Kernel::name)
      .def_property_readonly("parameters", describeParameters)
      .def_property_readonly("parameter_bytes", &sim::Kernel::parameterBytes)
      .def("launch", launch, "launch"_a);
  initTiming(module);
  module.def("encode_tensor_map", encodeTensorMap, "data_type"_a, "rank"_a, "address"_a, "shape"_a,
             "strides"_a, "box"_a, "swizzle"_a, "fill"_a);
}

} // namespace nereid::python
