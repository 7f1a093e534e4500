"""Stand-ins for tensors: one that changes the element type, and one with no data."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from .memory import address_of, is_tensor


class TensorWrapper:
    """The memory of the tensor `base`, passed to kernels as elements of `dtype`."""

    def __init__(self, base: Any, dtype: object) -> None:
        self.base = base
        self.dtype = dtype
        self.data = getattr(base, "data", None)
        self.device = getattr(base, "device", "cpu")
        self.shape = getattr(base, "shape", None)

    def data_ptr(self) -> int:
        return address_of(self.base)

    def stride(self, *args: int) -> int | tuple[int, ...]:
        return self.base.stride(*args)

    def element_size(self) -> int:
        return self.base.element_size()

    def cpu(self) -> TensorWrapper:
        return TensorWrapper(self.base.cpu(), self.dtype)

    def to(self, device: object) -> TensorWrapper:
        return TensorWrapper(self.base.to(device), self.dtype)

    def clone(self) -> TensorWrapper:
        return TensorWrapper(self.base.clone(), self.dtype)

    def new_empty(self, sizes: Sequence[int]) -> TensorWrapper:
        return TensorWrapper(self.base.new_empty(sizes), self.dtype)

    def copy_(self, other: TensorWrapper) -> None:
        self.base.copy_(other.base)

    def __repr__(self) -> str:
        return f"TensorWrapper[{self.dtype}]({self.base})"


def reinterpret(tensor: Any, dtype: Any) -> Any:
    """Pass `tensor` to kernels as a pointer to `dtype`, without converting its bits."""
    if isinstance(tensor, TensorWrapper):
        return tensor.base if dtype == tensor.base.dtype else TensorWrapper(tensor.base, dtype)
    if not is_tensor(tensor):
        raise TypeError(f"reinterpret takes a tensor or an array, not a {type(tensor).__name__}")
    return TensorWrapper(tensor, dtype)


class MockTensor:
    """An aligned, contiguous tensor with no data, for compiling ahead of a launch with `warmup`."""

    def __init__(self, dtype: object, shape: Sequence[int] | None = None) -> None:
        self.dtype = dtype
        self.shape = [1] if shape is None else shape

    @staticmethod
    def wrap_dtype(arg: object) -> object:
        """A tensor in place of a PyTorch dtype; anything else as it is."""
        return MockTensor(arg) if (type(arg).__module__, type(arg).__name__) == ("torch", "dtype") else arg

    def stride(self) -> tuple[int, ...]:
        strides = [1] * len(self.shape)
        for axis in reversed(range(1, len(self.shape))):
            strides[axis - 1] = strides[axis] * self.shape[axis]
        return tuple(strides)

    @staticmethod
    def data_ptr() -> int:
        return 0

    @staticmethod
    def ptr_range() -> int:
        return 0
