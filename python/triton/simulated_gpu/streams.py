"""Streams and events. All work is done when its call returns, so they only keep track of which is current."""

from __future__ import annotations

import contextlib
import itertools
import threading
import time
from collections.abc import Iterator

import torch

from .patches import Patches, caller_believes
from .places import GPU, names_gpu

_numbers = itertools.count()


class Event:
    device, cuda_event = GPU, 0

    def __init__(self, *args: object, **kwargs: object) -> None:
        self._time: float | None = None

    def record(self, stream: object = None) -> None:
        self._time = time.perf_counter()

    def elapsed_time(self, end_event: Event) -> float:
        """The simulator's time on the CPU, in milliseconds."""
        if self._time is None or end_event._time is None:
            raise RuntimeError("Both events must be recorded before calculating elapsed time.")
        return (end_event._time - self._time) * 1e3

    def query(self) -> bool:
        return True

    def wait(self, stream: object = None) -> None:
        pass

    def synchronize(self) -> None:
        pass


class Stream:
    device, device_index, device_type = GPU, 0, 1

    def __init__(self, device: object = None, priority: int = 0, **kwargs: object) -> None:
        self.priority = priority
        self.cuda_stream = self.stream_id = self.native_handle = next(_numbers)
        self._entered: list[Stream] = []

    def __enter__(self) -> Stream:
        self._entered.append(current_stream())
        set_stream(self)
        return self

    def __exit__(self, *exception: object) -> None:
        set_stream(self._entered.pop())

    def record_event(self, event: Event | None = None) -> Event:
        event = event or Event()
        event.record(self)
        return event

    @staticmethod
    def priority_range() -> tuple[int, int]:
        return 0, -3

    def query(self) -> bool:
        return True

    def is_capturing(self) -> bool:
        return False

    def wait_event(self, event: Event) -> None:
        pass

    def wait_stream(self, stream: Stream) -> None:
        pass

    def synchronize(self) -> None:
        pass


_DEFAULT = Stream()
_thread = threading.local()


def current_stream(device: object = None) -> Stream:
    return getattr(_thread, "stream", _DEFAULT)


def set_stream(stream: Stream) -> None:
    _thread.stream = stream


@contextlib.contextmanager
def _on_stream(stream: Stream | None) -> Iterator[None]:
    with stream or current_stream():
        yield


def install(patches: Patches) -> None:
    for kind in (Event, Stream):

        def make(original: type, *args: object, kind: type = kind, **kwargs: object) -> object:
            device = args[0] if args else kwargs.get("device")
            is_ours = caller_believes(2) and (device is None or names_gpu(device))
            return kind() if is_ours else original(*args, **kwargs)

        patches.construct(torch, kind.__name__, make)
        patches.replace(torch.cuda, kind.__name__, kind)
    for home in (torch.cuda, torch.accelerator):
        patches.for_believers(home, "current_stream", current_stream)
        patches.for_believers(home, "set_stream", set_stream)
    patches.for_believers(torch.cuda, "default_stream", lambda device=None: _DEFAULT)
    patches.for_believers(torch.cuda, "stream", _on_stream)
