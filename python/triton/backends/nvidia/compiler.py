"""Names that programs import from here."""

from ...targets.backend import GPUTarget
from ...targets.cuda_backend import CUDABackend
from ...targets.options import CUDAOptions

__all__ = ["CUDABackend", "CUDAOptions", "GPUTarget"]
