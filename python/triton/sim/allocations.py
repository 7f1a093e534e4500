"""Finds the tensors of the process, which is where a pointer that a kernel read from memory may point."""

from __future__ import annotations

import gc
import sys
from collections.abc import Collection, Iterator
from itertools import compress, filterfalse
from types import FrameType

from ..arguments.storage import Storage, host_storage


def _of_types(values: list[object], types: Collection[type]) -> list[object]:
    # There are a million values once PyTorch is imported, so no Python code runs for each.
    return list(compress(values, map(types.__contains__, map(type, values))))


def _with_subclasses(kind: type) -> Iterator[type]:
    yield kind
    subclasses: list[type] = type.__subclasses__(kind)
    for subclass in subclasses:
        yield from _with_subclasses(subclass)


def _variables() -> list[object]:
    """The locals and globals of every function that is running."""
    values: list[object] = []
    for innermost in sys._current_frames().values():
        frame: FrameType | None = innermost
        while frame is not None:
            if frame.f_globals is not globals():
                values += [*frame.f_locals.values(), *frame.f_globals.values()]
            frame = frame.f_back
    return values


def _in_variables(types: set[type]) -> list[object]:
    """Those in a variable, or in a list of them or the like."""
    held = _variables()
    return _of_types(held + gc.get_referents(*_of_types(held, {list, tuple, dict})), types)


def _anywhere(types: set[type]) -> list[object]:
    """The collector tracks neither arrays nor containers of nothing else, so those are found through their owners."""
    tracked = gc.get_objects()
    found = _of_types(tracked, types)
    held = gc.get_referents(*tracked) + _variables()
    while held:
        held = list(filterfalse(gc.is_tracked, _of_types(held, types | {tuple, dict})))
        found += _of_types(held, types)
        held = gc.get_referents(*held)
    return found


def allocations(thorough: bool) -> set[Storage]:
    roots = getattr(sys.modules.get("torch"), "Tensor", None), getattr(sys.modules.get("numpy"), "ndarray", None)
    types = {kind for root in roots if root for kind in _with_subclasses(root)}
    found = set()
    for tensor in _anywhere(types) if thorough else _in_variables(types):
        # Tracing leaves tensors that have no memory, and even asking for their address is an error.
        if hasattr(tensor, "fake_mode"):
            continue
        try:
            storage = host_storage(tensor)
        except (RuntimeError, ValueError):
            continue  # It is sparse, or is not on the CPU.
        if storage and storage.begin:
            found.add(storage)
    return found
