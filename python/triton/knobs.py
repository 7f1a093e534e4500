"""Settings and hooks. A setting follows its environment variable until a program assigns to it.

`docs/settings.md` describes each one.
"""

from __future__ import annotations

import functools
import importlib
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeVar

from ._absent import Absent
from ._package import BUILT_AS, RELEASE, version_at

if TYPE_CHECKING:
    from .installation.programs import Tool

T = TypeVar("T")
G = TypeVar("G", bound="base_knobs")

#: Whether assigning to a setting also sets its variable, so that child processes inherit it.
propagate_env = True

#: Called after any change; the launcher drops what it derived from the settings.
observers: list[Callable[[], None]] = []


def refresh_knobs() -> None:
    """Make the next launch read every setting again."""
    for observer in observers:
        observer()


def _write_variable(key: str, text: str | None) -> None:
    if text is None:
        os.environ.pop(key, None)
    else:
        os.environ[key] = text


class Setting(Generic[T]):
    """An attribute of a group that is read from the environment variable `key` at each use."""

    def __init__(self, key: str, parse: Callable[[str], T], default: T | Callable[[Any], T]) -> None:
        self.key = key
        self._parse = parse
        self._default = default

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, group: base_knobs | None, owner: type | None = None) -> T:
        if group is None:
            return self  # type: ignore[return-value]
        if self._name in group.__dict__:
            return group.__dict__[self._name]
        if text := os.environ.get(self.key):
            return self._parse(text)
        return self._default(group) if callable(self._default) else self._default

    def __set__(self, group: base_knobs, value: T) -> None:
        if isinstance(value, os.PathLike):
            value = os.fspath(value)
        group.__dict__[self._name] = value
        if propagate_env and (value is None or isinstance(value, str | int)):
            _write_variable(self.key, None if value is None else str(int(value) if isinstance(value, bool) else value))

    def __delete__(self, group: base_knobs) -> None:
        group.__dict__.pop(self._name, None)
        refresh_knobs()


def _is_on(text: str) -> bool:
    return text.lower() in ("1", "true", "y", "yes", "on")


def _flag(key: str, default: bool = False) -> Setting[bool]:
    return Setting(key, _is_on, default)


def _text(key: str) -> Setting[str | None]:
    return Setting(key, str, None)


def _folder(key: str, name: str) -> Setting[str]:
    return Setting(key, str, lambda group: group.get_triton_dir(name))


def _import_class(text: str) -> type:
    module, colon, name = text.partition(":")
    if not colon:
        raise ValueError(f"a class is named as 'module:Class', not as {text!r}")
    return getattr(importlib.import_module(module), name)


class HookChain:
    """Hooks that are called in turn. The chain is true only while it has any."""

    def __init__(self, reversed: bool = False) -> None:
        self.calls: list[Callable[..., Any]] = []
        self.reversed = reversed

    def add(self, func: Callable[..., object]) -> None:
        if func not in self.calls:
            self.calls.append(func)
        refresh_knobs()

    def remove(self, func: Callable[..., object]) -> None:
        if func in self.calls:
            self.calls.remove(func)
        refresh_knobs()

    def __bool__(self) -> bool:
        return bool(self.calls)

    def __call__(self, *args: object, **kwargs: object) -> None:
        for call in self.calls[:: -1 if self.reversed else 1]:
            call(*args, **kwargs)


class CompileTimes(NamedTuple):
    """What a compilation listener is told, in microseconds."""

    ir_initialization: int
    lowering_stages: list[tuple[str, int]]
    store_results: int

    @property
    def total_lowering(self) -> int:
        return sum(time for _, time in self.lowering_stages)

    @property
    def total(self) -> int:
        return self.ir_initialization + self.total_lowering + self.store_results


class base_knobs:
    """A group of settings."""

    def __setattr__(self, name: str, value: object) -> None:
        super().__setattr__(name, value)
        refresh_knobs()

    @property
    def knob_descriptors(self) -> dict[str, Setting[Any]]:
        return {name: value for name, value in vars(type(self)).items() if isinstance(value, Setting)}

    @property
    def knobs(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.knob_descriptors}

    def copy(self: G) -> G:
        twin = type(self)()
        twin.__dict__.update(self.__dict__)
        return twin

    def reset(self: G) -> G:
        """Forget every assignment to a setting."""
        for name in self.knob_descriptors:
            delattr(self, name)
        return self

    @contextmanager
    def scope(self) -> Iterator[None]:
        """Undo, on leaving, every assignment to this group and its variables."""
        assigned = dict(self.__dict__)
        variables = {setting.key: os.environ.get(setting.key) for setting in self.knob_descriptors.values()}
        try:
            yield
        finally:
            self.__dict__.clear()
            self.__dict__.update(assigned)
            for key, text in variables.items():
                _write_variable(key, text)
            refresh_knobs()


class cache_knobs(base_knobs):
    home_dir: Setting[str] = Setting("TRITON_HOME", str, lambda _: os.path.expanduser("~"))
    dir = _folder("TRITON_CACHE_DIR", "cache")
    dump_dir = _folder("TRITON_DUMP_DIR", "dump")
    override_dir = _folder("TRITON_OVERRIDE_DIR", "override")
    manager_class: Setting[type | None] = Setting("TRITON_CACHE_MANAGER", _import_class, None)
    remote_manager_class: Setting[type | None] = Setting("TRITON_REMOTE_CACHE_BACKEND", _import_class, None)

    def get_triton_dir(self, dirname: str) -> str:
        return os.path.join(self.home_dir, ".triton", dirname)


class redis_knobs(base_knobs):
    host: Setting[str] = Setting("TRITON_REDIS_HOST", str, "localhost")
    port: Setting[int] = Setting("TRITON_REDIS_PORT", int, 6379)
    key_format: Setting[str] = Setting("TRITON_REDIS_KEY_FORMAT", str, "triton:{key}:{filename}")


class compilation_knobs(base_knobs):
    always_compile = _flag("TRITON_ALWAYS_COMPILE")
    auto_schedule: Setting[bool | None] = Setting("TRITON_AUTO_SCHEDULE", _is_on, None)
    dump_ir = _flag("TRITON_KERNEL_DUMP")
    override = _flag("TRITON_KERNEL_OVERRIDE")
    print_passes = _text("MLIR_ENABLE_DUMP")
    verify_passes = _flag("TRITON_VERIFY_PASSES")
    disable_line_info = _flag("TRITON_DISABLE_LINE_INFO")
    front_end_debugging = _flag("TRITON_FRONT_END_DEBUGGING")
    allow_non_constexpr_globals = _flag("TRITON_ALLOW_NON_CONSTEXPR_GLOBALS")
    instrumentation_mode: Setting[str] = Setting("TRITON_INSTRUMENTATION_MODE", str, "")
    fpsan_homomorphic_casts = _flag("TRITON_FPSAN_HOMOMORPHIC_CASTS")
    listener: Callable[..., None] | None = None


class autotuning_knobs(base_knobs):
    cache = _flag("TRITON_CACHE_AUTOTUNING")
    print = _flag("TRITON_PRINT_AUTOTUNING")
    time_best: Setting[int | str] = Setting("TRITON_AUTOTUNE_TIME_BEST", str, 0)
    listener: Callable[..., None] | None = None


class runtime_knobs(base_knobs):
    debug = _flag("TRITON_DEBUG")
    interpret = _flag("TRITON_INTERPRET")
    simulate = _text("TRITON_SIMULATE")
    override_arch = _text("TRITON_OVERRIDE_ARCH")
    launch_enter_hook: Any = HookChain()
    launch_exit_hook: Any = HookChain(reversed=True)
    kernel_load_start_hook: Any = HookChain()
    kernel_load_end_hook: Any = HookChain(reversed=True)
    kernel_unload_hook: Any = HookChain()
    jit_cache_hook: Callable[..., bool | None] | None = None
    jit_post_compile_hook: Callable[..., Any] | None = None
    add_stages_inspection_hook: Callable[..., object] | None = None


SIMULATOR_CHECKS = ("races", "undefined", "views", "overflow", "division", "gather", "hints", "asserts")


@functools.cache
def _parse_checks(text: str) -> frozenset[str]:
    names = set(text.replace(",", " ").split())
    if unknown := names - {"all", *SIMULATOR_CHECKS}:
        raise ValueError(f"TRITON_SIM_CHECKS takes 'all' or any of {', '.join(SIMULATOR_CHECKS)}, not {min(unknown)!r}")
    return frozenset(SIMULATOR_CHECKS if "all" in names else names)


class simulator_knobs(base_knobs):
    checks: Setting[str] = Setting("TRITON_SIM_CHECKS", str, "")
    ptxas = _flag("TRITON_SIM_PTXAS", True)
    tuning: Setting[str] = Setting("TRITON_SIM_TUNING", str, "rank")
    out_of_bounds: Setting[str] = Setting("TRITON_SIM_OUT_OF_BOUNDS", str, "fault")
    global_races = _flag("TRITON_SIM_GLOBAL_RACES")
    seed: Setting[int | str] = Setting("TRITON_SIM_SEED", str, 0)
    threads: Setting[int | str] = Setting("TRITON_SIM_THREADS", str, 0)

    @property
    def enabled_checks(self) -> frozenset[str]:
        checks = self.checks or ""
        return _parse_checks(checks if isinstance(checks, str) else ",".join(checks))


class language_knobs(base_knobs):
    level: Setting[str] = Setting("TRITON_LANGUAGE_LEVEL", version_at, BUILT_AS)
    fp32_default = _text("TRITON_F32_DEFAULT")
    default_fp_fusion = _flag("TRITON_DEFAULT_FP_FUSION", True)
    force_disable_fp_fusion = _flag("TRITON_FORCE_DISABLE_FP_FUSION")

    @property
    def version(self) -> str:
        """What the package goes by at this level, as "3.9.0+nereid.2"."""
        return f"{version_at(self.level)}+{RELEASE}"

    @property
    def level_number(self) -> int:
        """39 for 3.9."""
        return int("".join(self.version.split(".")[:2]))


class nvidia_knobs(base_knobs):
    ptxas_path = _text("TRITON_PTXAS_PATH")
    libdevice_path = _text("TRITON_LIBDEVICE_PATH")
    libcuda_path = _text("TRITON_LIBCUDA_PATH")
    nvdisasm_path = _text("TRITON_NVDISASM_PATH")
    ptxas_options = _text("PTXAS_OPTIONS")
    disable_ptxas_opt = _flag("DISABLE_PTXAS_OPT")
    dump_ptxas_log = _flag("TRITON_DUMP_PTXAS_LOG")

    @property
    def ptxas(self) -> Tool:
        """The assembler that compiles will use, with its `path` and `version`."""
        from .installation.programs import Tool, newest_ptxas

        return Tool(newest_ptxas(self.ptxas_path, self.libcuda_path))

    @ptxas.setter
    def ptxas(self, path: str | None) -> None:
        self.ptxas_path = path


cache = cache_knobs()
redis = redis_knobs()
compilation = compilation_knobs()
autotuning = autotuning_knobs()
runtime = runtime_knobs()
simulator = simulator_knobs()
language = language_knobs()
nvidia = nvidia_knobs()
amd = Absent("triton.knobs.amd")
