"""Names that programs import from here."""

from collections.abc import Callable

from ... import knobs
from ...installation.programs import Tool
from ...targets.backend import GPUTarget
from ...targets.cuda_backend import CUDABackend
from ...targets.options import CUDAOptions

__all__ = ["CUDABackend", "CUDAOptions", "GPUTarget", "get_ptxas", "min_dot_size", "ptx_get_version"]


def get_ptxas(arch: int | None = None) -> Tool:
    """The assembler, which is the same for every GPU."""
    return knobs.nvidia.ptxas


def ptx_get_version(cuda_version: str) -> int:
    """The newest PTX ISA of a CUDA release: 88 for "12.9"."""
    major, minor = map(int, cuda_version.split(".")[:2])
    if major < 11:
        raise ValueError(f"CUDA {cuda_version} knows no GPU from sm_80 on")
    # CUDA 12.6 brought no new ISA.
    return 10 * (major - 4) + minor - (major == 12 and minor >= 6)


def min_dot_size(target: GPUTarget) -> Callable[[object, object], tuple[int, int, int]]:
    """The least m, n and k of a dot on two element types, below which it leaves the tensor cores."""
    return lambda lhs, rhs: (1, 1, 256 // lhs.scalar.primitive_bitwidth)  # type: ignore[attr-defined]
