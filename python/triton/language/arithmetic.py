"""The operators of tensors, and the element-wise functions that follow the same promotion rules."""

from __future__ import annotations

import enum
import operator
from collections.abc import Callable
from typing import TypeGuard

from .builder import current, intrinsic, quoted
from .casts import convert
from .constants import unwrap
from .dtypes import bfloat16, dtype, float32, float64, get_int_dtype, int1, int32, int64, shaped, uint64
from .promotion import element_of, fits, promote_all, promote_weakly, to_tensor, wrapped
from .shapes import aligned, common_dims, stretched
from .tensors import Constant, Operand, emit, method, tensor

Operator = Callable[[Operand, Operand], tensor]


class PropagateNan(enum.Enum):
    """Whether `minimum`, `maximum` and `clamp` return a NaN operand (ALL) or the other one (NONE)."""

    NONE = 0
    ALL = 0xFFFF


def _quotient(a: int, b: int) -> int:
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


# symbol: (operation on signed integers, on unsigned integers, on floats, on Python integers)
_OPERATIONS: dict[str, tuple[str, str, str, Callable[[int, int], int]]] = {
    "+": ("arith.addi", "arith.addi", "arith.addf", operator.add),
    "-": ("arith.subi", "arith.subi", "arith.subf", operator.sub),
    "*": ("arith.muli", "arith.muli", "arith.mulf", operator.mul),
    "/": ("", "", "arith.divf", _quotient),
    "//": ("arith.divsi", "arith.divui", "", _quotient),
    "%": ("arith.remsi", "arith.remui", "arith.remf", lambda a, b: a - b * _quotient(a, b)),
    "&": ("arith.andi", "arith.andi", "", operator.and_),
    "|": ("arith.ori", "arith.ori", "", operator.or_),
    "^": ("arith.xori", "arith.xori", "", operator.xor),
    "<<": ("arith.shli", "arith.shli", "", operator.lshift),
    ">>": ("arith.shrsi", "arith.shrui", "", operator.rshift),
    "min": ("arith.minsi", "arith.minui", "arith.minnumf", min),
    "max": ("arith.maxsi", "arith.maxui", "arith.maxnumf", max),
    "min or NaN": ("arith.minsi", "arith.minui", "arith.minimumf", min),
    "max or NaN": ("arith.maxsi", "arith.maxui", "arith.maximumf", max),
}
_RIGHT_IDENTITY = {"+": 0, "-": 0, "*": 1, "//": 1, "|": 0, "^": 0, "<<": 0, ">>": 0}

# symbol: (arith's predicate for signed integers, for unsigned integers, for floats, the Python function)
_COMPARISONS = {
    "==": (0, 0, 1, operator.eq),
    "!=": (1, 1, 13, operator.ne),
    "<": (2, 6, 4, operator.lt),
    "<=": (3, 7, 5, operator.le),
    ">": (4, 8, 2, operator.gt),
    ">=": (5, 9, 3, operator.ge),
}


def unified(x: Operand, y: Operand, element: dtype) -> tuple[tensor, tensor]:
    """Two operands converted to `element` and broadcast together."""
    x, y = convert(x, element), convert(y, element)
    if x.dims == y.dims:
        return x, y
    dims = common_dims(x.dims, y.dims)
    return stretched(x, dims), stretched(y, dims)


def apply(symbol: str, x: Operand, y: Operand, element: dtype) -> tensor:
    """Compute `x symbol y` in `element`. Integers wrap."""
    signed, unsigned, floating, fold = _OPERATIONS[symbol]
    name = floating if element._floating else (signed if element._signed else unsigned) if element._integer else ""
    if not name:
        advice = "; use / and tl.floor on floats" if symbol == "//" else ""
        raise TypeError(f"invalid operands of type {element_of(x)} and {element_of(y)} for {symbol}{advice}")
    x, y = unified(x, y, element)
    if element._floating:
        if element.primitive_bitwidth == 8:
            return convert(apply(symbol, x, y, float32), element)
    elif type(y) is Constant:
        if type(x) is Constant and _is_defined(symbol, y):
            exact = fold(x.value, y.value)
            # One that wraps may yet be widened.
            if (value := wrapped(exact, element)) == exact or not current().widens_offsets:
                return Constant(value, x.type)
        if y.value == _RIGHT_IDENTITY.get(symbol):
            return x
        if element is int1 and symbol in ("&", "|"):
            return x if y.value == (symbol == "&") else y
    elif type(x) is Constant and symbol in ("+", "*", "&", "|", "^"):
        return apply(symbol, y, x, element)
    return emit(name, (x, y), x.type)


def _is_defined(symbol: str, y: Constant) -> bool:
    if symbol in ("<<", ">>"):
        return 0 <= y.value < y.dtype.int_bitwidth
    return y.value != 0 or symbol not in ("//", "%")


def check(condition: tensor, message: str) -> None:
    """Stop the kernel with `message` wherever `condition` is false."""
    if not (type(condition) is Constant and condition.value):
        current().create("tt.assert", (condition,), (), f"message = {quoted(message)}")


def _checked(symbol: str, x: Operand, y: Operand, sanitize_overflow: bool) -> tensor:
    element = promote_weakly(x, y)
    if sanitize_overflow and element._integer and 1 < element.int_bitwidth < 64 and current().checks_overflow:
        x, y = unified(x, y, element)
        # As an unsigned number, a negative or wrapped 64-bit result is too large as well.
        exact = apply(symbol, x, y, int64)
        above_least = apply("-", exact, element.get_int_min_value(), uint64)
        check(above_least < 1 << element.int_bitwidth, f"{element} overflow in operator {symbol}")
    return apply(symbol, x, y, element)


def _is_pointer(x: object) -> TypeGuard[tensor]:
    return isinstance(x, tensor) and x.dtype.is_ptr()


def _offset(pointer: tensor, offset: Operand) -> tensor:
    """`offset` as the signed 32- or 64-bit integer that `tt.addptr` takes."""
    element = element_of(offset)
    if not element._integer:
        raise TypeError(f"invalid operands of type {pointer.dtype} and {element}: a pointer moves by an integer")
    return convert(offset, int32 if fits(element.get_int_max_value(), int32) else int64)


@intrinsic
def add(x: Operand, y: Operand, sanitize_overflow: bool = True) -> tensor:
    """`x + y`. With `sanitize_overflow=False`, integers may wrap even in debug mode."""
    if _is_pointer(y):
        x, y = y, x
    if _is_pointer(x):
        x, y = aligned(x, _offset(x, y))
        return emit("tt.addptr", (x, y), x.type)
    return _checked("+", x, y, sanitize_overflow)


@intrinsic
def sub(x: Operand, y: Operand, sanitize_overflow: bool = True) -> tensor:
    """`x - y`. With `sanitize_overflow=False`, integers may wrap even in debug mode."""
    if _is_pointer(x):
        return add(x, negate(_offset(x, y)))
    return _checked("-", x, y, sanitize_overflow)


@intrinsic
def mul(x: Operand, y: Operand, sanitize_overflow: bool = True) -> tensor:
    """`x * y`. With `sanitize_overflow=False`, integers may wrap even in debug mode."""
    return _checked("*", x, y, sanitize_overflow)


def _divide(symbol: str, x: Operand, y: Operand) -> tensor:
    if isinstance(x, tensor) and isinstance(y, tensor) and x.dtype._integer and y.dtype._integer:
        if x.dtype._signed != y.dtype._signed:
            raise TypeError(
                f"Cannot use {symbol} on {x.dtype} and {y.dtype} because they have different signedness; "
                "convert one of them with .to(...)"
            )
    element = promote_weakly(x, y)
    if element.primitive_bitwidth < 32 if element._floating else symbol == "/" and element._integer:
        element = float32
    return apply(symbol, x, y, element)


def _bitwise(symbol: str, x: Operand, y: Operand) -> tensor:
    return apply(symbol, x, y, promote_weakly(x, y))


def _shift_right(x: Operand, y: Operand) -> tensor:
    element = promote_weakly(x, y)
    if isinstance(x, tensor) and element._integer and x.dtype._signed != element._signed:
        # The shifted operand decides whether the sign is kept, whatever the type of the result.
        return convert(apply(">>", x, y, get_int_dtype(element.int_bitwidth, x.dtype._signed)), element)
    return apply(">>", x, y, element)


def compare(symbol: str, x: Operand, y: Operand) -> tensor:
    if _is_pointer(x) or _is_pointer(y):
        element = uint64
    elif element_of(x).is_fp8() or element_of(y).is_fp8():
        element = float32 if float64 not in (element_of(x), element_of(y)) else float64
    else:
        element = promote_all(x, y)
        # A literal that fits a narrow integer tensor compares the same without widening the tensor.
        if element._signed and isinstance(x, tensor) and type(y) is int and x.dtype is not int1 and fits(y, x.dtype):
            element = x.dtype
    x, y = unified(x, y, element)
    signed, unsigned, floating, fold = _COMPARISONS[symbol]
    result = shaped(int1, x.dims)
    if type(x) is Constant and type(y) is Constant:
        return Constant(int(fold(x.value, y.value)), result)
    if element._floating:
        return emit("arith.cmpf", (x, y), result, f"predicate = {floating}")
    return emit("arith.cmpi", (x, y), result, f"predicate = {signed if element._signed else unsigned}")


def negate(x: tensor) -> tensor:
    element = x.dtype
    if not element._floating:
        return _checked("-", Constant(0, element) if element._integer else 0, x, element._signed)
    if type(x) is Constant:
        return Constant(-x.value, x.type)
    return convert(negate(convert(x, float32)), element) if element.is_fp8() else emit("arith.negf", (x,), x.type)


def invert(x: tensor) -> tensor:
    if not x.dtype._integer:
        raise TypeError(f"invalid operand of type {x.dtype} for ~")
    return apply("^", x, Constant(wrapped(-1, x.dtype), x.dtype), x.dtype)


def logical_not(x: Operand) -> tensor:
    return invert(convert(x, int1))


@method
def logical_and(self: Operand, other: Operand) -> tensor:
    """Whether both operands are non-zero, element by element."""
    return apply("&", self, other, int1)


@method
def logical_or(self: Operand, other: Operand) -> tensor:
    """Whether either operand is non-zero, element by element."""
    return apply("|", self, other, int1)


def _binder(function: Callable[[str, Operand, Operand], tensor], symbol: str) -> Operator:
    return lambda x, y: function(symbol, x, y)


# The operators by the name of their special method. At least one operand is a tensor.
OPERATORS: dict[str, Operator] = {
    "add": add.__dict__["__wrapped__"],
    "sub": sub.__dict__["__wrapped__"],
    "mul": mul.__dict__["__wrapped__"],
    "rshift": _shift_right,
    **{name: _binder(_divide, symbol) for name, symbol in {"truediv": "/", "floordiv": "//", "mod": "%"}.items()},
    **{name: _binder(_bitwise, symbol) for name, symbol in {"and": "&", "or": "|", "xor": "^", "lshift": "<<"}.items()},
    **{entry[3].__name__: _binder(compare, symbol) for symbol, entry in _COMPARISONS.items()},
}


def _install_operator(name: str, function: Operator) -> None:
    setattr(tensor, f"__{name}__", lambda self, other, _semantic=None: function(self, unwrap(other)))
    setattr(tensor, f"__r{name}__", lambda self, other, _semantic=None: function(unwrap(other), self))


for _name, _function in OPERATORS.items():
    _install_operator(_name, _function)
for _name, _unary in {"neg": negate, "invert": invert, "not": logical_not, "pos": to_tensor}.items():
    setattr(tensor, f"__{_name}__", intrinsic(_unary))


def select(condition: tensor, x: tensor, y: tensor) -> tensor:
    """`where` for a boolean condition and two tensors of one element type."""
    dims = common_dims(common_dims(x.dims, y.dims), condition.dims)
    if type(condition) is Constant:
        return stretched(x if condition.value else y, dims)
    x, y = stretched(x, dims), stretched(y, dims)
    return emit("arith.select", (stretched(condition, dims) if condition.dims else condition, x, y), x.type)


@intrinsic
def where(condition: Operand, x: Operand, y: Operand) -> tensor:
    """Elements of `x` where `condition` holds and of `y` elsewhere. Both are always evaluated."""
    if element_of(condition) is not int1:
        current().tracer.warn(f"tl.where was given a condition of type {element_of(condition)}; compare it with 0")
    if hasattr(x, "_where"):
        return x._where(convert(condition, int1), y)
    if _is_pointer(x) and _is_pointer(y) and x.dtype._mlir == y.dtype._mlir:
        element = x.dtype if x.dtype.const else y.dtype
    else:
        element = promote_weakly(x, y)
    return select(convert(condition, int1), convert(x, element), convert(y, element))


def _ordering_type(*operands: Operand) -> dtype:
    element = promote_all(*operands)
    if current().keeps_narrow_types:
        return element
    return float32 if any(element_of(x) is bfloat16 for x in operands) and element.primitive_bitwidth < 32 else element


def _extreme(symbol: str, x: Operand, y: Operand, propagate_nan: PropagateNan) -> tensor:
    return apply(f"{symbol} or NaN" if PropagateNan(propagate_nan).value else symbol, x, y, _ordering_type(x, y))


@intrinsic
def minimum(x: Operand, y: Operand, propagate_nan: PropagateNan = PropagateNan.NONE) -> tensor:
    """The smaller operand, element by element."""
    return _extreme("min", x, y, propagate_nan)


@intrinsic
def maximum(x: Operand, y: Operand, propagate_nan: PropagateNan = PropagateNan.NONE) -> tensor:
    """The larger operand, element by element."""
    return _extreme("max", x, y, propagate_nan)


@intrinsic
def clamp(x: Operand, min: Operand, max: Operand, propagate_nan: PropagateNan = PropagateNan.NONE) -> tensor:
    """`x` limited to the range from `min` to `max`."""
    element = _ordering_type(x, min, max)
    if not element.is_standard_floating():
        return minimum(maximum(x, min, propagate_nan), max, propagate_nan)
    operands = aligned(*(convert(operand, element) for operand in (x, min, max)))
    return emit("tt.clampf", operands, operands[0].type, f"propagateNan = {PropagateNan(propagate_nan).value} : i32")
