"""What a name means in a kernel."""

from __future__ import annotations

import builtins
import types

from ..language.constants import unwrap
from ..source.dependencies import may_capture
from .attributes import suggestion
from .dataflow import assigned_in
from .frame import Frame, Undefined
from .python_builtins import BUILTINS

_MISSING = object()


def lookup(frame: Frame, name: str) -> object:
    value = frame.names.get(name, _MISSING)
    if type(value) is Undefined:
        raise NameError(f"{name!r} {value.reason}")
    if value is not _MISSING:
        return value
    value = frame.captured.get(name, _MISSING)
    if value is _MISSING:
        if name in BUILTINS:
            return BUILTINS[name]
        raise NameError(f"{name!r} {_why_missing(frame, name)}")
    if type(value) is types.ModuleType:
        return value
    if may_capture(value):
        return unwrap(value)
    if callable(value):
        advice = "decorate it with @triton.jit, or with @triton.constexpr_function if it works on constants"
    else:
        advice = f"define it as `{name} = tl.constexpr(...)`, or pass it as an argument"
    raise NameError(f"Cannot access global variable {name} from a kernel; {advice}")


def _why_missing(frame: Frame, name: str) -> str:
    if name in assigned_in(frame.definition):
        return "is not defined yet; give it a value before this line, and before any loop that carries it"
    if hasattr(builtins, name):
        return "is one of Python's builtins that a kernel cannot use; use it in a @triton.constexpr_function"
    return f"is not defined{suggestion(name, [*frame.names, *frame.captured])}"
