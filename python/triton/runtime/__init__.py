"""Everything between a kernel's launch and the device."""

from .driver import driver
from .errors import InterpreterError, OutOfResources
from .jit import JITFunction, KernelInterface
from .wrappers import MockTensor, TensorWrapper, reinterpret

__all__ = [
    "InterpreterError",
    "JITFunction",
    "KernelInterface",
    "MockTensor",
    "OutOfResources",
    "TensorWrapper",
    "driver",
    "reinterpret",
]
