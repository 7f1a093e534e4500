"""Scratch memory for kernels that make tensor descriptors on the device."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any

#: Takes a size, an alignment and a stream; returns a tensor or an array on the device.
Allocator = Callable[[int, int, int | None], Any]


class NullAllocator:
    """The allocator that is in place until `set_allocator` is called: PyTorch's, if the program uses PyTorch."""

    def __call__(self, size: int, alignment: int, stream: int | None) -> Any:
        if (torch := sys.modules.get("torch")) is None:
            raise RuntimeError("this kernel needs scratch memory; give `triton.set_allocator` a function that makes it")
        return torch.empty(size, dtype=torch.int8, device="cuda")


_allocator: Allocator = NullAllocator()


def set_allocator(allocator: Allocator) -> None:
    """Have launches get their scratch memory from `allocator(size, alignment, stream)`."""
    global _allocator
    _allocator = allocator


def allocate_scratch(size: int, alignment: int, stream: int) -> Any:
    return _allocator(size, alignment, stream)
