"""The native modules: `libtriton` compiles, and `libruntime` launches and simulates."""

from typing import Any

from .._lazy import import_submodule


def __getattr__(name: str) -> Any:
    # PyTorch reads `triton._C.libtriton` without importing it.
    return import_submodule(__name__, name)
