"""The name under which other projects import `allocation`."""

from ..devices.allocation import Allocator, NullAllocator, set_allocator

__all__ = ["Allocator", "NullAllocator", "set_allocator"]
