"""What launches did, and how to collect it."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import NamedTuple

from .errors import KernelFault


@dataclass(frozen=True)
class Counters:
    """Sums over warp-level instructions. A counter is read as an attribute or by its name as a key."""

    instructions: int = 0
    global_sectors: int = 0
    shared_wavefronts: int = 0
    barriers: int = 0
    #: The sectors that the same bytes would take if each access were contiguous and aligned.
    ideal_global_sectors: int = 0
    #: The wavefronts that the same accesses would take without bank conflicts.
    ideal_shared_wavefronts: int = 0

    def __add__(self, other: Counters) -> Counters:
        return Counters(*map(operator.add, vars(self).values(), vars(other).values()))

    def keys(self) -> list[str]:
        return list(vars(self))

    def __getitem__(self, name: str) -> int:
        return vars(self)[name]


@dataclass(frozen=True)
class Launch:
    """A launch that ran to its end."""

    name: str
    grid: tuple[int, int, int]
    block: tuple[int, int, int]
    shared_bytes: int
    counters: Counters
    #: By file and line. This and `ptx` are empty unless a recording asked for lines.
    lines: dict[tuple[str, int], Counters]
    ptx: str = field(repr=False)


class Listener(NamedTuple):
    notify: Callable[[Launch], None]
    wants_lines: bool


_of_this_thread: ContextVar[tuple[Listener, ...]] = ContextVar("listeners", default=())
listeners_of_all_threads: list[Listener] = []
fault_listeners: list[Callable[[KernelFault], None]] = []


def listeners() -> tuple[Listener, ...]:
    return (*_of_this_thread.get(), *listeners_of_all_threads)


@contextmanager
def record(*, lines: bool = False) -> Iterator[list[Launch]]:
    """Gives a list to which each simulated launch that this thread makes in the block is added."""
    launches: list[Launch] = []
    token = _of_this_thread.set((*_of_this_thread.get(), Listener(launches.append, lines)))
    try:
        yield launches
    finally:
        _of_this_thread.reset(token)
