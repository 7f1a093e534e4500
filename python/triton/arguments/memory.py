"""Where the data of a tensor argument lies.

A tensor is anything with `data_ptr()` and `dtype`, as PyTorch's are, or with NumPy's or CUDA's array interface.
"""

from __future__ import annotations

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


def dtype_of(tensor: object) -> object:
    """Something hashable that `canonicalize_dtype` can name, if kernels have the type."""
    if (dtype := getattr(tensor, "dtype", None)) is not None:
        return dtype
    if (interface := array_interface(tensor)) is None:
        raise TypeError(f"a {type(tensor).__name__} with `data_ptr` needs a `dtype` too")
    text = interface["typestr"]
    kind = _ARRAY_KINDS.get(text[1]) if text[0] != ">" else None
    return kind.format(8 * int(text[2:])) if kind else text
