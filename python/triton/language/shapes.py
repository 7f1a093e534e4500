"""Making tiles, and changing their shape without changing their elements."""

from __future__ import annotations

import math
from collections.abc import Sequence

from .builder import current, intrinsic
from .casts import convert
from .constants import Shape, StaticInt, Tuple, static_int, static_ints
from .dtypes import as_dtype, dtype, int32, shaped
from .promotion import fits, promote, to_tensor
from .tensors import Constant, Operand, emit, emit_many, method, retyped, size, tensor


def normal_axis(axis: StaticInt, rank: int) -> int:
    axis = static_int(axis, "an axis")
    if not -rank <= axis < rank:
        raise ValueError(f"invalid axis {axis} for a tensor of rank {rank}")
    return axis % rank


def _sizes(args: Sequence[Shape], what: str) -> tuple[int, ...]:
    """Accept both `f(x, (2, 4))` and `f(x, 2, 4)`."""
    return static_ints(args[0] if len(args) == 1 else args, what)


def _rearrange(name: str, x: tensor, dims: tuple[int, ...], attributes: str = "") -> tensor:
    result = shaped(x.dtype, dims)
    if type(x) is Constant:
        return Constant(x.value, result)
    builder = current()
    if builder.region:
        builder.type(result)
        return retyped(x, result)
    if not x.dims:
        name, attributes = "tt.splat", ""
    elif not dims:
        name, attributes = "tt.unsplat", ""
    return emit(name, (x,), result, attributes)


def reshaped(x: tensor, dims: tuple[int, ...], can_reorder: bool = False) -> tensor:
    return x if x.dims == dims else _rearrange("tt.reshape", x, dims, "allow_reorder" if can_reorder else "")


def with_axis(x: tensor, axis: int) -> tensor:
    return _rearrange("tt.expand_dims", x, (*x.dims[:axis], 1, *x.dims[axis:]), f"axis = {axis} : i32")


def stretched(x: tensor, dims: tuple[int, ...]) -> tensor:
    """`x` broadcast to `dims`."""
    if x.dims == dims:
        return x
    if x.dims:
        if len(x.dims) > len(dims) or any(
            have not in (1, want) for have, want in zip(x.dims[::-1], dims[::-1], strict=False)
        ):
            raise ValueError(f"cannot broadcast shape {list(x.dims)} to {list(dims)}")
        while len(x.dims) < len(dims):
            x = with_axis(x, 0)
    return x if x.dims == dims else _rearrange("tt.broadcast", x, dims)


def common_dims(a: tuple[int, ...], b: tuple[int, ...]) -> tuple[int, ...]:
    if a == b or not b:
        return a
    if not a:
        return b
    pairs = list(zip((1,) * (len(b) - len(a)) + a, (1,) * (len(a) - len(b)) + b, strict=True))
    if any(m != n and m != 1 and n != 1 for m, n in pairs):
        raise ValueError(
            f"shapes {list(a)} and {list(b)} cannot be broadcast together; add an axis with [:, None] or [None, :]"
        )
    return tuple(map(max, pairs))


def aligned(*tensors: tensor) -> list[tensor]:
    """The tensors broadcast to one shape."""
    dims: tuple[int, ...] = ()
    for x in tensors:
        dims = common_dims(dims, x.dims)
    return [stretched(x, dims) for x in tensors]


as_tensor = intrinsic(to_tensor)


@intrinsic
def arange(start: StaticInt, end: StaticInt) -> tensor:
    """The int32 values from `start` up to `end`."""
    start, end = static_int(start, "the start of arange"), static_int(end, "the end of arange")
    count = end - start
    if count < 1:
        raise ValueError(f"arange's end must be greater than its start, but they are {end} and {start}")
    if not (fits(start, int32) and fits(end, int32)):
        raise ValueError("the bounds of arange must fit in int32; add a 64-bit offset afterwards")
    result = shaped(int32, (count,))
    if count == 1:
        return Constant(start, result)
    return emit("tt.make_range", (), result, f"start = {start} : i32, end = {end} : i32")


def positions(dims: tuple[int, ...], axis: int) -> tensor:
    """Each element's position along `axis`, ready to broadcast to `dims`."""
    return reshaped(arange(0, dims[axis]), tuple(size if i == axis else 1 for i, size in enumerate(dims)))


@intrinsic
def full(shape: Shape, value: Operand, dtype: dtype) -> tensor:
    """A tensor of `shape` and `dtype` filled with the scalar `value`."""
    if isinstance(value, tensor):
        value = item(value)
    result = stretched(convert(value, as_dtype(dtype).scalar), static_ints(shape, "a size"))
    current().type(result.type)
    return result


@intrinsic
def zeros(shape: Shape, dtype: dtype) -> tensor:
    """A tensor of `shape` and `dtype` filled with zero."""
    return full(shape, 0, dtype)


@intrinsic
def zeros_like(input: Operand) -> tensor:
    """Zeros of the shape and type of `input`."""
    x = to_tensor(input)
    return full(x.dims, 0, x.dtype)


@method
def item(input: Operand) -> tensor:
    """The only element of a tensor, as a scalar."""
    x = to_tensor(input)
    if size(x) != 1:
        raise ValueError(f"expected a single element, not a {x}")
    return reshaped(x, ())


@intrinsic
def broadcast(input: Operand, other: Operand) -> Tuple:
    """Both tensors broadcast to their common shape."""
    return Tuple(aligned(to_tensor(input), to_tensor(other)))


@method
def broadcast_to(input: Operand, *shape: Shape) -> tensor:
    """`input` repeated along its axes of size one, to `shape`."""
    return stretched(to_tensor(input), _sizes(shape, "a size"))


@method
def expand_dims(input: Operand, axis: Shape) -> tensor:
    """Insert an axis of size one at each position in `axis`, which counts in the result."""
    x, given = to_tensor(input), static_ints(axis, "an axis")
    axes = [normal_axis(position, len(x.dims) + len(given)) for position in given]
    if len(set(axes)) != len(axes):
        raise ValueError(f"expand_dims was given duplicate axes, normalized axes = {axes}")
    for position in sorted(axes):
        x = with_axis(x, position)
    return x


@method
def unsqueeze(x: Operand, dim: StaticInt) -> tensor:
    """Insert an axis of size one at `dim`."""
    return expand_dims(x, dim)


@method
def squeeze(x: Operand, dim: StaticInt) -> tensor:
    """Remove the axis `dim`, whose size must be one."""
    x = to_tensor(x)
    axis = normal_axis(dim, len(x.dims))
    if x.dims[axis] != 1:
        raise ValueError(f"cannot squeeze axis {axis} of a {x}, as its size is not 1")
    return reshaped(x, x.dims[:axis] + x.dims[axis + 1 :])


@method
def reshape(input: Operand, *shape: Shape, can_reorder: bool = False) -> tensor:
    """The same elements in row-major order under a new shape; `can_reorder` lets the compiler pick any order."""
    x, dims = to_tensor(input), _sizes(shape, "a size")
    if math.prod(dims) != size(x):
        raise ValueError(f"cannot reshape {list(x.dims)} to {list(dims)}, which has another number of elements")
    return reshaped(x, dims, can_reorder)


@method
def view(input: Operand, *shape: Shape, _semantic: object = None) -> tensor:
    """The older spelling of `reshape(..., can_reorder=True)`."""
    # PyTorch looks for `_semantic` in this signature to learn how builtins are called.
    return reshape(input, *shape, can_reorder=True)


@method
def ravel(x: Operand, can_reorder: bool = False) -> tensor:
    """`x` flattened to one axis."""
    x = to_tensor(x)
    return reshaped(x, (size(x),), can_reorder)


@method
def permute(input: Operand, *dims: Shape) -> tensor:
    """Reorder the axes: axis `i` of the result is axis `dims[i]` of `input`."""
    x = to_tensor(input)
    order = [normal_axis(axis, len(x.dims)) for axis in _sizes(dims, "an axis")]
    identity = list(range(len(x.dims)))
    if sorted(order) != identity:
        raise ValueError(f"{order} does not name each axis of a {x} once")
    if order == identity:
        return x
    attributes = f"order = array<i32: {', '.join(map(str, order))}>"
    return _rearrange("tt.trans", x, tuple(x.dims[axis] for axis in order), attributes)


@method
def trans(input: Operand, *dims: Shape) -> tensor:
    """`permute`, which swaps the last two axes if `dims` is not given."""
    x = to_tensor(input)
    if not dims:
        rank = len(x.dims)
        if rank < 2:
            raise ValueError(f"cannot transpose a {x}, which has fewer than two axes")
        dims = (*range(rank - 2), rank - 1, rank - 2)
    return permute(x, *dims)


tensor.T = property(trans)  # type: ignore[attr-defined]


@intrinsic
def join(a: Operand, b: Operand) -> tensor:
    """Stack two tensors along a new last axis of size two."""
    a, b = to_tensor(a), to_tensor(b)
    element = promote(a.dtype, b.dtype)
    a, b = aligned(convert(a, element), convert(b, element))
    if not a.dims:
        return reshaped(join(with_axis(a, 0), with_axis(b, 0)), (2,))
    return emit("tt.join", (a, b), shaped(element, (*a.dims, 2)))


@method
def split(a: Operand) -> Tuple:
    """The two halves of a last axis of size two: the inverse of `join`."""
    a = to_tensor(a)
    if a.dims[-1:] != (2,):
        raise ValueError(f"split needs a last axis of size 2, not a {a}; reshape and permute it first")
    if len(a.dims) == 1:
        return Tuple(map(item, split(with_axis(a, 0))))
    return Tuple(emit_many("tt.split", (a,), [shaped(a.dtype, a.dims[:-1])] * 2))


@intrinsic
def interleave(a: Operand, b: Operand) -> tensor:
    """Alternate the elements of two tensors along their last axis."""
    pairs = join(a, b)
    return reshaped(pairs, (*pairs.dims[:-2], math.prod(pairs.dims[-2:])))
