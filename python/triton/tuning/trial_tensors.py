"""The tensors that the autotuner zeroes or restores, so that its trials leave no trace."""

from __future__ import annotations

from collections.abc import Container, Iterable
from typing import TYPE_CHECKING

from ..arguments.memory import is_tensor
from ..arguments.paths import leaves
from ..arguments.wrappers import TensorWrapper

if TYPE_CHECKING:
    import torch


def copy_of(tensor: torch.Tensor) -> torch.Tensor:
    return tensor.clone() if hasattr(tensor, "clone") else tensor.copy()


def overwrite(tensor: torch.Tensor, contents: object) -> None:
    # Going through `data` leaves autograd out of it.
    (tensor.data if hasattr(tensor, "requires_grad") else tensor)[...] = contents


def _without_repeats(tensor: torch.Tensor) -> torch.Tensor:
    """PyTorch refuses to write to a view in which elements share an address, as after `expand`."""
    if not hasattr(tensor, "as_strided") or 0 not in tensor.stride():
        return tensor
    return tensor.data[tuple(slice(None if stride else 1) for stride in tensor.stride())]


def named_tensors(args: dict[str, object], names: Iterable[str], parameters: Container[str]) -> dict[str, torch.Tensor]:
    """The tensors in the arguments `names`, which may be tuples or descriptors, as "x" or "pair[0]"."""
    tensors = {}
    for name in names:
        if name not in args and name not in parameters:
            raise KeyError(f"the autotuner is to reset or restore {name!r}, which is not a parameter of the kernel")
        for path, value in leaves(args.get(name)):
            while isinstance(value, TensorWrapper) or hasattr(value, "block_shape"):
                value = value.base  # type: ignore[attr-defined]
            if is_tensor(value):
                tensors[name + "".join(f"[{index}]" for index in path)] = _without_repeats(value)
    return tensors
