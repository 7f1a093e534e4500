"""Waiting for memory to take a value."""

from __future__ import annotations

from .atomics import atomic_load
from .builder import current
from .casts import convert
from .dtypes import int1, int64
from .external import inline_asm_elementwise
from .memory import align_with_pointer, checked_pointer
from .reductions import max
from .shapes import arange, stretched
from .tensors import TRUE, Operand, block_argument, emit_many, method, tensor


def _program_time() -> tensor:
    """The GPU's clock, as one value for the whole program, so that it may decide whether a barrier runs."""
    threads = arange(0, current().options.num_warps * 32)
    return max(inline_asm_elementwise("mov.u64 $0, %globaltimer;", "=l,r", [threads], int64, is_pure=False, pack=1))


@method
def atomic_poll(
    pointer: tensor,
    expected_value: Operand,
    sem: str | None = None,
    scope: str | None = None,
    timeout_ns: Operand | None = None,
) -> tensor:
    """Wait until each address has held `expected_value`, or for `timeout_ns`. Returns which of them have.

    Each is read at least once, as `atomic_load` does with this `sem` and `scope`.
    """
    element = checked_pointer(pointer, "atomic_poll", writes=False).dtype.element_ty
    if not element._integer:
        raise TypeError(f"atomic_poll compares integers, not {element}")
    pointer, expected = align_with_pointer(pointer, convert(expected_value, element))
    builder, waiting = current(), stretched(TRUE, pointer.dims)
    start = None if timeout_ns is None else _program_time()

    trip, between = builder.native.new_block(), builder.native.new_block()
    with builder.inside(trip):
        pending = block_argument(trip, waiting.type)
        pending &= atomic_load(pointer, pending, sem, scope) != expected
        goes_on = convert(max(pending), int1) if pointer.dims else pending
        if start is not None and timeout_ns is not None:
            goes_on &= _program_time() - start < convert(timeout_ns, int64)
        builder.create("scf.condition", [goes_on, pending])
    with builder.inside(between):
        builder.create("scf.yield", [block_argument(between, waiting.type)])
    return ~emit_many("scf.while", [waiting], [waiting.type], regions=[trip, between])[0]
