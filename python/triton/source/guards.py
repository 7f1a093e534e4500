"""Conditions under which a compiled kernel stays the right one. The native launcher checks them at each launch."""

from __future__ import annotations

import enum
import functools
import operator
import types
from collections.abc import Callable
from typing import Any, NamedTuple

from .values import MISSING, is_replaceable


class Match(enum.IntEnum):
    """How a guard compares a result. `python/src/runtime/Guard.h` has the same list."""

    IDENTICAL = 0
    #: As constant arguments are compared. The contents of a list are those that it had when the guard was installed.
    EQUAL = 1
    #: Any object of the same type will do, and the guards that follow read it in place of `value`.
    ALIKE = 2


class Guard(NamedTuple):
    """A call that must keep giving `value`. The last of `args` are passed as `keywords`."""

    function: Callable[..., Any]
    args: tuple[Any, ...]
    value: Any
    match: Match = Match.IDENTICAL
    keywords: tuple[str, ...] = ()


def guard_item(owner: dict[str, object], key: str) -> Guard:
    return Guard(dict.get, (owner, key, MISSING), owner.get(key, MISSING))


def guard_attribute(owner: object, name: str) -> Guard:
    value = getattr(owner, name, MISSING)
    # Each lookup of a method makes a new object.
    match = Match.EQUAL if isinstance(value, types.MethodType | types.BuiltinMethodType) else Match.IDENTICAL
    return Guard(getattr, (owner, name, MISSING), value, match)


def guard_result(function: Callable[..., object], *args: object) -> Guard:
    return Guard(function, args, function(*args), Match.EQUAL)


def guard_field(owner: object, name: str) -> Guard:
    """For an attribute whose value has guards of its own."""
    value = getattr(owner, name, MISSING)
    return Guard(getattr, (owner, name, MISSING), value, Match.ALIKE if is_replaceable(value) else Match.EQUAL)


def guard_identity(value: object) -> Guard:
    """Holds unless another object has taken the place of `value`."""
    return Guard(functools.partial(operator.is_, value), (value,), True)


def without_repeats(guards: list[Guard]) -> list[Guard]:
    first: dict[Any, Guard] = {}
    for guard in guards:
        parts = guard.function, *guard.args, guard.value, *guard.keywords
        first.setdefault(tuple(part if type(part) is str else id(part) for part in parts), guard)
    return list(first.values())
