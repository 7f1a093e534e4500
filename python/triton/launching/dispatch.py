"""The Python half of `kernel[grid](*args)`.

The native dispatcher handles a launch by itself once it has seen one like it. For any other it calls `resolve`,
which specialises the arguments and finds or compiles the kernel.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from .. import knobs
from .._C import libruntime
from ..cache.fingerprint import file_fingerprint
from ..compiling.compilation import Compilation, make_backend
from ..compiling.sources import ASTSource
from ..devices.context import current_context, launch_driver
from ..source.captures import check_captures
from ..source.guards import Guard, guard_result
from ..targets.backend import BaseBackend, GPUTarget
from ..targets.options import OPTION_NAMES
from . import async_compile, jit_hooks
from .async_compile import FutureKernel
from .binding import Bound, launch_options, make_binder
from .specialization import Specialization

if TYPE_CHECKING:
    from ..compiling.kernel import CompiledKernel
    from ..source.kernel_function import KernelFunction


class DeviceCache(NamedTuple):
    """The kernels that one function has on one device. Other projects unpack these fields in this order."""

    kernels: dict[str, CompiledKernel]
    unused_keys: dict[Any, Any]
    target: GPUTarget
    backend: BaseBackend
    binder: Callable[..., Bound]

    @staticmethod
    def for_active_device(fn: KernelFunction) -> DeviceCache:
        target = launch_driver().get_current_target()
        return DeviceCache({}, {}, target, make_backend(target), make_binder(fn))


DeviceCaches = defaultdict[int, DeviceCache]


def make_dispatcher(fn: KernelFunction, hooks: list[Callable[..., object]], resolve: Callable[..., object]) -> Any:
    for param in fn.signature.parameters.values():
        if param.kind in (param.VAR_POSITIONAL, param.VAR_KEYWORD):
            raise TypeError(f"{fn.__name__} cannot be launched, as it takes {param}; pass a tuple instead")
    return libruntime.make_dispatcher(fn.__name__, fn.params, OPTION_NAMES, hooks, resolve)


def resolve(
    fn: KernelFunction,
    caches: DeviceCaches,
    device: int,
    args: Sequence[object],
    keywords: Mapping[str, object],
    warmup: bool,
) -> tuple[CompiledKernel | FutureKernel | None, Callable[..., None] | None, list[Guard] | None]:
    """The kernel, its launcher if it is to be launched, and the bindings under which both stay right."""
    specialization = Specialization(fn.params, args)
    source = ASTSource(fn, specialization.signature, specialization.constants, specialization.attrs)
    options = launch_options(fn, keywords)

    context = current_context()
    cache = caches[device]
    compilation = Compilation(source, context.driver.get_current_target(), options, cache[0])
    assert compilation.identity is not None
    check_captures(compilation.identity.readings)
    kernel: Any = cache[0].get(compilation.key) or _compile(fn, caches, device, compilation, warmup)
    if isinstance(kernel, async_compile.FutureKernel):
        if warmup:
            return kernel, None, None
        kernel = kernel.result()
    if kernel is None:
        return None, None, None
    guards = [
        Guard(dict.get, (caches, device), cache),
        Guard(dict.get, (cache[0], compilation.key), kernel),
        *compilation.identity.readings.guards(),
    ]
    if compilation.override:
        guards.append(guard_result(file_fingerprint, compilation.override))
    return kernel, None if warmup else kernel.launcher(context, device), guards


def _compile(
    fn: KernelFunction, caches: DeviceCaches, device: int, compilation: Compilation, warmup: bool
) -> CompiledKernel | FutureKernel | None:
    """The kernel, a promise of it, or None if a hook has declined the compile."""
    if jit_hooks.notify(knobs.runtime.jit_cache_hook, fn, device, compilation, warmup):
        return None

    def keep(kernel: CompiledKernel) -> CompiledKernel:
        # Two threads may compile at once; both then use the first one's kernel.
        kernel = caches[device][0].setdefault(compilation.key, kernel)
        jit_hooks.notify(knobs.runtime.jit_post_compile_hook, fn, device, compilation, warmup)
        return kernel

    if (mode := async_compile.active_mode.get()) is not None:
        return mode.submit((id(fn), device, compilation.key), compilation.run, keep)
    return keep(compilation.run())


def preload(fn: KernelFunction, caches: DeviceCaches, specialization_data: str) -> CompiledKernel | FutureKernel | None:
    source, options = jit_hooks.read_specialization(fn, specialization_data)
    active = launch_driver()
    return _compile(
        fn, caches, active.get_current_device(), Compilation(source, active.get_current_target(), options), True
    )
