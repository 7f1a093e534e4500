"""What `triton.compile` takes: a specialised `@triton.jit` function, or a file of saved IR."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any

from ..arguments.paths import Path
from ..source.dependencies import digest
from ..source.guards import Guard
from ..targets.backend import GPUTarget
from ..targets.options import CUDAOptions
from .identity import Identity
from .native import entry_of, parse_ttir, read_text
from .specialized import SpecializedFunction

if TYPE_CHECKING:
    from .._C.libtriton import ir


class ASTSource(SpecializedFunction):
    """A function with the type of each parameter, the values of the constant ones, and facts about the others.

    `constexprs` and `attrs` are keyed by a parameter's name, its position, or an index path into a tuple.
    """

    ext = "ttir"
    #: For a copy that PyTorch has pickled without its function's globals.
    last_hash: str | None = None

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

    def parse_options(self) -> dict[str, object]:
        return {}


class IRSource:
    """A file of TTIR, ours or upstream's. The kernel's parameters are the arguments of its public function."""

    def __init__(self, path: str | os.PathLike[str], context: ir.Context | None = None, backend: object = None) -> None:
        self.path = os.fspath(path)
        self.ext = os.path.splitext(self.path)[1].removeprefix(".")
        if self.ext != "ttir":
            raise ValueError(f"cannot compile {self.path}: only .ttir files can be; `triton-opt` runs later stages")
        self.src = read_text(self.path)
        self.name, kinds = entry_of(parse_ttir(self.src, self.path, context))
        self.constants: dict[Path, Any] = {}
        self.signature = dict(enumerate(kinds))

    def hash(self) -> str:
        # The kernel's line information names the file.
        return digest(repr((self.path, self.src)))

    def parse_options(self) -> dict[str, object]:
        return {}

    def make_ir(
        self, target: GPUTarget, options: CUDAOptions, codegen_fns: object, module_map: object, context: ir.Context
    ) -> ir.Module:
        if options.wide_offsets:
            raise ValueError("wide_offsets needs the kernel's source, as TTIR does not say which casts were written")
        return parse_ttir(self.src, self.path, context)
