"""What `triton.compile` takes: a specialised `@triton.jit` function, or a file of saved IR."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

from ..backends.compiler import GPUTarget
from ..backends.nvidia.options import CUDAOptions
from ..runtime.dependencies import Describer, digest
from ..runtime.guards import Guard
from ..runtime.paths import Path
from ..runtime.readings import Readings
from .identity import Identity, traced_readings
from .native import parse_ttir, read_text

if TYPE_CHECKING:
    from ..runtime.jit import JITFunction


class ASTSource:
    """A function with the type of each parameter, the values of the constant ones, and facts about the others.

    `constexprs` and `attrs` are keyed by a parameter's name, its position, or an index path into a tuple.
    """

    ext = "ttir"
    #: For a copy that PyTorch has pickled without its function's globals.
    last_hash: str | None = None

    def __init__(
        self,
        fn: JITFunction[Any],
        signature: Mapping[str, Any],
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

    def describe(self) -> tuple[str, list[Guard]]:
        """A digest that differs if the kernel does, and guards that hold while it would stay the same.

        To learn what opaque constants say, it traces for an A100.
        """
        identity = Identity(self, GPUTarget("cuda", 80, 32), CUDAOptions())
        *_, key = identity.keys(may_replay=False)
        return key, identity.readings.guards()

    def hash(self) -> str:
        if self.fn.__globals__ is not None or self.last_hash is None:
            self.last_hash = self.describe()[0]
        return self.last_hash

    def parse_options(self) -> dict[str, Any]:
        return {}

    def make_ir(self, target: GPUTarget, options: Any, codegen_fns: Any, module_map: Any, context: Any) -> Any:
        """The TTIR module, as the front end emits it."""
        from .frontend import build_module

        readings = traced_readings.get(None) or Readings(Describer())
        return build_module(self, self._entry_name(), options, target, context, readings)


_TTIR_SCALARS = {"f16": "fp16", "f32": "fp32", "f64": "fp64", "f8E4M3FN": "fp8e4nv", "f8E5M2": "fp8e5"}


def _signature_type(ttir_type: str) -> str:
    if pointer := re.fullmatch(r"!tt\.ptr<(\w+).*>", ttir_type):
        return "*" + _signature_type(pointer[1])
    if descriptor := re.match(r"!tt\.tensordesc<tensor<((?:\d+x)+)(\w+)", ttir_type):
        return f"tensordesc<{_signature_type(descriptor[2])}{[int(size) for size in descriptor[1].split('x')[:-1]]}>"
    return _TTIR_SCALARS.get(ttir_type, ttir_type)


class IRSource:
    """A file of TTIR, ours or upstream's. The kernel's parameters are the arguments of its public function."""

    def __init__(self, path: str | os.PathLike[str], context: Any = None, backend: Any = None) -> None:
        self.path = os.fspath(path)
        self.ext = os.path.splitext(self.path)[1].removeprefix(".")
        if self.ext != "ttir":
            raise ValueError(f"cannot compile {self.path}: only .ttir files can be; `triton-opt` runs later stages")
        self.src = read_text(self.path)
        module = parse_ttir(self.src, self.path, context)
        self.name: str = module.get_entry_func_name()
        self.constants: dict[Path, Any] = {}
        self.signature: dict[int, str] = {}
        types = iter(module.get_entry_signature())
        for index, kind in enumerate(map(_signature_type, types)):
            self.signature[index] = kind
            if kind.startswith("tensordesc"):  # Its shape and its strides follow it.
                for _ in range(2 * (kind.count(",") + 1)):
                    next(types, None)

    def hash(self) -> str:
        # The kernel's line information names the file.
        return digest(repr((self.path, self.src)))

    def parse_options(self) -> dict[str, Any]:
        return {}

    def make_ir(self, target: GPUTarget, options: Any, codegen_fns: Any, module_map: Any, context: Any) -> Any:
        return parse_ttir(self.src, self.path, context)
