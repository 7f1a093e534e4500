"""What a kernel's meaning depends on: its source, its callees' source, and the constants that they capture."""

from __future__ import annotations

import ast
import enum
import hashlib
import sys
import types
from collections.abc import Iterator
from typing import Any, NamedTuple

from ..language import constexpr, dtype
from .constexpr_function import BoundConstexprFunction, ConstexprFunction
from .source import JITCallable

_MISSING = object()
_CLASS_BOOKKEEPING = ("__dict__", "__weakref__", "__doc__", "__dataclass_fields__", "_abc_impl")


class Guard(NamedTuple):
    """A binding that must stay as it is: an item of `owner` if that is a dictionary, else an attribute."""

    owner: Any
    name: Any
    value: Any

    def holds(self) -> bool:
        if isinstance(self.owner, dict):
            return self.owner.get(self.name, _MISSING) is self.value
        return getattr(self.owner, self.name, _MISSING) is self.value


class Capture(NamedTuple):
    """A constant that `function` reads from outside itself."""

    function: JITCallable
    name: str
    description: str


def _outer_references(function: ast.FunctionDef) -> Iterator[tuple[str, ...]]:
    """The dotted names that a function reads before it binds them itself."""
    bound = {arg.arg for arg in ast.walk(function.args) if isinstance(arg, ast.arg)}
    pending: list[Any] = function.body[::-1]
    while pending:
        node = pending.pop()
        attributes = []
        while type(node) is ast.Attribute:
            attributes.append(node.attr)
            node = node.value
        if type(node) is ast.Name:
            if type(node.ctx) is ast.Store:
                bound.add(node.id)
            elif node.id not in bound:
                yield node.id, *reversed(attributes)
        elif type(node) is ast.Assign:
            pending += [*node.targets, node.value]
        elif type(node) is ast.AnnAssign:
            pending += [node.target, node.value]
        elif type(node) is ast.AugAssign and type(node.target) is ast.Name:
            pending += [node.target, node.value, ast.Name(node.target.id, ast.Load())]
        elif type(node) is ast.For:
            pending += [*reversed(node.body + node.orelse), node.target, node.iter]
        elif type(node) is ast.comprehension:
            # Its target hides nothing outside the comprehension. Taking it for a capture is harmless.
            pending += [*node.ifs, node.iter]
        elif node is not None and type(node) is not ast.Constant:
            pending += reversed(list(ast.iter_child_nodes(node)))


def _is_ours(value: Any) -> bool:
    """Whether the compiler's own key covers this module, class or function."""
    name = value.__name__ if isinstance(value, types.ModuleType) else getattr(value, "__module__", None)
    return isinstance(name, str) and name.partition(".")[0] == "triton"


class Describer:
    """Turns compile-time values into text that is the same in every process and differs when they do.

    It collects the functions that the values lead to, and the bindings that it has read.
    """

    def __init__(self) -> None:
        self.functions: list[JITCallable] = []
        self.captures: list[Capture] = []
        self.guards: list[Guard] = []
        self._numbers: dict[int, int] = {}

    def describe(self, value: Any) -> str:
        if value is None or type(value) in (bool, int, float, str, bytes) or isinstance(value, enum.Enum):
            return repr(value)
        if isinstance(value, constexpr):
            self.guards.append(Guard(value, "value", value.value))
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
            return f"module {value.__name__}"
        if isinstance(value, BoundConstexprFunction | types.MethodType):
            return self.describe((value.__func__, value.__self__))
        if isinstance(value, staticmethod | classmethod):
            return self.describe(value.__func__)
        if isinstance(value, property):
            return self.describe(value.fget)
        if isinstance(value, types.CodeType):
            return self.describe((value.co_code, value.co_consts, value.co_names))
        return self._describe_object(value)

    def _number(self, value: Any) -> tuple[int, bool]:
        """Numbers things in the order in which they are met, and tells whether this is the first time."""
        count = len(self._numbers)
        number = self._numbers.setdefault(id(value), count)
        return number, number == count

    def _describe_function(self, function: JITCallable) -> str:
        if _is_ours(function):
            return f"{function.__module__}.{function.__qualname__}"
        number, is_new = self._number(function)
        if is_new:
            self.functions.append(function)
        return f"{function.__name__}#{number}"

    def _describe_object(self, value: Any) -> str:
        if isinstance(value, type | types.FunctionType):
            package = (value.__module__ or "").partition(".")[0]
            if package in sys.stdlib_module_names or (_is_ours(value) and "<locals>" not in value.__qualname__):
                return f"{value.__module__}.{value.__qualname__}"
        elif type(value).__repr__ is not object.__repr__ and not hasattr(value, "__dict__"):
            return f"{type(value).__name__}:{value!r}"
        number, is_new = self._number(value)
        if not is_new:
            return f"#{number}"
        if isinstance(value, types.FunctionType):
            cells = [cell.cell_contents for cell in value.__closure__ or ()]
            return f"{value.__qualname__}{self.describe((value.__code__, value.__defaults__, cells))}"
        if isinstance(value, type):
            members = {name: member for name, member in vars(value).items() if name not in _CLASS_BOOKKEEPING}
            return f"class {value.__name__}{self.describe((value.__bases__, members))}"
        names = [*getattr(value, "__dict__", ()), *getattr(value, "__slots__", ())]
        fields = {name: getattr(value, name) for name in names if hasattr(value, name)}
        self.guards += [Guard(value, name, field) for name, field in fields.items()]
        return self.describe((type(value), fields))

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
        for path in dict.fromkeys(_outer_references(tree)):
            value = self._resolve(function, cells, path)
            if value is _MISSING:
                continue
            if isinstance(function, ConstexprFunction):
                _check_callee(function, path, value)
            description = self.describe(value)
            described.append(f"{'.'.join(path)}={description}")
            if isinstance(value, constexpr | dtype) or not (callable(value) or isinstance(value, types.ModuleType)):
                self.captures.append(Capture(function, ".".join(path), description))
        return described

    def _resolve(self, function: JITCallable, cells: dict[str, Any], path: tuple[str, ...]) -> Any:
        """The first thing along a dotted name that is not a module."""
        name, *attributes = path
        if name in cells:
            try:
                guard = Guard(cells[name], "cell_contents", cells[name].cell_contents)
            except ValueError:  # Not assigned yet.
                return _MISSING
        else:
            guard = Guard(function.__globals__, name, function.__globals__.get(name, _MISSING))
        value = guard.value
        # Launches check every guard, and nobody binds the name of a module to another one.
        while isinstance(value, types.ModuleType) and attributes:
            if _is_ours(value):
                return value
            attribute = attributes.pop(0)
            guard = Guard(value, attribute, getattr(value, attribute, _MISSING))
            value = guard.value
        if value is not _MISSING:
            self.guards.append(guard)
        return value


def _check_callee(function: ConstexprFunction, path: tuple[str, ...], value: Any) -> None:
    if not isinstance(value, types.FunctionType) or _is_ours(value):
        return
    if value.__module__.partition(".")[0] not in sys.stdlib_module_names:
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
