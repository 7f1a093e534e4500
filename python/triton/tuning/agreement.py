"""Checks that all configurations of a kernel give the results of the first."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from ..sim.host import make_fault
from .config import Config
from .trial_tensors import copy_of, named_tensors, overwrite

if TYPE_CHECKING:
    import torch

    from ..source.callables import JITCallable

#: Tiles of other sizes sum in another order. It is a share of the element's size plus the typical size.
_TOLERANCE = 2e-2


def _first_difference(got: torch.Tensor, want: torch.Tensor) -> str:
    import numpy as np

    is_float = "float" in str(want.dtype)
    a, b = (
        np.asarray((x.detach().double() if is_float else x) if hasattr(x, "detach") else x).ravel() for x in (got, want)
    )
    finite = b[np.isfinite(b)].astype(float) if is_float else ()
    typical = np.sqrt(np.mean(np.square(finite))) if len(finite) else 0
    agrees = np.isclose(a, b, _TOLERANCE, _TOLERANCE * typical, equal_nan=True) if is_float else a == b
    if agrees.all():
        return ""
    first = agrees.argmin()
    index = list(map(int, np.unravel_index(first, tuple(want.shape))))
    return f"{a.size - agrees.sum()} elements, first at {index}, where it has {a[first]} and not {b[first]}"


def check_agreement(
    function: JITCallable, configs: Sequence[Config], args: dict[str, object], launch: Callable[[Config], object]
) -> None:
    """Runs each on the tensors as they are now, and leaves those so. Raises `KernelFault` for one that differs."""
    tensors = named_tensors(args, args, args)
    before = {name: copy_of(tensor) for name, tensor in tensors.items()}
    answers: dict[str, torch.Tensor] = {}
    for config in configs:
        try:
            launch(config)
            results = {name: copy_of(tensor) for name, tensor in tensors.items()}
        finally:
            for name, tensor in tensors.items():
                if getattr(getattr(tensor, "flags", None), "writeable", True):
                    overwrite(tensor, before[name])
        answers = answers or results
        for name, result in results.items():
            if difference := _first_difference(result, answers[name]):
                file, line = function.file_name, function.starting_line_number
                report = (
                    f"config-mismatch: with ({config}), `{name}` differs from the result of ({configs[0]}) in "
                    f"{difference}\n  at {file}:{line}\n  in kernel {function.__name__}"
                )
                raise make_fault(report, "config-mismatch", file, line, 0, (0, 0, 0), (0, 0, 0))
