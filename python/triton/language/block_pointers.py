"""Block pointers: a window on a strided tensor, which becomes a tile of plain pointers at each access."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from .arithmetic import add, mul, where
from .builder import intrinsic, must_use_result
from .casts import convert
from .constants import Shape, Tuple, base_value, choose, shown, static_ints
from .dtypes import block_type, int32, int64, pointer_type
from .promotion import to_tensor
from .shapes import arange, expand_dims, normal_axis
from .tensors import Operand, method, tensor

#: An integer scalar for each axis.
Indices = Operand | tuple[Operand, ...]

PADDINGS = {"": None, None: None, "zero": 0, "nan": float("nan")}


def index_scalars(values: Indices, count: int, what: str) -> list[tensor]:
    """One integer scalar for each of `count` axes."""
    scalars = [to_tensor(value) for value in (values if isinstance(values, tuple) else (values,))]
    if len(scalars) != count:
        raise ValueError(f"expected {count} {what}, one for each axis of the block, but got {len(scalars)}")
    for scalar in scalars:
        if scalar.dims or not scalar.dtype._integer:
            raise TypeError(f"{what} must be integer scalars, not {scalar}")
    return scalars


def base_pointer(base: object) -> tensor:
    if not (isinstance(base, tensor) and base.dtype.is_ptr() and not base.dims):
        raise TypeError(f"the base must be one pointer, not {shown(base)}")
    return base


class Parent:
    """The tensor that a block pointer moves over.

    Loops and branches rarely change it, so the tracer treats it as a compile-time value, which keeps unit strides and
    32-bit sizes visible. If they do change it, it is replaced by `loosened()`.
    """

    def __init__(self, base: tensor, shape: Sequence[tensor], strides: Sequence[tensor]) -> None:
        self.parts = (base, shape, strides)

    def loosened(self) -> Tuple:
        base, shape, strides = self.parts
        return Tuple((base, *(Tuple(convert(x, int64) for x in group) for group in (shape, strides))))


class BlockPointer(base_value):
    """What `tl.make_block_ptr` returns."""

    __triton_aggregate__ = True

    def __init__(self, parent: Parent | Tuple, offsets: Tuple, type: pointer_type) -> None:
        self.parent, self.offsets, self.type = parent, offsets, type

    def __repr__(self) -> str:
        return f"block {self.type}"

    @property
    def dtype(self) -> pointer_type:
        return self.type

    @property
    def block_shape(self) -> tuple[int, ...]:
        return self.type.element_ty.shape

    def _parts(self) -> Any:
        return self.parent.parts if isinstance(self.parent, Parent) else self.parent

    def _where(self, condition: tensor, other: object) -> BlockPointer:
        """`tl.where(condition, self, other)`."""
        if condition.dims or not isinstance(other, BlockPointer) or other.type is not self.type:
            raise TypeError(f"tl.where chooses between a {self} and another of that type, by a scalar condition")

        def pick(a: Any, b: Any) -> Any:
            return where(condition, a, b) if isinstance(a, tensor) else Tuple(map(pick, a, b))

        parent = self.parent if self.parent is other.parent else Parent(*pick(self._parts(), other._parts()))
        return BlockPointer(parent, pick(self.offsets, other.offsets), self.type)

    def padding(self, option: str) -> float | None:
        if option == "nan" and not self.type.element_ty.scalar._floating:
            raise ValueError('padding_option="nan" needs a floating-point tensor; use "zero"')
        return choose(PADDINGS, option, "padding_option")

    def elements(self, boundary_check: Shape | None) -> tuple[tensor, tensor | None]:
        """The pointers of the block, and the mask that keeps the checked axes inside the tensor, if any."""
        base, shape, strides = self._parts()
        rank = len(self.block_shape)
        checked = {
            normal_axis(axis, rank) for axis in static_ints(() if boundary_check is None else boundary_check, "an axis")
        }
        corner: Any = 0
        within: Any = 0
        mask = None
        for axis, (count, offset) in enumerate(zip(self.block_shape, self.offsets, strict=True)):
            steps = expand_dims(arange(0, count), tuple(other for other in range(rank) if other != axis))
            stride = convert(strides[axis], int64)
            corner = corner + mul(offset, stride)
            within = within + mul(steps, stride)
            if axis in checked:
                index = add(offset, steps, False)
                limit = shape[axis] if shape[axis].dtype is int32 else convert(shape[axis], int64)
                inside = (index >= 0) & (index < limit)
                mask = inside if mask is None else mask & inside
        # The tile of offsets is the same on every trip of a loop; only the scalar corner moves.
        return base + corner + within, mask


@intrinsic
def make_block_ptr(
    base: tensor, shape: Indices, strides: Indices, offsets: Indices, block_shape: Shape, order: Shape
) -> BlockPointer:
    """A pointer to the block of `block_shape` at `offsets` in a tensor. `order` lists the axes, fastest first."""
    base = base_pointer(base)
    block = block_type(base.dtype.element_ty, static_ints(block_shape, "a size of the block"))
    rank = len(block.shape)
    if sorted(static_ints(order, "an axis")) != list(range(rank)):
        raise ValueError(f"order must name each of the {rank} axes once")
    parent = Parent(base, index_scalars(shape, rank, "sizes"), index_scalars(strides, rank, "strides"))
    return BlockPointer(parent, _offsets(offsets, rank), pointer_type(block, const=base.dtype.const))


def _offsets(values: Indices, rank: int) -> Tuple:
    offsets = index_scalars(values, rank, "offsets")
    if any(offset.dtype.int_bitwidth > 32 for offset in offsets):
        raise TypeError("the offsets of a block pointer are 32-bit; add a larger one to the base, or use .to(tl.int32)")
    return Tuple(convert(offset, int32) for offset in offsets)


@must_use_result("tl.advance returns a new block pointer: write `pointer = tl.advance(pointer, ...)`.")
@method
def advance(base: BlockPointer, offsets: Indices) -> BlockPointer:
    """A block pointer moved by `offsets` elements."""
    if not isinstance(base, BlockPointer):
        raise TypeError(f"advance needs a block pointer, not {shown(base)}; move plain pointers with +")
    moves = _offsets(offsets, len(base.offsets))
    return BlockPointer(
        base.parent, Tuple(add(a, b, False) for a, b in zip(base.offsets, moves, strict=True)), base.type
    )


BlockPointer.advance = advance  # type: ignore[attr-defined]
