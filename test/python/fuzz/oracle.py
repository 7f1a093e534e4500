"""The part of `triton.language` that random kernels use, on NumPy. A kernel's text runs here unchanged.

Results are compared exactly. Most floats hold NaN, an infinity or a whole number that is small enough to be exact, in
any order of summation and with or without fused multiply-add. Those of the `FRACTIONS` types hold anything, and are
rounded after each operation. A program that would leave the exact range, gives a false hint or does something
undefined raises `Unspecified`.
"""

import builtins
import copy
import enum
import functools
import operator
import re
from dataclasses import dataclass, replace

import numpy as np


class Unspecified(Exception):
    """The program has no single right answer."""


@dataclass(frozen=True)
class DType:
    name: str
    #: For a float, the magnitude up to which it holds every whole number.
    exact: int = 0
    #: For a float, its largest finite value.
    largest: float = 0

    @property
    def base(self):
        """The language's name for it."""
        return self.name.removesuffix("_fractions")

    @property
    def rounds(self):
        return self.name != self.base

    @property
    def with_fractions(self):
        return replace(self, name=f"{self.base}_fractions")

    @functools.cached_property
    def storage(self):
        return np.dtype("float64" if self.exact else "bool" if self.name == "int1" else self.name)

    @property
    def bits(self):
        return int(re.search(r"\d+", self.name)[0])

    def __str__(self):
        return f"tl.{self.base}"


int1 = DType("int1")
INTEGERS = [DType(f"{sign}int{bits}") for sign in ("", "u") for bits in (8, 16, 32, 64)]
int8, int16, int32, int64, uint8, uint16, uint32, uint64 = INTEGERS
float16, bfloat16 = DType("float16", 2**11, 65504), DType("bfloat16", 2**8, 2.0**128 - 2.0**120)
float32, float64 = DType("float32", 2**24, 2.0**128 - 2.0**104), DType("float64", 2**53 - 1)
FLOATS = [float16, bfloat16, float32, float64]
FP8 = [DType("float8e5", 8, 57344), DType("float8e4nv", 16, 448)]
float8e5, float8e4nv = FP8
FRACTIONS = [dtype.with_fractions for dtype in FLOATS]
float16_fractions, bfloat16_fractions, float32_fractions, float64_fractions = FRACTIONS
_SMALLEST_NORMAL = {"float16": -14, "bfloat16": -126, "float32": -126, "float8e5": -14, "float8e4nv": -6}
PropagateNan = enum.Enum("PropagateNan", "NONE ALL")


def require(condition):
    if not np.all(condition):
        raise Unspecified


def _rounded(data, dtype):
    """To nearest even. The 53 bits of `data` are enough that an operation's rounding to them does no harm."""
    if dtype.bits == 64:
        return data
    if dtype.bits == 8:
        data = np.clip(data, -dtype.largest, dtype.largest)
    # Some functions flush the subnormal values of fp32.
    require((data == 0) | ~(np.abs(data) < 2.0**-126))
    unit = 2.0 ** np.maximum(np.frexp(data)[1], _SMALLEST_NORMAL[dtype.base] + 1) / dtype.exact
    data = np.rint(data / unit) * unit
    return np.where(np.abs(data) > dtype.largest, data * np.inf, data)


def _finite(data):
    """With zeros for NaN and the infinities, which give the same sum in any order."""
    return np.where(np.isfinite(data), data, 0)


class Tile:
    """A scalar or a tile. Operands have one type, or are Python numbers."""

    def __init__(self, data, dtype):
        self.data, self.dtype = np.array(data).astype(dtype.storage, copy=False), dtype
        if dtype.rounds:
            self.data = _rounded(self.data, dtype)
        elif dtype.exact and not -dtype.exact <= self.data.min() <= self.data.max() <= dtype.exact:
            require(dtype not in FP8 and np.abs(_finite(self.data)) <= dtype.exact)

    def like(self, data):
        return Tile(data, self.dtype)

    def __bool__(self):
        return bool(self.data)

    def __index__(self):
        return int(self.data)

    def __getitem__(self, index):
        index = index if isinstance(index, tuple) else (index,)
        return self.like(self.data[tuple(int(each) if isinstance(each, Tile) else each for each in index)])

    def __neg__(self):
        return self.like(-self.data)

    def __invert__(self):
        return self.like(~self.data)


def _operands(a, b):
    dtype = next((x.dtype for x in (a, b) if isinstance(x, Tile)), int32)
    return [(x if isinstance(x, Tile) else Tile(x, dtype)).data for x in (a, b)], dtype


def _remainder(a, b):
    require(b != 0)
    if a.dtype.kind == "i":
        require((b != -1) | (a != np.iinfo(a.dtype).min))
    return np.fmod(a, b)


def _shift(function):
    def shift(a, b):
        require((b >= 0) & (b < 8 * a.dtype.itemsize))
        return function(a, b)

    return shift


def _binary(function, result=None, reflected=False):
    def apply(a, b):
        data, dtype = _operands(*((b, a) if reflected else (a, b)))
        return Tile(function(*data), result or dtype)

    return apply


_ARITHMETIC = {name: getattr(operator, f"__{name}__") for name in ("add", "sub", "mul", "and", "or", "xor")} | {
    "floordiv": lambda a, b: (a - _remainder(a, b)) // b,
    "mod": _remainder,
    "lshift": _shift(np.left_shift),
    "rshift": _shift(np.right_shift),
}
for _name, _function in _ARITHMETIC.items():
    setattr(Tile, f"__{_name}__", _binary(_function))
    setattr(Tile, f"__r{_name}__", _binary(_function, reflected=True))
for _name in ("lt", "le", "gt", "ge", "eq", "ne"):
    setattr(Tile, f"__{_name}__", _binary(getattr(operator, _name), int1))
div_rn = _binary(np.divide)


def minimum(a, b, propagate_nan=PropagateNan.NONE):
    return _binary(np.minimum if propagate_nan == PropagateNan.ALL else np.fmin)(a, b)


def maximum(a, b, propagate_nan=PropagateNan.NONE):
    return _binary(np.maximum if propagate_nan == PropagateNan.ALL else np.fmax)(a, b)


def _data(x):
    return x.data if isinstance(x, Tile) else np.asarray(x)


def cast(x, dtype, bitcast=False):
    data = _data(x)
    if isinstance(x, Tile) and x.dtype.rounds:
        if dtype.exact:
            return Tile(data, dtype.with_fractions)
        return Tile(np.clip(np.nan_to_num(data), np.iinfo(dtype.storage).min, np.iinfo(dtype.storage).max), dtype)
    if data.dtype.kind == "f" and dtype in INTEGERS:
        require((data >= np.iinfo(dtype.storage).min) & (data <= np.iinfo(dtype.storage).max))
    return Tile(data, dtype)


def arange(start, end):
    return Tile(np.arange(start, end), int32)


def full(shape, value, dtype):
    return Tile(np.full(shape, _data(value)), dtype)


def where(condition, a, b):
    if isinstance(a, Pointer):
        return Pointer(a.memory, np.where(condition.data, a.offsets, b.offsets))
    data, dtype = _operands(a, b)
    return Tile(np.where(_data(condition), *data), dtype)


def umulhi(a, b):
    return a.like(a.data.astype(np.uint64) * b.data >> np.uint64(32))


def map_elementwise(function, x):
    values, places = np.unique(x.data, return_inverse=True)
    return x.like(np.array([function(x.like(value)).data for value in values])[places].reshape(x.data.shape))


def inline_asm_elementwise(text, constraints, operands, dtype, is_pure, pack):
    assert text.startswith("xor.")
    return operands[0] ^ operands[1]


def multiple_of(x, unit):
    values = _data(x).reshape(-1)
    require((values % unit == 0) | (np.diff(values, prepend=values[0]) == 1))
    return x


def _steps_in_groups(x, length):
    return np.delete(np.diff(x.data.reshape(-1)), np.s_[length - 1 :: length])


def max_contiguous(x, length):
    require(_steps_in_groups(x, length) == 1)
    return x


def max_constancy(x, length):
    require(_steps_in_groups(x, length) == 0)
    return x


def assume(condition):
    require(condition.data)


def _unary(function):
    return lambda x, *args: x.like(function(x.data, *args))


abs, reshape, permute, flip = _unary(np.abs), _unary(np.reshape), _unary(np.transpose), _unary(np.flip)
broadcast_to, expand_dims = _unary(np.broadcast_to), _unary(np.expand_dims)
floor, ceil, sqrt_rn = _unary(np.floor), _unary(np.ceil), _unary(np.sqrt)


def join(a, b):
    return a.like(np.stack([a.data, b.data], -1))


def split(x):
    return x[..., 0], x[..., 1]


def sort(x, descending):
    return x.like(np.sort(x.data)[..., :: -1 if descending else 1])


def argsort(x, dim, descending):
    ranks = np.unique(x.data, return_inverse=True)[1].reshape(x.data.shape)
    return Tile(np.argsort(-ranks if descending else ranks, dim, kind="stable"), int32)


def topk(x, k, dim, descending, return_indices=False):
    places = Tile(np.take(argsort(x, dim, descending).data, np.arange(k), dim), int32)
    return (gather(x, places, dim), places) if return_indices else gather(x, places, dim)


def cat(a, b, dim):
    return a.like(np.concatenate([a.data, b.data], dim))


def gather(x, index, axis):
    return x.like(np.take_along_axis(x.data, index.data, axis))


def histogram(x, bins):
    return Tile(np.bincount(x.data, minlength=bins), int32)


def _summed(x, function, axis, **options):
    if x.dtype.exact:
        require(np.abs(_finite(x.data)).sum(axis) <= x.dtype.exact)
    return x.like(function(x.data, axis, dtype=x.data.dtype, **options))


def sum(x, axis, keep_dims):
    return _summed(x, np.sum, axis, keepdims=keep_dims)


def cumsum(x, axis, reverse):
    return flip(cumsum(flip(x, axis), axis, False), axis) if reverse else _summed(x, np.cumsum, axis)


def _reduction(function, dtype=None):
    return lambda x, axis, keep_dims: Tile(function(x.data, axis, keepdims=keep_dims), dtype or x.dtype)


def _position_of(extreme):
    def first(data, axis, keepdims):
        is_extreme = data == extreme.reduce(data, axis, keepdims=True)
        require(is_extreme.any(axis))
        return is_extreme.argmax(axis, keepdims=keepdims)

    return _reduction(first, int32)


max, min, xor_sum = _reduction(np.fmax.reduce), _reduction(np.fmin.reduce), _reduction(np.bitwise_xor.reduce)
argmax, argmin = _position_of(np.fmax), _position_of(np.fmin)


def associative_scan(tiles, axis, combine, reverse):
    """Doubles the length of the combined prefixes at each step."""
    require([not np.isnan(tile.data).any() for tile in tiles])  # A comparison with NaN is not associative.
    step = -1 if reverse else 1
    rows = [np.moveaxis(tile.data, axis, 0)[::step].copy() for tile in tiles]
    distance = 1
    while distance < len(rows[0]):
        parts = [
            tile.like(row[part])
            for part in (np.s_[:-distance], np.s_[distance:])
            for tile, row in zip(tiles, rows, strict=True)
        ]
        for row, combined in zip(rows, combine(*parts), strict=True):
            row[distance:] = combined.data
        distance *= 2
    return [tile.like(np.moveaxis(row[::step], 0, axis)) for tile, row in zip(tiles, rows, strict=True)]


def reduce(tiles, axis, combine):
    return [tile.like(np.take(tile.data, -1, axis)) for tile in associative_scan(tiles, axis, combine, False)]


def dot(a, b, acc, input_precision="tf32", out_dtype=None):
    if a.dtype == int8:
        return acc + acc.like((a.data.astype(float) @ b.data.astype(float)).astype(np.int64))
    # Tensor cores keep few bits of their operands, and of sums of 8-bit floats.
    left, right, start = (np.abs(_finite(x.data)) for x in (a, b, acc))
    require(builtins.max(left.max(), right.max()) <= bfloat16.exact)
    require(left @ right + start <= builtins.min(acc.dtype.exact, 2**12 if a.dtype in FP8 else 2**22))
    if "x" in input_precision:  # An infinity cannot be split into a sum of parts.
        require([not np.isinf(x.data).any() for x in (a, b)])
    return acc.like(a.data @ b.data + acc.data)


class Pointer:
    """Places in `memory`, a tile that accesses change."""

    def __init__(self, memory, offsets=0):
        self.memory, self.offsets = memory, np.asarray(offsets, np.int64)

    def __add__(self, offsets):
        return Pointer(self.memory, self.offsets + _data(offsets).astype(np.int64))

    def select(self, mask, value):
        """The live places, the mask and the values, broadcast to one shape."""
        offsets, mask, value = np.broadcast_arrays(self.offsets, _data(mask), _data(value))
        require((offsets[mask] >= 0) & (offsets[mask] < self.memory.data.size))
        return offsets[mask], mask, value


def load(pointer, mask=True, other=0, boundary_check=(), padding_option="", **cache_hints):
    if isinstance(pointer, make_block_ptr):
        return pointer.tensor.load(pointer.starts)
    places, mask, other = pointer.select(mask, other)
    result = other.astype(pointer.memory.data.dtype)
    result[mask] = pointer.memory.data[places]
    return pointer.memory.like(result)


def store(pointer, value, mask=True, **cache_hints):
    places, mask, value = pointer.select(mask, value)
    pointer.memory.data[places] = value[mask]


def _atomic(function):
    def update(pointer, value, mask=True, sem=None):
        old = load(pointer, mask)
        places, mask, value = pointer.select(mask, value)
        memory = pointer.memory
        if memory.dtype.exact:
            # No order of the programs' updates may round.
            require(np.bincount(places, np.abs(_finite(value[mask]))) <= memory.dtype.exact // 64)
            require(np.abs(_finite(old.data)) <= memory.dtype.exact // 2)
        function.at(memory.data, places, value[mask])
        return old

    return update


atomic_add, atomic_max, atomic_min = _atomic(np.add), _atomic(np.maximum), _atomic(np.minimum)
atomic_and, atomic_or, atomic_xor = _atomic(np.bitwise_and), _atomic(np.bitwise_or), _atomic(np.bitwise_xor)


def atomic_xchg(pointer, value, sem=None):
    old = load(pointer)
    store(pointer, value)
    return old


def atomic_cas(pointer, expected, value, sem=None):
    old = load(pointer)
    store(pointer, value, old == expected)
    return old


class make_tensor_descriptor:
    def __init__(self, base, shape, strides, block_shape):
        self.base, self.dimensions = base, list(zip(shape, strides, block_shape, strict=True))

    def _places(self, starts):
        pointer, mask = self.base, True
        for axis, (start, (size, stride, block)) in enumerate(zip(starts, self.dimensions, strict=True)):
            index = (int(start) + np.arange(block)).reshape([-1] + [1] * (len(starts) - axis - 1))
            pointer, mask = pointer + index * int(stride), mask & (index >= 0) & (index < int(size))
        return pointer, mask

    def load(self, starts):
        return load(*self._places(starts))

    def store(self, starts, value):
        pointer, mask = self._places(starts)
        store(pointer, value, mask)

    def atomic_add(self, starts, value):
        pointer, mask = self._places(starts)
        atomic_add(pointer, value, mask)


class make_block_ptr:
    """One whose accesses check every boundary, and pad with zeros."""

    def __init__(self, base, shape, strides, offsets, block_shape, order):
        self.tensor, self.starts = make_tensor_descriptor(base, shape, strides, block_shape), offsets


def advance(block, offsets):
    moved = copy.copy(block)
    moved.starts = [int(start) + int(offset) for start, offset in zip(block.starts, offsets, strict=True)]
    return moved


def range(*bounds, **options):
    return builtins.range(*bounds)


def device_assert(condition, message):
    require(condition.data)
