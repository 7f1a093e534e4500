// The simulator's ties to Python.

#pragma once

#include "triton/Simulator/Simulator.h"

#include <pybind11/pybind11.h>

namespace nereid::python {

/// Serves launches through `triton.sim.host`. They must run with the GIL released.
sim::Host &simulatorHost();

/// From a `triton.arguments.storage.Storage`.
sim::Buffer toBuffer(std::string_view name, uint64_t pointer, pybind11::handle storage);

void initSimulator(pybind11::module_ module);

} // namespace nereid::python
