"""Python's builtin functions, as a kernel sees them."""

from __future__ import annotations

import ast
import functools
import math
from collections.abc import Callable, Iterable
from typing import Any

from ..language import arithmetic, ranges
from ..language import math as elementwise
from ..language.builder import intrinsic, named
from ..language.constants import Tuple, unwrap
from ..language.debugging import device_print
from ..language.tensors import Operand, known, tensor
from ..source.values import MISSING
from .asking import ask, readings
from .attributes import attribute
from .breakpoints import breakpoint
from .operators import binary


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

    return intrinsic(named(function, on_constants.__name__, on_tensors.__doc__))


@intrinsic
def _abs(x: Operand) -> Operand:
    return elementwise.abs(x) if isinstance(x, tensor) else abs(x)


@intrinsic
def _print(*args: object, hex: bool = False) -> None:
    labelled: Any = args if args and isinstance(args[0], str) else ("", *args)
    device_print(*labelled, hex=hex)


@intrinsic
def _isinstance(value: object, kinds: object) -> bool:
    if isinstance(kinds, tuple):
        return any(_isinstance(value, kind) for kind in kinds)
    return isinstance(value, tuple) if kinds is Tuple else ask(isinstance, value, kinds)


@intrinsic
def _getattr(owner: object, name: str, default: object = MISSING) -> object:
    return attribute(owner, name) if default is MISSING or _hasattr(owner, name) else default


@intrinsic
def _hasattr(owner: object, name: str) -> bool:
    return readings().attribute(owner, name) is not MISSING


@intrinsic
def _pow(base: object, exp: object, mod: object = None) -> object:
    return binary(ast.Pow(), base, exp) if mod is None else pow(known(base), known(exp), known(mod))


@intrinsic
def _divmod(x: object, y: object) -> Tuple:
    return Tuple(binary(op, x, y) for op in (ast.FloorDiv(), ast.Mod()))


@intrinsic
def _round(number: object, ndigits: object = None) -> object:
    if isinstance(known(number), tensor):
        raise TypeError(f"round works at compile time, not on a run-time {number}; use libdevice.rint")
    return round(known(number), known(ndigits))


def _eager(function: Callable[..., Iterable[object]]) -> Callable[..., Tuple]:
    return intrinsic(lambda *args, **kwargs: Tuple(map(unwrap, function(*args, **kwargs))))


#: These ask their arguments, where any other intrinsic lets them escape.
ASKING_BUILTINS = (_isinstance, _getattr, _hasattr)

BUILTINS = {
    "range": ranges.range,
    "list": Tuple,
    "tuple": Tuple,
    "min": _extreme(min, arithmetic.minimum),
    "max": _extreme(max, arithmetic.maximum),
    "abs": _abs,
    "pow": _pow,
    "divmod": _divmod,
    "round": _round,
    "print": _print,
    "breakpoint": breakpoint,
    "isinstance": _isinstance,
    "getattr": _getattr,
    "hasattr": _hasattr,
    **{function.__name__: _eager(function) for function in (enumerate, reversed, zip)},
    **{x.__name__: x for x in (all, any, bool, float, int, len, sorted, str, sum)},
}
