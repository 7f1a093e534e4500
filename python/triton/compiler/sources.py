"""What `triton.compile` takes: a specialised `@triton.jit` function, or a file of saved IR."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from ..runtime.paths import Path

if TYPE_CHECKING:
    from ..backends.compiler import GPUTarget
    from ..runtime.jit import JITFunction


class ASTSource:
    """A function with the type of each parameter, the values of the constant ones, and facts about the others.

    `constexprs` and `attrs` are keyed by a parameter's name, its position, or an index path into a tuple.
    """

    ext = "ttir"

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

    def hash(self) -> str:
        from ..runtime.dependencies import Describer

        describer = Describer()
        constants = [(path, self.constants[path]) for path in sorted(self.constants)]
        attrs = sorted((path, value) for path, value in self.attrs.items() if value)
        parts = self.fn.cache_key, self.fn.repr(self), list(self.signature.values()), constants, attrs
        return describer.digest(describer.describe(parts))

    def parse_options(self) -> dict[str, Any]:
        return {}

    def make_ir(self, target: GPUTarget, options: Any, codegen_fns: Any, module_map: Any, context: Any) -> Any:
        """The TTIR module, as the front end emits it."""
        from .frontend import build_module

        return build_module(self.fn, self.signature, self.constants, self.attrs, options, target, context)
