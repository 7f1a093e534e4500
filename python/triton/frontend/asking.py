"""The front end's one way to use a compile-time value that may be a program's own object.

Such an object may be held and passed on freely. Whatever else is done with it goes through here, or the kernel's key
would miss what it has answered.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

from ..language.builder import current
from ..language.constants import Tuple
from ..language.tensors import known, tensor

if TYPE_CHECKING:
    from ..source.readings import Readings


def readings() -> Readings:
    return current().tracer.readings  # type: ignore[attr-defined]


def ask(function: Callable[..., Any], *args: object) -> Any:
    return readings().call(function, args, {})


def is_true(value: object) -> bool:
    return bool(value) if type(value) in (bool, int, Tuple) else ask(bool, value)


def is_surely_true(condition: object) -> bool:
    return not isinstance(known(condition), tensor) and is_true(condition)


def members_of(value: Any) -> Iterable[Any]:
    """What iterating over `value` gives."""
    if not readings().is_opaque(value):
        return value
    if hasattr(value, "__len__"):
        return ask(tuple, value)
    readings().escape(value)  # It may be endless.
    return value
