"""A decorated function with the digest of all that it names."""

from __future__ import annotations

from typing import TYPE_CHECKING

from .text import FunctionSource

if TYPE_CHECKING:
    from ..language import constexpr_type
    from .dependencies import Dependencies


class JITCallable(FunctionSource):
    """What `@triton.jit` and `@triton.constexpr_function` give."""

    @property
    def dependencies(self) -> Dependencies:
        from .dependencies import Dependencies

        return Dependencies(self)

    @property
    def cache_key(self) -> str:
        """A digest of the source of this function and its callees, and of the constants that they capture."""
        if self.__globals__ is not None or self.hash is None:
            self.hash = self.dependencies.key
        return self.hash

    @property
    def type(self) -> constexpr_type:
        from ..language import constexpr_type

        return constexpr_type(self)
