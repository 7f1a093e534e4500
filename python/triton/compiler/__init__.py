"""From a kernel's source to its cubin."""

from .sources import ASTSource

__all__ = ["ASTSource"]
