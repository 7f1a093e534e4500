// `kernel[grid](*args)` as one native call: bind, specialise, look up, pack and launch.

#pragma once

#include "NativeCallable.h"

namespace nereid::python {

/// Returns a callable that takes a grid and whether only to compile, and gives the callable that
/// takes the kernel's arguments. `triton.launching.dispatch.make_dispatcher` describes the
/// arguments.
py::object makeDispatcher(const py::str &name, const py::list &params, const py::tuple &options,
                          const py::list &preRunHooks, const py::object &resolve);

} // namespace nereid::python
