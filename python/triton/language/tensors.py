"""Run-time values. Operators and methods are attached by the modules that implement them, through `method`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NoReturn

from .builder import Function, current, intrinsic
from .constants import Tuple, base_value, constexpr
from .dtypes import dtype, int1


class tensor(base_value):
    """A scalar or a tile of values or pointers."""

    __slots__ = ("dims", "dtype", "handle", "type")

    def __init__(self, handle: int, type: dtype) -> None:
        self.handle = handle
        self.type = type
        self.dtype = type.scalar
        self.dims: tuple[int, ...] = type._dims  # `shape` as bare integers.

    @property
    def shape(self) -> Tuple:
        return Tuple(map(constexpr, self.dims))

    @property
    def numel(self) -> constexpr:
        return constexpr(size(self))

    def __str__(self) -> str:
        return f"{self.dtype}[{', '.join(map(str, self.dims))}]"

    __repr__ = __str__
    __hash__ = object.__hash__

    def __bool__(self) -> bool:
        raise TypeError(f"a run-time {self} has no truth value at compile time; use a tl.constexpr here")

    def __index__(self) -> int:
        raise TypeError(f"a run-time {self} is not a Python number; convert it with .to(...), or use a tl.constexpr")

    def __iter__(self) -> NoReturn:
        raise TypeError(f"a {self} cannot be unpacked or iterated over; use tl.split, or loop over a range")

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...
        def __neg__(self) -> tensor: ...
        def __add__(self, other: Operand) -> tensor: ...
        def __eq__(self, other: object) -> tensor: ...  # type: ignore[override]
        def __ne__(self, other: object) -> tensor: ...  # type: ignore[override]

        __invert__ = __neg__
        __sub__ = __mul__ = __truediv__ = __floordiv__ = __mod__ = __and__ = __or__ = __xor__ = __add__
        __radd__ = __rsub__ = __rmul__ = __rtruediv__ = __rfloordiv__ = __rmod__ = __add__
        __lshift__ = __rshift__ = __lt__ = __le__ = __gt__ = __ge__ = __add__


#: What most functions of the language take: a tensor, or a Python number.
Operand = tensor | float


class Constant(tensor):
    """A tensor whose elements all have one known value, as after `n = 4` or `tl.zeros(...)`.

    It has a type and promotes as any tensor does, but integer arithmetic on it folds, a branch on it is taken while
    tracing, and it reaches the IR only if an operation uses it. `value` is an exact member of the type.
    """

    __slots__ = ("value",)

    def __init__(self, value: float, type: dtype) -> None:
        self.value: Any = value
        self.type = type
        self.dtype = type.scalar
        self.dims = type._dims

    @property
    def handle(self) -> int:  # type: ignore[override]
        return current().constant(self.type, self.value)

    def __bool__(self) -> bool:
        return bool(self.value)

    def __index__(self) -> int:
        if self.dims or not self.dtype._integer:
            raise TypeError(f"a {self} is not an integer")
        return self.value


TRUE, FALSE = Constant(1, int1), Constant(0, int1)


def known(value: object) -> Any:
    """The Python value of a scalar `Constant`; anything else is returned as it is."""
    if type(value) is Constant and not value.dims:
        current().has_used_a_value = True
        return bool(value.value) if value.dtype is int1 else value.value
    return value


def size(x: tensor) -> int:
    return x.type.numel if x.dims else 1


def retyped(x: tensor, type: dtype) -> tensor:
    """The same IR value under another type of the language."""
    return tensor(x.handle, type)


def emit(name: str, operands: Sequence[tensor], result: dtype, attributes: str = "") -> tensor:
    """Append an operation with one result."""
    return tensor(current().create(name, operands, (result,), attributes), result)


def emit_many(
    name: str, operands: Sequence[tensor], results: Sequence[dtype], attributes: str = "", regions: Sequence[int] = ()
) -> list[tensor]:
    first = current().create(name, operands, results, attributes, regions)
    return [tensor(first + index, result) for index, result in enumerate(results)]


def block_argument(block: int, type: dtype) -> tensor:
    builder = current()
    return tensor(builder.native.add_argument(block, builder.type(type)), type)


def method(function: Function) -> Function:
    """Make an intrinsic that is also a method of `tensor`."""
    entry = intrinsic(function)
    setattr(tensor, function.__name__, entry)
    return entry
