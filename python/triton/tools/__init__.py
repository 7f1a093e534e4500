"""Host-side helpers."""

from typing import Any

from .._lazy import import_submodule


def __getattr__(name: str) -> Any:
    return import_submodule(__name__, name)
