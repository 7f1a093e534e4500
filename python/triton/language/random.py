"""Counter-based random numbers: Philox4x (Salmon et al., "Parallel random numbers: as easy as 1, 2, 3", 2011)."""

from __future__ import annotations

from . import math
from .arithmetic import add, maximum, mul, select
from .builder import current, intrinsic
from .casts import convert, reinterpret
from .constants import StaticInt, Tuple, constexpr, static_int
from .dtypes import float32, get_int_dtype, uint32, uint64
from .promotion import to_tensor
from .shapes import zeros_like
from .tensors import Operand, tensor

_ROUNDS = 10
N_ROUNDS_DEFAULT = constexpr(_ROUNDS)

# width: (the two multipliers, the two increments of the key)
_PHILOX = {
    32: ((0xD2511F53, 0xCD9E8D57), (0x9E3779B9, 0xBB67AE85)),
    64: ((0xD2E7470EE14C6C93, 0xCA5A826395121157), (0x9E3779B97F4A7C15, 0xBB67AE8584CAA73B)),
}
# Just under 2**(1 - width), so that no result rounds up to 1.
_UNIFORM_SCALES = {32: (1 - 2.0**-24) * 2.0**-31, 64: (1 - 2.0**-23) * 2.0**-63}


def _word(x: Operand, signed: bool = False) -> tensor:
    x = to_tensor(x)
    if not x.dtype._integer or x.dtype.int_bitwidth < 32:
        raise TypeError(f"expected 32- or 64-bit integers, not {x.dtype}")
    return reinterpret(x, get_int_dtype(x.dtype.int_bitwidth, signed))


@intrinsic
def philox_impl(
    c0: Operand, c1: Operand, c2: Operand, c3: Operand, k0: Operand, k1: Operand, n_rounds: StaticInt = _ROUNDS
) -> Tuple:
    """Run `n_rounds` of Philox on a counter of four words, with a key of two."""
    word = _word(c0).dtype
    c0, c1, c2, c3, k0, k1 = (convert(x, word) for x in (c0, c1, c2, c3, k0, k1))
    multipliers, increments = _PHILOX[word.int_bitwidth]
    m0, m1 = (convert(multiplier, word) for multiplier in multipliers)
    for _ in range(static_int(n_rounds, "n_rounds")):
        current().spend()
        high0, low0 = math.umulhi(c0, m0), mul(c0, m0, False)
        high1, low1 = math.umulhi(c2, m1), mul(c2, m1, False)
        c0, c1, c2, c3 = high1 ^ c1 ^ k0, low1, high0 ^ c3 ^ k1, low0
        k0, k1 = add(k0, increments[0], False), add(k1, increments[1], False)
    return Tuple((c0, c1, c2, c3))


@intrinsic
def philox(seed: Operand, c0: Operand, c1: Operand, c2: Operand, c3: Operand, n_rounds: StaticInt = _ROUNDS) -> Tuple:
    """Four random words from a 64-bit `seed` and a counter of four 32- or 64-bit words."""
    if not to_tensor(seed).dtype._integer:
        raise TypeError(f"a seed must be an integer, not {seed}")
    seed = convert(seed, uint64)
    return philox_impl(c0, c1, c2, c3, seed, seed >> 32 if _word(c0).dtype is uint32 else 0, n_rounds)


@intrinsic
def randint4x(seed: Operand, offset: Operand, n_rounds: StaticInt = _ROUNDS) -> Tuple:
    """Four tensors of random uint32, each of the shape of `offset`."""
    offset = to_tensor(offset)
    low = convert(offset, uint32)
    zero = zeros_like(low)
    high = convert(offset >> 32, uint32) if offset.dtype.primitive_bitwidth > 32 else zero
    return philox(seed, low, high, zero, zero, n_rounds)


@intrinsic
def randint(seed: Operand, offset: Operand, n_rounds: StaticInt = _ROUNDS) -> tensor:
    """A random uint32 for each offset."""
    return randint4x(seed, offset, n_rounds)[0]


@intrinsic
def uint_to_uniform_float(x: Operand) -> tensor:
    """Turn random 32- or 64-bit words into fp32 values that are uniform in [0, 1)."""
    x = _word(x, signed=True)
    return convert(select(x < 0, ~x, x), float32) * _UNIFORM_SCALES[x.dtype.int_bitwidth]


@intrinsic
def rand4x(seed: Operand, offsets: Operand, n_rounds: StaticInt = _ROUNDS) -> Tuple:
    """Four tensors of fp32 values that are uniform in [0, 1)."""
    return Tuple(map(uint_to_uniform_float, randint4x(seed, offsets, n_rounds)))


@intrinsic
def rand(seed: Operand, offset: Operand, n_rounds: StaticInt = _ROUNDS) -> tensor:
    """An fp32 value that is uniform in [0, 1) for each offset."""
    return uint_to_uniform_float(randint(seed, offset, n_rounds))


@intrinsic
def pair_uniform_to_normal(u1: Operand, u2: Operand) -> Tuple:
    """Turn two uniform values into two standard normal ones, by the Box-Muller transform."""
    radius = math.sqrt(math.log(maximum(u1, 1e-7)) * -2.0)
    angle = to_tensor(u2) * 6.283185307179586
    return Tuple((radius * math.cos(angle), radius * math.sin(angle)))


@intrinsic
def randn(seed: Operand, offset: Operand, n_rounds: StaticInt = _ROUNDS) -> tensor:
    """A standard normal fp32 value for each offset."""
    return pair_uniform_to_normal(*map(uint_to_uniform_float, randint4x(seed, offset, n_rounds)[:2]))[0]


@intrinsic
def randn4x(seed: Operand, offset: Operand, n_rounds: StaticInt = _ROUNDS) -> Tuple:
    """Four tensors of standard normal fp32 values."""
    uniform = rand4x(seed, offset, n_rounds)
    return pair_uniform_to_normal(*uniform[:2]) + pair_uniform_to_normal(*uniform[2:])
