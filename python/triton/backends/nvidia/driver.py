"""Names that programs import from here."""

from ...devices.cuda import CudaDriver
from ...devices.libcuda import why_unavailable
from ...targets.backend import GPUTarget

__all__ = ["CudaDriver", "GPUTarget", "why_unavailable"]
