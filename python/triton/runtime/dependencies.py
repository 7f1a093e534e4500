"""What a kernel's meaning depends on: its source, its callees' source, and the constants that they capture."""

from __future__ import annotations

import ast
import enum
import functools
import hashlib
import sys
import types
from collections.abc import Iterator
from typing import Any, NamedTuple

from ..language import constexpr, dtype
from .constexpr_function import BoundConstexprFunction, ConstexprFunction
from .guards import MISSING, Guard, guard_contents
from .outer_names import DottedName, outer_names
from .source import JITCallable

#: What a kernel may take from a global variable.
_CAPTURABLE = (constexpr, dtype, JITCallable, type, enum.Enum, types.ModuleType)
_PLAIN = (bool, int, float, str, bytes)
_CLASS_BOOKKEEPING = ("__dict__", "__weakref__", "__doc__", "__dataclass_fields__", "_abc_impl")


class Capture(NamedTuple):
    """A constant that `function` reads from outside itself."""

    function: JITCallable
    name: str
    description: str


def _is_ours(value: Any) -> bool:
    """Whether the compiler's own key covers this module, class or function."""
    name = value.__name__ if isinstance(value, types.ModuleType) else getattr(value, "__module__", None)
    return isinstance(name, str) and name.partition(".")[0] == "triton"


def _is_standard(module_name: str | None) -> bool:
    return (module_name or "").partition(".")[0] in sys.stdlib_module_names


def _global_names(code: types.CodeType) -> Iterator[str]:
    import dis

    yield from (step.argval for step in dis.get_instructions(code) if step.opname == "LOAD_GLOBAL")
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _global_names(constant)


def _has_fields(value: Any) -> bool:
    return hasattr(value, "__dict__") or hasattr(value, "__dataclass_fields__")


def _is_constant(value: Any) -> bool:
    return isinstance(value, (*_PLAIN, tuple, constexpr, dtype, JITCallable))


class Describer:
    """Turns compile-time values into text that is the same in every process and differs when they do.

    It collects the functions that the values lead to, and the bindings that it has read.
    """

    def __init__(self) -> None:
        self.functions: list[JITCallable] = []
        self.captures: list[Capture] = []
        self.guards: list[Guard] = []
        #: By id, with the thing itself, so that no other can get that id.
        self._numbers: dict[int, tuple[int, Any]] = {}

    def describe(self, value: Any) -> str:
        if value is None or type(value) in _PLAIN or isinstance(value, enum.Enum):
            return repr(value)
        if isinstance(value, constexpr):
            self._watch(value, {"value": value.value})
            return f"constexpr[{self.describe(value.value)}]"
        if isinstance(value, dtype):
            return repr(value)
        if isinstance(value, JITCallable):
            return self._describe_function(value)
        if isinstance(value, tuple | list):
            return f"{type(value).__name__}{getattr(value, '_fields', '')}({', '.join(map(self.describe, value))})"
        if isinstance(value, dict):
            return f"dict{self.describe(list(value.items()))}"
        if isinstance(value, set | frozenset):
            return f"set{sorted(map(self.describe, value))}"
        if isinstance(value, types.ModuleType):
            return self._describe_module(value)
        if isinstance(value, functools.partial):
            return f"partial{self.describe((value.func, value.args, value.keywords))}"
        if isinstance(value, BoundConstexprFunction | types.MethodType):
            return self.describe((value.__func__, value.__self__))
        if isinstance(value, staticmethod | classmethod):
            return self.describe(value.__func__)
        if isinstance(value, property):
            return self.describe(value.fget)
        if isinstance(value, types.CodeType):
            return self.describe((value.co_code, value.co_consts, value.co_names))
        return self._describe_object(value)

    def _watch(self, owner: Any, bindings: dict[str, Any]) -> None:
        for name, value in bindings.items():
            self.guards += [Guard(owner, name, value), *guard_contents(value)]

    def _number(self, value: Any) -> tuple[int, bool]:
        """Numbers things in the order in which they are met, and tells whether this is the first time."""
        count = len(self._numbers)
        number = self._numbers.setdefault(id(value), (count, value))[0]
        return number, number == count

    def _describe_function(self, function: JITCallable) -> str:
        if _is_ours(function):
            return f"{function.__module__}.{function.__qualname__}"
        number, is_new = self._number(function)
        if is_new:
            self.functions.append(function)
        return f"{function.__name__}#{number}"

    def _describe_module(self, module: types.ModuleType) -> str:
        """For a module that is handed around whole, so that any of its constants may be read."""
        if _is_ours(module) or _is_standard(module.__name__):
            return f"module {module.__name__}"
        members = {name: value for name, value in vars(module).items() if name[:2] != "__" and _is_constant(value)}
        self._watch(module, members)
        return f"module {module.__name__}{self.describe(members)}"

    def _describe_object(self, value: Any) -> str:
        if isinstance(value, type | types.FunctionType):
            if _is_standard(value.__module__) or (_is_ours(value) and "<locals>" not in value.__qualname__):
                return f"{value.__module__}.{value.__qualname__}"
        elif type(value).__repr__ is not object.__repr__ and not _has_fields(value):
            # The text of a long array leaves out its middle.
            is_array = hasattr(value, "tobytes") and getattr(value, "ndim", 0) > 0
            return f"{type(value).__name__}:{value!r}{hashlib.sha256(value.tobytes()).hexdigest() if is_array else ''}"
        number, is_new = self._number(value)
        if not is_new:
            return f"#{number}"
        if isinstance(value, types.FunctionType):
            return self._describe_python_function(value)
        return self._describe_class(value) if isinstance(value, type) else self._describe_instance(value)

    def _describe_python_function(self, function: types.FunctionType) -> str:
        cells = function.__closure__ or ()
        for cell in cells:
            if _is_constant(cell.cell_contents):
                self._watch(cell, {"cell_contents": cell.cell_contents})
        parts: list[Any] = [function.__code__, function.__defaults__, [cell.cell_contents for cell in cells]]
        scope = function.__globals__
        read = {
            name: value
            for name in _global_names(function.__code__)
            if _is_constant(value := scope.get(name)) or getattr(value, "__globals__", None) is scope
        }
        self._watch(scope, read)
        parts += filter(None, [read, function.__kwdefaults__])
        return f"{function.__qualname__}{self.describe(tuple(parts))}"

    def _describe_class(self, kind: type) -> str:
        members = {name: member for name, member in vars(kind).items() if name not in _CLASS_BOOKKEEPING}
        # Looking up a descriptor, such as a static method, need not give the member itself.
        self._watch(kind, {n: m for n, m in members.items() if n[:2] != "__" and not hasattr(type(m), "__get__")})
        return f"class {kind.__name__}{self.describe((kind.__bases__, members))}"

    def _describe_instance(self, value: Any) -> str:
        slots = [
            name
            for kind in type(value).__mro__
            for name, member in vars(kind).items()
            if "__slots__" in vars(kind) and isinstance(member, types.MemberDescriptorType)
        ]
        fields = {
            name: getattr(value, name) for name in (*getattr(value, "__dict__", ()), *slots) if hasattr(value, name)
        }
        self._watch(value, fields)
        inherited = value.__getnewargs__() if isinstance(value, _PLAIN) else ()
        return self.describe((type(value), fields, *inherited))

    def digest(self, text: str) -> str:
        """A digest of `text` and of all the functions that were met in describing it."""
        digest = hashlib.sha256(text.encode())
        for function in self.functions:  # The list grows as callees are found.
            self.guards.append(Guard(function, "_patched_src", function._patched_src))
            header = function.file_name, function.starting_line_number, getattr(function, "debug", None), function.src
            digest.update(repr((header, self._describe_references(function))).encode())
        return digest.hexdigest()

    def _describe_references(self, function: JITCallable) -> list[str]:
        tree = function.parse().body[0]
        assert isinstance(tree, ast.FunctionDef)
        cells = function.closure_cells()
        # Defaults were evaluated where the function was defined, in a scope that may be gone.
        described = [self.describe((function._defined.__defaults__, function._defined.__kwdefaults__))]
        for path, is_sure in outer_names(tree).items():
            value, guards = _resolve(function, cells, path)
            if value is MISSING or not (is_sure or isinstance(value, _CAPTURABLE)):
                continue
            self.guards += [*guards, *guard_contents(value)]
            if isinstance(function, ConstexprFunction):
                _check_callee(function, path, value)
            description = self.describe(value)
            described.append(f"{'.'.join(path)}={description}")
            is_code = callable(value) or isinstance(value, types.ModuleType)
            if is_sure and (isinstance(value, constexpr | dtype) or not is_code):
                self.captures.append(Capture(function, ".".join(path), description))
        return described


def _resolve(function: JITCallable, cells: dict[str, Any], path: DottedName) -> tuple[Any, list[Guard]]:
    """The first thing along a dotted name that is not a module, and the bindings that lead to it."""
    name, *attributes = path
    if name in cells:
        try:
            guards = [Guard(cells[name], "cell_contents", cells[name].cell_contents)]
        except ValueError:  # Not assigned yet.
            return MISSING, []
    else:
        guards = [Guard(function.__globals__, name, function.__globals__.get(name, MISSING))]
    while isinstance(value := guards[-1].value, types.ModuleType) and attributes:
        if _is_ours(value):
            return value, []  # Every kernel names `tl`, and launches would pay for checking that it still is.
        attribute = attributes.pop(0)
        guards.append(Guard(value, attribute, getattr(value, attribute, MISSING)))
    return value, guards


def _check_callee(function: ConstexprFunction, path: DottedName, value: Any) -> None:
    if not isinstance(value, types.FunctionType) or _is_ours(value):
        return
    if not _is_standard(value.__module__):
        raise RuntimeError(
            f"{function.__name__} calls {'.'.join(path)}, whose result the kernel cache cannot follow; "
            "make that a @triton.constexpr_function, or pass its result as a tl.constexpr argument"
        )


class Dependencies:
    """A snapshot of all that one function depends on."""

    def __init__(self, function: JITCallable) -> None:
        describer = Describer()
        describer.functions.append(function)
        describer._number(function)
        self.key = describer.digest(function.__name__)
        self.captures = describer.captures
        self.guards = describer.guards

    def is_current(self) -> bool:
        return all(guard.holds() for guard in self.guards)
