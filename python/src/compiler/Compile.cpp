// `libtriton.compile` and `libtriton.opt_main`.

#include "Bindings.h"

#include "triton/Compiler/OptMain.h"
#include "triton/Compiler/Pipeline.h"

using namespace mlir::triton;
using namespace pybind11::literals;

namespace nereid::python {

static py::list toList(const std::vector<Parameter> &parameters) {
  py::list list;
  for (const Parameter &parameter : parameters) {
    py::object encoding = py::none();
    if (const std::optional<TensorMapEncoding> &map = parameter.encoding)
      encoding = py::dict("swizzle"_a = map->swizzleMode, "elem_size"_a = map->elementBytes,
                          "elem_type"_a = map->elementType, "block_size"_a = map->box);
    list.append(py::dict("argument"_a = parameter.argument, "field"_a = parameter.field,
                         "type"_a = parameter.type, "axis"_a = parameter.axis,
                         "encoding"_a = encoding, "bytes"_a = parameter.bytes,
                         "alignment"_a = parameter.alignment, "factors"_a = parameter.factors,
                         "shape"_a = parameter.shape));
  }
  return list;
}

static py::dict toDict(const CompiledKernel &kernel, bool withTexts) {
  py::dict result("name"_a = kernel.name, "arch"_a = kernel.arch, "ttir"_a = kernel.ttir,
                  "ptx"_a = kernel.ptx, "shared"_a = kernel.sharedBytes,
                  "parameters"_a = toList(kernel.parameters),
                  "stage_seconds"_a = py::dict(py::cast(kernel.stageSeconds)));
  result["num_warps"] = kernel.warps;
  result["cluster_size"] = kernel.clusterSize;
  py::list remarks;
  for (const std::string &remark : kernel.remarks) // They name files, whose paths are any bytes.
    remarks.append(py::bytes(remark).attr("decode")("utf-8", "replace"));
  result["remarks"] = remarks;
  if (withTexts) {
    result["ttgir"] = kernel.ttgir;
    result["llir"] = kernel.llir;
  }
  return result;
}

void bindCompile(py::module_ &module) {
  module.def(
      "compile",
      [](Module &source, int capability, int numWarps, int numStages, bool scheduleHints,
         bool autoSchedule, bool wantsPairs, bool plainLaunch, int ptxVersion, int maxRegisters,
         bool fusion, bool flush, bool lineInfo, std::vector<std::string> libraries,
         bool verifyEach, bool dump, bool texts, std::string reproducerFolder) {
        CompileOptions options{.capability = capability,
                               .numWarps = numWarps,
                               .numStages = numStages,
                               .scheduleHints = scheduleHints,
                               .autoSchedule = autoSchedule,
                               .wantsPairs = wantsPairs,
                               .plainLaunch = plainLaunch,
                               .ptx = {.ptxVersion = ptxVersion,
                                       .maxRegisters = maxRegisters,
                                       .fuseMultiplyAdd = fusion,
                                       .flushSubnormalsInLibraries = flush,
                                       .lineInfo = lineInfo,
                                       .libraries = std::move(libraries)},
                               .verifyEach = verifyEach,
                               .dump = dump,
                               .keepTexts = texts,
                               .reproducerFolder = std::move(reproducerFolder)};
        CompiledKernel kernel;
        {
          py::gil_scoped_release release;
          kernel = compile(*source.op, options);
        }
        return toDict(kernel, texts);
      },
      "module"_a, py::kw_only(), "capability"_a, "num_warps"_a = 4, "num_stages"_a = 3,
      "schedule_hints"_a = true, "auto_schedule"_a = false, "wants_pairs"_a = false,
      "plain_launch"_a = false, "ptx_version"_a = 84, "maxnreg"_a = 0, "enable_fp_fusion"_a = true,
      "enable_reflect_ftz"_a = true, "line_info"_a = true,
      "extern_libs"_a = std::vector<std::string>(), "verify_each"_a = false, "dump"_a = false,
      "texts"_a = true, "reproducer_dir"_a = "",
      "Compiles TTIR to PTX without holding the GIL. Gives each form's text, and the metadata.");

  module.def(
      "opt_main",
      [](std::vector<std::string> arguments) {
        std::vector<char *> argv;
        argv.reserve(arguments.size());
        for (std::string &argument : arguments)
          argv.push_back(argument.data());
        // No destructor will flush it, and `--help` ends the process.
        llvm::outs().SetUnbuffered();
        return optMain(static_cast<int>(argv.size()), argv.data());
      },
      "argv"_a, "Runs triton-opt, once in a process, and gives its exit status.");
}

} // namespace nereid::python
