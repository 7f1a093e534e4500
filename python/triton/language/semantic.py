"""The class of the `_semantic` argument that user-written builtins receive."""

from .builder import Builder as TritonSemantic

__all__ = ["TritonSemantic"]
