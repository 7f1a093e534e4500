"""Asserts what a hint promises, for the simulator's check of hints."""

from __future__ import annotations

import functools
import operator

from . import reductions
from .arithmetic import check
from .casts import convert, reinterpret
from .dtypes import get_int_dtype, int64, padded_size
from .shapes import positions, reshaped
from .tensors import tensor


def _as_numbers(x: tensor) -> tuple[tensor, int]:
    """Integers, and the difference between neighbours in a run."""
    if x.dtype.is_ptr():
        return convert(x, int64), max(x.dtype.element_ty.primitive_bitwidth // 8, 1)
    return reinterpret(x, get_int_dtype(x.dtype.primitive_bitwidth, signed=True)) if x.dtype._floating else x, 1


def check_multiples(x: tensor, sizes: tuple[int, ...]) -> None:
    """An element passes if it could lie in an aligned run, of any length, that starts at a multiple."""
    numbers, step = _as_numbers(x)
    divisor = max(sizes)
    if divisor <= 1:
        return
    starts = [numbers]
    for axis, size in enumerate(map(padded_size, x.dims)):
        lengths = [1 << bit for bit in range(1, min(size, divisor).bit_length())] if sizes[axis] == divisor else []
        if size > divisor and divisor & divisor - 1:
            lengths.append(size)
        starts += [numbers - (positions(x.dims, axis) & length - 1) * step for length in lengths]
    holds = functools.reduce(operator.or_, (start % divisor == 0 for start in starts))
    check(holds, f"false-hint: tl.multiple_of promises multiples of {list(sizes)}, and these are not")


def check_groups(x: tensor, sizes: tuple[int, ...], *, counts_up: bool) -> None:
    """In each aligned group, the elements are equal or count up by one."""
    numbers, step = _as_numbers(x)
    for axis, size in enumerate(x.dims):
        if (length := min(sizes[axis] & -sizes[axis], size & -size)) <= 1:
            continue
        level = numbers - positions(x.dims, axis) * step if counts_up else numbers
        groups = reshaped(level, (*x.dims[:axis], size // length, length, *x.dims[axis + 1 :]))
        promise = "max_contiguous promises consecutive" if counts_up else "max_constancy promises equal"
        holds = reductions.max(groups, axis + 1) == reductions.min(groups, axis + 1)
        check(holds, f"false-hint: tl.{promise} values in groups of {list(sizes)}, and these are not")
