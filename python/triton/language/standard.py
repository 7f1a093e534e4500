"""Names that programs import from `triton.language.standard`."""

# ruff: noqa: F401
from typing import Any

from .arithmetic import add as _sum_combine
from .arithmetic import maximum as _elementwise_max
from .arithmetic import minimum as _elementwise_min
from .arithmetic import mul as _prod_combine
from .builder import intrinsic
from .constants import StaticInt, static_int
from .math import cdiv, sigmoid
from .programs import swizzle2d
from .reductions import argmax, argmin, cumprod, cumsum, max, min, reduce_or, softmax, sum, xor_sum
from .shapes import interleave, ravel, squeeze, unsqueeze, zeros, zeros_like
from .sorting import bitonic_merge, flip, sort, sort_impl, topk


@intrinsic
def _log2(i: StaticInt) -> int:
    return (static_int(i, "the argument of _log2") | 1).bit_length() - 1


@intrinsic
def _is_power_of_two(i: StaticInt) -> bool:
    return static_int(i, "the argument of _is_power_of_two").bit_count() == 1
