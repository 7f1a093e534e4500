"""Sends every operation on "cuda" to the CPU, and answers where tensors are."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import torch
import torch.utils._device
from torch import Tensor
from torch.overrides import TorchFunctionMode

from . import extensions, numerics
from .patches import Patches, caller_believes, never_compile
from .places import GPU, REALLY_CPU, is_on_gpu, names_gpu, put_on_host

Keywords = dict[str, Any]

#: What believers and the others are told of a tensor on the GPU.
_ANSWERS: dict[object, tuple[object, object]] = {
    Tensor.device.__get__: (GPU, REALLY_CPU),
    Tensor.is_cuda.__get__: (True, False),
    Tensor.is_cpu.__get__: (False, True),
    Tensor.get_device: (0, -1),
}
_MOVES = {Tensor.to, Tensor.cuda, Tensor.cpu, Tensor.type_as}
#: They take a device, but make no tensor.
_ABOUT_DEVICES = {torch.device, torch._C._nn._parse_to}
_PINNED = "_is_pinned"


def _tensors_in(values: Iterable[object]) -> Iterator[Tensor]:
    for value in values:
        if isinstance(value, Tensor):
            yield value
        elif isinstance(value, tuple | list) and value and isinstance(value[0], Tensor):
            yield from _tensors_in(value)


def _move(func: Callable[..., Tensor], tensor: Tensor, args: list[Any], kwargs: Keywords) -> Tensor:
    """Between the host and the GPU it copies, as programs rely on."""
    if func is Tensor.cuda or func is Tensor.cpu:
        device = args[0] if args and func is Tensor.cuda else kwargs.get("device")
        goal, args = "cpu" if func is Tensor.cpu else GPU if device is None else device, []
        kwargs = {"memory_format": kwargs.get("memory_format", torch.preserve_format)}
    elif "device" in kwargs:
        goal = kwargs.pop("device")
    elif args and not isinstance(args[0], torch.dtype):
        goal = args.pop(0)
    else:
        goal = kwargs.pop("other", None)
    if isinstance(goal, Tensor):
        goal, args = GPU if is_on_gpu(goal) else goal.device, [goal.dtype, *args]
    goes_to_gpu = is_on_gpu(tensor) if goal is None else names_gpu(goal)
    if goes_to_gpu != is_on_gpu(tensor) and len(args) < 3:
        kwargs["copy"] = True
    moved = tensor.to("cpu" if goes_to_gpu else goal, *args, **kwargs)
    if not goes_to_gpu:
        put_on_host(moved)
    return moved


def _pin(tensor: Tensor) -> Tensor:
    put_on_host(tensor)
    setattr(tensor.untyped_storage(), _PINNED, True)
    return tensor


def _while_compiling(func: Callable[..., object], args: tuple[Any, ...], kwargs: Keywords) -> object:
    """Dynamo traces this into its graph, in which all tensors are on the CPU."""

    def on_cpu(device: object) -> object:
        is_gpu = isinstance(device, str | torch.device) and torch.device(device).type == "cuda"
        return "cpu" if is_gpu else device

    if func is Tensor.cuda:
        return args[0]
    if func is Tensor.to and len(args) > 1:
        args = (args[0], on_cpu(args[1]), *args[2:])
    if "device" in kwargs:
        kwargs = {**kwargs, "device": "cpu" if isinstance(kwargs["device"], int) else on_cpu(kwargs["device"])}
    return func(*args, **kwargs)


class SimulatedGpu(TorchFunctionMode):
    def __torch_function__(self, func: Any, types: object, args: Any = (), kwargs: Keywords | None = None) -> object:
        kwargs = kwargs or {}
        if torch.compiler.is_dynamo_compiling():
            return _while_compiling(func, args, kwargs)
        if func in _ANSWERS and is_on_gpu(args[0]):
            return _ANSWERS[func][not caller_believes()]
        if func in _ABOUT_DEVICES:
            return func(*args, **kwargs)
        if func in _MOVES:
            return _move(func, args[0], list(args[1:]), dict(kwargs))
        if func is Tensor.pin_memory:
            return args[0] if hasattr(args[0].untyped_storage(), _PINNED) else _pin(args[0].clone())
        if func is Tensor.is_pinned:
            return hasattr(args[0].untyped_storage(), _PINNED)
        if func is Tensor.record_stream:
            return None
        return self._compute(func, args, dict(kwargs))

    def _compute(self, func: Any, args: tuple[Any, ...], kwargs: Keywords) -> object:
        device = kwargs.get("device")
        if device is None and func in torch.utils._device._device_constructors():
            device = torch.utils._device.CURRENT_DEVICE
        is_pinned = kwargs.pop("pin_memory", False)
        on_gpu = any(map(is_on_gpu, _tensors_in((*args, *kwargs.values())))) if device is None else names_gpu(device)
        if on_gpu and device is not None:
            kwargs["device"] = REALLY_CPU
        if device is not None and func in (torch.as_tensor, torch.asarray) and args:
            kwargs.pop("device", None)
            converted = func(*args, **kwargs | {"device": getattr(args[0], "device", "cpu")})
            is_shared = isinstance(args[0], Tensor) and is_on_gpu(args[0])
            put_on_host(None if is_shared else converted)
            return _move(Tensor.to, converted, [device], {})

        # An operator of a library may make a tensor wherever it likes.
        if isinstance(func, torch._ops.OpOverload | torch._ops.OpOverloadPacket):
            return extensions.call(func, args, kwargs)
        result = numerics.call(func, args, kwargs) if on_gpu else func(*args, **kwargs)
        if is_pinned:
            return _pin(result)
        if not on_gpu:
            put_on_host(result)
        return result


def active() -> contextlib.AbstractContextManager[object]:
    """PyTorch takes a mode off its stack while the mode runs an operation, which may call the user's code."""
    is_on = any(isinstance(mode, SimulatedGpu) for mode in torch.overrides._get_current_function_mode_stack())
    return contextlib.nullcontext() if is_on else SimulatedGpu()


def _run_actively(function: Callable[..., object], *args: object, **kwargs: object) -> object:
    with active():
        return function(*args, **kwargs)


def _make_on_host(function: Callable[..., object], *args: object, **kwargs: object) -> object:
    put_on_host(result := function(*args, **kwargs))
    return result


def _restore(restore: Callable[..., object], storage: object, location: str) -> object:
    return storage if names_gpu(location) else _make_on_host(restore, storage, location)


class _GpuGenerator(torch.Generator):
    @property
    def device(self) -> torch.device:
        return GPU if caller_believes() else REALLY_CPU


def _make_generator(original: type, device: object = "cpu") -> object:
    return _GpuGenerator() if names_gpu(device) else original(device)


def _choose_default_device(start: Callable[..., None], context: Any, device: object) -> None:
    start(context, device)
    context.device = REALLY_CPU if names_gpu(device) else context.device


def _default_device(real: Callable[[], torch.device]) -> torch.device:
    return GPU if torch.utils._device.CURRENT_DEVICE is REALLY_CPU and caller_believes(2) else real()


def install(patches: Patches) -> None:
    patches.wrap(torch.autograd, "_engine_run_backward", _run_actively)
    patches.wrap(threading.Thread, "_bootstrap_inner", _run_actively)
    patches.wrap(torch.serialization, "default_restore_location", _restore)
    for name in ("from_numpy", "frombuffer"):
        patches.wrap(torch, name, _make_on_host)
    patches.wrap(torch.utils._device.DeviceContext, "__init__", _choose_default_device)
    patches.wrap(torch, "get_default_device", _default_device)
    patches.construct(torch, "Generator", _make_generator)
    extensions.install(patches, _run_actively)
    never_compile(SimulatedGpu.__torch_function__)
    patches.enter_context(SimulatedGpu())
