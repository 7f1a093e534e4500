"""Where an operation on the GPU is not quite the CPU's: autocast, 16-bit sums, and unwritten memory."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from .. import knobs
from .._C import libruntime
from .patches import Patches

_HALVES = (torch.float16, torch.bfloat16)


def _spellings(names: str) -> set[object]:
    return {getattr(home, name) for name in names.split() for home in (torch, Tensor, F) if hasattr(home, name)}


#: On 16-bit floats CUDA computes these in float32. The CPU rounds on the way, or is a hundred times slower.
_SUMS = _spellings(
    """matmul __matmul__ mm bmm addmm baddbmm linear einsum conv1d conv2d conv3d log_softmax cross_entropy nll_loss
    layer_norm group_norm"""
)
#: CUDA's autocast runs these in float32, and the CPU's does not.
_WIDENED = _spellings(
    """acos asin cosh erfinv exp expm1 log log10 log2 log1p reciprocal rsqrt sinh tan pow __pow__ __rpow__ __rtruediv__
    softplus layer_norm group_norm norm normalize cosine_similarity logsumexp softmax log_softmax softmin cumprod
    cumsum sum prod"""
)
_ALLOCATIONS = _spellings("empty empty_like empty_strided new_empty new_empty_strided")


def _widen(value: object) -> object:
    if isinstance(value, tuple | list) and value and isinstance(value[0], Tensor):
        return [_widen(member) for member in value]
    return value.float() if isinstance(value, Tensor) and value.dtype in _HALVES else value


def _sum_widely(func: Callable[..., Tensor], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Tensor:
    values = [*args, *kwargs.values()]
    types = {value.dtype for value in values if isinstance(value, Tensor) and value.is_floating_point()}
    names_a_type = any(isinstance(value, torch.dtype) for value in values)
    is_plain = len(types) == 1 and types < set(_HALVES) and not (names_a_type or torch.is_autocast_enabled("cpu"))
    if not (is_plain or "out_dtype" in kwargs):
        return func(*args, **kwargs)
    wanted, out = kwargs.pop("out_dtype", None) or types.pop(), kwargs.pop("out", None)
    product = func(*map(_widen, args), **{name: _widen(value) for name, value in kwargs.items()}).to(wanted)
    return product if out is None else out.resize_(product.shape).copy_(product)


def _leave_unwritten(tensor: Tensor) -> None:
    storage = tensor.untyped_storage()
    torch.empty(0, dtype=torch.int16, device="cpu").set_(storage).fill_(libruntime.sim.UNWRITTEN_PATTERN)


def call(func: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    # Tracing must record what the program says.
    if torch._C._len_torch_dispatch_stack() or torch._C._len_torch_function_stack() > 1:
        return func(*args, **kwargs)
    if func in _WIDENED and torch.is_autocast_enabled("cuda") and not (kwargs.get("dtype") or "out" in kwargs):
        return func(*map(_widen, args), **{name: _widen(value) for name, value in kwargs.items()})
    if func in _SUMS:
        return _sum_widely(func, args, kwargs)
    result = func(*args, **kwargs)
    if func in _ALLOCATIONS and type(result) is Tensor and "undefined" in knobs.simulator.enabled_checks:
        _leave_unwritten(result)
    return result


def _set_autocast(original: Callable[..., None], *args: object) -> None:
    """The CPU's autocast follows that of CUDA."""
    original(*args)
    if args[0] == "cuda" or len(args) == 1:
        is_on = torch.is_autocast_enabled("cuda")
        torch._C.set_autocast_enabled("cpu", is_on)
        torch._C.set_autocast_dtype("cpu", torch.get_autocast_dtype("cuda") if is_on else torch.bfloat16)


def install(patches: Patches) -> None:
    patches.wrap(torch, "set_autocast_enabled", _set_autocast)
    patches.wrap(torch, "set_autocast_dtype", _set_autocast)
