"""Names that programs import from here."""

from ..cache.fingerprint import triton_key
from ..compiling.code import AsmDict
from ..compiling.compilation import compile, get_cache_key, make_backend
from ..compiling.kernel import CompiledKernel, LazyDict
from ..compiling.sources import ASTSource, IRSource
from ..targets.backend import GPUTarget

__all__ = [
    "ASTSource",
    "AsmDict",
    "CompiledKernel",
    "GPUTarget",
    "IRSource",
    "LazyDict",
    "compile",
    "get_cache_key",
    "make_backend",
    "triton_key",
]
