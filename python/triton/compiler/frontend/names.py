"""What a name means in a kernel."""

from __future__ import annotations

import builtins
import enum
import sys
import types
from typing import Any

from ... import knobs
from ...language.builder import is_builtin
from ...language.constants import constexpr, unwrap
from ...language.dtypes import dtype
from ...runtime.source import JITCallable
from .attributes import suggestion
from .dataflow import assigned_in
from .frame import Frame, Undefined
from .python_builtins import BUILTINS

_MISSING = object()
_FIXED = (types.ModuleType, types.NoneType, JITCallable, constexpr, dtype, type, enum.Enum)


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
        if name in BUILTINS:
            return BUILTINS[name]
        raise NameError(f"{name!r} {_why_missing(frame, name)}")
    if type(value) is types.ModuleType:
        return value
    if _may_capture(value) or knobs.compilation.allow_non_constexpr_globals:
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
