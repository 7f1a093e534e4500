"""Submodules that are imported when a program first reaches them as attributes."""

import importlib
from types import ModuleType


def import_submodule(package: str, name: str) -> ModuleType:
    """For a package's `__getattr__`."""
    try:
        return importlib.import_module(f"{package}.{name}")
    except ModuleNotFoundError as error:
        if error.name != f"{package}.{name}":
            raise
        raise AttributeError(f"module {package!r} has no attribute {name!r}") from None
