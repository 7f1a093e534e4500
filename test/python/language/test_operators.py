"""Operators, promotion and casts."""

import numpy as np
import pytest
import torch

import triton
import triton.language as tl
from language.harness import check, dev, element_type, ints, kernel_of, normal, same, trace

INTEGERS = ["int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64"]


def full_range(dtype, seed=0):
    limits = np.iinfo(dtype)
    values = np.random.default_rng(seed).integers(limits.min, limits.max, 64, dtype=dtype, endpoint=True)
    values[:2] = limits.min, limits.max
    return values


@pytest.mark.parametrize("dtype", INTEGERS)
def test_integer_operators_wrap(dtype):
    x, y = full_range(dtype), full_range(dtype, 1)[::-1].copy()
    n = (y % np.iinfo(dtype).bits).astype(dtype)
    check(
        "x + y, x - y, x * y, x & y, x | y, x ^ y, -x, ~x, x << n, x >> n, x < y, x >= y, x == y, tl.minimum(x, y)",
        *(x + y, x - y, x * y, x & y, x | y, x ^ y, -x, ~x, x << n, x >> n, x < y, x >= y, x == y, np.minimum(x, y)),
        x=x,
        y=y,
        n=n,
    )


def test_division_truncates_on_tensors_and_floors_on_constants():
    x, y = ints(64, -99, 99), ints(64, 1, 9, seed=1) * (ints(64, 0, 2, seed=2) * 2 - 1)
    check(
        "x // y, x % y, x / y, x + -7 // 2, x + -7 % 2",
        *(x.div(y, rounding_mode="trunc"), x.fmod(y), x / y, x - 4, x + 1),
        x=x,
        y=y,
        tolerance=1e-6,
    )


@pytest.mark.parametrize("dtype", ["int8", "uint16", "int32", "uint32", "int64"])
def test_folding_agrees_with_the_device(dtype):
    a, b = (np.array(x).astype(dtype) for x in (-101, 7))
    with np.errstate(over="ignore"):
        quotient = np.array((a - np.fmod(a, b)) // b)
        wanted = [a + a, b - a, a * a * a, quotient, np.fmod(a, b), a >> b, a << b, a ^ b, a < b, np.maximum(a, b), -a]
    expression = "a + a, b - a, a * a * a, a // b, a % b, a >> b, a << b, a ^ b, a < b, max(a, b), -a"
    known = expression.replace("max", "MAX").replace("a", "tl.full((), -101, T)").replace("b", "tl.full((), 7, T)")
    wanted = [np.array(x) for x in wanted]
    check(expression, *wanted, a=a, b=b)
    check(known.replace("MAX", "max"), *wanted, T=getattr(tl, dtype))


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32, torch.float64])
def test_float_operators(dtype):
    x, y = normal(64, dtype), normal(64, dtype, seed=1)
    x[:3], y[1:4] = torch.tensor([0.0, float("nan"), float("inf")]), torch.tensor([1.0, float("inf"), float("nan")])
    check(
        "x + y, x - y, x * y, -x, x < y, x <= y, x > y, x >= y, x == y, x != y, x * 0.5, 1 - x",
        *(x + y, x - y, x * y, -x, x < y, x <= y, x > y, x >= y, x == y, x != y, x * 0.5, 1 - x),
        x=x,
        y=y,
    )
    wide = torch.promote_types(dtype, torch.float32)
    x, y = x[4:36], y[4:36]
    check("x / y, x % y", x.to(wide) / y.to(wide), x.to(wide).fmod(y.to(wide)), x=x, y=y, tolerance=1e-5)


def test_negation_keeps_the_sign_of_zero():
    x = torch.tensor([0.0, -0.0])
    check("(-x).to(tl.int32, bitcast=True)", (-x).view(torch.int32), x=x)


@pytest.mark.parametrize(
    "left, right, result",
    [
        ("int1", "int8", "int8"),
        ("int8", "uint8", "uint8"),
        ("uint8", "int32", "int32"),
        ("int32", "uint32", "uint32"),
        ("uint32", "int64", "int64"),
        ("int64", "float16", "float16"),
        ("int8", "bfloat16", "float32"),
        ("float16", "bfloat16", "float16"),
        ("float16", "float32", "float32"),
        ("float32", "float64", "float64"),
        ("float8e5", "float8e4nv", "float16"),
        ("int1", 1, "int32"),
        ("int8", 100, "int8"),
        ("uint64", 1, "uint64"),
        ("int8", 0.5, "float32"),
        ("int32", 1e300, "float64"),
        ("float16", 0.5, "float16"),
        ("bfloat16", 3, "bfloat16"),
    ],
)
def test_promotion(left, right, result):
    right = f"tl.zeros((2,), tl.{right})" if isinstance(right, str) else right
    body = f"""
        x = tl.zeros((2,), tl.{left})
        for mixed in (x + {right}, {right} * x, tl.where(c, x, {right})):
            tl.static_assert(mixed.dtype is tl.{result})
    """
    trace(kernel_of("c", body), c="i1")


def test_a_literal_is_rounded_once_to_the_tensors_type():
    x = torch.tensor([0.1, 0.3], dtype=torch.float64)
    check("x * 0.1, x == 0.1, tl.maximum(x, 0.2)", x * 0.1, x == 0.1, x.clamp(min=0.2), x=x)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32])
def test_constants_round_as_conversions_do(dtype):
    values = [0.1, -1 / 3, 1 + 2.0**-11, 1 + 3 * 2.0**-8, 65519.0, 65520.0, 2.0**-24, 2.0**-25, 1e-40, 1e39, 16777217]
    wanted = torch.tensor(values, dtype=torch.float64).to(dtype)
    check(f"[tl.full((), value, x.dtype) for value in {values}]", *wanted, x=wanted[0])


def test_shift_right_follows_the_shifted_operand():
    x, n = full_range("int8"), ints(64, 0, 8, torch.uint8).numpy()
    check("x >> n", (x >> n.astype("int8")).astype("uint8"), x=x, n=n)


def test_logic_is_element_wise():
    x, y = ints(32, 0, 3), ints(32, 0, 3, seed=1)
    check(
        "not x, x and y, x > 1 or y > 1, 0 < x < y + 1, x in (0, 2), x.logical_and(y), x**3",
        *(x == 0, (x != 0) & (y != 0), (x > 1) | (y > 1), (x > 0) & (x <= y), x != 1, (x != 0) & (y != 0), x**3),
        x=x,
        y=y,
    )


def test_extremes_and_nan():
    x, y = torch.tensor([1.0, float("nan"), 3.0, -2.0]), torch.tensor([2.0, 1.0, float("nan"), -5.0])
    check(
        "tl.minimum(x, y), tl.maximum(x, y, tl.PropagateNan.ALL), tl.clamp(x, -1, 2, tl.PropagateNan.ALL), abs(y)",
        *(x.fmin(y), x.maximum(y), x.clamp(-1, 2), y.abs()),
        x=x,
        y=y,
    )


TYPES = [torch.bool, torch.int8, torch.uint8, torch.int16, torch.int32, torch.int64]
TYPES += [torch.float16, torch.bfloat16, torch.float32, torch.float64]


@pytest.mark.parametrize("source", TYPES)
def test_casts(source):
    x = (normal(64).abs() * 30).to(source)
    x[0] = 0
    check("[x.to(t) for t in TARGETS]", *(x.to(t) for t in TYPES), x=x, TARGETS=tuple(map(element_type, TYPES)))


def test_casts_extend_by_the_sign_of_the_source():
    x, u = full_range("int8"), full_range("uint32")
    check(
        "x.to(tl.uint32), u.to(tl.int64), u.to(tl.float32), u.to(tl.int8)",
        *(x.astype("uint32"), u.astype("int64"), u.astype("float32"), u.astype("int8")),
        x=x,
        u=u,
    )


@pytest.mark.parametrize("dtype", [torch.float8_e4m3fn, torch.float8_e5m2])
@pytest.mark.parametrize("wide", [torch.float16, torch.bfloat16, torch.float32])
def test_fp8_conversions(dtype, wide):
    every = torch.arange(256, dtype=torch.uint8).view(dtype)
    x = (normal(256) * 20).to(wide)
    check(
        "every.to(x.dtype), x.to(every.dtype), tl.abs(every), every < 1",
        *(every.to(wide), x.to(dtype), every.float().abs().to(dtype), every.float() < 1),
        every=every,
        x=x,
    )


def test_float8e4b15():
    codes = np.arange(256)
    exponent, mantissa = codes >> 3 & 15, codes & 7
    values = np.where(codes & 128, -1, 1) * np.where(exponent, 8 + mantissa, 2 * mantissa) * 2.0 ** (exponent - 18)
    x = np.concatenate([(values[:126] + values[1:127]) / 2 + nudge for nudge in (0, 2.0**-23)] + [[5, 0, 1, 1e-9]])
    x = x.astype("float32")
    distance = np.abs(x[:, None] - values[None, :127])
    nearest = np.lexsort((np.broadcast_to(codes[:127] & 1, distance.shape), distance))[:, 0].astype("uint8")
    check(
        "codes.to(tl.float8e4b15, bitcast=True).to(tl.float32), (-x).to(tl.float8e4b15).to(tl.uint8, bitcast=True)",
        *(values.astype("float32"), nearest | 128),
        codes=codes.astype("uint8"),
        x=x,
    )


def test_rounding_towards_zero():
    x = normal(64)
    truncated = (x.view(torch.int32) & -(1 << 16)).view(torch.float32)
    check('x.to(tl.bfloat16, fp_downcast_rounding="rtz")', truncated.bfloat16(), x=x)


def test_pointer_arithmetic_and_casts():
    @triton.jit
    def kernel(x, out):
        i = tl.arange(0, 4)
        far = x + 200
        tl.store(out + i, tl.load(far - i.to(tl.uint8) - 1))
        tl.store(out + 4 + i, tl.load(x + (i + 196).to(tl.uint8)))
        tl.store(out + 8 + i, tl.load((x.to(tl.int64) + 4 * i).to(x.dtype)))
        tl.store(out + 12 + i, tl.load(x.to(tl.pointer_type(tl.int16)) + 2 * i))
        tl.store(out + 16 + i, x + i < x + 2)

    x, out = ints(256, 0, 9999), dev(torch.zeros(20, dtype=torch.int32))
    kernel[(1,)](dev(x), out)
    same(out, torch.cat([x[196:200].flip(0), x[196:200], x[:4], x[:4], torch.tensor([1, 1, 0, 0])]))
