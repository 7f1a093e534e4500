// The PTX simulator as a device.

#ifndef TRITON_RUNTIME_SIMULATORDEVICE_H
#define TRITON_RUNTIME_SIMULATORDEVICE_H

#include "triton/Runtime/Device.h"
#include "triton/Simulator/Simulator.h"

namespace nereid::runtime {

/// `host` must outlive the device and its functions. A launch returns when the kernel has ended.
std::shared_ptr<Device> makeSimulatorDevice(sim::Host &host);

} // namespace nereid::runtime

#endif // TRITON_RUNTIME_SIMULATORDEVICE_H
