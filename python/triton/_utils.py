"""The name under which PyTorch and other projects import these helpers."""

from .arguments.paths import find_paths_if, get_iterable_path, is_namedtuple
from .arguments.type_names import SCALAR_TYPES as type_canonicalisation_dict
from .arguments.type_names import canonicalize_dtype, canonicalize_ptr_dtype, get_primitive_bitwidth

__all__ = [
    "canonicalize_dtype",
    "canonicalize_ptr_dtype",
    "find_paths_if",
    "get_iterable_path",
    "get_primitive_bitwidth",
    "is_namedtuple",
    "type_canonicalisation_dict",
]
