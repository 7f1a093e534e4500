"""The names under which the tuning results file a kernel, a key and a configuration.

Users keep those files, so a format's text must never change. It may take two things for one, which costs at worst a
slower configuration: no kernel is found by it. Format 1 names a function by its file, its line and its text; format 2
by its syntax alone.
"""

from __future__ import annotations

import ast
import enum
import functools
import hashlib
import sys
import types
from collections.abc import Iterator
from typing import Any

from .._moved import MOVED
from ..arguments.type_names import TypeName
from ..language import constexpr, dtype
from ..source.callables import JITCallable
from ..source.constexpr_function import BoundConstexprFunction
from ..source.values import MISSING, fields_of, is_standard

_PLAIN = (bool, int, float, str, bytes)
_CONSTANT = (*_PLAIN, tuple, constexpr, dtype, JITCallable)
_CAPTURABLE = (constexpr, dtype, JITCallable, type, enum.Enum, types.ModuleType)
#: The paths that modules had when the format was fixed.
_PATHS = {new: old for old, new in MOVED.items()} | {
    "triton.cache.folders": "triton.runtime.cache",
    "triton.cache.managers": "triton.runtime.cache",
    "triton.compiling.compilation": "triton.compiler.compiler",
    "triton.devices.active": "triton.runtime.driver",
    "triton.devices.cuda": "triton.backends.nvidia.driver",
    "triton.devices.driver": "triton.backends.driver",
    "triton.launching.jit": "triton.runtime.jit",
    "triton.source.kernel_function": "triton.runtime.jit",
    "triton.targets.backend": "triton.backends.compiler",
    "triton.targets.cuda_backend": "triton.backends.nvidia.compiler",
    "triton.tuning.autotuner": "triton.runtime.autotuner",
}
_BOOKKEEPING = ("__dict__", "__weakref__", "__doc__", "__dataclass_fields__", "_abc_impl")
_PLACES = ("__module__", "__firstlineno__", "__static_attributes__")


def _package(value: object) -> str:
    name = value.__name__ if isinstance(value, types.ModuleType) else getattr(value, "__module__", None)
    return str(name).partition(".")[0]


def _full_name(value: type | types.FunctionType | JITCallable) -> str:
    return f"{_PATHS.get(value.__module__, value.__module__)}.{value.__qualname__}"


def _global_names(code: types.CodeType) -> Iterator[str]:
    import dis

    yield from (step.argval for step in dis.get_instructions(code) if step.opname == "LOAD_GLOBAL")
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _global_names(constant)


class Namer:
    def __init__(self, format: int) -> None:
        self._format = format
        self._functions: list[JITCallable] = []
        #: By id, with the thing itself, so that no other can get that id.
        self._numbers: dict[int, tuple[int, Any]] = {}

    def name(self, value: object) -> str:
        if value is None or type(value) in _PLAIN or isinstance(value, enum.Enum | dtype):
            return repr(value)
        match value:
            case TypeName():
                return self.name(value.dtype)
            case constexpr():
                return f"constexpr[{self.name(value.value)}]"
            case JITCallable():
                return self._name_function(value)
            case tuple() | list():
                return f"{type(value).__name__}{getattr(value, '_fields', '')}({', '.join(map(self.name, value))})"
            case dict():
                return f"dict{self.name(list(value.items()))}"
            case set() | frozenset():
                return f"set{sorted(map(self.name, value))}"
            case types.ModuleType() if _package(value) == "triton" or is_standard(value):
                return f"module {_PATHS.get(value.__name__, value.__name__)}"
            case types.ModuleType():
                members = {name: x for name, x in vars(value).items() if name[:2] != "__" and isinstance(x, _CONSTANT)}
                return f"module {value.__name__}{self.name(members)}"
            case functools.partial():
                return f"partial{self.name((value.func, value.args, value.keywords))}"
            case BoundConstexprFunction() | types.MethodType():
                return self.name((value.__func__, value.__self__))
            case staticmethod() | classmethod():
                return self.name(value.__func__)
            case property():
                return self.name(value.fget)
            case types.CodeType():
                return self.name((value.co_code, value.co_consts, value.co_names))
        return self._name_object(value)

    def _number(self, value: object) -> tuple[int, bool]:
        """Numbers things in the order in which they are met, and tells whether this is the first time."""
        count = len(self._numbers)
        number = self._numbers.setdefault(id(value), (count, value))[0]
        return number, number == count

    def _name_function(self, function: JITCallable) -> str:
        if _package(function) == "triton":
            return _full_name(function)
        number, is_new = self._number(function)
        if is_new:
            self._functions.append(function)
        return f"{function.__name__}#{number}"

    def _name_object(self, value: Any) -> str:
        if isinstance(value, type | types.FunctionType):
            is_ours = _package(value) == "triton" and "<locals>" not in value.__qualname__
            # The members of PyTorch's classes differ from process to process.
            if is_ours or _package(value) in ("torch", *sys.stdlib_module_names):
                return _full_name(value)
        elif type(value).__repr__ is not object.__repr__ and not _has_fields(value):
            is_array = hasattr(value, "tobytes") and getattr(value, "ndim", 0) > 0
            return f"{type(value).__name__}:{value!r}{hashlib.sha256(value.tobytes()).hexdigest() if is_array else ''}"
        number, is_new = self._number(value)
        if not is_new:
            return f"#{number}"
        if isinstance(value, types.FunctionType):
            return self._name_python_function(value)
        if isinstance(value, type):
            unread = _BOOKKEEPING + (_PLACES if self._format > 1 else ())
            members = {name: member for name, member in vars(value).items() if name not in unread}
            return f"class {value.__name__}{self.name((value.__bases__, members))}"
        fields = {name: getattr(value, name) for name in fields_of(value) if hasattr(value, name)}
        return self.name((type(value), fields, *(value.__getnewargs__() if isinstance(value, _PLAIN) else ())))

    def _name_python_function(self, function: types.FunctionType) -> str:
        scope, cells = function.__globals__, [cell.cell_contents for cell in function.__closure__ or ()]
        read = {
            name: value
            for name in _global_names(function.__code__)
            if isinstance(value := scope.get(name), _CONSTANT) or getattr(value, "__globals__", None) is scope
        }
        parts = function.__code__, function.__defaults__, cells, *filter(None, [read, function.__kwdefaults__])
        return f"{function.__qualname__}{self.name(parts)}"

    def digest(self, text: str) -> str:
        """A digest of `text` and of all the functions that were met in naming it."""
        digest = hashlib.sha256(text.encode())
        for function in self._functions:  # The list grows as callees are found.
            debug = getattr(function, "debug", None)
            placed = function.file_name, function.starting_line_number, debug, function.src
            header = placed if self._format == 1 else (debug, _syntax(function))
            digest.update(repr((header, list(self._name_references(function)))).encode())
        return digest.hexdigest()

    def _name_references(self, function: JITCallable) -> Iterator[str]:
        yield self.name((function._defined.__defaults__, function._defined.__kwdefaults__))
        scope = function.get_capture_scope()
        for path, is_sure in function.outer_names.items():
            value = scope.get(path[0], MISSING)
            for attribute in path[1:]:
                if isinstance(value, types.ModuleType) and _package(value) != "triton":
                    value = getattr(value, attribute, MISSING)
            if value is not MISSING and (is_sure or isinstance(value, _CAPTURABLE)):
                yield f"{'.'.join(path)}={self.name(value)}"


def _syntax(function: JITCallable) -> object:
    """Its tree with no comments, docstring or layout, in a form that every release of Python gives alike."""

    def flatten(node: object) -> object:
        if isinstance(node, list):
            return [flatten(x) for x in node if not (isinstance(x, ast.Expr) and isinstance(x.value, ast.Constant))]
        if not isinstance(node, ast.AST):
            return node
        fields = ((name, value) for name, value in sorted(ast.iter_fields(node)) if value is not None and value != [])
        return type(node).__name__, [(name, flatten(value)) for name, value in fields]

    return flatten(function.parse().body)


def _has_fields(value: object) -> bool:
    return hasattr(value, "__dict__") or hasattr(value, "__dataclass_fields__")


def name_of_kernel(function: JITCallable, format: int) -> str:
    namer = Namer(format)
    namer._functions.append(function)
    namer._number(function)
    return namer.digest(function.__name__)
