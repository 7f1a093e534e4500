"""A function with the arguments that it is compiled for."""

from __future__ import annotations

from collections.abc import Mapping
from contextvars import ContextVar
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

from ..arguments.paths import Path
from ..arguments.type_names import Kind
from ..source.dependencies import Describer, digest
from ..source.kernel_function import KernelFunction
from ..source.readings import Readings
from ..targets.backend import GPUTarget

if TYPE_CHECKING:
    from .._C.libtriton import ir
    from ..targets.options import CUDAOptions

#: Where `make_ir`, whose parameters are fixed and which programs override, keeps what opaque objects say.
traced_readings: ContextVar[Readings] = ContextVar("traced_readings")


class SpecializedFunction:
    """All of an `ASTSource` but its hash, which `Identity` works out from this."""

    def __init__(
        self,
        fn: KernelFunction,
        signature: Mapping[str, Kind],
        constexprs: Mapping[Any, Any] | None = None,
        attrs: Mapping[Any, Any] | None = None,
    ) -> None:
        self.fn = fn
        self.name = fn.__name__
        self.constants = {self._path(key): value for key, value in (constexprs or {}).items()}
        self.attrs = {self._path(key): value for key, value in (attrs or {}).items()}
        if not isinstance(signature, Mapping):
            raise TypeError("a signature is a dictionary from the names of parameters to types, as {'x': '*fp32'}")
        for name in signature:
            if name not in fn.arg_names:
                raise TypeError(f"the signature names {name!r}, which is not a parameter of {self.name}")
        self.signature: dict[str, Any] = {}
        for param in fn.params:
            kind = signature.get(param.name, "constexpr")
            if kind == "constexpr" and not any(path[0] == param.num for path in self.constants):
                if not param.has_default:
                    raise TypeError(f"parameter '{param.name}' of {self.name} has neither a type nor a constant value")
                self.constants[(param.num,)] = param.default
            self.signature[param.name] = kind

    def _path(self, key: str | int | Path) -> Path:
        if isinstance(key, str):
            if key not in self.fn.arg_names:
                raise TypeError(f"{key!r} is not a parameter of {self.name}")
            return (self.fn.arg_names.index(key),)
        return (key,) if isinstance(key, int) else tuple(key)

    def _entry_name(self) -> str:
        """A kernel's `repr` function sees the constants by the names of their parameters."""
        named = {self.fn.arg_names[path[0]]: value for path, value in self.constants.items() if len(path) == 1}
        return self.fn.repr(SimpleNamespace(signature=self.signature, constants=named))

    def outline(self, describer: Describer) -> str:
        """The text of the function and of the specialisation."""
        self.fn.hash = digest(describer.describe(self.fn) + describer.describe_functions())
        constants = [(path, self.constants[path]) for path in sorted(self.constants)]
        attrs = sorted((path, value) for path, value in self.attrs.items() if value)
        guards = len(describer.guards)
        text = describer.describe((self._entry_name(), list(self.signature.values()), constants, attrs))
        del describer.guards[guards:]  # A launch compares its arguments by themselves.
        return f"{self.fn.hash} {text} {describer.describe_functions()}"

    def make_ir(
        self, target: GPUTarget, options: CUDAOptions, codegen_fns: object, module_map: object, context: ir.Context
    ) -> ir.Module:
        """The TTIR module, as the front end emits it."""
        from ..frontend import Arguments, build_module

        arguments = Arguments(self.signature, self.constants, self.attrs)
        readings = traced_readings.get(None) or Readings(Describer())
        return build_module(self.fn, arguments, self._entry_name(), options, target, context, readings)
