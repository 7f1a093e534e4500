"""What loops iterate over and test. The tracer gives these their meaning."""

from __future__ import annotations

import builtins
from collections.abc import Iterator
from typing import Any

from .builder import MAX_STEPS, current
from .constants import StaticInt, base_value, static_int, unwrap
from .tensors import Operand


class _Bounds(base_value):
    start: Any

    def __init__(self, arg1: Operand, arg2: Operand | None = None, step: Operand | None = None) -> None:
        self.start, self.end = (0, unwrap(arg1)) if unwrap(arg2) is None else (unwrap(arg1), unwrap(arg2))
        self.step = 1 if unwrap(step) is None else unwrap(step)

    def _unrolled(self) -> builtins.range:
        values = builtins.range(
            *(static_int(x, "a bound of an unrolled loop") for x in (self.start, self.end, self.step))
        )
        current().spend(ahead=len(values[:MAX_STEPS]))
        return values

    def __iter__(self) -> Iterator[int]:
        return iter(self._unrolled())

    def __reversed__(self) -> Iterator[int]:
        return reversed(self._unrolled())


class static_range(_Bounds):
    """A range with compile-time bounds, whose loop is unrolled and whose variable is a compile-time value."""


class range(_Bounds):
    """Python's `range`, with hints for the compiler.

    `num_stages` pipelines the loop's loads, `warp_specialize` leaves them to warps of their own, `loop_unroll_factor`
    unrolls it, and `disable_licm` keeps invariant code in it. No hint changes what the loop computes.
    """

    def __init__(
        self,
        arg1: Operand,
        arg2: Operand | None = None,
        step: Operand | None = None,
        num_stages: StaticInt | None = None,
        loop_unroll_factor: StaticInt | None = None,
        disallow_acc_multi_buffer: bool = False,
        flatten: bool = False,
        warp_specialize: bool = False,
        disable_licm: bool = False,
    ) -> None:
        super().__init__(arg1, arg2, step)
        self.num_stages, self.loop_unroll_factor = unwrap(num_stages), unwrap(loop_unroll_factor)
        self.disallow_acc_multi_buffer, self.flatten = disallow_acc_multi_buffer, flatten
        self.warp_specialize, self.disable_licm = warp_specialize, disable_licm


class condition(base_value):
    """The test of a `while` loop; `disable_licm` keeps invariant code in the loop."""

    def __init__(self, arg1: Operand, disable_licm: bool = False) -> None:
        self.condition, self.disable_licm = arg1, disable_licm
