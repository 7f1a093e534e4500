"""Scratch memory for kernels that make tensor descriptors on the device."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any

#: Takes a size, an alignment and a stream; returns a tensor or an array on the device.
Allocator = Callable[[int, int, int | None], Any]


class NullAllocator:
    """Stands for no allocator: scratch memory then comes from PyTorch, or from the host in the simulator."""

    def __call__(self, size: int, alignment: int, stream: int | None) -> object:
        if (torch := sys.modules.get("torch")) is None:
            raise RuntimeError("this kernel needs scratch memory; give `triton.set_allocator` a function that makes it")
        return torch.empty(size, dtype=torch.int8, device="cuda")


class _HostBuffer:
    def __init__(self, size: int) -> None:
        import ctypes
        import mmap

        self._size = size
        self._pages = ctypes.c_char.from_buffer(mmap.mmap(-1, size))
        self.__array_interface__ = {"data": (ctypes.addressof(self._pages), False), "shape": (size,), "typestr": "|u1"}

    def __len__(self) -> int:
        return self._size


class _Chosen:
    """The allocator of all threads. Programs read it as they would a context variable."""

    def __init__(self) -> None:
        self.set(NullAllocator())

    def get(self) -> Allocator:
        return self._allocator

    def set(self, allocator: Allocator) -> None:
        self._allocator = allocator


_allocator = _Chosen()


def set_allocator(allocator: Allocator) -> None:
    """Have launches get their scratch memory from `allocator(size, alignment, stream)`."""
    _allocator.set(allocator)


def allocate_scratch(size_per_program: int, alignment: int, simulated: bool, programs: int, stream: int) -> object:
    size = size_per_program * programs
    if simulated and isinstance(_allocator.get(), NullAllocator):
        return _HostBuffer(size)
    scratch = _allocator.get()(size, alignment, stream)
    # A process that launches on both has an allocator for its GPU, whose memory the simulator cannot reach.
    return _HostBuffer(size) if simulated and getattr(scratch, "is_cuda", False) else scratch
