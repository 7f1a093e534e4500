"""Picks elements of a tile by run-time indices."""

from __future__ import annotations

from .casts import convert
from .checks import is_checked, undefined_unless
from .constants import StaticInt
from .dtypes import int32, shaped
from .promotion import to_tensor
from .shapes import normal_axis, stretched
from .tensors import Operand, emit, method, tensor


@method
def gather(src: Operand, index: Operand, axis: StaticInt) -> tensor:
    """Pick elements of `src` along `axis`; `index` matches `src` on the other axes and gives the result its shape."""
    src, index = to_tensor(src), to_tensor(index)
    axis = normal_axis(axis, len(src.dims))
    if not index.dtype._integer:
        raise TypeError(f"the index of gather must hold integers, not {index.dtype}")
    if len(index.dims) != len(src.dims) or any(
        m != n and i != axis for i, (m, n) in enumerate(zip(src.dims, index.dims, strict=True))
    ):
        raise ValueError(f"the index of gather ({index}) must match its source ({src}) on every axis but {axis}")
    if index.dtype.int_bitwidth < 32:
        index = convert(index, int32)
    if src.dims[axis] == 1:
        picked = stretched(src, index.dims)
    else:
        picked = emit("tt.gather", (src, index), shaped(src.dtype, index.dims), f"axis = {axis} : i32")
    if is_checked("gather"):
        return undefined_unless((index >= 0) & (index < src.dims[axis]), picked, "gather")
    return picked
