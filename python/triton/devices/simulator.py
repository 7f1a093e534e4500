"""The PTX simulator as the place where kernels run."""

from __future__ import annotations

import functools
import sys
from typing import TYPE_CHECKING

from ..targets.architectures import gpu, simulated_capability
from ..targets.backend import GPUTarget
from .driver import DriverBase
from .libcuda import is_simulator_requested, uses_gpu, why_unavailable

if TYPE_CHECKING:
    import torch

    from .._C.libruntime import Device


@functools.cache
def _device() -> Device:
    from .._C import libruntime

    return libruntime.simulator_device()


@functools.cache
def _give_notice() -> None:
    print(
        f"triton: kernels run in the PTX simulator as sm_80, as there is no GPU ({why_unavailable()}). "
        "Setting TRITON_SIMULATE=sm_80 silences this.",
        file=sys.stderr,
    )


class SimulatorDriver(DriverBase):
    """One device with one stream; a launch returns when its kernel has ended."""

    is_simulated = True

    @classmethod
    def is_active(cls) -> bool:
        return not uses_gpu()

    def get_current_target(self) -> GPUTarget:
        return GPUTarget("cuda", simulated_capability(), 32)

    def get_active_torch_device(self) -> torch.device:
        import torch

        return torch.device("cpu")

    def get_current_device(self) -> int:
        return 0

    def get_current_stream(self, device: int | None = None) -> int:
        return 0

    def get_device_capability(self, device: int | None = None) -> tuple[int, int]:
        return divmod(simulated_capability(), 10)

    def get_device_name(self, device: int | None = None) -> str:
        capability = simulated_capability()
        return f"the PTX simulator as sm_{capability} ({gpu(capability).card.name})"

    def get_device_properties(self, device: object = None) -> dict[str, int]:
        simulated = gpu(simulated_capability())
        return {
            "max_shared_mem": simulated.max_shared_bytes,
            "multiprocessor_count": simulated.card.multiprocessors,
            "sm_clock_rate": 1000 * simulated.card.clock_mhz,
            "mem_clock_rate": 1000 * simulated.card.memory_clock_mhz,
            "mem_bus_width": simulated.card.memory_bus_bits,
            "max_num_regs": 65536,
            "warpSize": 32,
        }

    def open_device(self, device: int) -> Device:
        if not is_simulator_requested() and self.is_active():
            _give_notice()
        return _device()


class TorchCpuDriver(SimulatorDriver):
    """What Inductor makes active while it compiles for CPU tensors."""

    @classmethod
    def is_active(cls) -> bool:
        return False

    def open_device(self, device: int) -> Device:
        return _device()
