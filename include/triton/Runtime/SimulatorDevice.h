// The PTX simulator as a device.

#pragma once

#include "triton/Runtime/Device.h"
#include "triton/Simulator/Simulator.h"

namespace nereid::runtime {

/// `host` must outlive the device and its functions. A launch returns when the kernel has ended.
std::shared_ptr<Device> makeSimulatorDevice(sim::Host &host);

} // namespace nereid::runtime
