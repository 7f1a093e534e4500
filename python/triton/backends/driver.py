"""What the launcher, the autotuner and other projects ask of the place where kernels run."""

from __future__ import annotations

import functools
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

from .compiler import GPUTarget


class DriverBase(ABC):
    """A driver is cheap to make, and touches its device only when asked something."""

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
    def get_active_torch_device(self) -> Any:
        """The `torch.device` on which a kernel's tensors must be."""

    def get_benchmarker(self) -> Callable[..., Any]:
        from ..testing import do_bench

        return do_bench

    @property
    def utils(self) -> Any:
        """Programs ask for `driver.active.utils.get_device_properties`."""
        return self
