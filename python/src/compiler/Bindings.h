// What the parts of `triton._C.libtriton` share.
//
// `mlir::Value` and `mlir::Type` are bound by value, and `mlir::Operation`, `mlir::Block` and
// `mlir::Region` by pointer (return them with `py::return_value_policy::reference`). All of them
// are valid while their `Module` lives.

#pragma once

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <memory>

namespace nereid::python {

namespace py = pybind11;

/// `ir.Context`.
struct Context {
  std::shared_ptr<mlir::MLIRContext> mlir;
};

/// `ir.Module`, held by `std::shared_ptr`. It owns its ops and keeps their context alive.
struct Module {
  Context context;
  mlir::OwningOpRef<mlir::ModuleOp> op;
};

void bindBuilder(py::module_ &ir);
void bindCompile(py::module_ &module);
void bindIR(py::module_ &ir);

} // namespace nereid::python
