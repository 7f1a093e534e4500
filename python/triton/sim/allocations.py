"""Finds the tensors of the process, which is where a pointer that a kernel read from memory may point."""

from __future__ import annotations

import gc
import sys
from collections.abc import Iterator
from types import FrameType

from ..runtime.memory import Storage, host_storage

_CONTAINERS = (tuple, dict)


def _live_objects() -> Iterator[object]:
    """The collector tracks neither arrays nor containers of nothing else, so those are found through their owners."""
    tracked = gc.get_objects()
    yield from tracked
    held = gc.get_referents(*tracked)
    for innermost in sys._current_frames().values():
        frame: FrameType | None = innermost
        while frame is not None:
            held.extend(frame.f_locals.values())
            frame = frame.f_back
    while held:
        untracked = [value for value in held if not gc.is_tracked(value)]
        yield from untracked
        held = gc.get_referents(*(value for value in untracked if type(value) in _CONTAINERS))


def allocations() -> set[Storage]:
    kinds = tuple(
        getattr(sys.modules[module], name)
        for module, name in (("torch", "Tensor"), ("numpy", "ndarray"))
        if module in sys.modules
    )
    found = set()
    for tensor in [value for value in _live_objects() if issubclass(type(value), kinds)]:
        # Tracing leaves subclasses that have no memory, and even asking for their address is an error.
        if hasattr(tensor, "fake_mode"):
            continue
        try:
            storage = host_storage(tensor)
        except (RuntimeError, ValueError):
            continue  # It is sparse, or is not on the CPU.
        if storage and storage.begin:
            found.add(storage)
    return found
