"""Promises about values, which let the compiler use wider memory accesses. A false promise gives wrong results."""

from __future__ import annotations

from typing import TypeVar, cast

from .arithmetic import check
from .builder import current, intrinsic
from .casts import convert
from .checks import is_checked
from .constants import Shape, static_ints
from .dtypes import int1
from .false_hints import check_groups, check_multiples
from .tensors import Constant, Operand, tensor

Hinted = TypeVar("Hinted")

_LARGEST_HINT = 1 << 30


def _promise(attribute: str, x: Hinted, values: Shape) -> Hinted:
    sizes = static_ints(values, "a hint")
    if not isinstance(x, tensor):
        return x
    if len(sizes) != max(len(x.dims), 1):
        raise ValueError(f"a hint about a {x} needs one integer for each axis, not {list(sizes)}")
    builder = current()
    if is_checked("hints") and not builder.region:
        if attribute == "tt.divisibility":
            check_multiples(x, tuple(sizes))
        else:
            check_groups(x, tuple(sizes), counts_up=attribute == "tt.contiguity")
    elif type(x) is not Constant and not builder.region:
        # Only the power of two in a hint helps, and the analyses assume that it is one.
        powers = [min(size & -size or 1, _LARGEST_HINT) for size in sizes]
        handle = builder.promise(x, f"{attribute} = dense<{powers}> : tensor<{len(powers)}xi32>")
        return x if handle == x.handle else cast(Hinted, tensor(handle, x.type))
    return x


@intrinsic
def multiple_of(input: Hinted, values: Shape) -> Hinted:
    """Promise that, along each axis, every run of consecutive values starts at a multiple of `values`."""
    return _promise("tt.divisibility", input, values)


@intrinsic
def max_contiguous(input: Hinted, values: Shape) -> Hinted:
    """Promise that, along each axis, `input` counts up by one in aligned groups of `values` elements."""
    return _promise("tt.contiguity", input, values)


@intrinsic
def max_constancy(input: Hinted, values: Shape) -> Hinted:
    """Promise that, along each axis, `input` is constant in aligned groups of `values` elements."""
    return _promise("tt.constancy", input, values)


@intrinsic
def assume(cond: Operand) -> None:
    """Promise that `cond` is true."""
    holds = convert(cond, int1)
    if is_checked("hints"):
        check(holds, "false-hint: the condition of tl.assume is false")
    elif type(holds) is not Constant and not holds.dims:
        current().create("llvm.intr.assume", (holds,), (), "op_bundle_sizes = array<i32>")
