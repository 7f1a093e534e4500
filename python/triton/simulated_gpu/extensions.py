"""Operators of other libraries. Those in Python run, whichever device they are for; native CUDA code cannot."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import importlib.machinery
import importlib.util
import re
from collections.abc import Callable
from typing import Any

import torch
from torch._C import DispatchKey, DispatchKeySet

from ..installation import driver_library
from .patches import NotSimulated, Patches, refusal

#: The operators of libraries of CUDA code. Some end the process if there is no GPU.
_native_operators: set[str] = set()
#: The names of the libraries that a file needs are near its start.
_HEAD_BYTES = 8 << 20


def call(operator: Any, args: tuple[object, ...], kwargs: dict[str, object]) -> object:
    if getattr(operator, "_overloadpacket", operator)._qualified_op_name not in _native_operators:
        try:
            return operator(*args, **kwargs)
        except NotImplementedError as error:
            if "with arguments from the 'CPU' backend" not in str(error):
                raise
    raise NotSimulated(f"{operator}, which is native CUDA code")


class _Bridge:
    """Gives the CPU the kernel that Python has registered for CUDA, and runs kernels under the simulated GPU."""

    def __init__(self, patches: Patches, run_actively: Callable[..., object]) -> None:
        self._patches, self._run_actively = patches, run_actively
        self._libraries: dict[str, torch.library.Library] = {}
        self._is_registering = False

    def add(self, key: str) -> None:
        namespace, name, dispatch_key = key.split("/")
        if namespace in ("aten", "prims") or dispatch_key not in ("CUDA", "CompositeExplicitAutograd"):
            return
        if dispatch_key != "CUDA" and {f"{namespace}/{name}/{own}" for own in ("CPU", "CUDA")} & torch.library._impls:
            return
        if not torch._C._dispatch_has_kernel(f"{namespace}::{name}"):
            return
        packet, _, overload = name.partition(".")

        def run(*args: object, **kwargs: object) -> object:
            operator = getattr(getattr(getattr(torch.ops, namespace), packet), overload or "default")
            return self._run_actively(operator.redispatch, DispatchKeySet(DispatchKey.CUDA), *args, **kwargs)

        if stale := self._libraries.pop(f"{namespace}/{name}", None):
            stale._destroy()
        library = self._libraries[f"{namespace}/{name}"] = torch.library.Library(namespace, "IMPL")
        library.m.impl(name, "CPU", run)

    def register(self, impl: Callable[..., object], library: Any, *args: object, **kwargs: object) -> object:
        before = set(library._op_impls)
        result = impl(library, *args, **kwargs)
        for key in library._op_impls - before:
            self.add(key)
        return result

    def remove_all(self) -> None:
        for library in self._libraries.values():
            library._destroy()


def _load_library(load: Callable[..., object], loader: object, library: Any) -> object:
    """`library` is a path, or the specification of an extension module."""
    needs = b""
    with contextlib.suppress(OSError), open(getattr(library, "origin", library), "rb") as file:
        needs = file.read(_HEAD_BYTES)
    if b"libcuda.so.1\0" in needs and driver_library.load(None)[1]:
        stand_in: Any = importlib.util.find_spec("triton._C.libabsentdriver")
        ctypes.CDLL(stand_in.origin)
    if b"libcudart.so" not in needs:
        return load(loader, library)
    known = set(torch._C._dispatch_get_all_op_names())
    module = load(loader, library)
    for name in set(torch._C._dispatch_get_all_op_names()) - known:
        packet, _, overload = name.partition(".")
        # One that takes neither a tensor nor a device only tells how the library was built.
        if not torch._C._dispatch_has_kernel_for_dispatch_key(name, "CPU"):
            if re.search(
                r"Tensor|\bdevice(_id|_index)?\b", str(torch._C._get_schema(packet, overload)).partition("->")[0]
            ):
                _native_operators.add(packet)
    return module


def _start_processes(start: Callable[..., object], backend: object = None, *args: object, **kwargs: object) -> object:
    if "nccl" in str(backend).lower():
        raise NotSimulated("NCCL; the 'gloo' backend works on its tensors")
    return start(backend or "gloo", *args, **kwargs)


def _compile_extension(compile: Callable[..., object], *args: object, **kwargs: object) -> object:
    sources = [*(args[1] if len(args) > 1 else ()), *kwargs.get("sources", ())]  # type: ignore[misc]
    if kwargs.get("cuda_sources") or kwargs.get("with_cuda") or any(str(name).endswith(".cu") for name in sources):
        raise NotSimulated("a CUDA extension")
    return compile(*args, **kwargs)


def install(patches: Patches, run_actively: Callable[..., object]) -> None:
    bridge = _Bridge(patches, run_actively)
    for key in sorted(torch.library._impls):
        if key.endswith("/CUDA") or not key.startswith(("_", "quantiz", "inductor", "debugprims", "c10d")):
            bridge.add(key)
    patches.callback(bridge.remove_all)
    patches.wrap(torch.library.Library, "impl", bridge.register)
    patches.wrap(importlib.machinery.ExtensionFileLoader, "create_module", _load_library)
    patches.wrap(type(torch.ops), "load_library", _load_library)
    patches.wrap(torch.distributed, "init_process_group", _start_processes)
    for name in ("load", "load_inline"):
        patches.after_import(
            "torch.utils.cpp_extension", functools.partial(patches.wrap, name=name, wrapper=_compile_extension)
        )
    for name in ("graph", "make_graphed_callables"):
        patches.replace(torch.cuda, name, _refusing_class(getattr(torch.cuda, name)))
    patches.construct(torch.cuda, "CUDAGraph", refusal("CUDA graphs"))


def _refusing_class(original: object) -> object:
    refuse = refusal("CUDA graphs")
    return type(original.__name__, (), {"__init__": refuse}) if isinstance(original, type) else refuse
