"""The paths under which programs import targets and drivers."""

from types import ModuleType
from typing import NamedTuple

from .._lazy import import_submodule
from ..devices.cuda import CudaDriver
from ..devices.driver import DriverBase
from ..devices.simulator import TorchCpuDriver
from ..targets.backend import BaseBackend
from ..targets.cuda_backend import CUDABackend

__all__ = ["Backend", "BaseBackend", "DriverBase", "backends"]


class Backend(NamedTuple):
    compiler: type[BaseBackend]
    driver: type[DriverBase]


#: PyTorch chooses a driver from here by these names.
backends = {"nvidia": Backend(CUDABackend, CudaDriver), "cpu": Backend(CUDABackend, TorchCpuDriver)}


def __getattr__(name: str) -> ModuleType:
    return import_submodule(__name__, name)
