"""The PTX simulator as the place where kernels run."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from typing import Any

from .. import knobs
from .compiler import GPUTarget
from .driver import DriverBase
from .nvidia.architectures import simulated_capability
from .nvidia.libcuda import why_unavailable

_PROPERTY_NAMES = ("max_shared_mem", "multiprocessor_count", "sm_clock_rate", "mem_clock_rate", "mem_bus_width")
#: The card that stands for each capability, and its properties.
_CARDS = {
    80: ("A100", 166912, 108, 1410000, 1593000, 5120),
    86: ("RTX 3090", 101376, 82, 1695000, 9751000, 384),
    89: ("RTX 4090", 101376, 128, 2520000, 10501000, 384),
    90: ("H100", 232448, 132, 1980000, 2619000, 5120),
    100: ("B200", 232448, 148, 1965000, 3996000, 7680),
    120: ("RTX 5090", 101376, 170, 2407000, 14001000, 512),
}
_SAME_SHARED_MEMORY = {103: 100, 110: 100, 121: 120}


def is_requested() -> bool:
    return bool(knobs.runtime.simulate or knobs.runtime.interpret)


@functools.cache
def _device() -> Any:
    from .._C import libruntime

    return libruntime.simulator_device()


@functools.cache
def _give_notice() -> None:
    print(
        f"triton: kernels run in the PTX simulator as sm_80, as there is no GPU ({why_unavailable()}). "
        "Setting TRITON_SIMULATE=sm_80 silences this.",
        file=sys.stderr,
    )


def simulated_cost(launch: Callable[[], Any]) -> float:
    """Runs `launch` once, and weighs its counts by the issue slots that each event is worth on an A100, roughly.

    It ranks configurations that do the same work. It is no estimate of time: it knows of no latency and no cache.
    """
    from .. import sim

    with sim.record() as launches:
        launch()
    return float(
        sum(
            counts.instructions + 4 * counts.shared_wavefronts + 4 * counts.global_sectors + 8 * counts.barriers
            for counts in (recorded.counters for recorded in launches)
        )
    )


class SimulatorDriver(DriverBase):
    """One device with one stream; a launch returns when its kernel has ended."""

    @classmethod
    def is_active(cls) -> bool:
        from .nvidia.driver import CudaDriver

        return not CudaDriver.is_active()

    def get_current_target(self) -> GPUTarget:
        return GPUTarget("cuda", simulated_capability(), 32)

    def get_active_torch_device(self) -> Any:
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
        card = f" ({_CARDS[capability][0]})" if capability in _CARDS else ""
        return f"the PTX simulator as sm_{capability}{card}"

    def get_device_properties(self, device: Any = None) -> dict[str, int]:
        capability = simulated_capability()
        values: Any = _CARDS.get(_SAME_SHARED_MEMORY.get(capability, capability), _CARDS[80])[1:]
        return dict(zip(_PROPERTY_NAMES, values, strict=True)) | {"max_num_regs": 65536, "warpSize": 32}

    def open_device(self, device: int) -> Any:
        if not is_requested() and self.is_active():
            _give_notice()
        return _device()


class TorchCpuDriver(SimulatorDriver):
    """What Inductor makes active while it compiles for CPU tensors."""

    @classmethod
    def is_active(cls) -> bool:
        return False

    def open_device(self, device: int) -> Any:
        return _device()
