"""Element-wise mathematical functions: `tl.math`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from . import arithmetic
from .builder import current, intrinsic, named
from .casts import convert, reinterpret
from .dtypes import dtype, float32, float64, uint8
from .external import inline_asm_elementwise
from .promotion import element_of, promote, promote_all, promote_weakly, to_tensor
from .shapes import aligned, full
from .tensors import Constant, Operand, emit, known, method, tensor


def _operands(function: str, allowed: tuple[dtype, ...], *operands: Operand) -> list[tensor]:
    element = element_of(operands[0])
    for operand in operands[1:]:
        element = promote(element, element_of(operand))
    if element not in allowed:
        raise TypeError(
            f"{function} takes {' or '.join(map(str, allowed))}, not {element}; convert with .to({allowed[0]!r})"
        )
    return aligned(*(convert(operand, element) for operand in operands))


def _unary(
    name: str, summary: str, operation: str = "", allowed: tuple[dtype, ...] = (float32, float64)
) -> Callable[[Operand], tensor]:
    def function(x: Operand) -> tensor:
        (x,) = _operands(name, allowed, x)
        return emit(operation or f"math.{name}", (x,), x.type)

    return method(named(function, name, f"{summary}, element by element."))


exp = _unary("exp", "e to the power `x`")
exp2 = _unary("exp2", "Two to the power `x`")
log = _unary("log", "The natural logarithm")
log2 = _unary("log2", "The logarithm to base two")
cos = _unary("cos", "The cosine")
sin = _unary("sin", "The sine")
erf = _unary("erf", "The error function")
floor = _unary("floor", "The nearest whole number at or below `x`")
ceil = _unary("ceil", "The nearest whole number at or above `x`")
sqrt = _unary("sqrt", "The fast, approximate square root")
rsqrt = _unary("rsqrt", "The fast, approximate reciprocal of the square root")
sqrt_rn = _unary("sqrt_rn", "The correctly rounded square root", "tt.precise_sqrt", (float32,))


@method
def abs(x: Operand) -> tensor:
    """The absolute value, element by element."""
    x = to_tensor(x)
    element = x.dtype
    if element.is_fp8():
        return reinterpret(reinterpret(x, uint8) & 0x7F, element)
    if element.is_ptr():
        raise TypeError(f"abs takes numbers, not {element}")
    if element.is_int_unsigned():
        return x
    if type(x) is Constant and element._integer:
        return arithmetic.sub(0, x, False) if x.value < 0 else x
    return emit("math.absf" if element._floating else "math.absi", (x,), x.type)


@intrinsic
def div_rn(x: Operand, y: Operand) -> tensor:
    """The correctly rounded quotient of fp32 values."""
    x, y = _operands("div_rn", (float32,), x, y)
    return emit("tt.precise_divf", (x, y), x.type)


@intrinsic
def fdiv(x: Operand, y: Operand, ieee_rounding: bool = False, approx: bool = False) -> tensor:
    """The quotient of floats, which for fp32 is approximate unless `ieee_rounding` is set.

    `approx` takes a faster division, for fp32 divisors of a magnitude from 2**-126 to 2**126.
    """
    element = promote_weakly(x, y)
    if not element._floating:
        raise TypeError(f"fdiv takes floats, not {element_of(x)} and {element_of(y)}; use / on integers")
    if current().keeps_narrow_types and element.primitive_bitwidth < 32:
        element = float32
    if approx:
        if ieee_rounding or element is not float32:
            raise ValueError("approx is for fp32 operands, and not with ieee_rounding")
        operands = [convert(x, float32), convert(y, float32)]
        return inline_asm_elementwise("div.approx.f32 $0, $1, $2;", "=f,f,f", operands, float32, is_pure=True, pack=1)
    if ieee_rounding and element is not float64:
        return convert(div_rn(convert(x, float32), convert(y, float32)), element)
    return convert(arithmetic.apply("/", x, y, float64 if element is float64 else float32), element)


@intrinsic
def fma(x: Operand, y: Operand, z: Operand) -> tensor:
    """`x * y + z`, rounded once."""
    element = promote_all(x, y, z)
    x, y, z = aligned(*(convert(operand, element) for operand in (x, y, z)))
    return emit("math.fma", (x, y, z), x.type) if element.is_standard_floating() else x * y + z


@intrinsic
def umulhi(x: Operand, y: Operand) -> tensor:
    """The upper half of the full product of two 32- or 64-bit integers, taken as unsigned."""
    element = promote(element_of(x), element_of(y))
    if not element._integer or element.int_bitwidth < 32:
        raise TypeError(f"umulhi takes 32- or 64-bit integers, not {element}")
    x, y = arithmetic.unified(x, y, element)
    return emit("tt.mulhiui", (x, y), x.type)


@method
def sigmoid(x: Operand) -> tensor:
    """`1 / (1 + exp(-x))`, element by element."""
    (x,) = _operands("sigmoid", (float32, float64), x)
    return 1 / (1 + exp(-x))


@method
def cdiv(x: Operand, div: Operand) -> tensor:
    """`x / div` rounded up, for integers that are not negative."""
    return to_tensor((x + (div - 1)) // div)


def power(x: Any, exponent: Any) -> Any:
    """The `**` operator, where an operand is a tensor."""
    if not isinstance(known(x), tensor) and not isinstance(known(exponent), tensor):
        value = known(x) ** known(exponent)
        return convert(value, promote(promote(element_of(x), element_of(exponent)), element_of(value)))
    exponent = known(exponent)
    if type(exponent) is not int or exponent < 0:
        raise TypeError("** on a tensor needs a constant exponent of 0, 1, 2, ...; use libdevice.pow or tl.exp2")
    if exponent == 0:
        return full(x.dims, 1, x.dtype)
    result = x
    for bit in bin(exponent)[3:]:
        result = result * result * x if bit == "1" else result * result
    return result
