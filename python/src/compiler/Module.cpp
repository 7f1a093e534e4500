// `triton._C.libtriton`: the compiler.

#include "Bindings.h"

#include "triton/Compiler/Diagnostics.h"

namespace nereid::python {

static void bindErrors(py::module_ &module) {
  using namespace mlir::triton;
  py::register_exception<InternalError>(module, "InternalError", PyExc_RuntimeError);

  static py::handle userError = py::exception<UserError>(module, "UserError").release();
  py::register_exception_translator([](std::exception_ptr thrown) {
    try {
      std::rethrow_exception(std::move(thrown));
    } catch (const UserError &error) {
      py::list chain;
      for (const SourcePosition &position : error.callChain)
        chain.append(py::make_tuple(py::bytes(position.file), position.line, position.column));
      py::object exception =
          userError(py::bytes(error.what()).attr("decode")("utf-8", "surrogateescape"));
      exception.attr("call_chain") = chain;
      py::set_error(userError, exception);
    }
  });
}

PYBIND11_MODULE(libtriton, module) {
  bindErrors(module);
  py::module_ ir = module.def_submodule("ir", "TTIR modules, and how to build them");
  bindIR(ir);
  bindBuilder(ir);
  bindCompile(module);
  module.def(
      "get_cache_invalidating_env_vars", [] { return py::dict(); },
      "None: this module reads no variable, and every setting reaches it as an option.");
}

} // namespace nereid::python
