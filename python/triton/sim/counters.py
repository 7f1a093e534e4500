"""What launches did, and how to collect it."""

from __future__ import annotations

import operator
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import astuple, dataclass, fields
from typing import NamedTuple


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
        return Counters(*map(operator.add, astuple(self), astuple(other)))

    def keys(self) -> list[str]:
        return [field.name for field in fields(self)]

    def __getitem__(self, name: str) -> int:
        return vars(self)[name]


@dataclass(frozen=True)
class Launch:
    """A launch that ran to its end."""

    name: str
    grid: tuple[int, int, int]
    block: tuple[int, int, int]
    counters: Counters
    #: By file and line; empty unless the recording asked for lines.
    lines: dict[tuple[str, int], Counters]


class Recording(NamedTuple):
    launches: list[Launch]
    wants_lines: bool


recordings: ContextVar[tuple[Recording, ...]] = ContextVar("recordings", default=())


@contextmanager
def record(*, lines: bool = False) -> Iterator[list[Launch]]:
    """Gives a list to which each simulated launch that this thread makes in the block is added."""
    recording = Recording([], lines)
    token = recordings.set((*recordings.get(), recording))
    try:
        yield recording.launches
    finally:
        recordings.reset(token)
