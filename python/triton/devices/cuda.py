"""NVIDIA's GPUs as the place where kernels run. `libcuda` is opened on first use."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from types import ModuleType
from typing import TYPE_CHECKING

from .. import knobs
from ..targets.backend import GPUTarget
from . import libcuda
from .driver import DriverBase

if TYPE_CHECKING:
    import torch

    from .._C.libruntime import CudaLibrary, Device

#: The `CUdevice_attribute` of each property.
_ATTRIBUTES = {
    "max_shared_mem": 97,
    "max_num_regs": 12,
    "multiprocessor_count": 16,
    "warpSize": 10,
    "sm_clock_rate": 13,
    "mem_clock_rate": 36,
    "mem_bus_width": 37,
}
_CAPABILITY_ATTRIBUTES = 75, 76


@functools.cache
def _device(library: CudaLibrary, ordinal: int) -> Device:
    return library.open_device(ordinal)


@functools.cache
def _attribute(library: CudaLibrary, ordinal: int, attribute: int) -> int:
    return library.device_attribute(ordinal, attribute)


def _torch_with_cuda() -> ModuleType | None:
    """PyTorch, if it is imported and can use a GPU. Its CUDA runtime may need a later driver than we do."""
    torch = sys.modules.get("torch")
    count_devices = getattr(getattr(torch, "_C", None), "_cuda_getDeviceCount", None)
    return torch if count_devices and count_devices() > 0 else None


class CudaDriver(DriverBase):
    """Launches on PyTorch's current device and stream; without PyTorch, on the current context's default stream."""

    @classmethod
    def is_active(cls) -> bool:
        return libcuda.uses_gpu()

    # Launches keep these two callables, so with PyTorch they are its own native functions.

    @property
    def get_current_device(self) -> Callable[[], int]:
        if torch := _torch_with_cuda():
            return torch._C._cuda_getDevice
        current_ordinal = libcuda.started().current_ordinal
        if "torch" in sys.modules:
            return current_ordinal

        def until_torch_is_imported() -> int:
            if "torch" not in sys.modules:
                return current_ordinal()
            knobs.refresh_knobs()
            return self.get_current_device()

        return until_torch_is_imported

    @property
    def get_current_stream(self) -> Callable[..., int]:
        torch = _torch_with_cuda()
        return torch._C._cuda_getCurrentRawStream if torch else lambda device=None: 0

    def set_current_device(self, device: int) -> None:
        import torch

        torch.cuda.set_device(device)

    def _ordinal(self, device: int | torch.device | None) -> int:
        index = getattr(device, "index", device)
        return self.get_current_device() if index is None else index

    def get_device_capability(self, device: int | torch.device | None = None) -> tuple[int, int]:
        library, ordinal = libcuda.started(), self._ordinal(device)
        major, minor = (_attribute(library, ordinal, number) for number in _CAPABILITY_ATTRIBUTES)
        return major, minor

    def get_device_name(self, device: int | torch.device | None = None) -> str:
        return libcuda.started().device_name(self._ordinal(device))

    def get_device_properties(self, device: int | torch.device | None = None) -> dict[str, int]:
        library, ordinal = libcuda.started(), self._ordinal(device)
        return {name: _attribute(library, ordinal, number) for name, number in _ATTRIBUTES.items()}

    def get_current_target(self) -> GPUTarget:
        major, minor = self.get_device_capability()
        return GPUTarget("cuda", 10 * major + minor, 32)

    def get_active_torch_device(self) -> torch.device:
        import torch

        return torch.device("cuda", self.get_current_device())

    def get_device_interface(self) -> ModuleType:
        import torch

        return torch.cuda

    def get_empty_cache_for_benchmark(self) -> torch.Tensor:
        """A buffer that is larger than any GPU's L2 cache, for `clear_cache`."""
        import torch

        return torch.empty(2**26, dtype=torch.int32, device="cuda")

    def clear_cache(self, cache: torch.Tensor) -> None:
        cache.zero_()

    def open_device(self, device: int) -> Device:
        return _device(libcuda.started(), device)
