"""A program's place in the launch grid."""

from __future__ import annotations

from typing import Any

from .arithmetic import minimum
from .builder import current, intrinsic
from .constants import Tuple, static_int
from .dtypes import int32
from .promotion import to_tensor
from .tensors import emit


def _query(function: str, axis: Any) -> Any:
    axis = static_int(axis, f"the axis of {function}")
    if axis not in (0, 1, 2):
        raise ValueError(f"{function} axis must be 0, 1, or 2 but got {axis}")
    return emit(f"tt.get_{function}", (), int32, f"axis = {axis} : i32")


@intrinsic
def program_id(axis: Any) -> Any:
    """The index of this program along an axis of the grid."""
    return _query("program_id", axis)


@intrinsic
def num_programs(axis: Any) -> Any:
    """The number of programs along an axis of the grid."""
    count = _query("num_programs", axis)
    current().positive.add(count.handle)
    return count


@intrinsic
def swizzle2d(i: Any, j: Any, size_i: Any, size_j: Any, size_g: Any) -> Any:
    """Map row-major position `(i, j)` to the cell reached by walking down columns, in bands of `size_g` rows."""
    position = to_tensor(i * size_j + j)
    band_cells = size_g * size_j
    top = position // band_cells * size_g
    height = minimum(size_i - top, size_g)
    within = position % band_cells
    return Tuple((top + within % height, within // height))
