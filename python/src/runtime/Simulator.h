// The simulator's ties to Python.

#pragma once

#include "triton/Simulator/Simulator.h"

#include <pybind11/pybind11.h>

#include <deque>

namespace nereid::python {

/// Serves launches through `triton.sim.host`. They must run with the GIL released.
sim::Host &simulatorHost();

/// From a `triton.arguments.storage.Storage`.
sim::Buffer toBuffer(std::string_view name, uint64_t pointer, pybind11::handle storage);

/// Text from a kernel is any bytes.
pybind11::str decode(std::string_view text);

/// A launch that owns its parameters. The tensors must outlive it.
struct PackedLaunch {
  sim::Launch shape;
  std::string parameters;
  std::vector<sim::Buffer> buffers;
  std::deque<std::string> names;

  sim::Launch view() const;
};

void initSimulator(pybind11::module_ module);
void initTiming(const pybind11::module_ &module);

} // namespace nereid::python
