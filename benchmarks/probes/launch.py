"""The host's time for a cached launch of `layernorm` on PyTorch tensors, in microseconds.

Ours is the whole launch, through the stand-in `libcuda`. Upstream's is its Python dispatch alone: its driver and
its C launcher are replaced by functions that return at once. Both get the current device and stream from a native
function that does nothing, where PyTorch's would be.
"""

import time
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import torch

import triton
from triton.backends.compiler import GPUTarget
from workloads import cases
from workloads.case import Tensors

from . import serve


class IdleDriver:
    utils = SimpleNamespace(
        load_binary=lambda *args: (1, 1, 32, 0, 1024),
        get_device_properties=lambda device: {"max_shared_mem": 166912},
    )
    get_current_device = staticmethod(int)
    get_current_stream = staticmethod(int)

    def get_current_target(self) -> GPUTarget:
        return GPUTarget("cuda", 80, 32)

    def launcher_cls(self, source: Any, metadata: Any) -> Any:
        return lambda *args: None


def measure(library: str | None) -> float:
    case = cases.EVERYDAY["layernorm"](Tensors(), 1)
    if library is None:
        triton.runtime.driver.set_active(IdleDriver())
    else:
        from stand_in_cuda import StandInCuda
        from triton.devices.cuda import CudaDriver

        triton.knobs.nvidia.libcuda_path = library
        cuda = StandInCuda(Path(library), logging=False)
        CudaDriver.get_current_device = CudaDriver.get_current_stream = int
        for arg in filter(torch.is_tensor, case.args):
            cuda.map(arg)
    kernel, grid, (x, gain, bias, out, cols, eps) = case.kernel, case.grid, case.args

    def batch(count: int = 500) -> float:
        start = time.perf_counter()
        for _ in range(count):
            kernel[grid](x, gain, bias, out, cols, eps, BLOCK=4096, num_warps=8)
        return (time.perf_counter() - start) / count * 1e6

    return min(batch() for _ in range(100))


if __name__ == "__main__":
    serve(measure)
