"""Atomic accesses."""

from __future__ import annotations

from collections.abc import Callable

from .arithmetic import select
from .builder import named
from .casts import convert, reinterpret
from .checks import access_marks
from .constants import choose
from .dtypes import dtype, get_int_dtype, pointer_type
from .memory import align_with_pointer, as_bytes, checked_mask, checked_pointer
from .tensors import TRUE, Operand, emit, method, tensor

_SEMANTICS = {None: 4, "": 4, "relaxed": 1, "acquire": 2, "release": 3, "acq_rel": 4}
_SCOPES = {None: 1, "": 1, "gpu": 1, "cta": 2, "sys": 3}
_KINDS = {"and": 1, "or": 2, "xor": 3, "add": 4, "fadd": 5, "max": 6, "min": 7, "umax": 8, "umin": 9, "xchg": 10}
_KINDS |= {"load": 11, "store": 12}


def _ordering(sem: str | None, scope: str | None) -> str:
    text = f"sem = {choose(_SEMANTICS, sem, 'sem')} : i32, scope = {choose(_SCOPES, scope, 'scope')} : i32"
    return text + ", tt.explicit_sem" * bool(sem) + access_marks()


def _element(pointer: tensor, kind: str) -> dtype:
    element = checked_pointer(pointer, f"atomic_{kind}", writes=True).dtype.element_ty
    narrow_too = kind == "cas" or (kind == "add" and element._floating)
    if element.is_ptr() or element.primitive_bitwidth < (16 if narrow_too else 32):
        raise TypeError(f"atomic_{kind} does not support {element}; keep the data in a 32- or 64-bit type that it does")
    return element


def _update(kind: str, pointer: tensor, value: tensor, mask: tensor, ordering: str) -> tensor:
    return emit(
        "tt.atomic_rmw", (pointer, value, mask), value.type, f"atomic_rmw_op = {_KINDS[kind]} : i32, {ordering}"
    )


def _update_floats(kind: str, pointer: tensor, value: tensor, mask: tensor, ordering: str) -> tensor:
    if kind == "add":
        return _update("fadd", pointer, value, mask, ordering)
    integer = get_int_dtype(value.dtype.primitive_bitwidth, signed=True)
    pointer, bits = convert(pointer, pointer_type(integer)), reinterpret(value, integer)
    if kind not in ("max", "min"):
        return reinterpret(_update(kind, pointer, bits, mask, ordering), value.dtype)
    # Floats order as signed integers where their sign is clear, and backwards as unsigned ones where it is set.
    negative = bits < 0
    if_clear = _update(kind, pointer, bits, mask & ~negative, ordering)
    if_set = _update("umin" if kind == "max" else "umax", pointer, bits, mask & negative, ordering)
    return reinterpret(select(negative, if_set, if_clear), value.dtype)


def _atomic(kind: str, effect: str) -> Callable[..., tensor]:
    def function(
        pointer: tensor, val: Operand, mask: Operand | None = None, sem: str | None = None, scope: str | None = None
    ) -> tensor:
        element, ordering = _element(pointer, kind), _ordering(sem, scope)
        pointer, val, mask = align_with_pointer(pointer, convert(val, element), *(checked_mask(mask) or [TRUE]))
        if element._floating and kind != "xchg":
            return _update_floats(kind, pointer, val, mask, ordering)
        is_unsigned_extreme = kind in ("max", "min") and not element._signed
        return _update(f"u{kind}" if is_unsigned_extreme else kind, pointer, val, mask, ordering)

    doc = f"""Atomically {effect} where `mask` is true, and return the old values.

    `sem` is "acq_rel" (the default), "acquire", "release" or "relaxed"; `scope` is "gpu" (the default), "cta" or "sys".
    """
    return method(named(function, f"atomic_{kind}", doc))


atomic_add = _atomic("add", "add `val` to memory")
atomic_max = _atomic("max", "raise memory to at least `val`")
atomic_min = _atomic("min", "lower memory to at most `val`")
atomic_and = _atomic("and", "and `val` into memory")
atomic_or = _atomic("or", "or `val` into memory")
atomic_xor = _atomic("xor", "xor `val` into memory")
atomic_xchg = _atomic("xchg", "replace memory with `val`")


@method
def atomic_cas(pointer: tensor, cmp: Operand, val: Operand, sem: str | None = None, scope: str | None = None) -> tensor:
    """Atomically write `val` where memory has the bits of `cmp`, and return the old values."""
    element = _element(pointer, "cas")
    operands = align_with_pointer(pointer, convert(cmp, element), convert(val, element))
    return emit("tt.atomic_cas", operands, operands[1].type, _ordering(sem, scope))


def _transfer(
    kind: str, pointer: tensor, value: Operand, mask: Operand | None, sem: str | None, scope: str | None
) -> tensor:
    strongest = "acquire" if kind == "load" else "release"
    sem = choose({None: strongest, strongest: strongest, "relaxed": "relaxed"}, sem, f"the sem of atomic_{kind}")
    element = checked_pointer(pointer, f"atomic_{kind}", writes=kind == "store").dtype.element_ty
    if element.is_ptr():
        raise TypeError(f"atomic_{kind} does not support {element}; keep addresses as int64")
    pointer = as_bytes(pointer)
    stored = convert(convert(value, element), pointer.dtype.element_ty)
    pointer, stored, mask = align_with_pointer(pointer, stored, *(checked_mask(mask) or [TRUE]))
    return convert(_update(kind, pointer, stored, mask, _ordering(sem, scope)), element)


@method
def atomic_load(
    pointer: tensor, mask: Operand | None = None, sem: str | None = None, scope: str | None = None
) -> tensor:
    """Atomically read memory where `mask` is true. `sem` is "acquire" (the default) or "relaxed"."""
    return _transfer("load", pointer, 0, mask, sem, scope)


@method
def atomic_store(
    pointer: tensor, val: Operand, mask: Operand | None = None, sem: str | None = None, scope: str | None = None
) -> None:
    """Atomically write `val` where `mask` is true. `sem` is "release" (the default) or "relaxed"."""
    _transfer("store", pointer, val, mask, sem, scope)
