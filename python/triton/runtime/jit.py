"""Names that programs import from here."""

from .._utils import type_canonicalisation_dict
from ..arguments.paths import find_paths_if, get_iterable_path
from ..arguments.wrappers import MockTensor, TensorWrapper, reinterpret
from ..launching.binding import compute_cache_key
from ..launching.jit import JITFunction, jit
from ..launching.jit_hooks import serialize_specialization_data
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
    "compute_cache_key",
    "constexpr_function",
    "find_paths_if",
    "get_iterable_path",
    "jit",
    "mangle_type",
    "native_specialize_impl",
    "reinterpret",
    "serialize_specialization_data",
    "type_canonicalisation_dict",
]
