"""The class of the `_semantic` argument that user-written builtins receive."""

from __future__ import annotations

from .builder import Builder
from .promotion import to_tensor
from .tensors import tensor


class TritonSemantic(Builder):
    @property
    def builder(self) -> TritonSemantic:
        return self

    def to_tensor(self, value: object) -> tensor:
        return to_tensor(value)
