"""Conditions under which a compiled kernel stays the right one. The native launcher checks them at each launch."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

MISSING = object()


class Guard(NamedTuple):
    """A binding that must stay as it is: an item of `owner` if that is a dictionary, else an attribute."""

    owner: Any
    name: Any
    value: Any

    def holds(self) -> bool:
        if isinstance(self.owner, dict):
            return self.owner.get(self.name, MISSING) is self.value
        return getattr(self.owner, self.name, MISSING) is self.value


class _Reading:
    def __init__(self, read: Callable[[], Any]) -> None:
        self._read = read
        self._first = read()

    @property
    def is_unchanged(self) -> bool:
        return self._read() == self._first


def guard_result(read: Callable[[], Any]) -> Guard:
    """Holds while `read` returns what it does now. Unlike a plain guard, it makes each launch run Python code."""
    return Guard(_Reading(read), "is_unchanged", True)


def _items(container: Any) -> list[Any]:
    return [*container, *container.values()] if isinstance(container, dict) else list(container)


def guard_contents(value: Any) -> Iterator[Guard]:
    """A guard for each list, dictionary and set in `value`, as those can change with no name being bound anew."""
    if not isinstance(value, tuple | list | dict | set):
        return
    items = _items(value)
    if not isinstance(value, tuple):
        # Holding `items` keeps other objects from getting their ids.
        yield guard_result(lambda: (len(items), *map(id, _items(value))))
    for item in items:
        yield from guard_contents(item)
