"""Loads and stores."""

from __future__ import annotations

import math

from .block_pointers import BlockPointer
from .builder import current, intrinsic, mlir_bool
from .casts import convert
from .checks import access_marks, is_checked, undefined_unless
from .constants import Shape, choose, shown
from .dtypes import int1, int8, pointer_type, shaped
from .promotion import to_tensor
from .shapes import aligned, common_dims, reshaped
from .tensors import Constant, Operand, emit, method, size, tensor

_LOAD_CACHE = {"": 1, None: 1, ".ca": 2, ".cg": 3, ".cs": 5, ".cv": 7}
_STORE_CACHE = {"": 1, None: 1, ".cg": 3, ".wb": 4, ".cs": 5, ".wt": 6}
_EVICTION = {"": 1, None: 1, "evict_normal": 1, "evict_first": 2, "evict_last": 3}


def checked_pointer(pointer: object, function: str, writes: bool) -> tensor:
    if not (isinstance(pointer, tensor) and pointer.dtype.is_ptr()):
        raise TypeError(
            f"{function} needs pointers, not {shown(pointer)}; add offsets to a tensor argument of the kernel"
        )
    if writes and pointer.dtype.const:
        raise TypeError(f"Cannot store to a constant pointer with {function}; remove its tl.const annotation")
    return pointer


def checked_mask(mask: Operand | None) -> list[tensor]:
    """The mask as a list of no or one boolean tensor."""
    if mask is None:
        return []
    mask = to_tensor(mask)
    if mask.dtype is not int1:
        raise TypeError(f"a mask must be boolean, not {mask.dtype}; compare it with 0")
    return [mask]


def align_with_pointer(pointer: tensor, *operands: tensor) -> list[tensor]:
    """Broadcast the operands of a write. A lone pointer takes a lone value, since many would race."""
    if not pointer.dims:
        for operand in operands:
            if size(operand) > 1:
                raise ValueError(f"a scalar pointer cannot be written with a {operand}; add offsets to the pointer")
        return [pointer, *(reshaped(operand, ()) for operand in operands)]
    return aligned(pointer, *operands)


def _refuse_shared_addresses(pointer: tensor, value: tensor, mask: list[tensor]) -> None:
    """Several values for one address would race, unless a mask can pick among them."""
    told_apart = common_dims(pointer.dims, mask[0].dims) if mask else pointer.dims
    if type(value) is not Constant and math.prod(common_dims(told_apart, value.dims)) > math.prod(told_apart):
        raise ValueError(
            f"cannot store a {value} through pointers of shape {list(pointer.dims)}, as several of its elements "
            "would go to each address; give both the same shape"
        )


def is_always_true(mask: tensor) -> bool:
    return type(mask) is Constant and bool(mask.value)


def as_bytes(pointer: tensor) -> tensor:
    """Booleans are bytes in memory."""
    if pointer.dtype.element_ty is not int1:
        return pointer
    return convert(pointer, pointer_type(int8, pointer.dtype.address_space))


def _policies(caches: dict[str | None, int], cache_modifier: str, eviction_policy: str) -> str:
    cache = choose(caches, cache_modifier, "cache_modifier")
    return f"cache = {cache} : i32, evict = {choose(_EVICTION, eviction_policy, 'eviction_policy')} : i32"


@intrinsic
def load(
    pointer: tensor | BlockPointer,
    mask: Operand | None = None,
    other: Operand | None = None,
    boundary_check: Shape = (),
    padding_option: str = "",
    cache_modifier: str = "",
    eviction_policy: str = "",
    volatile: bool = False,
) -> tensor:
    """Read memory.

    Through pointers, elements whose `mask` is false are not read and hold `other`. Through a block pointer, the axes
    in `boundary_check` are kept inside the tensor and padded with `padding_option`, "zero" or "nan".
    """
    has_undefined_lanes = mask is not None and other is None
    if isinstance(pointer, BlockPointer):
        if mask is not None or other is not None:
            raise ValueError("a block pointer takes boundary_check and padding_option, not mask and other")
        other = pointer.padding(padding_option)
        pointer, mask = pointer.elements(boundary_check)
    elif boundary_check or padding_option:
        raise ValueError("boundary_check and padding_option are for block pointers; use mask and other")
    elif mask is None and other is not None:
        raise ValueError("`other` fills the elements that `mask` leaves out, so it cannot be given without a mask")
    element = checked_pointer(pointer, "load", writes=False).dtype.element_ty
    pointer = as_bytes(pointer)
    stored = pointer.dtype.element_ty
    operands = [pointer, *checked_mask(mask)]
    if mask is not None and other is not None:
        operands.append(convert(convert(other, element), stored))
    operands = aligned(*operands)
    if len(operands) > 1 and is_always_true(operands[1]):
        del operands[1:]
    attributes = (
        f"{_policies(_LOAD_CACHE, cache_modifier, eviction_policy)}, isVolatile = {mlir_bool(volatile)}, "
        f"operandSegmentSizes = array<i32: 1, {int(len(operands) > 1)}, {int(len(operands) > 2)}>{access_marks()}"
    )
    loaded = emit("tt.load", operands, shaped(stored, operands[0].dims), attributes)
    if has_undefined_lanes and len(operands) > 1 and is_checked("undefined"):
        loaded = undefined_unless(operands[1], loaded, "lane")
    return convert(loaded, element)


@method
def store(
    pointer: tensor | BlockPointer,
    value: Operand,
    mask: Operand | None = None,
    boundary_check: Shape = (),
    cache_modifier: str = "",
    eviction_policy: str = "",
) -> None:
    """Write `value`, converted to the pointers' element type, where `mask` is true or `boundary_check` passes."""
    if isinstance(pointer, BlockPointer):
        if mask is not None:
            raise ValueError("a block pointer takes boundary_check, not mask")
        if isinstance(value, tensor) and size(value) > 1 and value.dims != pointer.block_shape:
            raise ValueError(f"cannot store a {value} through a block pointer of shape {list(pointer.block_shape)}")
        pointer, mask = pointer.elements(boundary_check)
    elif boundary_check:
        raise ValueError("boundary_check is for block pointers; use mask")
    element = checked_pointer(pointer, "store", writes=True).dtype.element_ty
    pointer = as_bytes(pointer)
    value = convert(convert(value, element), pointer.dtype.element_ty)
    masks = checked_mask(mask)
    operands = align_with_pointer(pointer, value, *masks)
    _refuse_shared_addresses(pointer, value, masks)
    if len(operands) > 2 and is_always_true(operands[2]):
        del operands[2]
    attributes = _policies(_STORE_CACHE, cache_modifier, eviction_policy) + access_marks(is_store=True)
    current().create("tt.store", operands, (), attributes)


BlockPointer.store = store  # type: ignore[attr-defined]


@intrinsic
def debug_barrier() -> None:
    """Wait for all threads of the program, and make their earlier memory accesses visible to each other."""
    builder = current()
    if builder.region:
        raise ValueError(f"debug_barrier cannot be used inside {builder.region}, which only some threads run")
    builder.create("gpu.barrier", ())
