"""`triton.compile`: find the kernel in the cache, or run the front end, the native compiler and `ptxas`."""

from __future__ import annotations

import contextlib
import os
import time
from collections.abc import Container, Mapping
from typing import TYPE_CHECKING, Any

from .. import knobs
from ..cache import store
from ..cache.fingerprint import file_fingerprint, triton_key
from ..cache.managers import get_dump_manager, get_override_manager
from ..devices.active import driver
from ..devices.libcuda import uses_gpu
from ..language import constexpr
from ..source.dependencies import digest
from ..targets import ptxas
from ..targets.architectures import ptxas_architecture
from ..targets.backend import GPUTarget
from ..targets.cuda_backend import CUDABackend
from ..targets.options import OPTION_NAMES
from . import native
from .identity import Identity
from .kernel import CompiledKernel
from .manifest import launch_metadata
from .sources import ASTSource, IRSource

if TYPE_CHECKING:
    from ..targets.options import CUDAOptions

_OVERRIDABLE = (".ttir", ".ptx")
#: The simulator makes these checks on any PTX.
_NATIVE_CHECKS = {"views", "division"}


def make_backend(target: GPUTarget) -> CUDABackend:
    if not isinstance(target, GPUTarget):
        raise TypeError(f"a target is a GPUTarget, such as GPUTarget('cuda', 80, 32), not {target!r}")
    if not CUDABackend.supports_target(target):
        raise ValueError(f"this compiler makes code for NVIDIA's GPUs, not for {target.backend!r}")
    return CUDABackend(target)


def _key_text(source_key: str, backend: CUDABackend, options: CUDAOptions) -> str:
    return "-".join([triton_key(), source_key, backend.hash(), options.hash()])


def get_cache_key(
    src: ASTSource | IRSource, backend: CUDABackend, backend_options: CUDAOptions, env_vars: Mapping[str, str]
) -> str:
    """A string that changes with the source, the options, the target, the tools or `env_vars`."""
    *_, key = Identity(src, backend.target, backend_options).keys(False) if isinstance(src, ASTSource) else [src.hash()]
    return f"{_key_text(key, backend, backend_options)}-{sorted(dict(env_vars).items())}"


class Compilation:
    """One source, for one target, under the options and the settings of this moment."""

    def __init__(
        self,
        source: ASTSource | IRSource,
        target: GPUTarget,
        options: Mapping[str, object] | None,
        loaded: Container[str] = (),
    ) -> None:
        """`loaded` has the keys of kernels that the caller holds already."""
        if knobs.runtime.add_stages_inspection_hook is not None:
            raise NotImplementedError(
                "add_stages_inspection_hook is not supported; `ir_override` replaces a kernel's code"
            )
        self.source = source
        self.target = target
        self.given_options: dict[str, Any] = {
            name: value.value if isinstance(value, constexpr) else value
            for name, value in (options or {}).items()
            if name in OPTION_NAMES
        }
        backend = make_backend(target)
        checks, skips_ptxas = knobs.simulator.enabled_checks - _NATIVE_CHECKS, not knobs.simulator.ptxas
        if (checks or skips_ptxas) and target.backend != "cpu" and uses_gpu():
            checks, skips_ptxas = frozenset(), False
        self.options = backend.parse_options(self.given_options | {"simulator_checks": sorted(checks)})
        self._skips_ptxas = skips_ptxas
        self._settings = native.settings(self.options)
        self._flags = ptxas.command_flags(ptxas_architecture(backend.capability, self.options.capability), self.options)
        self._is_fresh = knobs.compilation.always_compile or self._prints_passes()
        self._stored: tuple[dict[str, str], store.Entry | None] | None = None
        self.identity = Identity(source, target, self.options) if isinstance(source, ASTSource) else None
        for self._source_key in self.identity.keys(not self._is_fresh) if self.identity else [source.hash()]:  # noqa: B020
            self.override = self._find_override()
            parts = [_key_text(self._source_key, backend, self.options), *self._flags]
            if skips_ptxas:
                parts.append("not assembled")
            if self.override:
                parts.append(file_fingerprint(self.override))
            #: Covers all that decides the kernel's bytes.
            self.key = digest("\0".join(parts))
            self._stored = None
            if self.key in loaded or self._look_up()[1] is not None:
                break
        if isinstance(source, ASTSource):
            source.last_hash = self._source_key

    def _look_up(self) -> tuple[dict[str, str], store.Entry | None]:
        """The paths of the kernel's files in the cache, and their contents if they are whole."""
        if self._stored is None:
            paths = {} if self._is_fresh else store.find(self.key, self.source.name, self.target.backend == "cpu")
            self._stored = paths, store.load(self.key, paths)
        return self._stored

    def _find_override(self) -> str | None:
        """A file to compile in place of the kernel's own TTIR or PTX."""
        if path := self.options.ir_override:
            if not path.endswith(_OVERRIDABLE):
                raise ValueError(f"ir_override takes a .ttir or a .ptx file, not {path}")
            return path
        if not knobs.compilation.override:
            return None
        manager, stem = get_override_manager(self._source_key), store.file_stem(self.source.name)
        return next(filter(None, (manager.get_file(stem + extension) for extension in reversed(_OVERRIDABLE))), None)

    def _prints_passes(self) -> bool:
        """MLIR_ENABLE_DUMP is a flag, or the name of the one kernel to print."""
        return (knobs.compilation.print_passes or "").lower() in ("1", "true", "on", "yes", self.source.name.lower())

    def run(self) -> CompiledKernel:
        clock = _Stopwatch()
        paths, entry = self._look_up()
        cached = entry
        if entry is not None:
            clock.lap("front end")
        else:
            entry = self._build(clock)
            paths = store.save(self.key, self.source.name, entry, self.target.backend == "cpu")
            clock.lap("store")
        # The entry may come from a machine that has its libraries in other folders.
        entry.metadata.update(extern_libs=self.options.extern_libs, compiler_settings=self._settings)
        kernel = CompiledKernel(self.source, paths, self.key, entry=entry)
        if knobs.compilation.dump_ir:
            manager = get_dump_manager(self._source_key)
            for extension, data in kernel.asm.items():
                manager.put(data, f"{store.file_stem(self.source.name)}.{extension}")
        if listener := knobs.compilation.listener:
            details = {"metadata": kernel.metadata._asdict(), "metadata_group": paths, "times": clock.times()}
            listener(src=self.source, cache_hit=bool(cached), **details)
        return kernel

    def _build(self, clock: _Stopwatch) -> store.Entry:
        source = IRSource(self.override) if self.override and self.override.endswith(".ttir") else self.source
        with contextlib.nullcontext() if self._skips_ptxas else ptxas.Assembler(self._flags) as assembler:
            if self.identity and source is self.source:
                module = self.identity.module()
            else:
                module = source.make_ir(self.target, self.options, {}, {}, native.context())
            clock.lap("front end")
            result = native.lower(module, self._settings, dump=self._prints_passes())
            clock.split(result["stage_seconds"])
            ptx = result["ptx"].encode()
            if self.override and self.override.endswith(".ptx"):
                with open(self.override, "rb") as file:
                    ptx = file.read()
            assembly = assembler.assemble(ptx, result["name"]) if assembler else None
        clock.lap("cubin")
        metadata = vars(self.options) | launch_metadata(result, self.options.min_shared_mem)
        if assembly:
            metadata |= {"n_regs": assembly.registers, "n_spills": assembly.spills}
        metadata |= {"ptxas_flags": self._flags, "target": vars(self.target), "compiler_settings": self._settings}
        cubin = assembly.cubin if assembly else b""
        return store.Entry(metadata, {"ttir": result["ttir"].encode(), "ptx": ptx, "cubin": cubin})


class _Stopwatch:
    def __init__(self) -> None:
        self._last = time.perf_counter()
        self._seconds: dict[str, float] = {}

    def lap(self, stage: str) -> None:
        now = time.perf_counter()
        self._seconds[stage], self._last = now - self._last, now

    def split(self, stages: Mapping[str, float]) -> None:
        """A lap whose parts were timed elsewhere."""
        self._seconds |= stages
        self._last = time.perf_counter()

    def times(self) -> knobs.CompileTimes:
        micro = {stage: round(seconds * 1e6) for stage, seconds in self._seconds.items()}
        first, last = micro.pop("front end"), micro.pop("store", 0)
        return knobs.CompileTimes(first, list(micro.items()), last)


def compile(
    src: ASTSource | IRSource | str | os.PathLike[str],
    target: GPUTarget | None = None,
    options: Mapping[str, object] | None = None,
    _env_vars: object = None,
) -> CompiledKernel:
    """Compile a specialised function or a `.ttir` file. With a `target` this needs no GPU and starts no CUDA."""
    if isinstance(src, str | os.PathLike):
        src = IRSource(src)
    if not isinstance(src, ASTSource | IRSource):
        raise TypeError(f"compile takes an ASTSource or the path of a .ttir file, not {src!r}")
    return Compilation(src, driver.active.get_current_target() if target is None else target, options).run()
