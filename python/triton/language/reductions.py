"""The everyday reductions and scans."""

from __future__ import annotations

import operator
from typing import Any

from .arithmetic import apply, select
from .builder import current
from .casts import convert
from .constants import StaticInt, Tuple, static_int
from .dtypes import as_dtype, bfloat16, dtype, float32, int32, shaped, uint32
from .math import exp, fdiv
from .memory import checked_mask
from .promotion import to_tensor
from .regions import reduce_all, scan_all
from .shapes import arange, expand_dims, normal_axis, ravel, stretched, with_axis
from .tensors import Operand, emit, method, tensor


def _summand(input: Operand, dtype: dtype | None) -> tensor:
    x = to_tensor(input)
    if dtype is not None:
        return convert(x, as_dtype(dtype).scalar)
    if x.dtype._integer and x.dtype.int_bitwidth < 32:
        return convert(x, int32 if x.dtype._signed else uint32)
    return x


def _without_bfloat16(input: Operand) -> tensor:
    x = to_tensor(input)
    return convert(x, float32) if x.dtype is bfloat16 and not current().keeps_narrow_types else x


@method
def sum(input: Operand, axis: StaticInt | None = None, keep_dims: bool = False, dtype: dtype | None = None) -> tensor:
    """The sum along `axis`, or of everything. It has type `dtype`; by default narrow integers widen to 32 bits."""
    return reduce_all([_summand(input, dtype)], axis, operator.add, keep_dims)[0]


@method
def xor_sum(input: Operand, axis: StaticInt | None = None, keep_dims: bool = False) -> tensor:
    """The exclusive or of integers along `axis`, or of all of them."""
    return reduce_all([to_tensor(input)], axis, operator.xor, keep_dims)[0]


@method
def reduce_or(input: Operand, axis: StaticInt | None, keep_dims: bool = False) -> tensor:
    """The bitwise or of integers along `axis`."""
    return reduce_all([to_tensor(input)], axis, operator.or_, keep_dims)[0]


def widened(x: tensor) -> tensor:
    """`x` in the type that its extremes have: narrow types become fp32 or int32."""
    return x if x.dtype.primitive_bitwidth >= 32 else convert(x, float32 if x.dtype._floating else int32)


def _fold(symbol: str, x: tensor, axis: StaticInt | None, keep_dims: bool) -> tensor:
    return reduce_all([x], axis, lambda a, b: apply(symbol, a, b, a.dtype), keep_dims)[0]


def _extreme_and_index(symbol: str, input: Operand, axis: StaticInt | None, keep_dims: bool) -> Tuple:
    """Reducing the values, and then the positions that hold the winner, costs less than reducing pairs."""
    x = _without_bfloat16(input)
    if axis is None:
        flat = _extreme_and_index(symbol, ravel(x), 0, False)
        return Tuple(stretched(result, (1,) * len(x.dims) if keep_dims else ()) for result in flat)
    rank = len(x.dims)
    axis = normal_axis(axis, rank)
    count = x.dims[axis]
    positions = expand_dims(arange(0, count), tuple(other for other in range(rank) if other != axis))
    best = _fold(symbol, x, axis, keep_dims=False)
    kept = with_axis(best, axis)
    first = _fold("min", select(x == kept, positions, to_tensor(count)), axis, keep_dims)
    # Where every element is NaN none matches, and the answer is position 0.
    if x.dtype._floating:
        first = select(first == count, to_tensor(0), first) if count & (count - 1) else first & (count - 1)
    return Tuple((kept if keep_dims else best, first))


@method
def max(
    input: Operand,
    axis: StaticInt | None = None,
    return_indices: bool = False,
    return_indices_tie_break_left: bool = True,
    keep_dims: bool = False,
) -> Any:
    """The largest element along `axis`, or of everything, and with `return_indices` its position. NaNs are skipped."""
    if return_indices:
        return _extreme_and_index("max", input, axis, keep_dims)
    return _fold("max", widened(to_tensor(input)), axis, keep_dims)


@method
def min(
    input: Operand,
    axis: StaticInt | None = None,
    return_indices: bool = False,
    return_indices_tie_break_left: bool = True,
    keep_dims: bool = False,
) -> Any:
    """The smallest element along `axis`, or of everything, and with `return_indices` its position. NaNs are skipped."""
    if return_indices:
        return _extreme_and_index("min", input, axis, keep_dims)
    return _fold("min", widened(to_tensor(input)), axis, keep_dims)


@method
def argmax(input: Operand, axis: StaticInt | None, tie_break_left: bool = True, keep_dims: bool = False) -> tensor:
    """The position of the largest element along `axis`. The first wins a tie, even if `tie_break_left` is off."""
    return _extreme_and_index("max", input, axis, keep_dims)[1]


@method
def argmin(input: Operand, axis: StaticInt | None, tie_break_left: bool = True, keep_dims: bool = False) -> tensor:
    """The position of the smallest element along `axis`. The first wins a tie, even if `tie_break_left` is off."""
    return _extreme_and_index("min", input, axis, keep_dims)[1]


@method
def cumsum(input: Operand, axis: StaticInt = 0, reverse: bool = False, dtype: dtype | None = None) -> tensor:
    """The running sum along `axis`. By default narrow integers widen to 32 bits, and so does bf16 before level 3.9."""
    return scan_all([_summand(_without_bfloat16(input), dtype)], axis, operator.add, reverse)[0]


@method
def cumprod(input: Operand, axis: StaticInt = 0, reverse: bool = False, dtype: dtype | None = None) -> tensor:
    """The running product along `axis`. By default bf16 widens to 32 bits, or from level 3.9 on narrow integers do."""
    x = _without_bfloat16(input)
    if dtype is not None or current().keeps_narrow_types:
        x = _summand(x, dtype)
    return scan_all([x], axis, operator.mul, reverse)[0]


@method
def softmax(x: Operand, dim: StaticInt | None = None, keep_dims: bool = False, ieee_rounding: bool = False) -> tensor:
    """The softmax along `dim`, by default the first axis. The result has the shape of `x` whatever `keep_dims` is."""
    axis = 0 if dim is None else dim
    weights = exp(x - max(x, axis, keep_dims=True))
    return fdiv(weights, sum(weights, axis, keep_dims=True), ieee_rounding)


@method
def histogram(input: Operand, num_bins: StaticInt, mask: Operand | None = None) -> tensor:
    """How many elements, of those that `mask` selects, equal each of 0 to `num_bins - 1`."""
    x = to_tensor(input)
    if not x.dtype._integer:
        raise TypeError(f"histogram counts integers, not {x.dtype}")
    if x.dtype.int_bitwidth < 32:
        x = convert(x, int32)
    operands = [ravel(x), *(ravel(stretched(selected, x.dims)) for selected in checked_mask(mask))]
    return emit("tt.histogram", operands, shaped(int32, (static_int(num_bins, "num_bins"),)))
