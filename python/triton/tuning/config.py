"""One candidate of the autotuner."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

_OPTIONS = ("num_warps", "num_ctas", "num_stages", "maxnreg", "ir_override")


class Config:
    """Values for some of a kernel's parameters, and options to compile it with.

    :param kwargs: The values, by the names of the parameters.
    :param pre_hook: Called before each launch in this configuration, with a dictionary of all arguments.
    :param ir_override: A `.ttir` or `.ptx` file that replaces the kernel's own code.
    """

    # For pickles and subclasses that lack some of the attributes.
    num_warps, num_stages, num_ctas = 4, 3, 1
    maxnreg: int | None = None
    ir_override: str | None = None
    pre_hook: Callable[[dict[str, Any]], Any] | None = None

    def __init__(
        self,
        kwargs: dict[str, Any],
        num_warps: int = 4,
        num_stages: int = 3,
        num_ctas: int = 1,
        maxnreg: int | None = None,
        pre_hook: Callable[[dict[str, Any]], Any] | None = None,
        ir_override: str | None = None,
    ) -> None:
        self.kwargs, self.pre_hook = kwargs, pre_hook
        self.num_warps, self.num_stages, self.num_ctas = num_warps, num_stages, num_ctas
        self.maxnreg, self.ir_override = maxnreg, ir_override

    def all_kwargs(self) -> dict[str, Any]:
        """The keywords that a launch in this configuration gets."""
        keywords = dict(self.kwargs)
        values = self.num_warps, self.num_ctas, self.num_stages, self.maxnreg, self.ir_override
        for index, value in enumerate(values):
            if value is not None:
                keywords[_OPTIONS[index]] = value
        return keywords

    def __str__(self) -> str:
        shown = self.kwargs | {name: getattr(self, name) for name in _OPTIONS if name != "ir_override"}
        return ", ".join(f"{name}: {value}" for name, value in shown.items())

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Config):
            return NotImplemented
        return self.all_kwargs() == other.all_kwargs() and self.pre_hook == other.pre_hook

    def __hash__(self) -> int:
        return hash(frozenset((name, _hashable(value)) for name, value in self.all_kwargs().items()))


def _hashable(value: object) -> object:
    return tuple(map(_hashable, value)) if isinstance(value, list | tuple) else value
