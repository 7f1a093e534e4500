"""Where the data of a tensor argument lies.

A tensor is anything with `data_ptr()` and `dtype`, as PyTorch's are, or with NumPy's or CUDA's array interface.
"""

from __future__ import annotations

import math
from typing import Any

_ARRAY_KINDS = {"b": "bool", "i": "int{}", "u": "uint{}", "f": "float{}"}


def array_interface(value: object) -> dict[str, Any] | None:
    """NumPy's scalars have an interface too, but they are numbers."""
    if interface := getattr(value, "__cuda_array_interface__", None):
        return interface
    return getattr(value, "__array_interface__", None) if hasattr(type(value), "__len__") else None


def is_tensor(value: object) -> bool:
    return not isinstance(value, type) and (hasattr(value, "data_ptr") or array_interface(value) is not None)


def address_of(tensor: object) -> int:
    if hasattr(tensor, "data_ptr"):
        return tensor.data_ptr()
    if (interface := array_interface(tensor)) is None:
        raise TypeError(f"expected a tensor or an array, not a {type(tensor).__name__}")
    return interface["data"][0]


def is_wide(tensor: Any) -> bool:
    """Whether its elements lie 2**31 or more apart, so that an int32 offset cannot reach them all."""
    if hasattr(tensor, "data_ptr") and not hasattr(tensor, "is_cuda") and is_tensor(getattr(tensor, "base", None)):
        return is_wide(tensor.base)
    if hasattr(tensor, "data_ptr"):
        shape, strides = (tensor.shape, tensor.stride()) if hasattr(tensor, "stride") else ((), ())
    else:
        interface = array_interface(tensor) or {}
        shape, item = interface["shape"], int(interface["typestr"][2:].partition("[")[0] or 8)
        strides = [stride // item for stride in interface.get("strides") or ()]
    # A tensor that PyTorch is tracing may have symbols for sizes.
    if not all(isinstance(number, int) for number in (*shape, *strides)) or 0 in shape:
        return False
    reaches = (abs(stride) * (size - 1) for size, stride in zip(shape, strides, strict=True))
    return (sum(reaches) if strides else math.prod(shape) - 1) >= 2**31


def dtype_of(tensor: object) -> object:
    """Something hashable that `canonicalize_dtype` can name, if kernels have the type."""
    if (dtype := getattr(tensor, "dtype", None)) is not None:
        return dtype
    if (interface := array_interface(tensor)) is None:
        raise TypeError(f"a {type(tensor).__name__} with `data_ptr` needs a `dtype` too")
    text = interface["typestr"]
    kind = _ARRAY_KINDS.get(text[1]) if text[0] != ">" else None
    return kind.format(8 * int(text[2:])) if kind else text
