// `libruntime.sim.Model`, and the table of GPUs as the model reads it.

#include "Simulator.h"

#include "triton/Target/Cards.h"
#include "triton/Target/Info.h"
#include "triton/Timing/Timing.h"

#include <pybind11/stl.h>

namespace py = pybind11;
using namespace pybind11::literals;

namespace nereid::python {
namespace {

timing::Gpu describe(const Card &card) {
  const TargetInfo &target = TargetInfo::get(card.capability);
  const Card::Measured &measured = card.measured.value();
  return {.isHopper = target.hasWgmma,
          .multiprocessors = card.multiprocessors,
          .hertz = measured.sustainedMHz * 1e6,
          .l1Latency = measured.l1Latency,
          .l2Latency = measured.l2Latency,
          .dramLatency = measured.dramLatency,
          .l1Bytes = target.sharedBytesPerSM + 28 * 1024.0,
          .l2Bytes = card.l2MiB * 1048576.0 / 2,
          .l2Bandwidth = measured.l2GBs * 1e9,
          .dramBandwidth = measured.dramGBs * 1e9,
          .launchSeconds = measured.launchMicroseconds * 1e-6,
          .residentPrograms = std::bind_front(&TargetInfo::residentPrograms, &target)};
}

py::dict estimate(const timing::Model &model, const PackedLaunch &launch, const Card &card) {
  timing::Estimate result;
  {
    py::gil_scoped_release unlocked;
    result = model.estimate(launch.view(), simulatorHost(), describe(card));
  }
  py::dict usage, lines;
  for (auto resource = timing::Resource::Issue; resource <= timing::Resource::Dram;
       resource = static_cast<timing::Resource>(static_cast<int>(resource) + 1))
    usage[py::cast(toString(resource))] = result.usage[static_cast<size_t>(resource)];
  for (const timing::LineShare &line : result.lines)
    lines[py::make_tuple(decode(line.source.file), line.source.line)] =
        py::make_tuple(line.share, toString(line.reason));
  return py::dict("seconds"_a = result.seconds, "low"_a = result.low, "high"_a = result.high,
                  "limit"_a = toString(result.limit), "usage"_a = usage, "lines"_a = lines,
                  "registers"_a = result.registers, "resident_programs"_a = result.residentPrograms,
                  "waves"_a = result.waves, "tensor_operations"_a = result.tensorOperations,
                  "other_operations"_a = result.otherOperations, "dram_bytes"_a = result.dramBytes,
                  "l2_bytes"_a = result.l2Bytes, "instructions"_a = result.instructions);
}

} // namespace

void initTiming(const py::module_ &module) {
  py::register_exception<timing::NotModelled>(module, "NotModelled");
  py::class_<timing::Model>(module, "Model")
      .def(py::init<std::string_view, std::string_view, std::string_view, std::string_view>(),
           "ptx"_a, "entry"_a, "cubin"_a, "listing"_a, py::call_guard<py::gil_scoped_release>())
      .def_property_readonly("kernel", &timing::Model::kernel)
      .def("estimate", estimate, "launch"_a, "card"_a);
}

} // namespace nereid::python
