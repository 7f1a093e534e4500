"""Tensor descriptors that are made on the host."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ..arguments import memory
from ..arguments.type_names import canonicalize_dtype, element_size

_ALIGNMENT = 16


@dataclass
class TensorDescriptor:
    """A strided tensor of one to five dimensions that a kernel loads and stores in blocks.

    `strides` count elements. What a load finds outside `shape` is `padding`: "zero" or "nan". With
    `round_f32_to_tf32`, loads round to the nearest tf32, which a dot would otherwise truncate to.
    """

    base: Any
    shape: Sequence[int]
    strides: Sequence[int]
    block_shape: Sequence[int]
    padding: str = "zero"
    round_f32_to_tf32: bool = False

    def __post_init__(self) -> None:
        rank = len(self.shape)
        if not 1 <= rank <= 5:
            raise ValueError(f"a descriptor has one to five dimensions, not {rank}")
        if len(self.strides) != rank or len(self.block_shape) != rank:
            raise ValueError(f"shape, strides and block_shape must each have {rank} items")
        if any(size < 1 for size in self.block_shape):
            raise ValueError(f"the sizes of a block must be positive, not {list(self.block_shape)}")
        if self.padding not in ("zero", "nan"):
            raise ValueError(f"padding is 'zero' or 'nan', not {self.padding!r}")
        dtype = canonicalize_dtype(memory.dtype_of(self.base))
        if self.padding == "nan" and dtype[0] in "iu":
            raise ValueError(f"a tensor of {dtype} cannot be padded with NaN")
        if self.round_f32_to_tf32 and dtype != "fp32":
            raise ValueError(f"round_f32_to_tf32 is for a tensor of fp32, not of {dtype}")
        # While PyTorch traces a program its tensors have no data, and their sizes may be symbols.
        if type(self.base).__name__ not in ("FakeTensor", "FunctionalTensor"):
            self._check_layout(element_size(dtype))

    def _check_layout(self, item_size: int) -> None:
        if any(size <= 0 for size in self.shape):
            raise ValueError(f"the shape of a descriptor must be positive, not {list(self.shape)}")
        if self.strides[-1] != 1:
            raise ValueError(f"the last dimension of a descriptor must be contiguous, not of stride {self.strides[-1]}")
        if any(stride * item_size % _ALIGNMENT for stride in self.strides[:-1]):
            raise ValueError(f"the strides {list(self.strides[:-1])} must be multiples of {_ALIGNMENT} bytes")
        if memory.address_of(self.base) % _ALIGNMENT:
            raise ValueError(f"the base of a descriptor must be aligned to {_ALIGNMENT} bytes")

    @staticmethod
    def from_tensor(
        tensor: Any, block_shape: Sequence[int], padding: str = "zero", round_f32_to_tf32: bool = False
    ) -> TensorDescriptor:
        """The descriptor of a whole PyTorch tensor or array."""
        if hasattr(tensor, "stride"):
            strides = tensor.stride()
        else:
            strides = [stride // tensor.itemsize for stride in tensor.strides]
        return TensorDescriptor(tensor, tensor.shape, strides, block_shape, padding, round_f32_to_tf32)
