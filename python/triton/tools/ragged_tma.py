"""Descriptors whose bounds along one axis are chosen at each access, for batches of unequal lengths.

A descriptor checks only its own, fixed sizes. So the ragged axis is given `_SPAN` rows, and an access places the end of
its slice at the end of those, where the rows beyond are out of bounds. Two leading axes put the address right: one
steps forward to the end of the slice, and the other back by `_SPAN` rows, with a stride that wraps around 2**64.
"""

# mypy: ignore-errors
# A kernel is not Python to a type checker, and an annotation there has a meaning of its own.
from collections.abc import Sequence
from typing import TYPE_CHECKING

from .. import language as tl
from ..launching.jit import jit
from .tensor_descriptor import TensorDescriptor

if TYPE_CHECKING:
    import torch

_SPAN = tl.constexpr(1 << 30)
_UNBOUNDED = (1 << 31) - (1 << 16)


def create_ragged_descriptor(T: "torch.Tensor", block_shape: Sequence[int], ragged_dim: int = 0) -> TensorDescriptor:
    """A descriptor of `T`, which has two or three axes, for `load_ragged` and its kin along `ragged_dim`."""
    shape, strides, span = list(T.shape), list(T.stride()), _SPAN.value
    axis = ragged_dim + len(shape) * (ragged_dim < 0)
    if len(shape) not in (2, 3) or len(block_shape) != len(shape) or not 0 <= axis < len(shape) - 1:
        raise ValueError("a ragged tensor and its block have two or three axes, and the last is not the ragged one")
    if shape[axis] > span:
        raise ValueError(f"the ragged axis has at most {span} rows, not {shape[axis]}")
    shape[axis], step = span, strides[axis]
    return TensorDescriptor(
        T, [_UNBOUNDED, _UNBOUNDED, *shape], [(1 << 64) // span - step, step, *strides], [1, 1, *block_shape]
    )


@jit
def to_ragged_indices(slice_off, slice_size, row):
    """The offsets along the two leading axes and the ragged one, for `row` of a slice."""
    return _SPAN, slice_off + slice_size, row + (_SPAN - slice_size)


@jit
def _offsets(slice_off, slice_size, coords, ragged_dim: tl.constexpr):
    axis: tl.constexpr = ragged_dim % len(coords)
    back, forward, row = to_ragged_indices(slice_off, slice_size, coords[axis])
    return (back, forward, *coords[:axis], row, *coords[axis + 1 :])


@jit
def load_ragged(TMA, slice_off, slice_size, coords, ragged_dim: tl.constexpr = 0):
    """The block at `coords` of the `slice_size` rows from `slice_off` on. Rows past those are zero."""
    return tl.reshape(TMA.load(_offsets(slice_off, slice_size, coords, ragged_dim)), TMA.block_shape[2:])


@jit
def store_ragged(TMA, slice_off, slice_size, coords, data, ragged_dim: tl.constexpr = 0):
    """Write the block at `coords` of a slice, but for the rows past its end."""
    TMA.store(_offsets(slice_off, slice_size, coords, ragged_dim), tl.reshape(data, TMA.block_shape))


@jit
def atomic_add_ragged(TMA, slice_off, slice_size, coords, data, ragged_dim: tl.constexpr = 0):
    """Add to the block at `coords` of a slice, but for the rows past its end."""
    TMA.atomic_add(_offsets(slice_off, slice_size, coords, ragged_dim), tl.reshape(data, TMA.block_shape))
