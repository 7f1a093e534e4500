"""Names that programs import from here."""

from ..devices.driver import DriverBase
from ..targets.backend import GPUTarget

__all__ = ["DriverBase", "GPUTarget"]
