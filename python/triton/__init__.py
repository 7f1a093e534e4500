"""Nereid, an independent compiler for the Triton language."""

from typing import TYPE_CHECKING, Any

from . import _moved, knobs
from ._lazy import import_submodule
from .arguments.wrappers import MockTensor, TensorWrapper, reinterpret
from .devices.allocation import set_allocator
from .errors import CompilationError, InterpreterError, OutOfResources, TritonError
from .launching.async_compile import AsyncCompileMode, FutureKernel
from .launching.jit import JITFunction, jit
from .sizes import cdiv, next_power_of_2
from .source.constexpr_function import constexpr_function
from .source.kernel_function import KernelInterface
from .tuning.autotuner import autotune
from .tuning.config import Config
from .tuning.derived_arguments import heuristics

if TYPE_CHECKING:
    from . import backends, compiler, language, runtime, sim, testing, tools
    from .compiler import compile, max_shared_mem
    from .language import must_use_result
    from .language.aggregates import aggregate

    __version__: str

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
    "aggregate",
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
    "max_shared_mem",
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
    "aggregate": "language.aggregates",
    "compile": "compiler",
    "max_shared_mem": "compiler",
    "must_use_result": "language",
}

_moved.keep_old_paths()


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return knobs.language.version
    if name in _LAZY_NAMES:
        value = globals()[name] = getattr(import_submodule(__name__, _LAZY_NAMES[name]), name)
        return value
    return import_submodule(__name__, name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__, "__version__"})
