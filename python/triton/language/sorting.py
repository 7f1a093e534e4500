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
from .constants import StaticInt, Tuple, static_int
from .dtypes import dtype, get_int_dtype, int1, int8, int32, int64, padded_size, uint32
from .gathering import gather
from .promotion import to_tensor
from .reductions import widened
from .regions import reduce_all
from .shapes import arange, normal_axis, positions, reshaped, zeros_like
from .slices import window
from .tensors import Constant, Operand, method, tensor


def _axis(x: tensor, dim: StaticInt | None) -> int:
    return normal_axis(-1 if dim is None else dim, len(x.dims))


def _merged(dims: tuple[int, ...]) -> tuple[int, ...]:
    """At most one axis, unless that would move padding."""
    count = math.prod(dims)
    return dims if count.bit_count() > 1 else (count,) * (count > 1)


class _Cube:
    """A tensor of integers with one axis split into bits. Bit 0 tells neighbours apart."""

    def __init__(self, x: tensor, axis: int) -> None:
        self.before, self.after = x.dims[:axis], x.dims[axis + 1 :]
        self.bits = x.dims[axis].bit_length() - 1
        outer, inner = _merged(self.before), _merged(self.after)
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


def _count(x: tensor, k: StaticInt | None, axis: int) -> int:
    count = x.dims[axis] if k is None else static_int(k, "k")
    if not 1 <= count <= x.dims[axis]:
        raise ValueError(f"k must be from 1 to the length of the axis, which has {x.dims[axis]} elements")
    return count


def _smallest(keys: tensor, count: int, axis: int) -> tensor:
    """The `count` smallest of some integers, in order."""
    if (length := padded_size(given := keys.dims[axis])) > given:
        keys, last = window(keys, axis, 0, length), Constant(keys.dtype.get_int_max_value(), keys.dtype)
        keys = select(positions(keys.dims, axis) < given, keys, last)
    cube, kept = _Cube(keys, axis), (count - 1).bit_length()
    for bits in range(1, kept + 1):
        cube.merge_alternately(bits)
    while cube.bits > kept:
        cube.keep_smaller(kept)
        if kept:
            cube.merge_alternately(kept)
    return window(cube.tile(), axis, 0, count)


def _places_of_smallest(keys: tensor, count: int, axis: int) -> tensor:
    """Where `_smallest` finds them. Equal keys keep their order."""
    if keys.dtype.int_bitwidth == 64:
        by_low_half = _places_of_smallest(convert(keys, uint32), keys.dims[axis], axis)
        high_half = gather(convert(keys >> 32, get_int_dtype(32, keys.dtype._signed)), by_low_half, axis)
        return gather(by_low_half, _places_of_smallest(high_half, count, axis), axis)
    wide = get_int_dtype(64, keys.dtype._signed)
    return convert(_smallest(convert(keys, wide) << 32 | convert(positions(keys.dims, axis), wide), count, axis), int32)


def _order(x: tensor, k: StaticInt | None, axis: int, descending: bool) -> tensor:
    keys = _to_keys(select(x == 0, zeros_like(x), x) if x.dtype._floating else x, bool(descending))
    return _places_of_smallest(keys, _count(x, k, axis), axis)


@intrinsic
def sort_impl(x: Operand, k: StaticInt | None = None, dim: StaticInt | None = None, descending: bool = False) -> tensor:
    """The first `k` elements of `x` once it is sorted along `dim`, or all of them."""
    x, descending = to_tensor(x), bool(descending)
    axis = _axis(x, dim)
    result = _from_keys(_smallest(_to_keys(x, descending), _count(x, k, axis), axis), x.dtype, descending)
    return result if result.dims == x.dims else widened(result)


@method
def argsort(x: Operand, dim: StaticInt | None = None, descending: bool = False) -> tensor:
    """The int32 positions along `dim` from which `sort` takes its elements. Equal elements keep their order."""
    x = to_tensor(x)
    return _order(x, None, _axis(x, dim), descending)


@method
def sort(x: Operand, dim: StaticInt | None = None, descending: bool = False) -> tensor:
    """Sort along `dim`, by default the last axis. NaNs count as the largest values."""
    return sort_impl(x, None, dim, descending)


@intrinsic
def topk(
    x: Operand, k: StaticInt, dim: StaticInt | None = None, descending: bool = True, return_indices: bool = False
) -> tensor | Tuple:
    """The `k` largest elements along `dim`, by default the last axis, largest first. Types widen as in `max`.

    Without `descending`, the smallest, smallest first. `return_indices` adds their positions, as `argsort` has them.
    """
    if not return_indices:
        return sort_impl(x, k, dim, descending)
    x = to_tensor(x)
    places = _order(x, k, _axis(x, dim), descending)
    values = gather(x, places, _axis(x, dim))
    return Tuple((values if values.dims == x.dims else widened(values), places))


@intrinsic
def bitonic_merge(x: Operand, dim: StaticInt | None = None, descending: bool = False) -> tensor:
    """Sort along `dim` a sequence that rises and then falls, or a rotation of one."""
    x = to_tensor(x)
    if x.dims[axis := _axis(x, dim)].bit_count() > 1:
        return sort_impl(x, None, axis, descending)
    cube = _Cube(_to_keys(x, bool(descending)), axis)
    cube.merge(cube.bits)
    return _from_keys(cube.tile(), x.dtype, bool(descending))


@method
def flip(x: Operand, dim: StaticInt | None = None) -> tensor:
    """Reverse the order along `dim`, by default the last axis."""
    x = to_tensor(x)
    if (length := x.dims[axis := _axis(x, dim)]).bit_count() > 1:
        return window(x, axis, length - 1, length, -1)
    cube = _Cube(_to_bits(x), axis)
    for bit in range(cube.bits):
        cube.x = cube.partners(bit)
    return _from_bits(cube.tile(), x.dtype)
