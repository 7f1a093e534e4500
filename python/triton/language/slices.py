"""Subscripts of tiles, and `cat`."""

from __future__ import annotations

import operator

from .arithmetic import select
from .builder import intrinsic
from .casts import convert
from .constants import Slice, StaticInt, unwrap
from .dtypes import int32, shaped
from .gathering import gather
from .promotion import promote, to_tensor
from .shapes import join, normal_axis, permute, positions, reshaped, stretched, with_axis
from .tensors import Constant, Operand, emit, known, method, tensor


def _resized(dims: tuple[int, ...], axis: int, *sizes: int) -> tuple[int, ...]:
    return (*dims[:axis], *sizes, *dims[axis + 1 :])


def window(x: tensor, axis: int, start: int, count: int, step: int = 1) -> tensor:
    """`count` elements along `axis`. Those whose positions lie outside `x` hold anything."""
    dims = _resized(x.dims, axis, count)
    if x.dims[axis] == 1 or (dims, start, step) == (x.dims, 0, 1):
        return stretched(x, dims)
    if type(x) is Constant:
        return Constant(x.value, shaped(x.dtype, dims))
    attributes = f"axis = {axis} : i32, start = {start} : i32, step = {step if count > 1 else 1} : i32"
    return emit("tt.slice", (x,), shaped(x.dtype, dims), attributes)


def _slice(x: tensor, axis: int, index: slice | Slice) -> tensor:
    bounds = [known(unwrap(bound)) for bound in (index.start, index.stop, index.step)]
    if any(isinstance(bound, tensor) for bound in bounds):
        raise TypeError("a slice's bounds must be known at compile time; use tl.constexpr values, or tl.gather")
    picked = range(x.dims[axis])[slice(*bounds)]
    if not picked:
        raise ValueError(f"this slice picks none of the {x.dims[axis]} elements of axis {axis}; no tile is empty")
    return window(x, axis, picked.start, len(picked), picked.step)


def _pick(x: tensor, axis: int, index: object) -> tensor:
    count = x.dims[axis]
    if isinstance(index, tensor) and not index.dims and index.dtype._integer and index.dtype.int_bitwidth > 1:
        position = convert(index, int32)
        position = select(position < 0, position + count, position)
        picked = gather(x, stretched(position, _resized(x.dims, axis, 1)), axis)
    elif isinstance(index, (tensor, bool)) or not hasattr(index, "__index__"):
        raise TypeError(f"a tile's index is an integer, a slice or None, not {index}; pick many with tl.gather")
    elif -count <= operator.index(index) < count:
        picked = window(x, axis, operator.index(index) % count, 1)
    else:
        raise IndexError(f"index {index} is out of range for axis {axis}, which has {count} elements")
    return reshaped(picked, _resized(x.dims, axis))


@method
def __getitem__(self: tensor, slices: object) -> tensor:
    slices = unwrap(slices)
    indices, x = list(slices) if isinstance(slices, tuple) else [slices], self
    if sum(index is Ellipsis for index in indices) > 1:
        raise IndexError("an index can have only one `...`")
    axis = 0
    for index in indices:
        is_slice = isinstance(index, (slice, Slice))
        if index is None:
            x = with_axis(x, min(axis, len(x.dims)))
        elif index is Ellipsis:
            axis += len(self.dims) - sum(other is not None for other in indices)
        elif is_slice and index.start is index.stop is index.step is None:
            pass
        elif not 0 <= axis < len(x.dims):
            advice = "; read memory with tl.load(pointer + offset)" * (self.dtype.is_ptr() and not self.dims)
            raise IndexError(f"unsupported tensor index: too many indices for a {self}{advice}")
        elif is_slice:
            x = _slice(x, axis, index)
        else:
            x, axis = _pick(x, axis, index), axis - 1
        axis += 1
    return x


@intrinsic
def cat(input: Operand, other: Operand, can_reorder: bool = False, dim: StaticInt = 0) -> tensor:
    """Concatenate two tiles along `dim`; their other sizes must be equal. `can_reorder` allows any order."""
    a, b = to_tensor(input), to_tensor(other)
    rank = len(a.dims)
    axis = normal_axis(dim, rank) if rank else 0
    if not rank or len(b.dims) != rank or _resized(a.dims, axis) != _resized(b.dims, axis):
        raise ValueError(f"cat needs two tiles whose shapes differ only along axis {axis}, not {a} and {b}")
    first, count = a.dims[axis], a.dims[axis] + b.dims[axis]
    dims = _resized(a.dims, axis, count)
    if a.dims == b.dims:
        stacked = permute(join(a, b), *range(axis), rank, *range(axis, rank))
        return reshaped(stacked, dims, can_reorder and rank == 1)
    element = promote(a.dtype, b.dtype)
    a, b = window(convert(a, element), axis, 0, count), window(convert(b, element), axis, -first, count)
    return select(positions(dims, axis) < first, a, b)
