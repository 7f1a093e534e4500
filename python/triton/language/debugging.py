"""Asserts and prints, at compile time and on the device."""

from __future__ import annotations

from typing import TextIO

from .arithmetic import check, logical_not
from .builder import current, intrinsic, mlir_bool, quoted
from .casts import convert
from .constants import shown, unwrap
from .dtypes import float32, int1
from .promotion import to_tensor
from .tensors import Operand, known, tensor


class StaticAssertionError(AssertionError):
    """A `static_assert` failed."""


@intrinsic
def static_print(
    *values: object, sep: str = " ", end: str = "\n", file: TextIO | None = None, flush: bool = False
) -> None:
    """Print while the kernel is compiled. A tensor shows as its type and shape."""
    print(*values, sep=sep, end=end, file=file, flush=flush)


@intrinsic
def static_assert(cond: object, msg: str = "") -> None:
    """Refuse to compile the kernel unless `cond`, which must be known at compile time, holds."""
    cond = known(cond)
    if isinstance(cond, tensor):
        raise TypeError(f"static_assert cannot test a run-time {cond}; use tl.device_assert")
    if not cond:
        raise StaticAssertionError(f"static assertion failed: {msg}" if msg else "static assertion failed")


@intrinsic
def device_assert(cond: object, msg: str = "", mask: Operand | None = None) -> None:
    """In debug mode, stop the kernel with `msg` if `cond` is false anywhere that `mask` is true."""
    if not current().checks_asserts:
        return
    holds = convert(cond, int1) if isinstance(cond, tensor) else to_tensor(bool(cond))
    check(holds if mask is None else holds | logical_not(mask), str(msg))


@intrinsic
def expect_zero(x: Operand, mask: Operand) -> tensor:
    """`x` itself. In debug mode, the kernel stops unless it is zero wherever `mask` is true."""
    x = to_tensor(x)
    device_assert(x == 0, "expect_zero was given a value that is not zero", mask)
    return x


@intrinsic
def device_print(prefix: str, *args: Operand, hex: bool = False) -> None:
    """Print `prefix` and each element of `args` from the running kernel, in hexadecimal if `hex` is set."""
    if not isinstance(prefix, str):
        raise TypeError('the first argument of device_print is a label: write tl.device_print("x", x)')
    if others := [arg for arg in map(unwrap, args) if not isinstance(arg, tensor | int | float)]:
        raise TypeError(f"a running kernel prints tensors and numbers; show {shown(others[0])} with tl.static_print")
    values = [to_tensor(arg) for arg in args]
    if not hex:
        values = [convert(x, float32) if x.dtype.is_fp8() else x for x in values]
    if values:
        label = prefix.removesuffix(" ").removesuffix(":")
        prefix = f"{label}: " if not label or label.startswith(" ") else f" {label}: "
    signs = ": " + ", ".join(str(int(x.dtype._signed)) for x in values) if values else ""
    current().create(
        "tt.print", values, (), f"prefix = {quoted(prefix)}, hex = {mlir_bool(hex)}, isSigned = array<i32{signs}>"
    )
