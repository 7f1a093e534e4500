"""`@triton.jit`."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property, partial
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar, overload

from .._lazy import import_submodule
from ..source.kernel_function import Grid, KernelFunction, KernelInterface

if TYPE_CHECKING:
    from ..targets.backend import BaseBackend
    from .dispatch import DeviceCache

T = TypeVar("T")


class JITFunction(KernelFunction, KernelInterface[T]):
    """A kernel, or a function that kernels call. It is compiled once for each specialisation of its arguments."""

    def __init__(
        self,
        fn: Callable[..., object],
        version: object = None,
        do_not_specialize: Iterable[int | str] | None = None,
        do_not_specialize_on_alignment: Iterable[int | str] | None = None,
        debug: bool | None = None,
        noinline: bool | None = None,
        repr: Callable[[SimpleNamespace], str] | None = None,
        launch_metadata: Callable[..., dict[str, object]] | None = None,
    ) -> None:
        super().__init__(
            fn, version, do_not_specialize, do_not_specialize_on_alignment, debug, noinline, repr, launch_metadata
        )
        self.pre_run_hooks: list[Callable[..., Any]] = []
        #: The compiled specialisations, by device index.
        self.device_caches: defaultdict[int, DeviceCache] = defaultdict(self.create_binder)

    @cached_property
    def _dispatcher(self) -> Any:
        from .dispatch import make_dispatcher, resolve

        return make_dispatcher(self, self.pre_run_hooks, lambda *launch: resolve(self, self.device_caches, *launch))

    def __getitem__(self, grid: Grid) -> Callable[..., Any]:
        # Subclasses and profilers replace `run`; only the original may be skipped.
        if type(self).run is not _RUN or "run" in self.__dict__:
            return super().__getitem__(grid)
        return self._dispatcher(grid, False)

    def run(self, *args: object, grid: Grid, warmup: bool, **kwargs: object) -> Any:
        """Launch, or with `warmup` only compile. Returns the `CompiledKernel`."""
        return self._dispatcher(grid, warmup)(*args, **kwargs)

    def add_pre_run_hook(self, hook: Callable[..., object]) -> None:
        """Call `hook` with the arguments of each launch, before it."""
        if not callable(hook):
            raise TypeError(f"a hook must be callable, and {hook!r} is not")
        self.pre_run_hooks.append(hook)

    def preload(self, specialization_data: str) -> Any:
        """Compile the specialisation that a `jit_cache_hook` was told about, perhaps in another process."""
        from .dispatch import preload

        return preload(self, self.device_caches, specialization_data)

    # vLLM and Helion take the steps of a launch themselves, with these.

    def create_binder(self) -> DeviceCache:
        from .dispatch import DeviceCache

        return DeviceCache.for_active_device(self)

    def _pack_args(
        self,
        backend: BaseBackend,
        kwargs: Mapping[str, object],
        bound_args: Mapping[str, object],
        specialization: object,
        options: object,
    ) -> tuple[object, ...]:
        from .binding import launch_options, pack

        packed = pack(self, kwargs, bound_args)
        return backend.parse_options(launch_options(self, kwargs)), packed.signature, packed.constants, packed.attrs

    @cached_property
    def ASTSource(self) -> type:
        from ..compiling.sources import ASTSource

        return ASTSource

    @cached_property
    def compile(self) -> Callable[..., object]:
        from ..compiling.compilation import compile

        return compile

    def is_gluon(self) -> bool:
        return False

    def __call__(self, *args: object, **kwargs: object) -> NoReturn:
        raise RuntimeError(
            f"{self.__name__} is a @triton.jit function, which only a kernel can call; "
            f"launch it as {self.__name__}[grid](...)"
        )

    def __repr__(self) -> str:
        return f"JITFunction({self.module}:{self.__qualname__})"

    def __getstate__(self) -> dict[str, object]:
        state = super().__getstate__()
        state["device_caches"] = defaultdict(self.create_binder)
        state.pop("_dispatcher", None)
        return state


_RUN = JITFunction.run
JITFunction._own_attributes = frozenset(vars(JITFunction(import_submodule)))


def run_inner(kernel: KernelInterface[T], grid: Grid, warmup: bool) -> Callable[..., Any]:
    """`kernel.run` for a decorator that wraps it, which spares a plain launch from repacking its arguments."""
    if type(kernel) is JITFunction and not warmup:
        return kernel[grid]
    return partial(kernel.run, grid=grid, warmup=warmup)


@overload
def jit(fn: T) -> JITFunction[T]: ...


@overload
def jit(
    *,
    version: object = None,
    repr: Callable[[SimpleNamespace], str] | None = None,
    launch_metadata: Callable[..., dict[str, object]] | None = None,
    do_not_specialize: Iterable[int | str] | None = None,
    do_not_specialize_on_alignment: Iterable[int | str] | None = None,
    debug: bool | None = None,
    noinline: bool | None = None,
) -> Callable[[T], JITFunction[T]]: ...


def jit(
    fn: Any = None,
    *,
    version: object = None,
    repr: Callable[[SimpleNamespace], str] | None = None,
    launch_metadata: Callable[..., dict[str, object]] | None = None,
    do_not_specialize: Iterable[int | str] | None = None,
    do_not_specialize_on_alignment: Iterable[int | str] | None = None,
    debug: bool | None = None,
    noinline: bool | None = None,
) -> object:
    """Make `fn` a kernel, or a function that kernels call.

    :param version: Stored, and otherwise unused.
    :param repr: Returns the name of the compiled entry point.
    :param launch_metadata: `(grid, metadata, args) -> dict`, whose items launch hooks receive.
    :param do_not_specialize: Names or positions of parameters whose values never cause another compile.
    :param do_not_specialize_on_alignment: The same, but only for divisibility by 16.
    :param debug: Compile `tl.device_assert` and the overflow checks in.
    :param noinline: A hint; functions are always inlined.
    """

    def decorate(fn: Callable[..., object]) -> JITFunction[object]:
        return JITFunction(
            fn, version, do_not_specialize, do_not_specialize_on_alignment, debug, noinline, repr, launch_metadata
        )

    return decorate if fn is None else decorate(fn)
