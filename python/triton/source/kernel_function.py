"""What the compiler knows of a `@triton.jit` function."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from ..arguments.wrappers import MockTensor
from .callables import JITCallable
from .params import KernelParam

if TYPE_CHECKING:
    import inspect

T = TypeVar("T")
#: Up to three sizes, or a function that gives them for the arguments by name.
Grid = Sequence[int] | Callable[[dict[str, Any]], Sequence[int]]


class KernelInterface(Generic[T]):
    """Something that is launched as `kernel[grid](*args)`."""

    def run(self, *args: object, grid: Grid, warmup: bool, **kwargs: object) -> Any:
        raise NotImplementedError

    def warmup(self, *args: object, grid: Grid, **kwargs: object) -> Any:
        """Compile for these arguments without launching. A PyTorch dtype may stand for a tensor."""
        return self.run(*map(MockTensor.wrap_dtype, args), grid=grid, warmup=True, **kwargs)

    def __getitem__(self, grid: Grid) -> Callable[..., Any]:
        return lambda *args, **kwargs: self.run(*args, grid=grid, warmup=False, **kwargs)


class KernelFunction(JITCallable):
    """Its parameters, and what the decorator was given. `JITFunction` adds launching."""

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
        super().__init__(fn)
        self.module = fn.__module__
        self.version = version
        self.do_not_specialize = list(do_not_specialize or ())
        self.do_not_specialize_on_alignment = list(do_not_specialize_on_alignment or ())
        self.debug = debug
        self.noinline = noinline
        self.launch_metadata = launch_metadata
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

    def repr(self, specialization: SimpleNamespace) -> str:
        """The name of the kernel's entry point."""
        return self.__name__ if self._repr is None else self._repr(specialization)

    def __getstate__(self) -> dict[str, object]:
        derived = {"signature": self.signature, "params": self.params}
        return super().__getstate__() | derived
