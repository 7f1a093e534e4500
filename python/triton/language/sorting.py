"""Sorting networks and `flip`.

An axis of 2**n elements is viewed as n axes of two, one for each bit of the index. Every step exchanges elements across
one such axis, which costs nothing within a thread and one shuffle across lanes.
"""

from __future__ import annotations

import math
import operator
from typing import Any

from .arithmetic import apply, select
from .builder import intrinsic
from .casts import convert, reinterpret
from .constants import StaticInt, static_int
from .dtypes import dtype, get_int_dtype, int1, int8, int64
from .promotion import to_tensor
from .reductions import widened
from .regions import reduce_all
from .shapes import arange, normal_axis, reshaped
from .tensors import Constant, Operand, method, tensor


class _Cube:
    """A tensor of integers with one axis split into bits. Bit 0 tells neighbours apart."""

    def __init__(self, x: tensor, dim: StaticInt | None) -> None:
        axis = normal_axis(-1 if dim is None else dim, len(x.dims))
        self.before, self.after = x.dims[:axis], x.dims[axis + 1 :]
        self.bits = x.dims[axis].bit_length() - 1
        outer, inner = ([math.prod(dims)] if math.prod(dims) > 1 else [] for dims in (self.before, self.after))
        self.first_axis = len(outer)
        self.x: Any = reshaped(x, (*outer, *[2] * self.bits, *inner)) if self.bits else x
        self._set: dict[tuple[int, int], Any] = {}

    def _axis(self, bit: int) -> int:
        return self.first_axis + self.bits - 1 - bit

    def is_set(self, bit: int) -> tensor:
        """Whether each element's index has `bit` set."""
        key = (bit, self.bits)
        if key not in self._set:
            dims = tuple(2 if axis == self._axis(bit) else 1 for axis in range(len(self.x.dims)))
            self._set[key] = reshaped(arange(0, 2), dims) != 0
        return self._set[key]

    def partners(self, bit: int) -> tensor:
        """For each element, the one whose index differs only in `bit`."""
        return self.x ^ reduce_all([self.x], self._axis(bit), operator.xor, keep_dims=True)[0]

    def merge(self, bits: int) -> None:
        """Sort each bitonic run of 2**bits elements upwards."""
        for bit in reversed(range(bits)):
            x, other = self.x, self.partners(bit)
            self.x = select(self.is_set(bit), apply("max", x, other, x.dtype), apply("min", x, other, x.dtype))

    def merge_alternately(self, bits: int) -> None:
        """Sort bitonic runs up and down in turn, so that each pair of runs is bitonic again."""
        if bits >= self.bits:
            return self.merge(bits)
        # Complementing integers reverses their order, so every comparison can point the same way.
        reverse = convert(convert(self.is_set(bits), int8) * -1, self.x.dtype)
        self.x ^= reverse
        self.merge(bits)
        self.x ^= reverse

    def keep_smaller(self, bit: int) -> None:
        """Halve the axis, keeping the smaller of each two elements across `bit`."""
        self.x = reduce_all([self.x], self._axis(bit), lambda a, b: apply("min", a, b, a.dtype), keep_dims=False)[0]
        self.bits -= 1

    def tile(self) -> tensor:
        return reshaped(self.x, (*self.before, 1 << self.bits, *self.after))


def _to_bits(x: tensor) -> tensor:
    if x.dtype is int1:
        return convert(x, int8)
    if x.dtype.is_ptr():
        return convert(x, int64)
    return x if x.dtype._integer else reinterpret(x, get_int_dtype(x.dtype.primitive_bitwidth, signed=True))


def _from_bits(bits: tensor, element: dtype) -> tensor:
    return reinterpret(bits, element) if element._floating else convert(bits, element)


def _order_floats(bits: tensor) -> tensor:
    """Map sign-and-magnitude bits to two's complement, and back."""
    return bits ^ (bits >> (bits.dtype.int_bitwidth - 1) & bits.dtype.get_int_max_value())


def _to_keys(x: tensor, descending: bool) -> tensor:
    """Integers that ascend in the wanted order. Every NaN counts as larger than any number."""
    keys = _to_bits(x)
    if x.dtype._floating:
        keys = _order_floats(select(x != x, Constant(keys.dtype.get_int_max_value(), keys.dtype), keys))
    # The GPU has minimum and maximum only for whole registers.
    keys = widened(keys)
    return ~keys if descending else keys


def _from_keys(keys: tensor, element: dtype, descending: bool) -> tensor:
    keys = ~keys if descending else keys
    if element._floating:
        keys = _order_floats(convert(keys, get_int_dtype(element.primitive_bitwidth, signed=True)))
    return _from_bits(keys, element)


@intrinsic
def sort_impl(x: Operand, k: StaticInt | None = None, dim: StaticInt | None = None, descending: bool = False) -> tensor:
    """The first `k` elements of `x` once it is sorted along `dim`, or all of them."""
    x, descending = to_tensor(x), bool(descending)
    count = None if k is None else static_int(k, "k")
    cube = _Cube(_to_keys(x, descending), dim)
    if count is not None and (count < 1 or count & (count - 1) or count > 1 << cube.bits):
        raise ValueError(f"k must be a power of 2 no larger than the axis, which has {1 << cube.bits} elements")
    kept = cube.bits if count is None else count.bit_length() - 1
    for bits in range(1, kept + 1):
        cube.merge_alternately(bits)
    while cube.bits > kept:
        cube.keep_smaller(kept)
        if kept:
            cube.merge_alternately(kept)
    result = _from_keys(cube.tile(), x.dtype, descending)
    return result if result.dims == x.dims else widened(result)


@method
def sort(x: Operand, dim: StaticInt | None = None, descending: bool = False) -> tensor:
    """Sort along `dim`, by default the last axis. NaNs count as the largest values."""
    return sort_impl(x, None, dim, descending)


@intrinsic
def topk(x: Operand, k: StaticInt, dim: StaticInt | None = None, descending: bool = True) -> tensor:
    """The `k` largest elements along `dim`, by default the last axis, largest first. Types widen as in `max`.

    Without `descending`, the smallest, smallest first.
    """
    return sort_impl(x, k, dim, descending)


@intrinsic
def bitonic_merge(x: Operand, dim: StaticInt | None = None, descending: bool = False) -> tensor:
    """Sort along `dim` a sequence that rises and then falls, or a rotation of one."""
    x = to_tensor(x)
    cube = _Cube(_to_keys(x, bool(descending)), dim)
    cube.merge(cube.bits)
    return _from_keys(cube.tile(), x.dtype, bool(descending))


@method
def flip(x: Operand, dim: StaticInt | None = None) -> tensor:
    """Reverse the order along `dim`, by default the last axis."""
    x = to_tensor(x)
    cube = _Cube(_to_bits(x), dim)
    for bit in range(cube.bits):
        cube.x = cube.partners(bit)
    return _from_bits(cube.tile(), x.dtype)
