"""Names that programs import from here."""

from ..cache.fingerprint import triton_key
from ..compiling.code import AsmDict
from ..compiling.compilation import compile, get_cache_key, make_backend
from ..compiling.kernel import CompiledKernel, LazyDict
from ..compiling.sources import ASTSource, IRSource
from ..devices.context import launch_driver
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
    "max_shared_mem",
    "triton_key",
]


def max_shared_mem(device: int) -> int:
    return launch_driver().get_device_properties(device)["max_shared_mem"]
