"""`@triton.heuristics`."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ..launching.jit import JITFunction
from ..source.kernel_function import Grid, KernelInterface

Rule = Callable[[dict[str, Any]], Any]


class Heuristics(KernelInterface[Any]):
    """A kernel some of whose arguments are computed from the others at each launch."""

    def __init__(self, fn: Any, arg_names: Sequence[str], values: Mapping[str, Rule]) -> None:
        self.fn = fn
        self.arg_names = arg_names
        self.values = values
        # Dynamo reads `run` as Python, and in PyTorch 2.11 it knows no kernel's type.
        self._wraps_plain_kernel = type(fn) is JITFunction

    def run(self, *args: object, grid: Grid, warmup: bool, **kwargs: object) -> Any:
        known = dict(zip(self.arg_names, args, strict=False), grid=grid, warmup=warmup) | kwargs
        for name, rule in self.values.items():
            known[name] = kwargs[name] = rule(known)
        if self._wraps_plain_kernel and not warmup:
            return self.fn[grid](*args, **kwargs)
        return self.fn.run(*args, grid=grid, warmup=warmup, **kwargs)


def heuristics(values: Mapping[str, Rule]) -> Callable[[Any], Heuristics]:
    """Compute arguments of a kernel, as in `{"EVEN": lambda args: args["n"] % args["BLOCK"] == 0}`.

    Each rule takes a dictionary of the launch's arguments and of the results of the rules before it.
    """
    return lambda fn: Heuristics(fn, fn.arg_names, values)
