"""What the launcher, the autotuner and other projects ask of the place where kernels run."""

from __future__ import annotations

import functools
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from ..targets.backend import GPUTarget

if TYPE_CHECKING:
    import torch


class DriverBase(ABC):
    """A driver is cheap to make, and touches its device only when asked something."""

    is_simulated = False

    @classmethod
    @functools.cache
    def shared(cls) -> DriverBase:
        return cls()

    @classmethod
    @abstractmethod
    def is_active(cls) -> bool:
        """Whether launches go here unless the program chooses otherwise."""

    @abstractmethod
    def get_current_target(self) -> GPUTarget: ...

    @abstractmethod
    def get_active_torch_device(self) -> torch.device:
        """The `torch.device` on which a kernel's tensors must be."""

    def get_benchmarker(self) -> Callable[..., float | list[float]]:
        """`triton.testing.do_bench`, on this driver's device."""
        from .timing import time_runs

        return functools.partial(time_runs, self)

    @property
    def utils(self) -> Any:
        """Programs ask for `driver.active.utils.get_device_properties`."""
        return self
