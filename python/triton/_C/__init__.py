"""The native modules: `libtriton` compiles, and `libruntime` launches and simulates."""

from types import ModuleType

from .._lazy import import_submodule


def __getattr__(name: str) -> ModuleType:
    # PyTorch reads `triton._C.libtriton` without importing it.
    return import_submodule(__name__, name)
