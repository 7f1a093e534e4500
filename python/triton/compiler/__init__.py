"""The paths under which programs import the compiler."""

from types import ModuleType

from .._lazy import import_submodule
from .compiler import (
    ASTSource,
    CompiledKernel,
    IRSource,
    LazyDict,
    compile,
    get_cache_key,
    make_backend,
    max_shared_mem,
)
from .errors import CompilationError

__all__ = [
    "ASTSource",
    "CompilationError",
    "CompiledKernel",
    "IRSource",
    "LazyDict",
    "compile",
    "get_cache_key",
    "make_backend",
    "max_shared_mem",
]


def __getattr__(name: str) -> ModuleType:
    return import_submodule(__name__, name)
