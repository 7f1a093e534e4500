"""Functions that are particular to NVIDIA GPUs."""

from . import cuda, libdevice

__all__ = ["cuda", "libdevice"]
