"""From a `range`, which may run either way, to the signed counter of an `scf.for`, which only rises."""

from __future__ import annotations

from ..language import ranges
from ..language.arithmetic import add, apply, mul, select, sub
from ..language.builder import current
from ..language.casts import convert
from ..language.constants import static_int32
from ..language.dtypes import get_int_dtype, int32, int64
from ..language.promotion import fits, promote, to_tensor
from ..language.shapes import item
from ..language.tensors import FALSE, Constant, Operand, size, tensor


def loop_attributes(loop: ranges.range) -> str:
    counts = {name: getattr(loop, name) for name in ("num_stages", "loop_unroll_factor")}
    attributes = [f"tt.{name} = {static_int32(x, name)} : i32" for name, x in counts.items() if x is not None]
    flags = [f"tt.{name}" for name in ("flatten", "disable_licm", "warp_specialize") if getattr(loop, name)]
    return ", ".join(attributes + flags)


def _bound(value: Operand) -> tensor:
    x = to_tensor(value)
    if size(x) > 1 or not x.dtype._integer:
        raise TypeError(f"the bounds of a range must be integer scalars, not {x}")
    return item(x)


def _may_be_negative(x: tensor) -> bool:
    return x.value < 0 if type(x) is Constant else x.dtype._signed


class Counter:
    """`bounds` are the start, end and step of the counter. It is the loop's index where it can be, or counts trips."""

    def __init__(self, loop: ranges.range) -> None:
        start, end, step = map(_bound, (loop.start, loop.end, loop.step))
        if type(step) is Constant and step.value == 0:
            raise ValueError("the step of a range must not be zero")
        self._index_type = promote(promote(start.dtype, end.dtype), step.dtype)
        self.first_index = convert(start, self._index_type)
        wide = self._index_type if self._index_type.int_bitwidth >= 32 else int32
        if not wide._signed and (_may_be_negative(start) or _may_be_negative(end)):
            wide = int64  # As in `range(unsigned, -1, -1)`.
        if type(step) is Constant:
            rises = step.value > 0 and (type(end) is not Constant or fits(end.value + step.value, wide))
        else:
            rises = step.handle in current().positive
        falls = FALSE if rises else step < 0
        start, end, step = (convert(x, wide) for x in (start, end, step))
        self._start, self._step = start, step
        self._counts_trips = not (rises and wide._signed)
        if self._counts_trips:
            trips = _trips(start, end, step, falls)
            start, end, step = Constant(0, trips.type), trips, Constant(1, trips.type)
        self.bounds = [start, end, step]

    def has_next(self, count: tensor) -> tensor:
        """Whether another trip follows this one. The next count cannot tell, as it may have wrapped around."""
        _, end, step = self.bounds
        return apply("-", end, count, get_int_dtype(count.dtype.int_bitwidth, signed=False)) > step

    def index_at(self, count: tensor) -> tensor:
        if self._counts_trips:
            count = add(self._start, mul(convert(count, self._step.dtype), self._step, False), False)
        return convert(count, self._index_type)


def _trips(start: tensor, end: tensor, step: tensor, falls: tensor) -> tensor:
    """The length of a range. It is computed in unsigned arithmetic, where no span overflows."""
    unsigned, signed = (get_int_dtype(step.dtype.int_bitwidth, is_signed) for is_signed in (False, True))
    low, high = select(falls, end, start), select(falls, start, end)
    stride = convert(select(falls, sub(0, step, False), step), unsigned)
    last = apply("//", sub(apply("-", high, low, unsigned), 1, False), apply("max", stride, 1, unsigned), unsigned)
    return select((low < high) & (stride != 0), convert(add(last, 1, False), signed), Constant(0, signed))
