"""What the native launcher asks of Python about arguments; see `python/src/runtime/Arguments.h`."""

from __future__ import annotations

from typing import Any, NoReturn

from ..arguments.memory import address_of, dtype_of, is_wide
from ..arguments.storage import Storage, argument_storage, producer_stream
from ..language import constexpr
from .host_copies import copy_to_host
from .specialization import descriptor_traits, kind_of

__all__ = [
    "constexpr",
    "copy_to_host",
    "descriptor_key",
    "dtype_of",
    "kind_of",
    "locate",
    "producer_stream",
    "refuse_unreachable",
    "storage_of",
]


def descriptor_key(descriptor: Any) -> tuple[Any, ...]:
    """All that a kernel is specialised on."""
    return dtype_of(descriptor.base), *descriptor_traits(descriptor), *descriptor.block_shape


def locate(tensor: Any) -> tuple[int, int, bool]:
    """Its address, its device and whether it is wide, as `TensorFacts` has them."""
    if not hasattr(tensor, "is_cuda"):
        return address_of(tensor), -2, is_wide(tensor)
    return tensor.data_ptr(), tensor.get_device() if tensor.is_cuda else -1, is_wide(tensor)


def storage_of(name: str, tensor: object) -> Storage | None:
    try:
        return argument_storage(tensor)
    except ValueError as error:
        raise ValueError(f"argument '{name}' {error}") from None


def refuse_unreachable(name: str, tensor: object, ordinal: int) -> NoReturn:
    place = str(getattr(tensor, "device", "cpu"))
    if place == "cpu" and not hasattr(tensor, "__cuda_array_interface__"):
        advice = "Move it to the GPU, or set TRITON_SIMULATE=sm_80 to run the kernel on the CPU"
    else:
        advice = "Move it there, or make its device the current one, as `torch.cuda.device` does"
    where = f"is on {place}" if hasattr(tensor, "device") else "is elsewhere"
    raise ValueError(f"the kernel runs on cuda:{ordinal}, but argument '{name}' {where}. {advice}")
