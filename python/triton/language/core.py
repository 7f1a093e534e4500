"""Names that programs import from `triton.language.core`: the whole language, and the tools for extending it."""

# ruff: noqa: F401, F403
from collections.abc import Sequence
from typing import Any

from .aggregates import aggregate as _aggregate
from .builder import builtin, intrinsic, is_builtin
from .builder import builtin as extern
from .constants import base_value, constexpr
from .constants import unwrap as _unwrap
from .descriptors import tensor_descriptor as tensor_descriptor_base
from .dtypes import base_type, get_int_dtype, validate_block_shape
from .external import extern_elementwise
from .shapes import item
from .vocabulary import *

TRITON_BUILTIN = "__triton_builtin__"
CONSTEXPR_0 = constexpr(0)


def _unwrap_if_constexpr(o: object) -> object:
    return list(map(_unwrap_if_constexpr, o)) if isinstance(o, list) else _unwrap(o)


def _unwrap_iterable(x: Sequence[object]) -> object:
    """Lets a function take both `f((2, 4))` and `f(2, 4)`."""
    return x[0] if len(x) == 1 and isinstance(_unwrap(x[0]), Sequence) else x


def _unwrap_shape(shape: object) -> list[object]:
    return list(_unwrap(shape))
