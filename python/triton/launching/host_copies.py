"""Lets the simulator run on PyTorch's CUDA tensors, by copying them to the host and back."""

from __future__ import annotations

import copy
import sys
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from ..arguments.wrappers import TensorWrapper
from .specialization import Kind, kind_of

if TYPE_CHECKING:
    import torch

#: A copy's address is the same as its original's modulo this, so that it is no better and no worse aligned.
_ALIGNMENT = 256


def _replace_cuda_tensors(value: Any, replace: Callable[[Any], Any]) -> Any:
    if isinstance(value, tuple):
        return tuple(_replace_cuda_tensors(item, replace) for item in value)
    if isinstance(value, TensorWrapper) or kind_of(value) == Kind.DESCRIPTOR:
        value = copy.copy(value)
        value.base = _replace_cuda_tensors(value.base, replace)
        return value
    is_on_a_gpu = isinstance(value, sys.modules["torch"].Tensor) and value.device.type == "cuda"
    return replace(value) if is_on_a_gpu else value


def _extent(storage: torch.UntypedStorage) -> tuple[int, int]:
    return storage.data_ptr(), storage.data_ptr() + storage.nbytes()


def _mirror(extents: list[tuple[int, int]]) -> dict[tuple[int, int], torch.UntypedStorage]:
    """A storage on the host for each of the sorted `extents`. Two overlap exactly where their originals do."""
    import torch

    groups: list[list[tuple[int, int]]] = []
    for extent in extents:
        if not groups or extent[0] >= max(end for _, end in groups[-1]):
            groups.append([])
        groups[-1].append(extent)
    mirrors: dict[tuple[int, int], Any] = {}
    for group in groups:
        first, last = group[0][0], max(end for _, end in group)
        memory = torch.UntypedStorage(last - first + _ALIGNMENT, device="cpu")
        shift = (first - memory.data_ptr()) % _ALIGNMENT - first
        mirrors |= {(begin, end): memory[begin + shift : end + shift] for begin, end in group}
    return mirrors


class HostCopies:
    """`args` with a copy of the whole storage behind each CUDA tensor, so that views and aliases stay what they are."""

    def __init__(self, args: tuple[object, ...], tensors: list[torch.Tensor]) -> None:
        self._originals = {_extent(tensor.untyped_storage()): tensor.untyped_storage() for tensor in tensors}
        self._copies = _mirror(sorted(self._originals))
        for extent, original in self._originals.items():
            self._copies[extent].copy_(original)
        self.args = _replace_cuda_tensors(args, self._view)

    def _view(self, tensor: torch.Tensor) -> torch.Tensor:
        import torch

        storage = self._copies[_extent(tensor.untyped_storage())]
        view = torch.empty(0, dtype=tensor.dtype, device="cpu")
        return view.set_(storage, tensor.storage_offset(), tensor.shape, tensor.stride())

    def copy_back(self) -> None:
        for extent, original in self._originals.items():
            original.copy_(self._copies[extent])


def copy_to_host(args: Sequence[object]) -> HostCopies | None:
    """None if no argument is on a GPU."""
    tensors: list[Any] = []
    if sys.modules.get("torch"):
        _replace_cuda_tensors(tuple(args), tensors.append)
    return HostCopies(tuple(args), tensors) if tensors else None
