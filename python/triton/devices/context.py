"""What launches need to know of the settings and the active driver."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any, Protocol

from .. import knobs
from .._C import libruntime
from . import libcuda
from .active import driver
from .cuda import CudaDriver
from .simulator import SimulatorDriver, TorchCpuDriver

knobs.observers.append(libruntime.invalidate_launch_context)


def launch_driver() -> Any:
    """Inductor leaves its CPU driver active after compiling for the CPU, which must not take launches off the GPU."""
    if isinstance(driver.active, CudaDriver | TorchCpuDriver) and CudaDriver.is_active():
        libcuda.try_to_start()  # A driver that does not start leaves the simulator.
    active = driver.active
    return driver.default if isinstance(active, TorchCpuDriver) else active


class Described(Protocol):
    def launch_metadata(self, grid: Sequence[int], stream: int, *args: object) -> object: ...


def launch_with_hooks(
    kernel: Described, run: Callable[..., None], grid: Sequence[int], stream: int, args: Sequence[object]
) -> None:
    hooks = knobs.runtime.launch_enter_hook, knobs.runtime.launch_exit_hook
    run(*grid, stream, None, None, kernel.launch_metadata(grid, stream, *args), *hooks, *args)


class LaunchContext:
    """A snapshot, so that no launch has to read a setting. `python/src/runtime/LaunchContext.h` keeps it fresh."""

    def __init__(self, active: Any = None) -> None:
        self.driver = active = active or launch_driver()
        self.simulated = isinstance(active, SimulatorDriver)
        self.current_device = active.get_current_device
        self.current_stream = active.get_current_stream
        self.open_device = functools.cache(lambda ordinal: active.open_device(ordinal))
        hooked = knobs.runtime.launch_enter_hook or knobs.runtime.launch_exit_hook
        self.launch_with_hooks = launch_with_hooks if hooked else None


#: The same object until a setting or an environment variable changes.
current_context: Callable[[], LaunchContext] = libruntime.current_launch_context
