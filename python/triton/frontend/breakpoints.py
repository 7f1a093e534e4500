"""`breakpoint()`: the kernel prints its variables in a form that `triton.sim.debugger` reads, and stops."""

from __future__ import annotations

import json
from collections.abc import Iterator

from ..language.builder import current, intrinsic
from ..language.casts import convert
from ..language.debugging import device_print
from ..language.dtypes import bfloat16, float32, int32, uint64
from ..language.external import inline_asm_elementwise
from ..language.memory import debug_barrier
from ..language.tensors import tensor
from .frame import Undefined

_STOP = "{ .reg .pred %first; mov.u32 $0, %tid.x; setp.eq.u32 %first, $0, 0; @%first brkpt; }"


def _describe(value: object, tensors: list[tensor]) -> object:
    if isinstance(value, tensor):
        is_unknown_to_numpy = value.dtype is bfloat16 or value.dtype.is_fp8()
        value = convert(value, uint64 if value.dtype.is_ptr() else float32 if is_unknown_to_numpy else value.dtype)
        tensors.append(value)
        return {"type": value.dtype.name, "shape": value.dims}
    if isinstance(value, tuple):
        return [_describe(member, tensors) for member in value]
    return value if value is None or type(value) in (bool, int, float, str) else f"<{type(value).__name__}>"


def _live(names: dict[str, object]) -> Iterator[tuple[str, object]]:
    return ((name, value) for name, value in names.items() if name.isidentifier() and type(value) is not Undefined)


@intrinsic
def breakpoint() -> None:
    builder = current()
    if builder.region:
        raise ValueError(f"breakpoint cannot be used inside {builder.region}, which only some threads run")
    frame = builder.tracer.trace.frame  # type: ignore[attr-defined]
    tensors: list[tensor] = []
    variables = {name: _describe(value, tensors) for name, value in _live(frame.names)}
    place = frame.call_chain(builder.node)[-1]
    for number, value in enumerate(tensors):
        device_print(f"\x01{number}", value, hex=True)
    device_print(f"\x01stop {json.dumps([place.file, place.line, frame.function.__name__, variables]).encode().hex()}")
    debug_barrier()
    inline_asm_elementwise(_STOP, "=r", [], int32, is_pure=False, pack=1)
    debug_barrier()
