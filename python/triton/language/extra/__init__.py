"""Functions that are particular to NVIDIA GPUs."""

from types import ModuleType

from ..._lazy import import_submodule
from . import cuda, libdevice

__all__ = ["cuda", "libdevice"]


def __getattr__(name: str) -> ModuleType:
    return import_submodule(__name__, name)
