"""From a kernel's source to its cubin."""

import importlib
from typing import TYPE_CHECKING, Any

from .errors import CompilationError

if TYPE_CHECKING:
    from .compiler import ASTSource, CompiledKernel, IRSource, LazyDict, compile, get_cache_key, make_backend

__all__ = [
    "ASTSource",
    "CompilationError",
    "CompiledKernel",
    "IRSource",
    "LazyDict",
    "compile",
    "get_cache_key",
    "make_backend",
]


def __getattr__(name: str) -> Any:
    """`triton.language` needs only the errors, so the rest is imported on first use."""
    if name != "compiler" and name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = importlib.import_module(f"{__name__}.compiler")
    globals().update({public: getattr(module, public) for public in __all__ if public not in globals()})
    return globals()[name]


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
