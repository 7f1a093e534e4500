"""Chooses where kernels run."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Any

from .. import knobs

if TYPE_CHECKING:
    from .driver import DriverBase


@functools.cache
def _own_drivers() -> tuple[DriverBase, DriverBase]:
    from .cuda import CudaDriver
    from .simulator import SimulatorDriver

    return CudaDriver.shared(), SimulatorDriver.shared()


class DriverConfig:
    """Holds the driver that launches use. CUDA starts only when that driver is asked about a device."""

    def __init__(self) -> None:
        self._active: DriverBase | None = None

    @property
    def default(self) -> Any:
        """The GPU's driver if there is a GPU and the settings do not ask for the simulator."""
        gpu, simulator = _own_drivers()
        return gpu if gpu.is_active() else simulator

    _default = default  # PyTorch reads it.

    @property
    def active(self) -> Any:
        return self.default if self._active is None else self._active

    def set_active(self, driver: DriverBase | None) -> None:
        self._active = driver
        knobs.refresh_knobs()

    def reset_active(self) -> None:
        self.set_active(None)


driver = DriverConfig()
