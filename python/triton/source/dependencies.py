"""What can be known of a kernel's inputs before it is traced: the sources, and the values that their names have."""

from __future__ import annotations

import enum
import hashlib
import operator
import sys
import types
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from .. import knobs
from ..language import constexpr, dtype
from ..language.builder import is_builtin
from .guards import Guard, guard_attribute, guard_item, guard_result
from .outer_names import DottedName
from .text import FunctionSource
from .values import MISSING, PLAIN, fixed_name, is_ours, is_plain_record, is_standard

_FIXED = (types.ModuleType, types.NoneType, FunctionSource, constexpr, dtype, type, enum.Enum)


class Capture(NamedTuple):
    """A constant that `function` reads from outside itself."""

    function: FunctionSource
    name: str
    value: Any
    #: Differs if the value does.
    state: Any


class Describer:
    """Turns compile-time values into text that is the same in every process.

    The text of an opaque object is its number and little else: `readings.py` adds what a kernel learns from it.
    """

    def __init__(self) -> None:
        #: The functions, classes and objects that were met, in an order that the text determines.
        self.objects: list[Any] = []
        #: Their places in that list, by id.
        self.numbers: dict[int, int] = {}
        #: The ids of those that the text does not describe.
        self.opaque: set[int] = set()
        #: The attributes of modules that the text covers, by the module's id and the name.
        self.members: set[tuple[int, str]] = set()
        self.captures: list[Capture] = []
        #: They hold while the text would stay the same.
        self.guards: list[Guard] = []
        self._unread: list[FunctionSource] = []

    def describe(self, value: object) -> str:
        if type(value) in PLAIN:
            return hex(value) if type(value) is int else repr(value)
        if isinstance(value, dtype):
            return repr(value) + getattr(value, "_mlir", "")
        if isinstance(value, constexpr):
            self.guards.append(guard_attribute(value, "value"))
            return f"constexpr[{self.describe(value.value)}]"
        if isinstance(value, tuple | list):
            if isinstance(value, list):
                self.guards.append(guard_result(tuple, value))
            kind = self.describe(type(value)) if hasattr(value, "_fields") else type(value).__name__
            return f"{kind}({', '.join(map(self.describe, value))})"
        return "missing" if value is MISSING else self._describe_object(value)

    def _describe_object(self, value: Any) -> str:
        name = fixed_name(value)
        if name is None and is_plain_record(value):
            name = f"record {value.__name__}{value._fields}{self.describe(value.__new__.__defaults__)}"
        if name is None and id(value) in self.numbers:
            return f"#{self.numbers[id(value)]}"
        number = self.numbers[id(value)] = len(self.objects)
        self.objects.append(value)
        if name is not None:
            return name
        if isinstance(value, FunctionSource):
            self._unread.append(value)
            if not value.runs_as_python:
                return f"#{number} jit"
        self.opaque.add(id(value))
        # The front end takes the subclass of a number for a number, without asking.
        inherited = value.__getnewargs__() if isinstance(value, int | float | str) else ""
        return f"#{number} {type(value).__qualname__}{inherited}"

    def describe_functions(self) -> str:
        """The jit and constexpr functions that were met since the last call, with those that they name."""
        parts = []
        for function in self._unread:  # The list grows as callees are found.
            self.guards.append(guard_attribute(function, "_patched_src"))
            place = function.file_name, function.starting_line_number, function.indent, function.__name__
            # Defaults were evaluated where the function was defined, in a scope that may be gone.
            defaults = function._defined.__defaults__, (*(function._defined.__kwdefaults__ or {}).items(),)
            added = [guard_attribute(function, name) for name in function.added_attributes()]
            self.guards += added
            attributes = tuple((guard.args[1], guard.value) for guard in added)
            described = self.describe((defaults, attributes)), *self._describe_names(function)
            parts.append((place, getattr(function, "debug", None), function.src, described))
        self._unread.clear()
        return repr(parts)

    def _describe_names(self, function: FunctionSource) -> Iterator[str]:
        cells, is_python = function.closure_cells(), function.runs_as_python
        for path, is_sure in function.outer_names.items():
            value, guards = self._resolve(function, cells, path)
            if value is MISSING or not (is_sure or len(path) > 1 or may_capture(value)):
                continue
            self.guards += guards
            name = ".".join(path)
            if is_python and isinstance(value, list | dict | set):
                # It may be the function's own notes. What counts is the result of each call.
                self.captures.append(Capture(function, name, value, Contents(value)))
                continue
            description = self.describe(value)
            if is_sure and _is_constant(value):
                self.captures.append(Capture(function, name, value, Describer().describe(value)))
            yield f"{name}={description}"

    def _resolve(
        self, function: FunctionSource, cells: dict[str, types.CellType], path: DottedName
    ) -> tuple[object, list[Guard]]:
        """The first thing along a dotted name that is not a module, and the bindings that lead to it."""
        name, *attributes = path
        try:
            value = cells[name].cell_contents if name in cells else function.__globals__.get(name, MISSING)
        except ValueError:  # Not assigned yet.
            return MISSING, []
        guards = [
            guard_attribute(cells[name], "cell_contents") if name in cells else guard_item(function.__globals__, name)
        ]
        is_library = isinstance(value, types.ModuleType) and is_ours(value)
        while isinstance(value, types.ModuleType) and attributes:
            guards.append(guard_attribute(value, attributes[0]))
            self.members.add((id(value), attributes.pop(0)))
            value = guards[-1].value
        # Every kernel names `tl.load`, and launches would pay for checking that it still is.
        return value, [] if is_library and is_ours(value) else guards


def may_capture(value: object) -> bool:
    """Whether a kernel may read this value from a global: it is fixed, rather than a variable of the program."""
    if isinstance(value, _FIXED) or is_builtin(value):
        return True
    package = str(getattr(value, "__module__", "")).partition(".")[0]
    is_library = callable(value) and (package == "triton" or package in sys.stdlib_module_names)
    return is_library or knobs.compilation.allow_non_constexpr_globals


def _is_constant(value: object) -> bool:
    return type(value) in PLAIN or isinstance(value, constexpr | dtype | tuple | list)


class Contents:
    """The items that a container has at this moment."""

    def __init__(self, container: Iterable[object]) -> None:
        self._items = [*container, *(container.values() if isinstance(container, dict) else ())]

    def __eq__(self, other: object) -> bool:
        items = getattr(other, "_items", None)
        return items is not None and len(items) == len(self._items) and all(map(operator.is_, items, self._items))


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()


class Dependencies:
    """A snapshot of a function's source, of its callees' and of the constants that they capture."""

    def __init__(self, function: FunctionSource) -> None:
        self._function, describer = function, Describer()
        self.key = digest(describer.describe(function) + describer.describe_functions())
        self.captures, self.guards = describer.captures, describer.guards
        for caller in (x for x in describer.objects if isinstance(x, FunctionSource) and x.runs_as_python):
            for path in caller.outer_names:
                callee = describer._resolve(caller, caller.closure_cells(), path)[0]
                if isinstance(callee, types.FunctionType) and not is_ours(callee) and not is_standard(callee):
                    raise RuntimeError(
                        f"{caller.__name__} calls {'.'.join(path)}, which a digest of its source cannot cover; "
                        "make that a @triton.constexpr_function"
                    )

    def is_current(self) -> bool:
        return Dependencies(self._function).key == self.key
