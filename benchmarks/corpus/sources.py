"""Writes a kernel and all that it uses as one module, which any Triton imports without the kernel's library."""

import ast
import enum
import importlib
import math
from typing import Any

import triton.language as tl
from triton.runtime.jit import ConstexprFunction, JITFunction

_NAMESPACES = ("triton", "triton.language", "triton.language.math", "triton.language.extra.libdevice")
_NAMESPACES += ("triton.language.extra.cuda", "triton.language.extra.cuda.libdevice", "triton.language.core", "math")
_NAMESPACES += ("torch._inductor.runtime.triton_helpers",)


class NotPortable(Exception):
    pass


class Module:
    def __init__(self) -> None:
        self.imports = {"triton", "triton.language"}
        self.parts: list[str] = []
        self.names: dict[str, object] = {}

    def text(self) -> str:
        return "".join(f"import {name}\n" for name in sorted(self.imports)) + "\n\n".join(self.parts) + "\n"

    def _is_new(self, name: str, value: object) -> bool:
        if name not in self.names:
            self.names[name] = value
            return True
        if self.names[name] is not value and repr(self.names[name]) != repr(value):
            raise NotPortable(f"{name} has two meanings")
        return False

    def _define(self, function: Any) -> str:
        if self._is_new(function.__name__, function):
            scope = function.get_capture_scope()
            tree = ast.parse(function.src)
            names = [node for node in ast.walk(tree) if isinstance(node, ast.Name)]
            own = {node.id for node in names if isinstance(node.ctx, ast.Store)} | set(function.signature.parameters)
            for name in sorted(({node.id for node in names} - own) & scope.keys()):
                if (spelling := self.spell(scope[name])) != name and self._is_new(name, scope[name]):
                    self.parts.append(f"{name} = {spelling}")
            decorator = "jit" if isinstance(function, JITFunction) else "constexpr_function"
            self.parts.append(f"@triton.{decorator}\n{function.src}")
        return function.__name__

    def spell(self, value: Any) -> str:
        """An expression for `value`, whose definitions join the module."""
        if isinstance(value, enum.Enum):
            return self.spell(value.value)
        if isinstance(value, float) and not math.isfinite(value):
            return f"float('{value}')"
        if value is None or isinstance(value, int | float | str):
            return repr(value)
        if isinstance(value, tl.constexpr):
            return f"triton.language.constexpr({self.spell(value.value)})"
        if type(value) in (tuple, list):
            return f"({''.join(f'{self.spell(item)}, ' for item in value)})"
        for path in _NAMESPACES:
            space = importlib.import_module(path)
            names = (f".{name}" for name in dir(space) if name[0] != "_" and getattr(space, name, None) is value)
            if (suffix := "" if space is value else next(names, None)) is not None:
                self.imports.add(path)
                return path + suffix
        if isinstance(value, JITFunction | ConstexprFunction):
            return self._define(value)
        raise NotPortable(f"it uses {value!r}")
