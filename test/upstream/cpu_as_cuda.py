"""Lets programs that were written for a GPU allocate on "cuda" where there is only the simulator."""

import contextlib
import types
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

import triton


def _is_cuda(device: Any) -> bool:
    return isinstance(device, (str, torch.device)) and str(device).startswith("cuda")


class _Redirect(TorchFunctionMode):
    """Sends every tensor to the CPU. A move between devices still copies, as programs rely on."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = dict(kwargs or {})
        if func in (torch.Tensor.cuda, torch.Tensor.cpu):
            return args[0].clone()
        if func is torch.Tensor.to and any(map(_is_cuda, (*args[1:], kwargs.get("device")))):
            args, kwargs["copy"] = ["cpu" if _is_cuda(arg) else arg for arg in args], True
        if _is_cuda(kwargs.get("device")) or isinstance(kwargs.get("device"), int):
            kwargs["device"] = "cpu"
        if func in (torch.matmul, torch.Tensor.matmul) and args[0].dtype in (torch.float16, torch.bfloat16):
            # cuBLAS sums in fp32, and the CPU's 16-bit products are very slow.
            return func(args[0].float(), args[1].float(), **kwargs).to(args[0].dtype)
        return func(*args, **kwargs)


def install() -> None:
    """Make `torch.cuda` describe the simulated GPU. With a real one, nothing changes."""
    if torch.cuda.is_available():
        return
    driver = triton.runtime.driver.active
    major, minor = divmod(driver.get_current_target().arch, 10)
    properties = driver.utils.get_device_properties(0)
    torch.cuda.get_device_capability = lambda device=None: (major, minor)
    torch.cuda.get_device_name = lambda device=None: f"simulated sm_{major}{minor}"
    torch.cuda.get_device_properties = lambda device=None: types.SimpleNamespace(
        major=major,
        minor=minor,
        multi_processor_count=properties["multiprocessor_count"],
        shared_memory_per_block_optin=properties["max_shared_mem"],
    )
    torch.cuda.current_device = lambda: 0
    torch.cuda.synchronize = lambda device=None: None
    torch.cuda.device = lambda device: contextlib.nullcontext()
    torch.Tensor.is_cuda = True
    _Redirect().__enter__()
