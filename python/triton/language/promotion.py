"""Which type an operation on mixed operands has, and what type a Python number has on its own."""

from __future__ import annotations

import functools
import math
from typing import cast

from . import dtypes
from .builder import current
from .constants import shown, unwrap
from .dtypes import bfloat16, dtype, float16, float32, float64, int1
from .tensors import FALSE, TRUE, Constant, Operand, tensor

_FLOAT32_MIN, _FLOAT32_MAX = 2.0**-126, (2 - 2.0**-23) * 2.0**127
_LITERAL_TYPES = [
    (element, element.get_int_min_value(), element.get_int_max_value())
    for element in (dtypes.int32, dtypes.uint32, dtypes.int64, dtypes.uint64)
]


def fits(value: float, element: dtype) -> bool:
    return element.get_int_min_value() <= value <= element.get_int_max_value()


def wrapped(value: int, element: dtype) -> int:
    """`value` modulo the range of an integer type."""
    low = element.get_int_min_value()
    return (value - low) % (1 << element.int_bitwidth) + low


def rounded(value: float, element: dtype) -> float:
    """`value` rounded to nearest even in a float type of at least 16 bits."""
    if isinstance(value, int) and value.bit_length() > 1023:
        raise ValueError("this integer is out of range for every type")
    if element is float64 or value == 0 or not math.isfinite(value):
        return float(value)
    bias = element.exponent_bias
    exponent = max(math.frexp(value)[1] - 1, 1 - bias)
    if exponent > bias:
        return math.copysign(math.inf, value)
    unit = exponent - element.fp_mantissa_width
    # An integer is rounded once, from all of its bits.
    if isinstance(value, int) and unit > 0:
        quotient, rest = divmod(abs(value), 1 << unit)
        units = quotient + (2 * rest + (quotient & 1) > 1 << unit)
    else:
        units = round(math.ldexp(abs(value), -unit))
    magnitude = math.ldexp(units, unit)
    return math.copysign(magnitude if magnitude < 2.0 ** (bias + 1) else math.inf, value)


def literal_type(value: object) -> dtype:
    """The narrowest 32- or 64-bit type that holds a Python number."""
    if isinstance(value, bool):
        return int1
    if isinstance(value, int):
        for element, low, high in _LITERAL_TYPES:
            if low <= value <= high:
                return element
        raise ValueError("this integer is out of range for every type, the widest being int64 and uint64")
    if isinstance(value, float):
        return (
            float32 if value == 0 or not math.isfinite(value) or _FLOAT32_MIN <= abs(value) <= _FLOAT32_MAX else float64
        )
    raise TypeError(f"expected a tensor or a number, not {shown(value)}")


def element_of(value: object) -> dtype:
    return value.dtype if isinstance(value, tensor) else literal_type(value)


def to_tensor(x: object) -> tensor:
    """A number as a scalar tensor of its own type; a tensor is returned as it is."""
    if isinstance(x, tensor):
        return x
    x = unwrap(x)
    element = element_of(x)
    if element is int1:
        return TRUE if x else FALSE
    return Constant(rounded(x, element) if element._floating else int(x), element)


def _kind(element: dtype) -> int:
    return 2 if element._floating else int(element is not int1)


def promote(a: dtype, b: dtype) -> dtype:
    """The common type of two tensors: a float wins over an integer, then width, then unsignedness."""
    if a is b:
        return a
    if a.is_ptr() or b.is_ptr():
        raise TypeError(f"invalid operands of type {a} and {b}; convert a pointer with .to(...)")
    if a._integer and b._integer:
        return max(a, b, key=lambda element: (element.int_bitwidth, not element._signed))
    for winner in (float64, float32, float16):
        if a is winner or b is winner:
            return winner
    if a is bfloat16 or b is bfloat16:
        return float32
    if a._floating and b._floating:
        return float16
    raise TypeError(f"invalid operands of type {a} and {b}; convert the fp8 one with .to(tl.float16)")


def promote_all(*operands: Operand) -> dtype:
    """The common type in comparisons, extremes and `fma`. Before level 3.9 a number counts with its own type there."""
    tensors = [x.dtype for x in operands if isinstance(x, tensor)]
    if not (tensors and current().keeps_narrow_types):
        return functools.reduce(promote, map(element_of, operands))
    element = functools.reduce(promote, tensors)
    for x in operands:
        if not isinstance(x, tensor):
            own = literal_type(x)
            if _kind(own) > _kind(element) or (element._integer and not fits(x, element)):
                element = promote(element, own)
    return element


def promote_weakly(x: Operand, y: Operand) -> dtype:
    """The common type in arithmetic, where a Python number of no higher kind takes the tensor's type."""
    if isinstance(x, tensor):
        if isinstance(y, tensor):
            return promote(x.dtype, y.dtype)
    elif isinstance(y, tensor):
        x, y = y, x
    else:
        return promote(literal_type(x), literal_type(y))
    element, literal = x.dtype, literal_type(y)
    if element.is_ptr() or _kind(literal) > _kind(element):
        return promote(element, literal)
    if element._integer and not fits(cast(float, y), element):
        raise ValueError(f"Scalar {y} is out of range for type {element}; widen the tensor with .to(...) first")
    return element
