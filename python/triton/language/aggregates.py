"""User classes whose instances can be passed to jit functions and carried through loops and branches."""

from __future__ import annotations

from typing import Any

from .constants import constexpr


def aggregate(cls: Any) -> type:
    """Class decorator. The annotations are the fields, and methods may be jit, constexpr or plain Python functions."""
    fields = {
        name: kind for base in reversed(cls.__mro__) for name, kind in vars(base).get("__annotations__", {}).items()
    }

    def set_field(self: object, name: str, value: object) -> None:
        if name not in fields:
            raise AttributeError(f"{cls.__name__} has no field {name!r}; declare it with an annotation")
        object.__setattr__(self, name, constexpr(value) if fields[name] is constexpr else value)

    cls.__setattr__ = set_field
    cls.__triton_aggregate__ = True
    return cls
