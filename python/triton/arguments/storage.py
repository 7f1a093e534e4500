"""The allocation behind a tensor argument."""

from __future__ import annotations

from typing import Any, NamedTuple

from .. import knobs
from .memory import address_of, array_interface
from .type_names import element_size
from .wrappers import TensorWrapper


def producer_stream(tensor: object) -> int | None:
    """The stream whose work must end before a kernel touches an array of another CUDA library."""
    if isinstance(tensor, TensorWrapper):
        return producer_stream(tensor.base)
    return None if hasattr(tensor, "data_ptr") else (array_interface(tensor) or {}).get("stream")


class View(NamedTuple):
    """Runs of bytes from `begin` on, which repeat along axes of a stride and a length, the greatest stride first."""

    begin: int
    run_bytes: int
    axes: tuple[tuple[int, int], ...]


class Storage(NamedTuple):
    """The whole allocation that a tensor views."""

    begin: int
    size: int
    element_size: int
    writable: bool
    is_float: bool = False
    #: Where the `views` check is on and the tensor has only a part of the allocation.
    view: View | None = None


def _array_extent(interface: dict[str, Any]) -> tuple[int, int]:
    """The first address and the size of the bytes between an array's lowest and highest elements."""
    address, item = interface["data"][0], int(interface["typestr"][2:].partition("[")[0] or 8)
    if 0 in interface["shape"]:
        return address, 0
    if interface.get("strides") is None:
        for length in interface["shape"]:
            item *= length
        return address, item
    reaches = [(length - 1) * stride for length, stride in zip(interface["shape"], interface["strides"], strict=True)]
    return address + sum(reach for reach in reaches if reach < 0), sum(map(abs, reaches)) + item


def _mapping_around(address: int) -> Storage | None:
    """The pages of this process that hold `address`: the best bound there is for an object that tells no size."""
    with open("/proc/self/maps", "rb") as mappings:
        for line in mappings:
            extent, access = line.split()[:2]
            begin, end = (int(bound, 16) for bound in extent.split(b"-"))
            if begin <= address < end and b"r" in access:
                return Storage(begin, end - begin, 1, b"w" in access)
    return None


def host_storage(tensor: Any) -> Storage | None:
    """The storage of a tensor or an address in host memory, if it has any. Refuses a tensor that is elsewhere."""
    if isinstance(tensor, TensorWrapper):
        storage = host_storage(tensor.base)
        return storage and storage._replace(element_size=element_size(tensor.dtype))
    if hasattr(tensor, "untyped_storage"):
        if tensor.device.type != "cpu":
            raise ValueError(f"is on {tensor.device}, but the simulator takes tensors on the CPU or a GPU")
        whole = tensor.untyped_storage()
        return Storage(whole.data_ptr(), whole.nbytes(), tensor.element_size(), True, tensor.dtype.is_floating_point)
    if hasattr(tensor, "__cuda_array_interface__"):
        raise ValueError("is on a GPU, from where the simulator copies only PyTorch's tensors")
    if (interface := array_interface(tensor)) is None:
        return _mapping_around(address_of(tensor) if hasattr(tensor, "data_ptr") else tensor)
    begin, size = _array_extent(interface)
    while (tensor := getattr(tensor, "base", None)) is not None:
        if (outer := array_interface(tensor)) is not None:
            begin, size = _array_extent(outer)
    return Storage(begin, size, int(interface["typestr"][2:]), not interface["data"][1], interface["typestr"][1] == "f")


def _view_of(tensor: Any) -> View | None:
    if isinstance(tensor, TensorWrapper):
        return _view_of(tensor.base)
    if hasattr(tensor, "untyped_storage"):
        run, shape = tensor.element_size(), tensor.shape
        strides = [stride * run for stride in tensor.stride()]
    elif (interface := array_interface(tensor)) is not None:
        run, shape, strides = int(interface["typestr"][2:]), interface["shape"], interface.get("strides") or []
        if not strides:
            return View(*_array_extent(interface), ())
    else:
        return None
    if 0 in shape:
        return View(address_of(tensor), 0, ())
    begin = address_of(tensor) + sum(min(stride, 0) * (size - 1) for stride, size in zip(strides, shape, strict=True))
    axes: list[tuple[int, int]] = []
    reach = run
    for stride, size in sorted(zip(map(abs, strides), shape, strict=True)):
        if size > 1 and stride >= reach + (not axes):
            axes.insert(0, (stride, size))
        elif size > 1 and stride:  # It continues the run, or overlaps; gaps that it covers count as elements.
            run, axes = reach + stride * (size - 1), []
        reach += stride * (size - 1)
    return View(begin, run, tuple(axes))


def argument_storage(tensor: object) -> Storage | None:
    """What the simulator lets a kernel touch through this argument."""
    storage = host_storage(tensor)
    if storage and "views" in knobs.simulator.enabled_checks and (view := _view_of(tensor)):
        return storage if view == (storage.begin, storage.size, ()) else storage._replace(view=view)
    return storage
