"""Single instructions against Python's integers and fractions, NumPy and PyTorch."""

import math
import operator
import re
from fractions import Fraction

import numpy as np
import pytest
import torch

from triton import sim

COUNT = 512


def execute(statements, *inputs, result):
    """Runs statements that make `d`, of the type `result`, from `a`, `b`, `c` and `e`, for each element."""
    out = np.zeros(len(inputs[0]), result)
    arrays = dict(zip("abce", inputs, strict=False)) | {"d": out}
    lines = []
    for name, array in arrays.items():
        lines += [
            f".reg .b{8 * array.itemsize} {name}; .reg .b64 at_{name}; ld.param.b64 at_{name}, [{name}s];",
            f"mad.wide.u32 at_{name}, i, {array.itemsize}, at_{name};",
            f"@inside ld.global.b{8 * array.itemsize} {name}, [at_{name}];",
        ]
    ptx = f"""
        .entry test({", ".join(f".param .b64 {name}s" for name in arrays)}) {{
          .reg .b32 i, t, u; .reg .pred inside, p, q;
          mov.u32 i, %ctaid.x; mov.u32 t, %tid.x; mad.lo.u32 i, i, 128, t; setp.lt.u32 inside, i, {len(out)};
          {" ".join(lines)}
          {statements};
          @inside st.global.b{8 * out.itemsize} [at_d], d;
        }}"""
    sim.run(ptx, None, -(-len(out) // 128), 128, list(arrays.values()))
    return out


def integers(kind, seed):
    """Random values of all magnitudes, after every triple of some edge cases."""
    dtype = np.dtype(f"{'i' if kind[0] == 's' else 'u'}{int(kind[1:]) // 8}")
    rng, limits = np.random.default_rng(seed), np.iinfo(dtype)
    values = rng.integers(limits.min, limits.max, COUNT, dtype, True) >> rng.integers(0, limits.bits, COUNT, dtype)
    edges = np.array([0, 1, limits.max, limits.min, -1 if limits.min else 2], dtype)
    values[:125] = edges[np.arange(125) // 5 ** (seed % 3) % 5]
    return values


def wrap(value, dtype):
    limits = np.iinfo(dtype)
    return (value - limits.min) % 2**limits.bits + limits.min


def clamp(value, dtype):
    return max(np.iinfo(dtype).min, min(value, np.iinfo(dtype).max))


def check_integers(statements, inputs, result, model):
    expected = [wrap(int(model(*row)), result) for row in zip(*(array.tolist() for array in inputs), strict=True)]
    assert execute(statements, *inputs, result=result).tolist() == expected


def quotient(a, b):
    return int(Fraction(a, b)) if b else -1


ARITHMETIC = {
    "add.{} d, a, b": lambda a, b, c, n: a + b,
    "sub.{} d, a, b": lambda a, b, c, n: a - b,
    "mul.lo.{} d, a, b": lambda a, b, c, n: a * b,
    "mul.hi.{} d, a, b": lambda a, b, c, n: a * b >> n,
    "mad.lo.{} d, a, b, c": lambda a, b, c, n: a * b + c,
    "mad.hi.{} d, a, b, c": lambda a, b, c, n: (a * b >> n) + c,
    "div.{} d, a, b": lambda a, b, c, n: quotient(a, b),
    "rem.{} d, a, b": lambda a, b, c, n: a - quotient(a, b) * b,
    "min.{} d, a, b": lambda a, b, c, n: min(a, b),
    "max.{} d, a, b": lambda a, b, c, n: max(a, b),
    "abs.{} d, a": lambda a, b, c, n: abs(a),
    "sad.{} d, a, b, c": lambda a, b, c, n: abs(a - b) + c,
    "shr.{} d, a, 5": lambda a, b, c, n: a >> 5,
    "shr.{} d, a, 70": lambda a, b, c, n: a >> 70,
    "shl.{} d, a, 70": lambda a, b, c, n: 0,
    "setp.le.{0} p|q, a, b; selp.{0} d, a, c, q": lambda a, b, c, n: c if a <= b else a,
    "setp.gt.{0} q, a, c; setp.ne.xor.{0} p, a, b, !q; selp.{0} d, 1, 0, p": lambda a, b, c, n: (a != b) ^ (a <= c),
}


@pytest.mark.parametrize("kind", ["s16", "u16", "s32", "u32", "s64", "u64"])
def test_integer_arithmetic(kind):
    inputs = [integers(kind, seed) for seed in range(3)]
    for text, model in ARITHMETIC.items():
        check_integers(text.format(kind), inputs, inputs[0].dtype, lambda *x, f=model: f(*x, int(kind[1:])))


def signed(value, bits):
    return (value + 2 ** (bits - 1)) % 2**bits - 2 ** (bits - 1)


def permute(a, b, c):
    pool = (b << 32 | a).to_bytes(8, "little")
    picks = [c >> 4 * index & 15 for index in range(4)]
    return int.from_bytes(bytes(pool[pick & 7] // 128 * 255 if pick > 7 else pool[pick] for pick in picks), "little")


BITS = {
    "lop3.b32 d, a, b, c, 0xCA": lambda a, b, c: a & b | ~a & c,
    "lop3.b32 d, a, b, c, (0xF0 & 0xCC) | ~0xF0 & 0xAA": lambda a, b, c: a & b | ~a & c,
    "add.s32 d, a, 1 + 2 * 3 << 010 - 0b110 ^ -7 / 2": lambda a, b, c: a + (28 ^ -3),
    "cvt.pack.sat.u8.s32.b32 d, a, b, c": lambda a, b, c: (
        c << 16 | clamp(signed(a, 32), np.uint8) << 8 | clamp(signed(b, 32), np.uint8)
    ),
    "popc.b32 d, a": lambda a, b, c: a.bit_count(),
    "clz.b32 d, a": lambda a, b, c: 32 - a.bit_length(),
    "bfind.u32 d, a": lambda a, b, c: a.bit_length() - 1,
    "bfind.shiftamt.u32 d, a": lambda a, b, c: 32 - a.bit_length() if a else -1,
    "bfind.s32 d, a": lambda a, b, c: max(signed(a, 32), ~signed(a, 32)).bit_length() - 1,
    "brev.b32 d, a": lambda a, b, c: int(f"{a:032b}"[::-1], 2),
    "bfe.u32 d, a, b, c": lambda a, b, c: (a >> b % 256) % 2 ** (c % 256),
    "bfe.s32 d, a, b, c": lambda a, b, c: signed(signed(a, 32) >> b % 256, c % 256) if c % 256 else 0,
    "bfi.b32 d, a, b, 28, 9": lambda a, b, c: a << 28 | b % 2**28,
    "shf.l.wrap.b32 d, a, b, c": lambda a, b, c: (b << 32 | a) << c % 32 >> 32,
    "shf.r.clamp.b32 d, a, b, c": lambda a, b, c: (b << 32 | a) >> min(c, 32),
    "prmt.b32 d, a, b, c": permute,
    "prmt.b32.f4e d, a, b, c": lambda a, b, c: (b << 32 | a) >> c % 4 * 8,
    "bmsk.wrap.b32 d, a, b": lambda a, b, c: 2 ** (b % 32) - 1 << a % 32,
    "szext.wrap.s32 d, a, 5": lambda a, b, c: signed(a, 5),
    "fns.b32 d, a, 0, 1": lambda a, b, c: (a & -a).bit_length() - 1,
    "cnot.b32 d, a": lambda a, b, c: not a,
    "not.b32 d, a": lambda a, b, c: ~a,
    "add.sat.s32 d, a, b": lambda a, b, c: clamp(signed(a, 32) + signed(b, 32), np.int32),
    "add.s16x2 d, a, b": lambda a, b, c: (a + b) % 2**16 | (a >> 16) + (b >> 16) << 16,
    "mul24.hi.s32 d, a, b": lambda a, b, c: signed(a, 24) * signed(b, 24) >> 16,
    "add.cc.u32 t, a, b; addc.u32 d, c, 0": lambda a, b, c: c + (a + b >> 32),
    "sub.cc.u32 t, a, b; subc.u32 d, c, 0": lambda a, b, c: c - (a < b),
    "mad.lo.cc.u32 t, a, b, c; madc.hi.u32 d, a, b, 0": lambda a, b, c: a * b + c >> 32,
    "dp4a.s32.u32 d, a, b, c": lambda a, b, c: c + sum(signed(a >> n, 8) * (b >> n & 255) for n in (0, 8, 16, 24)),
    "dp2a.hi.u32.s32 d, a, b, c": lambda a, b, c: c + a % 2**16 * signed(b >> 16, 8) + (a >> 16) * signed(b >> 24, 8),
    "slct.b32.s32 d, a, b, c": lambda a, b, c: b if c >> 31 else a,
    "set.lo.u32.u32 d, a, b": lambda a, b, c: -(a < b),
    "{ .reg .b8 x<4>; mov.b32 {x0, x1, x2, _}, a; mov.b32 d, {x2, x1, x0, 0}; }": lambda a, b, c: permute(a, 0, 0x4012),
    "st.global.b32 [at_d], a; atom.global.inc.u32 t, [at_d], b; ld.b32 d, [at_d]": lambda a, b, c: (a < b) * (a + 1),
    "st.global.b32 [at_d], a; red.min.s32 [at_d], b; ld.b32 d, [at_d]": lambda a, b, c: min(
        signed(a, 32), signed(b, 32)
    ),
    "ld.global.s8 d, [at_a+1]": lambda a, b, c: signed(a >> 8, 8),
}


@pytest.mark.parametrize("text", BITS)
def test_bits(text):
    check_integers(text, [integers("u32", seed) for seed in range(3)], np.uint32, BITS[text])


@pytest.mark.parametrize("source", ["s16", "u16", "s32", "u32", "s64", "u64"])
@pytest.mark.parametrize("target", ["s8", "u8", "s16", "u16", "s32", "u32", "s64", "u64"])
def test_integer_conversions(source, target):
    values, dtype = integers(source, 0), integers(target, 0).dtype
    for register in {max(dtype.itemsize, 2), 8}:
        result = f"{dtype.kind}{register}"
        check_integers(f"cvt.{target}.{source} d, a", [values], result, lambda a: wrap(a, dtype))
        check_integers(f"cvt.sat.{target}.{source} d, a", [values], result, lambda a: clamp(a, dtype))


FLOATS = {"f16": torch.float16, "bf16": torch.bfloat16, "f32": torch.float32, "f64": torch.float64}
BIT_TYPES = {2: torch.int16, 4: torch.int32, 8: torch.int64}
ROUNDINGS = {"rn": round, "rz": math.trunc, "rm": math.floor, "rp": math.ceil}


def floats(kind, seed, special=False):
    """Values near 1, near the smallest and near the largest; with `special`, also zeros, infinities and NaN."""
    limits, generator = torch.finfo(FLOATS[kind]), torch.Generator().manual_seed(seed)
    scales = torch.tensor([1, 1, 1, 100, limits.tiny, limits.max], dtype=torch.float64)
    values = torch.rand(COUNT, dtype=torch.float64, generator=generator) * 2 - 1
    values = (values * scales[torch.randint(6, (COUNT,), generator=generator)]).to(FLOATS[kind])
    values[values == 0] = 1
    if special:
        values[:36] = torch.tensor([0.0, -0.0, 1.5, math.inf, -math.inf, math.nan])[torch.arange(36) // 6**seed % 6]
    return values


def execute_floats(statements, *tensors, result):
    bits = execute(statements, *(x.view(BIT_TYPES[x.itemsize]).numpy() for x in tensors), result=f"i{result.itemsize}")
    return torch.from_numpy(bits).view(result)


def rounded(exact, dtype, rounding):
    limits = torch.finfo(dtype)
    power = Fraction(2) ** (abs(exact.numerator).bit_length() - exact.denominator.bit_length())
    unit = max(power if power <= abs(exact) else power / 2, Fraction(limits.tiny)) * Fraction(limits.eps)
    value = ROUNDINGS[rounding](exact / unit) * unit
    if abs(value) <= limits.max:
        return float(value)
    sign = 1 if exact > 0 else -1
    return sign * (math.inf if ROUNDINGS[rounding](sign * 0.75) else limits.max)


def assert_same(got, expected):
    torch.testing.assert_close(got, expected, rtol=0, atol=0, equal_nan=True)
    assert torch.equal(got.signbit() & ~got.isnan(), expected.signbit() & ~got.isnan())


EXACT = {"add": operator.add, "sub": operator.sub, "mul": operator.mul, "div": operator.truediv}


@pytest.mark.parametrize(
    ("kind", "rounding"),
    [("f16", "rn"), ("bf16", "rn"), *((kind, mode) for kind in ("f32", "f64") for mode in ROUNDINGS)],
)
def test_arithmetic_rounds_once(kind, rounding):
    inputs = [floats(kind, seed) for seed in range(3)]
    rows = [[Fraction(value) for value in row] for row in torch.stack(inputs, 1).tolist()]
    models = {f"{name}.{rounding}.{kind} d, a, b": lambda a, b, c, f=model: f(a, b) for name, model in EXACT.items()}
    for text, model in (models | {f"fma.{rounding}.{kind} d, a, b, c": lambda a, b, c: a * b + c}).items():
        got = execute_floats(text, *inputs, result=FLOATS[kind])
        assert got.tolist() == [rounded(model(*row), FLOATS[kind], rounding) for row in rows], text


def test_half_fma_does_not_round_twice():
    # The product lies halfway between two values, and an addend far too small for a double breaks the tie.
    a, b, c = (torch.tensor([value], dtype=torch.bfloat16) for value in (1 + 2**-4, 1 + 2**-4, 2.0**-100))
    assert execute_floats("fma.rn.bf16 d, a, b, c", a, b, c, result=torch.bfloat16) == 1 + 2**-3 + 2**-7


def flush(x):
    return torch.where(x.abs() < torch.finfo(x.dtype).tiny, x * 0, x)


def choose(a, b, function, prefers_negative):
    """-0 is below +0."""
    return torch.where((a == b), torch.where(a.signbit() == prefers_negative, a, b), function(a, b))


SPECIAL = {
    "add.{} d, a, b": lambda a, b: a + b,
    "mul.{} d, a, b": lambda a, b: a * b,
    "mul.ftz.{} d, a, b": lambda a, b: flush(flush(a) * flush(b)),
    "add.sat.{} d, a, b": lambda a, b: (a + b).nan_to_num(0).clamp(0, 1).abs(),
    "min.{} d, a, b": lambda a, b: choose(a, b, torch.fmin, True),
    "max.{} d, a, b": lambda a, b: choose(a, b, torch.fmax, False),
    "max.NaN.{} d, a, b": lambda a, b: choose(a, b, torch.maximum, False),
    "neg.{} d, a": lambda a, b: -a,
    "abs.{} d, a": lambda a, b: a.abs(),
    "copysign.{} d, a, b": lambda a, b: b.copysign(a),
    "set.ltu.{0}.{0} d, a, b": lambda a, b: (~(a >= b)).to(a.dtype),
    "set.ne.{0}.{0} d, a, b": lambda a, b: ((a < b) | (a > b)).to(a.dtype),
    "set.nan.{0}.{0} d, a, b": lambda a, b: (a.isnan() | b.isnan()).to(a.dtype),
}


@pytest.mark.parametrize("kind", [*FLOATS, "f16x2", "bf16x2"])
def test_special_values(kind):
    a, b = (floats(kind.removesuffix("x2"), seed, special=True) for seed in range(2))
    packed = [x.view(torch.int32) if kind.endswith("x2") else x for x in (a, b)]
    for text, model in SPECIAL.items():
        got = execute_floats(text.format(kind), *packed, result=packed[0].dtype)
        assert_same(got.view(a.dtype), model(a, b))


@pytest.mark.parametrize(
    ("name", "model"),
    {"ex2": torch.exp2, "lg2": torch.log2, "rsqrt": torch.rsqrt, "sqrt": torch.sqrt, "tanh": torch.tanh}.items(),
)
def test_approximations(name, model):
    x = torch.cat([floats("f32", 0, special=True), torch.linspace(-160, 130, 2321)])
    got = execute_floats(f"{name}.approx.f32 d, a", x, result=torch.float32)
    torch.testing.assert_close(got, model(x.double()).float(), rtol=2**-23, atol=2**-149, equal_nan=True)


@pytest.mark.parametrize("rounding", ROUNDINGS)
@pytest.mark.parametrize("target", FLOATS)
@pytest.mark.parametrize("source", ["f32", "f64", "s32", "s64", "u64"])
def test_conversions_to_floats(source, target, rounding):
    if source in FLOATS:
        values = floats(target, 0).double() * (1 + torch.randint(16, (COUNT,)) * torch.finfo(FLOATS[target]).eps / 4)
        values = values.to(FLOATS[source]).nan_to_num()
    else:
        values = torch.from_numpy(integers(source, 0))
    got = execute_floats(f"cvt.{rounding}.{target}.{source} d, a", values, result=FLOATS[target])
    assert got.tolist() == [rounded(Fraction(value), FLOATS[target], rounding) for value in values.tolist()]


@pytest.mark.parametrize("rounding", ROUNDINGS)
@pytest.mark.parametrize("target", ["s16", "s32", "u32", "s64", "u64"])
def test_conversions_to_integers(target, rounding):
    values = np.concatenate([floats("f32", 0).numpy(), np.arange(-9, 9, dtype=np.float32) / 2])
    dtype = integers(target, 0).dtype
    check_integers(
        f"cvt.{rounding}i.{target}.f32 d, a", [values], dtype, lambda a: clamp(ROUNDINGS[rounding](a), dtype)
    )


def test_every_half_converts_both_ways():
    halves = torch.arange(-(2**15), 2**15, dtype=torch.int16).view(torch.float16)
    assert_same(execute_floats("cvt.f32.f16 d, a", halves, result=torch.float32), halves.float())
    between = (halves.float() + halves.roll(1).float()) / 2
    got = execute_floats("cvt.rn.f16x2.f32 d, b, a", halves.float(), between, result=torch.int32)
    assert_same(got.view(torch.float16), torch.stack([halves, between.half()], 1).flatten())


@pytest.mark.parametrize(("kind", "dtype"), [("e4m3", torch.float8_e4m3fn), ("e5m2", torch.float8_e5m2)])
def test_fp8(kind, dtype):
    every = torch.arange(256, dtype=torch.uint8).view(dtype)
    got = execute_floats(f"cvt.rn.f16x2.{kind}x2 d, a", every.view(torch.int16), result=torch.int32)
    assert_same(got.view(torch.float16), every.half())
    halves = torch.arange(-(2**15), 2**15, 8, dtype=torch.int16).view(torch.float16)
    expected = halves.clamp(-torch.finfo(dtype).max, torch.finfo(dtype).max).to(dtype).float()
    got = execute_floats(f"cvt.rn.satfinite.{kind}x2.f16x2 d, a", halves.view(torch.int32), result=torch.int16)
    assert_same(got.view(dtype).float(), expected)


def test_tf32_rounds_ties_away():
    x = torch.tensor([1 + 2**-11, -1 - 2**-11, 1 + 2**-12, 1 + 3 * 2**-11])
    assert execute_floats("cvt.rna.tf32.f32 d, a", x, result=torch.float32).tolist() == [
        1 + 2**-10,
        -1 - 2**-10,
        1,
        1 + 2**-9,
    ]


@pytest.mark.parametrize("text", ["tex.1d.v4.f32.s32 d, a", "add.bogus.s32 d, a, a", "add.s64 d, a, a", "add.s32 d, a"])
def test_what_is_lacking_is_an_error(text):
    with pytest.raises(sim.PtxError, match=rf"PTX line 6: `{re.escape(text.split()[0])}`"):
        execute(text, integers("s32", 0), result=np.int32)


@pytest.mark.parametrize("kind", ["f16", "bf16"])
def test_sums_in_fp32_of_16_bit_floats(kind):
    a, b, c = floats(kind, 0), floats(kind, 1), floats("f32", 2)
    exact = [[Fraction(value) for value in tensor.tolist()] for tensor in (a, b, c)]
    forms = {"add d, a, c": lambda a, b, c: a + c, "sub d, a, c": lambda a, b, c: a - c}
    for text, model in (forms | {"fma d, a, b, c": lambda a, b, c: a * b + c}).items():
        want = torch.tensor([rounded(value, torch.float32, "rn") for value in map(model, *exact)])
        got = execute_floats(text.replace(" ", f".rn.f32.{kind} ", 1), a, b, c, result=torch.float32)
        torch.testing.assert_close(got, want, rtol=0, atol=0)


@pytest.mark.parametrize(
    "name, model", [("min", torch.fmin), ("max", torch.fmax), ("min.NaN", torch.minimum), ("max.NaN", torch.maximum)]
)
def test_the_extreme_of_three(name, model):
    a, b, c = (floats("f32", seed, special=True) for seed in range(3))
    got = execute_floats(f"{name}.f32 d, a, b, c", a, b, c, result=torch.float32)
    torch.testing.assert_close(got, model(model(a, b), c), rtol=0, atol=0, equal_nan=True)
