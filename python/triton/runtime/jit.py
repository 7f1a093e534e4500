"""Names that programs import from here."""

from .._utils import type_canonicalisation_dict
from ..arguments.wrappers import MockTensor, TensorWrapper, reinterpret
from ..launching.jit import JITFunction, jit
from ..launching.specialization import mangle_type, native_specialize_impl
from ..source.callables import JITCallable
from ..source.constexpr_function import BoundConstexprFunction, ConstexprFunction, constexpr_function
from ..source.kernel_function import KernelInterface
from ..source.params import KernelParam

__all__ = [
    "BoundConstexprFunction",
    "ConstexprFunction",
    "JITCallable",
    "JITFunction",
    "KernelInterface",
    "KernelParam",
    "MockTensor",
    "TensorWrapper",
    "constexpr_function",
    "jit",
    "mangle_type",
    "native_specialize_impl",
    "reinterpret",
    "type_canonicalisation_dict",
]
