"""Values that hold tensors, as loops and branches see them: a tree whose leaves are tensors or compile-time values."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator, Sequence

from ..language.block_pointers import Parent
from ..language.builder import current
from ..language.constants import is_aggregate, like, shown
from ..language.promotion import to_tensor
from ..language.tensors import tensor
from .asking import ask, is_true

_NUMBERS = (bool, int, float)


class Mismatch(Exception):
    """Two values cannot stand in one variable."""


def _members(value: object) -> Sequence[object] | None:
    if isinstance(value, tuple):
        return value
    return list(vars(value).values()) if is_aggregate(value) else None


def _rebuild(model: object, members: Sequence[object]) -> object:
    if isinstance(model, tuple):
        return like(model, members)
    copy = object.__new__(type(model))
    vars(copy).update(zip(vars(model), members, strict=True))
    return copy


def _map_leaves(value: object, function: Callable[[object], object]) -> object:
    members = _members(value)
    return function(value) if members is None else _rebuild(value, [_map_leaves(x, function) for x in members])


def map_tensors(value: object, function: Callable[[tensor], object]) -> object:
    """A copy of `value` with each tensor replaced, in order."""
    return _map_leaves(value, lambda leaf: function(leaf) if isinstance(leaf, tensor) else leaf)


def tensors_in(value: object) -> Iterator[tensor]:
    if isinstance(value, tensor):
        yield value
    else:
        for member in _members(value) or ():
            yield from tensors_in(member)


def holds_aggregate(value: object) -> bool:
    return any(map(holds_aggregate, value)) if isinstance(value, tuple) else is_aggregate(value)


def copy_aggregates(value: object) -> object:
    return _map_leaves(value, lambda leaf: leaf)


def as_variable(value: object) -> object:
    """What an assignment or a `return` makes of a value: numbers become tensors."""
    if type(value) in _NUMBERS or isinstance(value, float):
        return to_tensor(value)
    if not isinstance(value, tuple):
        return value
    current().spend()  # `t = (t, t)` doubles the work each time.
    return like(value, map(as_variable, value))


def loosen(value: object) -> object:
    """`value` with a tensor for every part that can vary at run time."""
    return _map_leaves(value, lambda leaf: leaf.loosened() if isinstance(leaf, Parent) else as_variable(leaf))


def describe(value: object) -> str:
    if isinstance(value, tuple):
        return f"({', '.join(map(describe, value))})"
    if isinstance(value, tensor):
        return str(value.type)
    return str(getattr(value, "type", type(value).__name__)) if is_aggregate(value) else shown(value)


def zip_tensors(a: object, b: object, function: Callable[[tensor, tensor], object]) -> object:
    """Combine the tensors of two values that agree in structure, in types and in all that is not a tensor."""
    if isinstance(a, tensor) or isinstance(b, tensor):
        if isinstance(a, tensor) and isinstance(b, tensor) and a.type is b.type:
            return function(a, b)
        raise Mismatch
    left, right = _members(a), _members(b)
    if left is None or right is None:
        if a is b or (type(a) is type(b) and is_true(ask(operator.eq, a, b))):
            return a
        raise Mismatch
    if type(a) is not type(b) or len(left) != len(right):
        raise Mismatch
    return _rebuild(a, [zip_tensors(x, y, function) for x, y in zip(left, right, strict=True)])


def matches(a: object, b: object) -> bool:
    try:
        zip_tensors(a, b, lambda x, y: x)
    except Mismatch:
        return False
    return True
