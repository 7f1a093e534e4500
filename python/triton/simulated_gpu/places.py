"""Which tensors count as being on the GPU.

Those of the host carry a mark on their storage. All others are on the GPU, so that what native code makes, such as a
gradient or the result of a compiled graph, is there without our having seen it.
"""

from __future__ import annotations

import gc

import torch

GPU = torch.device("cuda", 0)
#: What PyTorch's internals get as the device of a tensor on the GPU. This very object, handed back, means the GPU.
REALLY_CPU = torch.device("cpu")

_MARK = "_is_on_the_host"


def _storage(tensor: torch.Tensor) -> torch.UntypedStorage | None:
    with torch._C.DisableTorchFunction():
        has_memory = torch._C._has_storage(tensor) and not torch._C._functorch.is_functorch_wrapped_tensor(tensor)
        return tensor.untyped_storage() if has_memory else None


def is_on_gpu(tensor: torch.Tensor) -> bool:
    with torch._C.DisableTorchFunction():
        return tensor.is_cpu and not hasattr(_storage(tensor), _MARK)


def put_on_host(result: object) -> None:
    if isinstance(result, torch.Tensor):
        if (storage := _storage(result)) is not None:
            setattr(storage, _MARK, True)
    elif isinstance(result, torch.UntypedStorage):
        setattr(result, _MARK, True)
    elif isinstance(result, tuple | list) and result and isinstance(result[0], torch.Tensor):
        for member in result:
            put_on_host(member)


def put_existing_tensors_on_host() -> None:
    for value in gc.get_objects():
        if type(value) in (torch.Tensor, torch.nn.Parameter) and not hasattr(storage := _storage(value), "_was_on_gpu"):
            put_on_host(storage)


def remember_tensors_on_gpu() -> None:
    """They are there again if the simulated GPU comes back."""
    for value in gc.get_objects():
        if type(value) in (torch.Tensor, torch.nn.Parameter) and is_on_gpu(value):
            if (storage := _storage(value)) is not None:
                storage._was_on_gpu = True


def names_gpu(device: object) -> bool:
    """Whether a `device` argument means the GPU."""
    if device is REALLY_CPU:
        return True
    if isinstance(device, str) and device.startswith("cuda"):
        device = torch.device(device)
    if isinstance(device, torch.device):
        if device.type != "cuda":
            return False
        device = device.index or 0
    if type(device) is not int:
        return False
    if device != 0:
        raise RuntimeError(f"invalid device ordinal {device}: there is one simulated GPU, cuda:0")
    return True
