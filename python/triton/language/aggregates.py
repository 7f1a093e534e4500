"""User classes whose instances can be passed to jit functions and carried through loops and branches."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any

from .builder import intrinsic
from .constants import constexpr, is_aggregate, shown, wrap


def _own_annotations(cls: type) -> dict[str, object]:
    if sys.version_info >= (3, 14):
        return cls.__annotations__ if cls is not object else {}
    return vars(cls).get("__annotations__", {})


def _fields(cls: type) -> dict[str, object]:
    return {name: kind for base in reversed(cls.__mro__) for name, kind in _own_annotations(base).items()}


def _field_setter(cls: type) -> Callable[[object, str, object], None]:
    fields = _fields(cls)

    def set_field(self: object, name: str, value: object) -> None:
        if name not in fields:
            raise AttributeError(f"{cls.__name__} has no field {name!r}; declare it with an annotation")
        kind = fields[name]
        if kind is constexpr or (isinstance(kind, str) and kind.endswith("constexpr")):
            value = constexpr(value)
        object.__setattr__(self, name, wrap(value) if isinstance(value, tuple) else value)

    return set_field


def _initialise(self: object, *args: object, **kwargs: object) -> None:
    """Takes the fields in the order of their annotations. A value in the class is a field's default."""
    cls = type(self)
    names = list(_fields(cls))
    values = dict(zip(names, args, strict=False))
    if len(args) > len(names) or values.keys() & kwargs.keys() or kwargs.keys() - set(names):
        raise TypeError(f"{cls.__name__} takes each of its fields once: {', '.join(names)}")
    for name in names:
        if name not in values and name not in kwargs and not hasattr(cls, name):
            raise TypeError(f"{cls.__name__} needs a value for its field {name!r}")
        setattr(self, name, (values | kwargs).get(name, getattr(cls, name, None)))


def aggregate(cls: Any) -> type:
    """Class decorator. The annotations are the fields, and methods may be jit, constexpr or plain Python functions.

    A class with no `__init__` gets one that takes its fields.
    """
    cls.__setattr__ = _field_setter(cls)
    if cls.__init__ is object.__init__:
        cls.__init__ = _initialise
    cls.__triton_aggregate__ = True
    return cls


@intrinsic
def aggregate_replace(instance: object, **changes: object) -> object:
    """A copy of an aggregate with other values for some of its fields."""
    if not is_aggregate(instance):
        raise TypeError(f"aggregate_replace expects an aggregate instance, not {shown(instance)}")
    copy = object.__new__(type(instance))
    vars(copy).update(vars(instance))
    for name, value in changes.items():
        if name not in vars(instance):
            raise TypeError(f"{type(instance).__name__} has no field {name!r}")
        setattr(copy, name, value)
    return copy
