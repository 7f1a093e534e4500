"""Targets, and the drivers that run kernels on them."""

from typing import NamedTuple

from .compiler import BaseBackend
from .driver import DriverBase
from .nvidia.compiler import CUDABackend
from .nvidia.driver import CudaDriver
from .simulator import TorchCpuDriver

__all__ = ["Backend", "BaseBackend", "DriverBase", "backends"]


class Backend(NamedTuple):
    compiler: type[BaseBackend]
    driver: type[DriverBase]


#: PyTorch chooses a driver from here by these names.
backends = {"nvidia": Backend(CUDABackend, CudaDriver), "cpu": Backend(CUDABackend, TorchCpuDriver)}
