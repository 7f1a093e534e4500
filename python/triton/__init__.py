"""Nereid, an independent compiler for the Triton language."""

from typing import TYPE_CHECKING, Any

__version__ = "3.6.0+nereid.1"

from . import knobs, runtime
from ._lazy import import_submodule
from .errors import TritonError
from .runtime import (
    Config,
    InterpreterError,
    JITFunction,
    KernelInterface,
    MockTensor,
    OutOfResources,
    TensorWrapper,
    autotune,
    heuristics,
    reinterpret,
)
from .runtime.allocation import set_allocator
from .runtime.jit import constexpr_function, jit
from .runtime.sizes import cdiv, next_power_of_2

if TYPE_CHECKING:
    from . import backends, compiler, language, sim, testing, tools
    from .compiler import CompilationError, compile
    from .language import must_use_result
    from .runtime.async_compile import AsyncCompileMode, FutureKernel

__all__ = [
    "AsyncCompileMode",
    "CompilationError",
    "Config",
    "FutureKernel",
    "InterpreterError",
    "JITFunction",
    "KernelInterface",
    "MockTensor",
    "OutOfResources",
    "TensorWrapper",
    "TritonError",
    "autotune",
    "backends",
    "cdiv",
    "compile",
    "compiler",
    "constexpr_function",
    "heuristics",
    "jit",
    "knobs",
    "language",
    "must_use_result",
    "next_power_of_2",
    "reinterpret",
    "runtime",
    "set_allocator",
    "sim",
    "testing",
    "tools",
]

# These and the other subpackages are imported on first use, so that a program pays only for what it needs.
_LAZY_NAMES = {
    "AsyncCompileMode": "runtime.async_compile",
    "CompilationError": "compiler",
    "FutureKernel": "runtime.async_compile",
    "compile": "compiler",
    "must_use_result": "language",
}


def __getattr__(name: str) -> Any:
    if name in _LAZY_NAMES:
        value = globals()[name] = getattr(import_submodule(__name__, _LAZY_NAMES[name]), name)
        return value
    return import_submodule(__name__, name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
