"""Names that programs import from here."""

from ..targets.backend import BaseBackend, GPUTarget

__all__ = ["BaseBackend", "GPUTarget"]
