"""What the simulator's checks add to a kernel. `docs/checks.md` describes them."""

from __future__ import annotations

from .arithmetic import select
from .builder import current, quoted
from .casts import convert, reinterpret
from .dtypes import get_int_dtype, int32, int64
from .tensors import emit, tensor


def is_checked(name: str) -> bool:
    return name in current().options.simulator_checks


def access_marks(*, is_store: bool = False) -> str:
    """Further attributes of an access to memory, which later passes act on."""
    return ", tt.check_offsets" * is_checked("overflow") + ", tt.check_scatter" * (is_store and is_checked("races"))


def undefined_unless(condition: tensor, value: tensor, reason: str) -> tensor:
    """`value` with zeros where `condition` is false, which the simulator follows as undefined."""
    builder = current()
    # The comment keeps the markers of two lines from being merged.
    text = f"{{ .reg .b32 %undefined_{reason}; mov.b32 $0, %undefined_{reason}; }} // {builder.steps}"
    attributes = f'asm_string = {quoted(text)}, constraints = "=r", pure = true, packed_element = 1 : i32'
    marker, element = emit("tt.elementwise_inline_asm", (), int32, attributes), value.dtype
    if element.is_ptr():
        return select(condition, value, convert(convert(marker, int64), element))
    bits = convert(marker, get_int_dtype(max(element.primitive_bitwidth, 8), signed=True))
    return select(condition, value, reinterpret(bits, element) if element._floating else convert(bits, element))
