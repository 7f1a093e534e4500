"""Holds only `gluon`, which imports and cannot be used."""

from types import ModuleType

from .._lazy import import_submodule


def __getattr__(name: str) -> ModuleType:
    return import_submodule(__name__, name)
