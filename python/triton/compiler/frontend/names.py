"""What a name or an attribute means in a kernel."""

from __future__ import annotations

import enum
import functools
import math
import sys
import types
from typing import Any

from ... import knobs
from ...language import arithmetic, ranges
from ...language import math as elementwise
from ...language.builder import intrinsic, is_builtin
from ...language.constants import Tuple, constexpr, is_aggregate, type_of, unwrap
from ...language.debugging import device_print
from ...language.dtypes import dtype
from ...language.promotion import to_tensor
from ...language.tensors import known, tensor
from ...runtime.jit import JITFunction
from ...runtime.source import JITCallable
from .frame import Frame, Undefined

_MISSING = object()
_FIXED = (types.ModuleType, types.NoneType, JITCallable, constexpr, dtype, type, enum.Enum)


def _extreme(on_constants: Any, on_tensors: Any) -> Any:
    def function(*args: Any, propagate_nan: Any = arithmetic.PropagateNan.NONE) -> Any:
        values = args[0] if len(args) == 1 and isinstance(args[0], tuple) else args
        if len(values) == 1 and values is args:
            raise TypeError(
                f"{on_constants.__name__} compares its arguments; tl.{on_constants.__name__} reduces a tile"
            )
        if any(isinstance(value, tensor) for value in values):
            return functools.reduce(lambda x, y: on_tensors(x, y, propagate_nan), values)
        if any(isinstance(x, float) and (x != x or (x == 0 and math.copysign(1, x) < 0)) for x in values):
            raise ValueError(f"Python and GPUs order NaN and -0.0 differently; use tl.{on_tensors.__name__}")
        return on_constants(values)

    return intrinsic(function)


@intrinsic
def _abs(x: Any) -> Any:
    return elementwise.abs(x) if isinstance(x, tensor) else abs(x)


@intrinsic
def _print(*args: Any, hex: bool = False) -> None:
    device_print(*(args if args and isinstance(args[0], str) else ("", *args)), hex=hex)


@intrinsic
def _isinstance(value: Any, kinds: Any) -> bool:
    if isinstance(kinds, tuple):
        return any(_isinstance(value, kind) for kind in kinds)
    return isinstance(value, tuple if kinds is Tuple else kinds)


@intrinsic
def _getattr(owner: Any, name: str, default: Any = _MISSING) -> Any:
    return attribute(owner, name) if default is _MISSING or hasattr(owner, name) else default


def _eager(function: Any) -> Any:
    return intrinsic(lambda *args, **kwargs: Tuple(map(unwrap, function(*args, **kwargs))))


_BUILTINS = {
    "range": ranges.range,
    "list": Tuple,
    "tuple": Tuple,
    "min": _extreme(min, arithmetic.minimum),
    "max": _extreme(max, arithmetic.maximum),
    "abs": _abs,
    "print": _print,
    "isinstance": _isinstance,
    "getattr": _getattr,
    "hasattr": intrinsic(lambda owner, name: hasattr(owner, name)),
    **{function.__name__: _eager(function) for function in (enumerate, reversed, zip)},
    **{x.__name__: x for x in (all, any, bool, divmod, float, int, len, pow, round, sorted, str, sum)},
}


def _may_capture(value: Any) -> bool:
    """Whether a value from outside the kernel is fixed, rather than a variable whose changes the kernel would miss."""
    if isinstance(value, _FIXED) or is_builtin(value):
        return True
    package = str(getattr(value, "__module__", "")).partition(".")[0]
    return callable(value) and (package == "triton" or package in sys.stdlib_module_names)


def lookup(frame: Frame, name: str) -> Any:
    value = frame.names.get(name, _MISSING)
    if type(value) is Undefined:
        raise NameError(f"{name!r} {value.reason}")
    if value is not _MISSING:
        return value
    value = frame.captured.get(name, _MISSING)
    if value is _MISSING:
        if name in _BUILTINS:
            return _BUILTINS[name]
        raise NameError(f"{name!r} is not defined{_suggestion(name, [*frame.names, *frame.captured])}")
    if type(value) is types.ModuleType:
        return value
    if _may_capture(value) or knobs.compilation.allow_non_constexpr_globals:
        return unwrap(value)
    if callable(value):
        advice = "decorate it with @triton.jit, or with @triton.constexpr_function if it works on constants"
    else:
        advice = f"define it as `{name} = tl.constexpr(...)`, or pass it as an argument"
    raise NameError(f"Cannot access global variable {name} from a kernel; {advice}")


def _suggestion(name: str, candidates: list[str]) -> str:
    import difflib

    return "".join(f"; did you mean {match!r}?" for match in difflib.get_close_matches(name, candidates, 1, 0.75))


def attribute(owner: Any, name: str) -> Any:
    try:
        value = getattr(owner, name)
    except AttributeError:
        return _implied_attribute(owner, name)
    if isinstance(value, JITFunction) and is_aggregate(owner):
        if any(vars(base).get(name) is value for base in type(owner).__mro__):
            return types.MethodType(value, owner)
    return unwrap(value)


def _implied_attribute(owner: Any, name: str) -> Any:
    """Compile-time values are bare here, yet have the attributes of a `tl.constexpr`; numbers have a tensor's too."""
    if not isinstance(owner, types.ModuleType):
        if name == "type":
            return type_of(owner)
        if name == "value" and not isinstance(known(owner), tensor):
            return known(owner)
        if name == "values" and isinstance(owner, tuple):
            return Tuple(owner)
        if isinstance(owner, (int, float)):
            return attribute(to_tensor(owner), name)
    subject = owner.__name__ if isinstance(owner, types.ModuleType) else repr(owner)
    raise AttributeError(f"{subject} has no attribute {name!r}{_suggestion(name, dir(owner))}")
