"""Calls: of jit functions, which are inlined, and of everything that runs at compile time."""

from __future__ import annotations

import ast
import os
import types
import warnings
from collections.abc import Callable, Sequence
from typing import Any, cast

from .. import knobs
from ..errors import CompilationError, CompileTimeAssertionFailure, UnsupportedLanguageConstruct
from ..language.builder import Builder, is_builtin
from ..language.constants import Tuple, base_value, constexpr, is_aggregate, shown, unwrap, wrap
from ..language.debugging import StaticAssertionError
from ..language.tensors import known, tensor
from ..source.constexpr_function import BoundConstexprFunction
from ..source.kernel_function import KernelFunction
from ..source.values import home_of, is_plain_record
from .asking import members_of
from .blocks import run
from .frame import RESULT, Frame, Trace, UnsupportedSyntax
from .python_builtins import ASKING_BUILTINS
from .statements import END_OF_FUNCTION

MAX_CALL_DEPTH = 64

_ERROR_KINDS: dict[type, type[CompilationError]] = {
    StaticAssertionError: CompileTimeAssertionFailure,
    UnsupportedSyntax: UnsupportedLanguageConstruct,
}


class Tracer:
    """What the language asks of the front end."""

    def __init__(self, trace: Trace) -> None:
        self.trace, self.readings = trace, trace.readings

    def call(self, function: object, args: Sequence[object]) -> object:
        return call(self.trace.frame, function, args, {})

    def warn(self, message: str) -> None:
        place = self.trace.frame.call_chain(self.trace.frame.builder.node)[-1]
        registry = self.trace.frame.function.__globals__.setdefault("__warningregistry__", {})
        warnings.warn_explicit(message, UserWarning, place.file, place.line, registry=registry)


def call(frame: Frame, function: object, args: Sequence[object], kwargs: dict[str, object]) -> object:
    readings = frame.trace.readings
    if hasattr(function, "__triton_intrinsic__") and callable(function):
        if function not in ASKING_BUILTINS:
            readings.escape(function, args, *kwargs.values())
        return function(*args, **kwargs)
    if isinstance(function, KernelFunction):
        return inline(function, frame.builder, frame.trace, _bind(function, args, kwargs))
    if isinstance(function, types.MethodType) and isinstance(function.__func__, KernelFunction):
        return call(frame, function.__func__, (function.__self__, *args), kwargs)
    if isinstance(function, type):
        return _construct(frame, function, args, kwargs)
    if not callable(function):
        if hasattr(function, "fn"):
            raise TypeError("a tuned kernel cannot be called from another kernel; call a plain @triton.jit function")
        raise TypeError(f"expected a function, such as one with @triton.jit, not {shown(function)}")
    if isinstance(function, BoundConstexprFunction):
        return unwrap(readings.call(function, tuple(args), kwargs))
    if is_builtin(function) or (isinstance(function, types.MethodType) and is_aggregate(function.__self__)):
        return _call_builtin(frame, function, args, kwargs)
    if home_of(function).partition(".")[0] == "torch" and any(isinstance(known(x), tensor) for x in args):
        raise TypeError("PyTorch's functions do not run inside a kernel; use those of `tl`, or of libdevice")
    return _call_python(frame, function, args, kwargs, to_python)


def _call_python(
    frame: Frame,
    function: Callable[..., object],
    args: Sequence[object],
    kwargs: dict[str, object],
    form: Callable[[object], object],
    **context: object,
) -> object:
    """Call a function that runs at compile time, with each argument in the `form` that it expects."""
    keywords = {name: form(value) for name, value in kwargs.items()} | context
    return unwrap(frame.trace.readings.call(function, tuple(map(form, args)), keywords))


def to_python(value: object) -> object:
    """`value` as plain Python code expects it, with a number for each tensor whose value is known."""
    return Tuple(map(to_python, value)) if type(value) is Tuple else known(value)


def _call_builtin(
    frame: Frame, function: Callable[..., object], args: Sequence[object], kwargs: dict[str, object]
) -> object:
    """Call Python code that was written against the wrapped form of values."""
    import inspect

    parameters = inspect.signature(function, follow_wrapped=False).parameters
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
    context = {name: frame.builder for name in ("_semantic", "_generator") if name in parameters}
    if takes_any and is_builtin(function):
        context["_semantic"] = frame.builder
    return _call_python(frame, function, args, kwargs, wrap, **context)


def _construct(frame: Frame, kind: type, args: Sequence[object], kwargs: dict[str, object]) -> object:
    if kind is constexpr:
        return unwrap(constexpr(*map(known, args), **kwargs))
    if hasattr(kind, "__triton_aggregate__") and not issubclass(kind, base_value):
        frame.trace.has_aggregates = True
        frame.trace.readings.escape(kind)
        instance: Any = object.__new__(kind)
        call(frame, instance.__init__, args, kwargs)
        return instance
    if kind is Tuple:
        return unwrap(Tuple(*map(members_of, args), **kwargs))  # type: ignore[arg-type]
    if is_plain_record(kind):
        return unwrap(kind(*args, **kwargs))
    if issubclass(kind, (tuple, base_value)):
        return unwrap(frame.trace.readings.call(kind, tuple(args), kwargs))
    return _call_python(frame, kind, args, kwargs, to_python)


def _bind(function: KernelFunction, args: Sequence[object], kwargs: dict[str, object]) -> dict[str, object]:
    names = function.arg_names
    if not kwargs and len(args) == len(names) and cast(ast.FunctionDef, function.parse().body[0]).args.vararg is None:
        return dict(zip(names, args, strict=True))
    try:
        bound = function.signature.bind(*args, **kwargs)
    except TypeError as error:
        raise TypeError(f"cannot call {function.__name__}({', '.join(names)}): {error}") from None
    bound.apply_defaults()
    return {name: unwrap(value) for name, value in bound.arguments.items()}


def inline(function: KernelFunction, builder: Builder, trace: Trace, variables: dict[str, object]) -> object:
    """Trace the body of a jit function at the current place, and give its result."""
    frame = Frame(function, builder, trace, variables)
    if frame.depth > MAX_CALL_DEPTH:
        raise ValueError(
            f"calls are nested more than {MAX_CALL_DEPTH} deep; recursion must end on a compile-time condition"
        )
    trace.readings.enter(function)
    site = frame.call_node or frame.definition
    builder.native.enter(
        os.fsencode(function.file_name),
        function.__name__,
        function.starting_line_number,
        function.indent,
        site.lineno,
        site.col_offset,
    )
    trace.frame = frame
    try:
        run(frame, [*frame.definition.body, END_OF_FUNCTION])
    except CompilationError:
        raise
    except Exception as error:
        raise _located(frame, error) from (None if type(error) in _ERROR_KINDS else error)
    builder.native.leave()
    trace.frame, builder.node = frame.caller, site
    result = frame.names.get(RESULT)
    if frame.caller and frame.reaches_end and result is not None:
        builder.tracer.warn(
            f"{function.__name__} may end without a `return`, and its result is then undefined; add one"
        )
    return result


def _located(frame: Frame, error: Exception) -> CompilationError:
    node, message = frame.builder.node, str(error) or type(error).__name__
    if isinstance(error, RecursionError):
        message = "the kernel's calls, branches and expressions are nested too deeply; flatten them"
    if not knobs.compilation.front_end_debugging:
        # This package's frames say nothing to the user; those of their own constexpr function do.
        traceback = error.__traceback__
        while traceback and traceback.tb_frame.f_globals.get("__name__", "").startswith("triton."):
            traceback = traceback.tb_next
        error.__traceback__ = traceback
    return _ERROR_KINDS.get(type(error), CompilationError)(frame.function.src, node, message, frame.call_chain(node))
