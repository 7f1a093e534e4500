"""Where the data of a tensor argument lies.

A tensor is anything with `data_ptr()` and `dtype`, as PyTorch's are, or with NumPy's or CUDA's array interface.
"""

from __future__ import annotations

from typing import Any, NamedTuple

from .type_names import element_size
from .wrappers import TensorWrapper

_ARRAY_KINDS = {"b": "bool", "i": "int{}", "u": "uint{}", "f": "float{}"}


def array_interface(value: Any) -> dict[str, Any] | None:
    """NumPy's scalars have an interface too, but they are numbers."""
    if interface := getattr(value, "__cuda_array_interface__", None):
        return interface
    return getattr(value, "__array_interface__", None) if hasattr(type(value), "__len__") else None


def is_tensor(value: Any) -> bool:
    return not isinstance(value, type) and (hasattr(value, "data_ptr") or array_interface(value) is not None)


def address_of(tensor: Any) -> int:
    if hasattr(tensor, "data_ptr"):
        return tensor.data_ptr()
    if (interface := array_interface(tensor)) is None:
        raise TypeError(f"expected a tensor or an array, not a {type(tensor).__name__}")
    return interface["data"][0]


def dtype_of(tensor: Any) -> Any:
    """Something hashable that `canonicalize_dtype` can name, if kernels have the type."""
    if (dtype := getattr(tensor, "dtype", None)) is not None:
        return dtype
    if (interface := array_interface(tensor)) is None:
        raise TypeError(f"a {type(tensor).__name__} with `data_ptr` needs a `dtype` too")
    text = interface["typestr"]
    kind = _ARRAY_KINDS.get(text[1]) if text[0] != ">" else None
    return kind.format(8 * int(text[2:])) if kind else text


def producer_stream(tensor: Any) -> int | None:
    """The stream whose work must end before a kernel touches an array of another CUDA library."""
    if isinstance(tensor, TensorWrapper):
        return producer_stream(tensor.base)
    return None if hasattr(tensor, "data_ptr") else (array_interface(tensor) or {}).get("stream")


class Storage(NamedTuple):
    """The whole allocation that a tensor views."""

    begin: int
    size: int
    element_size: int
    writable: bool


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
        return Storage(whole.data_ptr(), whole.nbytes(), tensor.element_size(), True)
    if hasattr(tensor, "__cuda_array_interface__"):
        raise ValueError("is on a GPU, from where the simulator copies only PyTorch's tensors")
    if (interface := array_interface(tensor)) is None:
        return _mapping_around(address_of(tensor) if hasattr(tensor, "data_ptr") else tensor)
    begin, size = _array_extent(interface)
    while (tensor := getattr(tensor, "base", None)) is not None:
        if (outer := array_interface(tensor)) is not None:
            begin, size = _array_extent(outer)
    return Storage(begin, size, int(interface["typestr"][2:]), not interface["data"][1])
