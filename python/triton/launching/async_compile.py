"""Compiles kernels on an executor while the program goes on."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from contextvars import ContextVar
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from concurrent.futures import Executor, Future

    from ..compiling.kernel import CompiledKernel

Finalize = Callable[["CompiledKernel"], "CompiledKernel | None"]

active_mode: ContextVar[AsyncCompileMode | None] = ContextVar("async_compile_mode", default=None)


class FutureKernel:
    """What `warmup` returns under `AsyncCompileMode`."""

    def __init__(self, finalize_compile: Finalize, future: Future[CompiledKernel]) -> None:
        self.future = future
        self._finalize = finalize_compile
        self._kernel: CompiledKernel | None = None

    def result(self, ignore_errors: bool = False) -> CompiledKernel | None:
        """Wait for the `CompiledKernel`. A failed compile raises, or with `ignore_errors` gives None."""
        if self._kernel is None:
            if ignore_errors and self.future.exception() is not None:
                return None
            kernel = self.future.result()
            self._kernel = self._finalize(kernel) or kernel
        return self._kernel

    def __getattr__(self, name: str) -> object:
        """Those of the kernel, for which it waits."""
        if name.startswith("__") or "future" not in vars(self):
            raise AttributeError(name)
        return getattr(self.result(), name)


class AsyncCompileMode:
    """Within this context `warmup` only submits its compile to `executor`. Leaving it waits for them all."""

    def __init__(self, executor: Executor, *, ignore_errors: bool = False) -> None:
        self.executor = executor
        self.ignore_errors = ignore_errors
        self.future_kernels: dict[Hashable, FutureKernel] = {}

    def submit(self, key: Hashable, compile_fn: Callable[[], CompiledKernel], finalize_fn: Finalize) -> FutureKernel:
        if key not in self.future_kernels:
            self.future_kernels[key] = FutureKernel(finalize_fn, self.executor.submit(compile_fn))
        return self.future_kernels[key]

    def __enter__(self) -> AsyncCompileMode:
        self._outer = active_mode.set(self)
        return self

    def __exit__(self, error_type: type[BaseException] | None, *details: object) -> None:
        active_mode.reset(self._outer)
        for kernel in self.future_kernels.values():
            if error_type is None:
                kernel.result(self.ignore_errors)
            else:
                kernel.future.cancel()
