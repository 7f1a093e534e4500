// The simulator's ties to Python.

#ifndef NEREID_PYTHON_RUNTIME_SIMULATOR_H
#define NEREID_PYTHON_RUNTIME_SIMULATOR_H

#include "triton/Simulator/Simulator.h"

#include <pybind11/pybind11.h>

namespace nereid::python {

/// Serves launches through `triton.sim.host`. They must run with the GIL released.
sim::Host &simulatorHost();

void initSimulator(pybind11::module_ module);

} // namespace nereid::python

#endif // NEREID_PYTHON_RUNTIME_SIMULATOR_H
