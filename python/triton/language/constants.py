"""Compile-time values and tuples.

The tracer works on bare Python values. `constexpr` wraps them only where user code meets them: in globals, in
annotations and in the arguments of builtins written outside this package.
"""

from __future__ import annotations

import enum
import numbers
import operator
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, SupportsIndex, TypeVar

from .dtypes import base_type, constexpr_type, tuple_type

StaticInt = SupportsIndex
#: Sizes or axes, or a lone one.
Shape = StaticInt | Sequence[StaticInt]
Key = TypeVar("Key")
Choice = TypeVar("Choice")


class base_value:
    """Base class of every value in a kernel."""

    __slots__ = ()


class constexpr(base_value):
    """A value that is known at compile time. As an annotation, it marks a parameter or variable as one."""

    def __init__(self, value: object) -> None:
        self.value: Any = value.value if isinstance(value, constexpr) else value

    @property
    def type(self) -> constexpr_type:
        return constexpr_type(self.value)

    def __repr__(self) -> str:
        return f"constexpr[{self.value}]"

    def __hash__(self) -> int:
        return hash(self.value)

    def __bool__(self) -> bool:
        return bool(self.value)

    def __index__(self) -> int:
        return operator.index(self.value)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.value)

    def __getitem__(self, index: Any) -> Any:
        return self.value[unwrap(index)]

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.value(*args, **kwargs)

    def logical_and(self, other: object) -> constexpr:
        return constexpr(self.value and unwrap(other))

    def logical_or(self, other: object) -> constexpr:
        return constexpr(self.value or unwrap(other))


def _forward(function: Callable[..., object], reflected: bool = False) -> Callable[..., object]:
    def method(self: constexpr, *others: object) -> object:
        operands = [self.value, *map(unwrap, others)]
        result = function(*(operands[::-1] if reflected else operands))
        return result if isinstance(result, base_value) else constexpr(result)

    return method


for _name in "add sub mul truediv floordiv mod pow and or xor lshift rshift".split():
    setattr(constexpr, f"__r{_name}__", _forward(getattr(operator, f"__{_name}__"), reflected=True))
    setattr(constexpr, f"__{_name}__", _forward(getattr(operator, f"__{_name}__")))
for _name in "eq ne lt le gt ge neg pos invert not".split():
    setattr(constexpr, f"__{_name}__", _forward(getattr(operator, "not_" if _name == "not" else _name)))


class Tuple(tuple, base_value):
    """`tl.tuple`: what both `(a, b)` and `[a, b]` mean in a kernel, so it compares equal to either."""

    __slots__ = ()

    def __new__(cls, args: Iterable[object] = (), type: object = None) -> Tuple:
        return super().__new__(cls, args)

    @property
    def values(self) -> list[Any]:
        return list(self)

    @property
    def type(self) -> tuple_type:
        return type_of(self)

    def __eq__(self, other: object) -> bool:
        other = unwrap(other)
        return isinstance(other, tuple) and tuple(self) == tuple(other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = tuple.__hash__

    def __add__(self, other: Iterable[object]) -> Tuple:
        return Tuple((*self, *other))

    def __mul__(self, count: SupportsIndex) -> Tuple:
        return Tuple(tuple(self) * count)


class Slice:
    """`tl.slice`: one `start:stop:step` in a subscript."""

    def __init__(self, start: object, stop: object, step: object) -> None:
        self.start, self.stop, self.step = start, stop, step


def like(model: Any, members: Iterable[object]) -> Any:
    """A tuple of `members`, with the field names of `model` if it has any."""
    return model._make(members) if hasattr(model, "_fields") else Tuple(members)


def unwrap(value: object) -> Any:
    """The bare form of a value: no `constexpr` at any depth, and lists as tuples."""
    if type(value) is constexpr:
        value = value.value
    if isinstance(value, (tuple, list)):
        return like(value, map(unwrap, value))
    return value


def wrap(value: object) -> object:
    """The form that user-written builtins expect: every compile-time value in a `constexpr`."""
    if isinstance(value, tuple):
        return like(value, map(wrap, value))
    return value if isinstance(value, base_value) or is_aggregate(value) else constexpr(value)


def is_aggregate(value: object) -> bool:
    return hasattr(type(value), "__triton_aggregate__")


def type_of(value: object) -> Any:
    """What `value.type` means in a kernel."""
    if isinstance(value, tuple):
        return tuple_type(map(type_of, value), getattr(value, "_fields", None))
    return value.type if isinstance(value, base_value) else constexpr_type(value)  # type: ignore[attr-defined]


def shown(value: object) -> str:
    """A value as messages name it. A container or an object may be large, or hold secrets, so only its type shows."""
    if type(value) is constexpr:
        return f"constexpr[{shown(value.value)}]"
    if (type(value) is tuple or type(value) is Tuple) and len(value) <= 8 and all(type(x) is int for x in value):
        return repr(value)
    if value is None or isinstance(value, (numbers.Number, str, base_type, type, enum.Enum)):
        return repr(value)
    if isinstance(value, base_value) and not isinstance(value, tuple):
        return repr(value)
    return str(
        getattr(value, "__name__", None)
        or f"a value of type {'tuple' if type(value) is Tuple else type(value).__name__}"
    )


def static_int(value: object, what: str) -> int:
    """`value` as a Python integer, where the language needs one at compile time."""
    try:
        return operator.index(value)  # type: ignore[arg-type]
    except TypeError:
        found = (
            f"a run-time {value}" if isinstance(value, base_value) and not isinstance(value, tuple) else shown(value)
        )
        raise TypeError(
            f"{what} must be an integer known at compile time, not {found}; use a literal or a tl.constexpr"
        ) from None


def static_int32(value: object, what: str) -> int:
    """A compile-time integer that the IR keeps in 32 bits."""
    number = static_int(value, what)
    if number.bit_length() > 31:
        raise ValueError(f"{what} must fit in int32")
    return number


def static_ints(values: object, what: str) -> tuple[int, ...]:
    """A sequence of compile-time integers, or a lone one, as a plain tuple."""
    members = values if isinstance(values, (tuple, list)) else (values,)
    return tuple([value if type(value) is int else static_int(value, what) for value in members])


def choose(table: Mapping[Key, Choice], key: Key, what: str) -> Choice:
    """Look up a keyword option, and list the choices if it is not one."""
    if key not in table:
        raise ValueError(f"{what} must be one of {', '.join(repr(name) for name in table if name)}, not {shown(key)}")
    return table[key]
