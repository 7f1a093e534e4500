"""A program's place in the launch grid."""

from __future__ import annotations

from .arithmetic import minimum
from .builder import current, intrinsic
from .constants import StaticInt, Tuple, static_int
from .dtypes import int32
from .promotion import to_tensor
from .tensors import Operand, emit, tensor


def _query(function: str, axis: StaticInt) -> tensor:
    axis = static_int(axis, f"the axis of {function}")
    if axis not in (0, 1, 2):
        raise ValueError(f"{function} axis must be 0, 1, or 2 but got {axis}")
    return emit(f"tt.get_{function}", (), int32, f"axis = {axis} : i32")


@intrinsic
def program_id(axis: StaticInt) -> tensor:
    """The index of this program along an axis of the grid."""
    return _query("program_id", axis)


@intrinsic
def num_programs(axis: StaticInt) -> tensor:
    """The number of programs along an axis of the grid."""
    count = _query("num_programs", axis)
    current().positive.add(count.handle)
    return count


@intrinsic
def swizzle2d(i: Operand, j: Operand, size_i: Operand, size_j: Operand, size_g: Operand) -> Tuple:
    """Map row-major position `(i, j)` to the cell reached by walking down columns, in bands of `size_g` rows."""
    position = to_tensor(i * size_j + j)
    band_cells = size_g * size_j
    top = position // band_cells * size_g
    height = minimum(size_i - top, size_g)
    within = position % band_cells
    return Tuple((top + within % height, within // height))
