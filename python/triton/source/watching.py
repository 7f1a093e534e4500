"""Guards for Python code that a trace has run, which spare launches from running it again.

No key depends on this. It only decides when a process looks at a kernel anew.
"""

from __future__ import annotations

import enum
import functools
import os
import types
import warnings
from collections.abc import Iterator
from typing import Any, cast

from ..language import constexpr
from .callables import JITCallable
from .constexpr_function import BoundConstexprFunction, ConstexprFunction
from .guards import Guard, Match, guard_attribute, guard_field, guard_identity, guard_item, guard_result
from .outer_names import DottedName
from .values import MISSING, PLAIN, fields_of, fixed_name, home_of, is_ours, is_plain_record

#: Objects lead to ever more objects, and each guard costs every launch some nanoseconds.
_MOST_GUARDS = 256
_FIELDS = {
    types.MethodType: ("__func__", "__self__"),
    BoundConstexprFunction: ("__func__", "__self__"),
    functools.partial: ("func", "args", "keywords"),
    staticmethod: ("__func__",),
    classmethod: ("__func__",),
    property: ("fget",),
}


@functools.lru_cache(maxsize=1024)
def _outer_reads(code: types.CodeType) -> tuple[tuple[str, DottedName], ...]:
    """Each instruction that reaches outside the function, with the name and the attributes that it reads."""
    import dis

    reads: list[tuple[str, DottedName]] = []
    is_open = False
    for step in dis.get_instructions(code):
        # In `(a if c else b).x`, a jump lands on the attribute, which is then not only that of `b`.
        if is_open and step.opname in ("LOAD_ATTR", "LOAD_METHOD") and not step.is_jump_target:
            reads[-1] = reads[-1][0], (*reads[-1][1], step.argval)
        elif step.opname != "EXTENDED_ARG":
            is_open = step.opname in ("LOAD_GLOBAL", "LOAD_NAME", "LOAD_DEREF")
            if is_open or step.opname in ("IMPORT_NAME", "STORE_GLOBAL"):
                reads.append((step.opname, (step.argval,)))
    inner = (
        read for constant in code.co_consts if isinstance(constant, types.CodeType) for read in _outer_reads(constant)
    )
    return tuple(dict.fromkeys([*reads, *inner]))


def _is_inert(value: object) -> bool:
    """Whether nothing that a value leads to can change, or else every launch notices that by itself."""
    if type(value) in PLAIN or fixed_name(value) or is_plain_record(value):
        return True
    if isinstance(value, type) and issubclass(value, BaseException):
        return True
    if isinstance(value, enum.Enum):
        return type(value._value_) in PLAIN and not any(_user_members(type(value)))
    if isinstance(value, types.ModuleType):
        return value.__name__.startswith("triton.language")
    owner = value.__self__ if isinstance(value, types.MethodType) else value
    return any(owner is x for x in (os.environ, os.getenv, warnings.warn)) or (
        is_ours(value) and not isinstance(value, constexpr | tuple | BoundConstexprFunction | JITCallable)
    )


def _user_members(kind: type) -> Iterator[tuple[type, str, object]]:
    """The attributes and methods that a program has given to a class."""
    for base in kind.__mro__:
        if not (is_ours(base) or home_of(base) in ("builtins", "enum", "typing", "abc")):
            for name, member in vars(base).items():
                is_code = isinstance(member, (types.FunctionType, JITCallable, *_FIELDS))
                is_bookkeeping = name[0] == name[-1] == "_" or name == "_abc_impl" or isinstance(member, kind)
                if home_of(member) != "enum" and (is_code or not (is_bookkeeping or hasattr(type(member), "__get__"))):
                    yield base, name, member


class Watch:
    """Collects guards on the bindings that some functions and objects can read."""

    def __init__(self) -> None:
        self.guards: list[Guard] = []
        #: Whether those are all that they can read. It takes functions that meet nothing which can change in place.
        self.sees_all = True
        self._seen: dict[int, Any] = {}

    def follow(self, value: object) -> None:
        if value is MISSING or _is_inert(value) or id(value) in self._seen:
            return
        self._seen[id(value)] = value
        if len(self.guards) > _MOST_GUARDS:
            self.sees_all = False
        elif isinstance(value, tuple | frozenset):
            for member in (*value, *([type(value)] if hasattr(value, "_fields") else [])):
                self.follow(member)
        elif isinstance(value, constexpr):
            self._add(guard_attribute(value, "value"))
        elif isinstance(value, types.FunctionType):
            self._follow_function(value)
        elif isinstance(value, ConstexprFunction):
            self.follow(value.fn)
        elif not isinstance(value, JITCallable):
            self.sees_all = False
            self._follow_contents(value)

    def _add(self, guard: Guard) -> None:
        self.guards.append(guard)
        self.follow(guard.value)

    def _follow_function(self, function: types.FunctionType) -> None:
        self.follow((function.__defaults__, *(function.__kwdefaults__ or {}).values()))
        cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
        for instruction, (name, *attributes) in _outer_reads(function.__code__):
            if instruction in ("IMPORT_NAME", "STORE_GLOBAL"):
                self.sees_all = False
            elif instruction == "LOAD_DEREF":
                if name in cells:
                    self._follow_name(cells[name], attributes)
            elif name in function.__globals__:
                self._follow_path(guard_item(function.__globals__, name), attributes)
            else:
                self.follow(cast(Any, function).__builtins__.get(name))

    def _follow_name(self, cell: types.CellType, attributes: list[str]) -> None:
        try:
            self._follow_path(guard_attribute(cell, "cell_contents"), attributes)
        except ValueError:  # Not assigned yet.
            self.sees_all = False

    def _follow_path(self, guard: Guard, attributes: list[str]) -> None:
        guards = [guard]
        while attributes and isinstance(guards[-1].value, types.ModuleType | type | types.FunctionType | JITCallable):
            guards.append(guard_attribute(guards[-1].value, attributes.pop(0)))
        value = guards[-1].value
        if isinstance(guard.value, types.ModuleType) and fixed_name(value):
            return
        self.guards += guards
        if not (type(value) is list and attributes == ["append"]):  # A log is written to, and never read.
            self.follow(value)

    def _follow_contents(self, value: Any) -> None:
        """The best that can be done for an object that was used together with run-time values."""
        if isinstance(value, type):
            for base, name, member in _user_members(value):
                self.guards.append(Guard(types.MappingProxyType.get, (vars(base), name), member))
                self.follow(member)
        elif isinstance(value, dict | list | set):
            if isinstance(value, dict):
                self.guards.append(Guard(dict.items, (value,), value := dict.items(value), Match.ALIKE))
            self._add(guard_result(tuple, value))
        elif isinstance(value, types.BuiltinMethodType):
            self._add(guard_field(value, "__self__"))
        elif home_of(value) in ("numpy", "torch") and hasattr(value, "tolist"):
            if len(value.shape) == 0 or home_of(value) == "numpy":
                self.guards.append(guard_result(type(value).tolist, value))
        elif isinstance(value, types.ModuleType):
            for name, member in vars(value).items():
                if not name.startswith("__") and (type(member) in PLAIN or isinstance(member, constexpr | tuple)):
                    self._add(guard_attribute(value, name))
        elif fields := _FIELDS.get(type(value)) or fields_of(value):
            for name in fields:
                self._add(guard_field(value, name))
            if type(value) not in _FIELDS:
                self.follow(type(value))
        else:
            self.guards.append(guard_identity(value))
            self.follow(type(value))
