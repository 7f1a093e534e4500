// `triton._C.libruntime`: launches and the simulator. It links neither MLIR nor LLVM.

#include "Dispatcher.h"
#include "LaunchContext.h"
#include "Launcher.h"
#include "Simulator.h"
#include "triton/Runtime/CudaDevice.h"
#include "triton/Runtime/SimulatorDevice.h"
#include "triton/Target/Cards.h"
#include "triton/Target/Info.h"

#include <pybind11/stl.h>

#include <sys/mman.h>

namespace py = pybind11;
using namespace nereid::python;
using namespace nereid::runtime;
using namespace pybind11::literals;

static void defineDevices(py::module_ &module) {
  using Unlocked = py::call_guard<py::gil_scoped_release>;

  py::register_exception<DeviceError>(module, "DeviceError", PyExc_RuntimeError);

  py::classh<Function>(module, "Function")
      .def_property_readonly("handle", &Function::handle)
      .def_property_readonly("module_handle", &Function::moduleHandle);

  py::classh<Device>(module, "Device")
      .def_property_readonly("ordinal", &Device::ordinal)
      .def(
          "load",
          [](Device &device, std::string name, std::string ptx, std::string cubin, uint32_t threads,
             uint32_t sharedBytes, bool cooperative, bool dependentLaunch) {
            return device.load({std::move(name), std::move(ptx), std::move(cubin), threads,
                                sharedBytes, cooperative, dependentLaunch});
          },
          "name"_a, "ptx"_a, "cubin"_a, "threads"_a, "shared_bytes"_a, "cooperative"_a,
          "dependent_launch"_a, Unlocked())
      .def(
          "encode_tensor_map",
          [](Device &device, const py::tuple &fields) {
            Packer packer(device, 0, {});
            packer.pack({"descriptor", Slot::TensorMap, {}, {}}, fields);
            std::span<const std::byte> map = packer.parameters.bytes();
            return py::bytes(reinterpret_cast<const char *>(map.data()), map.size());
          },
          "fields"_a)
      .def("synchronize", &Device::synchronize, "stream"_a, Unlocked());

  py::class_<CudaLibrary>(module, "CudaLibrary")
      .def(py::init<const std::string &>(), "path"_a)
      .def("device_count", &CudaLibrary::deviceCount)
      .def("current_ordinal", &CudaLibrary::currentOrdinal)
      .def("device_name", &CudaLibrary::deviceName, "ordinal"_a)
      .def("device_attribute", &CudaLibrary::deviceAttribute, "ordinal"_a, "attribute"_a)
      .def("open_device", &CudaLibrary::openDevice, "ordinal"_a, Unlocked());

  module.def("simulator_device", [] { return makeSimulatorDevice(simulatorHost()); });
}

static void defineGpus(py::module_ &module) {
  using nereid::TargetInfo;
  py::class_<nereid::Card>(module, "Card")
      .def_readonly("name", &nereid::Card::name)
      .def_readonly("multiprocessors", &nereid::Card::multiprocessors)
      .def_readonly("clock_mhz", &nereid::Card::clockMHz)
      .def_readonly("memory_clock_mhz", &nereid::Card::memoryClockMHz)
      .def_readonly("memory_bus_bits", &nereid::Card::memoryBusBits)
      .def_readonly("memory_gib", &nereid::Card::memoryGiB)
      .def_readonly("l2_mib", &nereid::Card::l2MiB)
      .def_readonly("capability", &nereid::Card::capability)
      .def_property_readonly("dram_bytes_per_second", [](const nereid::Card &card) {
        return card.measured ? card.measured->dramGBs * 1e9 : 0;
      });
  module.def("cards",
             [] { return std::vector(nereid::Card::all().begin(), nereid::Card::all().end()); });
  py::class_<nereid::Rates>(module, "Rates")
      .def_readonly("fp16_on_tensor_cores", &nereid::Rates::fp16OnTensorCores)
      .def_readonly("fp32", &nereid::Rates::fp32)
      .def_readonly("fp16", &nereid::Rates::fp16);
  py::class_<TargetInfo>(module, "Gpu")
      .def_readonly("ptx_capability", &TargetInfo::ptxCapability)
      .def_readonly("threads", &TargetInfo::threadsPerSM)
      .def_readonly("rates", &TargetInfo::rates)
      .def_property_readonly(
          "card", [](const TargetInfo &gpu) { return nereid::Card::standingFor(gpu.capability); })
      .def_property_readonly("has_tma", [](const TargetInfo &gpu) { return gpu.hasTma; })
      .def_property_readonly("has_wgmma", [](const TargetInfo &gpu) { return gpu.hasWgmma; })
      .def_property_readonly("max_shared_bytes", &TargetInfo::maxSharedBytes)
      .def("resident_programs", &TargetInfo::residentPrograms, "warps"_a, "registers"_a,
           "shared_bytes"_a);
  module.def("gpu", &TargetInfo::get, "capability"_a, py::return_value_policy::reference);
}

static void defineLaunches(py::module_ &module) {
  module.def(
      "make_launcher",
      [](std::shared_ptr<Device> device, std::shared_ptr<Function> function,
         const py::list &descriptions, py::object makeScratch, py::object explainFailure,
         const py::list &maps, uint32_t clusterSize, py::object getPlain) {
        Launcher::Schedule schedule{{}, clusterSize, std::move(getPlain)};
        for (py::handle map : maps)
          schedule.maps.emplace_back(map);
        std::vector<Slot> slots;
        for (py::handle description : descriptions)
          slots.push_back(Slot::fromPython(description));
        return NativeCallable<Launcher>::create(std::move(device), std::move(function),
                                                std::move(slots), std::move(makeScratch),
                                                std::move(explainFailure), std::move(schedule));
      },
      "device"_a, "function"_a, "slots"_a, "make_scratch"_a, "explain_failure"_a,
      "inferred_maps"_a = py::list(), "cluster_size"_a = 1, "get_plain"_a = py::none());
  module.def("make_dispatcher", makeDispatcher, "name"_a, "params"_a, "options"_a,
             "pre_run_hooks"_a, "resolve"_a);
  module.def("current_launch_context", [] { return LaunchContext::current()->object; });
  module.def("invalidate_launch_context", LaunchContext::invalidate);
}

/// Some builds of Python, conda's among them, lack `os.memfd_create`.
static int createMemoryFile() {
  int descriptor = memfd_create("triton", MFD_CLOEXEC);
  if (descriptor < 0) {
    PyErr_SetFromErrno(PyExc_OSError);
    throw py::error_already_set();
  }
  return descriptor;
}

PYBIND11_MODULE(libruntime, module) {
  module.doc() = "Launches kernels on GPUs and in the simulator.";
  defineDevices(module);
  defineGpus(module);
  defineLaunches(module);
  module.def("create_memory_file", createMemoryFile);
  initSimulator(module.def_submodule("sim"));
}
