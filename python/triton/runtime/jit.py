"""`@triton.jit`."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Generic, TypeVar, overload

from .constexpr_function import BoundConstexprFunction, ConstexprFunction, constexpr_function
from .params import KernelParam
from .source import JITCallable
from .specialization import mangle_type, native_specialize_impl
from .type_names import SCALAR_TYPES as type_canonicalisation_dict
from .wrappers import MockTensor, TensorWrapper, reinterpret

if TYPE_CHECKING:
    import inspect

    from .launch import DeviceCache

__all__ = [
    "BoundConstexprFunction",
    "ConstexprFunction",
    "JITCallable",
    "JITFunction",
    "KernelInterface",
    "KernelParam",
    "MockTensor",
    "TensorWrapper",
    "constexpr_function",
    "jit",
    "mangle_type",
    "native_specialize_impl",
    "reinterpret",
    "type_canonicalisation_dict",
]

T = TypeVar("T")


class KernelInterface(Generic[T]):
    """Something that is launched as `kernel[grid](*args)`."""

    def run(self, *args: Any, grid: Any, warmup: bool, **kwargs: Any) -> Any:
        raise NotImplementedError

    def warmup(self, *args: Any, grid: Any, **kwargs: Any) -> Any:
        """Compile for these arguments without launching. A PyTorch dtype may stand for a tensor."""
        return self.run(*map(MockTensor.wrap_dtype, args), grid=grid, warmup=True, **kwargs)

    def __getitem__(self, grid: Any) -> Callable[..., Any]:
        return lambda *args, **kwargs: self.run(*args, grid=grid, warmup=False, **kwargs)


def _new_device_cache() -> DeviceCache:
    from .launch import DeviceCache

    return DeviceCache.for_active_device()


class JITFunction(JITCallable, KernelInterface[T]):
    """A kernel, or a function that kernels call. It is compiled once for each specialisation of its arguments."""

    def __init__(
        self,
        fn: Callable[..., Any],
        version: Any = None,
        do_not_specialize: Iterable[int | str] | None = None,
        do_not_specialize_on_alignment: Iterable[int | str] | None = None,
        debug: bool | None = None,
        noinline: bool | None = None,
        repr: Callable[[Any], str] | None = None,
        launch_metadata: Callable[..., dict[str, Any]] | None = None,
    ) -> None:
        super().__init__(fn)
        self.module = fn.__module__
        self.version = version
        self.do_not_specialize = list(do_not_specialize or ())
        self.do_not_specialize_on_alignment = list(do_not_specialize_on_alignment or ())
        self.debug = debug
        self.noinline = noinline
        self.launch_metadata = launch_metadata
        self.pre_run_hooks: list[Callable[..., Any]] = []
        #: The compiled specialisations, by device index.
        self.device_caches: defaultdict[int, DeviceCache] = defaultdict(_new_device_cache)
        self._repr = repr

    @cached_property
    def signature(self) -> inspect.Signature:
        import inspect

        return inspect.signature(self._defined if self.fn is None else self.fn)

    @cached_property
    def params(self) -> list[KernelParam]:
        def among(chosen: list[int | str], index: int, name: str) -> bool:
            return index in chosen or name in chosen

        return [
            KernelParam(
                index,
                param,
                among(self.do_not_specialize, index, name),
                among(self.do_not_specialize_on_alignment, index, name),
            )
            for index, (name, param) in enumerate(self.signature.parameters.items())
        ]

    @cached_property
    def arg_names(self) -> list[str]:
        return [param.name for param in self.params]

    @cached_property
    def constexprs(self) -> list[int]:
        return [param.num for param in self.params if param.is_constexpr]

    @cached_property
    def _dispatcher(self) -> Any:
        from .launch import make_dispatcher

        return make_dispatcher(self)

    def __getitem__(self, grid: Any) -> Callable[..., Any]:
        # Subclasses and profilers replace `run`; only the original may be skipped.
        if type(self).run is not _RUN or "run" in self.__dict__:
            return super().__getitem__(grid)
        return self._dispatcher(grid, False)

    def run(self, *args: Any, grid: Any, warmup: bool, **kwargs: Any) -> Any:
        """Launch, or with `warmup` only compile. Returns the `CompiledKernel`."""
        return self._dispatcher(grid, warmup)(*args, **kwargs)

    def add_pre_run_hook(self, hook: Callable[..., Any]) -> None:
        """Call `hook` with the arguments of each launch, before it."""
        if not callable(hook):
            raise TypeError(f"a hook must be callable, and {hook!r} is not")
        self.pre_run_hooks.append(hook)

    def preload(self, specialization_data: str) -> Any:
        """Compile the specialisation that a `jit_cache_hook` was told about, perhaps in another process."""
        from .launch import preload

        return preload(self, specialization_data)

    def repr(self, specialization: Any) -> str:
        """The name of the kernel's entry point."""
        return self.__name__ if self._repr is None else self._repr(specialization)

    def is_gluon(self) -> bool:
        return False

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        raise RuntimeError(
            f"{self.__name__} is a @triton.jit function, which only a kernel can call; "
            f"launch it as {self.__name__}[grid](...)"
        )

    def __repr__(self) -> str:
        return f"JITFunction({self.module}:{self.__qualname__})"

    def __getstate__(self) -> dict[str, Any]:
        derived = {"signature": self.signature, "params": self.params, "device_caches": defaultdict(_new_device_cache)}
        state = super().__getstate__() | derived
        state.pop("_dispatcher", None)
        return state


_RUN = JITFunction.run


def run_inner(kernel: Any, grid: Any, warmup: bool) -> Callable[..., Any]:
    """`kernel.run` for a decorator that wraps it, which spares a plain launch from repacking its arguments."""
    if type(kernel) is JITFunction and not warmup:
        return kernel[grid]
    return partial(kernel.run, grid=grid, warmup=warmup)


@overload
def jit(fn: T) -> JITFunction[T]: ...


@overload
def jit(
    *,
    version: Any = None,
    repr: Callable[[Any], str] | None = None,
    launch_metadata: Callable[..., dict[str, Any]] | None = None,
    do_not_specialize: Iterable[int | str] | None = None,
    do_not_specialize_on_alignment: Iterable[int | str] | None = None,
    debug: bool | None = None,
    noinline: bool | None = None,
) -> Callable[[T], JITFunction[T]]: ...


def jit(
    fn: Any = None,
    *,
    version: Any = None,
    repr: Callable[[Any], str] | None = None,
    launch_metadata: Callable[..., dict[str, Any]] | None = None,
    do_not_specialize: Iterable[int | str] | None = None,
    do_not_specialize_on_alignment: Iterable[int | str] | None = None,
    debug: bool | None = None,
    noinline: bool | None = None,
) -> Any:
    """Make `fn` a kernel, or a function that kernels call.

    :param version: Stored, and otherwise unused.
    :param repr: Returns the name of the compiled entry point.
    :param launch_metadata: `(grid, metadata, args) -> dict`, whose items launch hooks receive.
    :param do_not_specialize: Names or positions of parameters whose values never cause another compile.
    :param do_not_specialize_on_alignment: The same, but only for divisibility by 16.
    :param debug: Compile `tl.device_assert` and the overflow checks in.
    :param noinline: A hint; functions are always inlined.
    """

    def decorate(fn: Callable[..., Any]) -> JITFunction[Any]:
        return JITFunction(
            fn, version, do_not_specialize, do_not_specialize_on_alignment, debug, noinline, repr, launch_metadata
        )

    return decorate if fn is None else decorate(fn)
