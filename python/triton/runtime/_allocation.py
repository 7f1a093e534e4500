"""The name under which other projects import `allocation`."""

from ..devices.allocation import Allocator, NullAllocator, _allocator, set_allocator

__all__ = ["Allocator", "NullAllocator", "_allocator", "set_allocator"]
