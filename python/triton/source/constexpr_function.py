"""Python functions that kernels call at compile time."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from .callables import JITCallable

_FORWARDER = """\
def {name}(*args, **kwargs):
    from {module} import {name}

    return {name}(*args, **kwargs)
"""


def _unwrap(value: object) -> object:
    from ..language.core import _unwrap_if_constexpr

    return _unwrap_if_constexpr(value)


class ConstexprFunction(JITCallable):
    """Runs as ordinary Python, on the host or while a kernel is compiled, with `tl.constexpr` arguments unwrapped."""

    runs_as_python = True

    def __init__(self, fn: Callable[..., object]) -> None:
        super().__init__(fn)
        if self.__globals__.get("__name__", "").startswith("triton.language."):
            # Inductor copies the text, with some of the globals that `fn` names. The language's own needs them all.
            self.fn = functools.wraps(fn)(lambda *args, **kwargs: fn(*args, **kwargs))
            self.src = _FORWARDER.format(name=self.__name__, module=self.__globals__["__name__"])

    def __call__(self, *args: object, **kwargs: object) -> Any:
        # Grids are computed with such functions at each launch, so plain integers take no detour.
        for arg in args:
            if type(arg) is not int:
                break
        else:
            if not kwargs:
                return self.fn(*args)
        return self.fn(*map(_unwrap, args), **{name: _unwrap(value) for name, value in kwargs.items()})

    def __get__(self, instance: object, owner: type | None = None) -> ConstexprFunction | BoundConstexprFunction:
        return self if instance is None else BoundConstexprFunction(instance, self)

    def __repr__(self) -> str:
        return f"ConstexprFunction({self.__module__}:{self.__qualname__})"


class BoundConstexprFunction:
    """A `ConstexprFunction` that was looked up on an instance of its class."""

    def __init__(self, instance: object, fn: ConstexprFunction) -> None:
        self.__self__ = instance
        self.__func__ = fn

    @property
    def cache_key(self) -> str:
        return self.__func__.cache_key

    def __call__(self, *args: object, **kwargs: object) -> Any:
        return self.__func__(self.__self__, *args, **kwargs)


def constexpr_function(fn: Callable[..., object]) -> ConstexprFunction:
    """Let kernels call `fn` on compile-time values. Its result is a `tl.constexpr` there."""
    return ConstexprFunction(fn)
