"""Peak rates of the current GPU, or of the one that the simulator stands for."""

from __future__ import annotations

import contextlib
import subprocess
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from ..arguments.type_names import canonicalize_dtype, get_primitive_bitwidth
from ..devices.context import launch_driver
from ..targets.architectures import gpu

if TYPE_CHECKING:
    import torch


def _run_nvidia_smi(*arguments: str) -> str:
    return subprocess.run(["nvidia-smi", "--id=0", *arguments], capture_output=True, text=True, check=True).stdout


def nvsmi(attrs: Sequence[str]) -> list[int]:
    """Numeric properties of the first GPU, by their names in `nvidia-smi --help-query-gpu`."""
    row = _run_nvidia_smi(f"--query-gpu={','.join(attrs)}", "--format=csv,noheader,nounits")
    return [int(float(field)) for field in row.split(",")]


@contextlib.contextmanager
def set_gpu_clock(ref_sm_clock: int = 1350, ref_mem_clock: int = 1215) -> Iterator[tuple[float, float]]:
    """Lock the first GPU's clocks, in MHz, which needs root. Gives its peak fp16 TFLOP/s and GB/s at those clocks."""
    with contextlib.ExitStack() as undo:
        for clock, megahertz in (("gpu", ref_sm_clock), ("memory", ref_mem_clock)):
            _run_nvidia_smi(f"--lock-{clock}-clocks={megahertz},{megahertz}")
            undo.callback(_run_nvidia_smi, f"--reset-{clock}-clocks")
        bus_bytes = launch_driver().get_device_properties(0)["mem_bus_width"] / 8
        yield get_max_tensorcore_tflops("fp16", ref_sm_clock * 1e3, 0), 2 * ref_mem_clock * bus_bytes / 1e3


def get_dram_gbps(device: int | torch.device | None = None) -> float:
    """Peak memory bandwidth, in GB/s."""
    properties = launch_driver().get_device_properties(device)
    return 2 * properties["mem_clock_rate"] * properties["mem_bus_width"] / 8 / 1e6


def _tflops(unit: str, clock_rate: float, device: int | torch.device | None) -> float:
    active = launch_driver()
    major, minor = active.get_device_capability(device)
    rate = getattr(gpu(10 * major + minor).rates, unit)
    return active.get_device_properties(device)["multiprocessor_count"] * rate * clock_rate / 1e9


def get_max_tensorcore_tflops(dtype: object, clock_rate: float, device: int | torch.device | None = None) -> float:
    """Peak dense rate of the tensor cores at `clock_rate`, in kHz. fp32 counts as tf32."""
    bits = get_primitive_bitwidth(dtype)
    if bits not in (8, 16, 32):
        raise ValueError(f"there is no tensor core rate for {dtype}")
    return _tflops("fp16_on_tensor_cores", clock_rate, device) * 16 / bits


def get_max_simd_tflops(dtype: object, clock_rate: float, device: int | torch.device | None = None) -> float:
    """Peak rate without tensor cores at `clock_rate`, in kHz."""
    unit = {"fp32": "fp32", "fp16": "fp16", "bf16": "fp16"}.get(canonicalize_dtype(dtype))
    if unit is None:
        raise ValueError(f"there is a rate for fp32, fp16 and bf16, but none for {dtype}")
    return _tflops(unit, clock_rate, device)
