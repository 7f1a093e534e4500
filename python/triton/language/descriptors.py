"""Tensor descriptors: bounds-checked access to whole blocks of a strided tensor."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from . import dtypes
from .arithmetic import add, select
from .block_pointers import Indices, base_pointer, index_scalars
from .builder import current, intrinsic, named
from .casts import convert, reinterpret
from .constants import Shape, Tuple, base_value, choose, shown, static_ints, type_of
from .dtypes import int32, int64
from .promotion import fits, to_tensor
from .tensors import Constant, Operand, emit, tensor

_PADDINGS = {"zero": 1, "nan": 2}
_REDUCTIONS = {"add": 1, "min": 2, "max": 3, "and": 6, "or": 7, "xor": 8}
_ALIGNMENT = 16


class handle_type(dtypes.dtype):
    """The type of the IR value behind a descriptor."""

    def __new__(cls, block: dtypes.block_type) -> handle_type:
        self = object.__new__(cls)
        element = block.element_ty
        # The type carries the signedness that `tt.descriptor_reduce` needs.
        sign = ("s" if element._signed else "u") if element._integer else ""
        self.name, self.scalar = f"tensor_descriptor<{block}>", self
        self._mlir = (
            element._mlir and f"!tt.tensordesc<tensor<{'x'.join(map(str, block.shape))}x{sign}{element._mlir}>>"
        )
        return dtypes._interned.setdefault((cls, block), self)


def _int32_scalars(values: Indices, count: int, what: str) -> list[tensor]:
    scalars = index_scalars(values, count, what)
    if any(type(x) is Constant and not fits(x.value, int32) for x in scalars):
        raise ValueError(f"the {what} of a descriptor must fit in int32; add a larger offset to the base")
    return [convert(x, int32) for x in scalars]


def _atomic(kind: str) -> Callable[..., None]:
    floats = {"add": ("fp16", "bf16", "fp32"), "min": ("fp16", "bf16"), "max": ("fp16", "bf16")}.get(kind, ())

    def function(self: tensor_descriptor, offsets: Indices, value: Operand) -> None:
        element = self.dtype
        if not (element.int_bitwidth >= 32 if element._integer else element.name in floats):
            raise TypeError(f"a descriptor's atomic_{kind} does not support {element}; use tl.atomic_{kind}")
        self._write("tt.descriptor_reduce", offsets, value, f"kind = {_REDUCTIONS[kind]} : i32")

    return intrinsic(
        named(function, f"atomic_{kind}", f"Atomically combine `value` into the block at `offsets`, by {kind}.")
    )


class tensor_descriptor(base_value):
    """A tensor in global memory, read and written in blocks. Reads outside it are padded and writes are dropped."""

    __triton_aggregate__ = True
    block_type: Any = None

    def __init__(
        self,
        handle: int,
        shape: Iterable[tensor],
        strides: Iterable[tensor],
        block_type: dtypes.block_type,
        rounds_to_tf32: bool = False,
    ) -> None:
        self._value = tensor(handle, handle_type(block_type))
        self.shape, self.strides, self.block_type = Tuple(shape), Tuple(strides), block_type
        self._rounds_to_tf32: Operand = rounds_to_tf32

    def __repr__(self) -> str:
        return repr(self.type)

    @property
    def type(self) -> dtypes.tensor_descriptor_type:
        return dtypes.tensor_descriptor_type(self.block_type, type_of(self.shape), type_of(self.strides))

    @property
    def block_shape(self) -> Tuple:
        return Tuple(self.block_type.shape)

    @property
    def dtype(self) -> dtypes.dtype:
        return self.block_type.element_ty

    def _indices(self, offsets: Indices) -> list[tensor]:
        return _int32_scalars(offsets, len(self.block_shape), "offsets")

    def _write(self, name: str, offsets: Indices, value: Operand, attributes: str = "") -> None:
        value = convert(value, self.dtype)
        if value.dims != self.block_type.shape:
            raise ValueError(f"cannot write a {value} through a descriptor of {self.block_type} blocks")
        current().create(name, (self._value, value, *self._indices(offsets)), (), attributes)

    def _rounded(self, x: tensor) -> tensor:
        """To the nearest even tf32, if the host's descriptor asks for that."""
        if self._rounds_to_tf32 is False:
            return x
        bits = reinterpret(x, dtypes.uint32)
        nearest = reinterpret(add(bits, 0xFFF + (bits >> 13 & 1), False) & 0xFFFFE000, x.dtype)
        return select(to_tensor(self._rounds_to_tf32) & (x == x), nearest, x)

    @intrinsic
    def load(self, offsets: Indices) -> tensor:
        """Read the block whose first element is at `offsets`."""
        return self._rounded(emit("tt.descriptor_load", (self._value, *self._indices(offsets)), self.block_type))

    @intrinsic
    def store(self, offsets: Indices, value: Operand) -> None:
        """Write the block whose first element is at `offsets`."""
        self._write("tt.descriptor_store", offsets, value)

    atomic_add, atomic_min, atomic_max = map(_atomic, ("add", "min", "max"))
    atomic_and, atomic_or, atomic_xor = map(_atomic, ("and", "or", "xor"))

    def _rows(self, args: tuple[Operand, ...]) -> tuple[list[tensor], dtypes.dtype]:
        """The operands of a gather or scatter, and the type of the tile that it moves."""
        if len(args) != 2 or len((rows := to_tensor(args[0])).dims) != 1 or not rows.dtype._integer:
            raise ValueError("expected a 1-D tensor of row indices and one column offset")
        if len(self.block_shape) != 2 or self.block_shape[0] != 1:
            raise ValueError(f"gather and scatter need a descriptor whose block is one row, not {self.block_type}")
        indices = [convert(rows, int32), *_int32_scalars(args[1], 1, "column offsets")]
        return [self._value, *indices], dtypes.shaped(self.dtype, (*rows.dims, self.block_shape[1]))

    @intrinsic
    def gather(self, *args: Operand) -> tensor:
        """`gather(rows, column)`: read one single-row block for each index in `rows`."""
        return self._rounded(emit("tt.descriptor_gather", *self._rows(args)))

    @intrinsic
    def scatter(self, value: Operand, *args: Operand) -> None:
        """`scatter(value, rows, column)`: write each row of `value` at its index in `rows`."""
        operands, tile = self._rows(args)
        value = convert(value, self.dtype)
        if value.type is not tile:
            raise ValueError(f"these rows need a {tile}, not a {value}")
        current().create("tt.descriptor_scatter", (*operands, value))


@intrinsic
def make_tensor_descriptor(
    base: tensor, shape: Indices, strides: Indices, block_shape: Shape, padding_option: str = "zero"
) -> tensor_descriptor:
    """Describe a tensor of one to five axes, to be accessed in blocks of `block_shape`.

    The last stride must be 1. The base and the other strides must be multiples of 16 bytes.
    """
    element = base_pointer(base).dtype.element_ty
    block = dtypes.block_type(element, static_ints(block_shape, "a size of the block"))
    rank = len(block.shape)
    if rank > 5:
        raise ValueError(f"a descriptor has at most 5 axes, not {rank}")
    if block.shape[-1] * max(element.itemsize, 1) < _ALIGNMENT:
        raise ValueError(f"Descriptor block shape must have at least 16 bytes along its last axis, unlike {block}")
    sizes = _int32_scalars(shape, rank, "sizes")
    steps = [convert(x, int64) for x in index_scalars(strides, rank, "strides")]
    if type(steps[-1]) is not Constant or steps[-1].value != 1:
        raise ValueError("the last stride of a descriptor must be the constant 1")
    if padding_option == "nan" and not element._floating:
        raise ValueError('padding_option="nan" needs a floating-point tensor; use "zero"')
    attributes = f"padding = {choose(_PADDINGS, padding_option, 'padding_option')} : i32"
    value = emit("tt.make_tensor_descriptor", (base, *sizes, *steps), handle_type(block), attributes)
    return tensor_descriptor(value.handle, sizes, steps, block)


def _descriptor(desc: object) -> tensor_descriptor:
    if not isinstance(desc, tensor_descriptor):
        raise TypeError(f"expected a tensor descriptor, not {shown(desc)}; make one with tl.make_tensor_descriptor")
    return desc


@intrinsic
def load_tensor_descriptor(desc: tensor_descriptor, offsets: Indices) -> tensor:
    """The same as `desc.load(offsets)`."""
    return _descriptor(desc).load(offsets)


@intrinsic
def store_tensor_descriptor(desc: tensor_descriptor, offsets: Indices, value: Operand) -> None:
    """The same as `desc.store(offsets, value)`."""
    _descriptor(desc).store(offsets, value)
