"""Index arithmetic, where a wrong conclusion about contiguity or sign would move the wrong elements."""

import random

import numpy as np
import pytest
import torch

import triton
import triton.language as tl
from language.harness import blank, dev, ints, kernel_of, same


class Integers:
    """NumPy's integers with the kernel language's division, so that one expression serves both."""

    def __init__(self, values):
        self.values, self.dtype = values, values.dtype

    def to(self, dtype):
        return Integers(self.values.astype(dtype))


def _define(name, function):
    def apply(self, other):
        other = other.values if isinstance(other, Integers) else np.array(other).astype(self.values.dtype)
        return Integers(function(self.values, other))

    setattr(Integers, f"__{name}__", apply)


for _name, _function in {
    "add": np.add, "sub": np.subtract, "mul": np.multiply, "mod": np.fmod, "and": np.bitwise_and, "or": np.bitwise_or,
    "xor": np.bitwise_xor, "lshift": np.left_shift, "rshift": np.right_shift, "lt": np.less, "le": np.less_equal,
    "gt": np.greater, "ge": np.greater_equal, "floordiv": lambda x, y: (x - np.fmod(x, y)) // y,
}.items():  # fmt: skip
    _define(_name, _function)


class NumPyLanguage:
    int8, uint8, int16, uint16, int32, uint32, int64 = (
        np.int8,
        np.uint8,
        np.int16,
        np.uint16,
        np.int32,
        np.uint32,
        np.int64,
    )
    minimum = staticmethod(lambda x, y: Integers(np.minimum(x.values, y.values)))
    maximum = staticmethod(lambda x, y: Integers(np.maximum(x.values, y.values)))
    where = staticmethod(lambda test, x, y: Integers(np.where(test.values, x.values, y.values)))


SIZE, TABLE, PROGRAMS = 512, 1 << 16, 3


def check_indices(expressions, a, b):
    """Store each expression of `r`, `pid`, `a` and `b`, and what it finds in a table that is centred on zero."""
    body = [f"r, pid = tl.arange(0, {SIZE}), tl.program_id(0)"]
    for row, expression in enumerate(expressions):
        body += [
            f"index, at = ({expression}) + r * 0, ({row} * {PROGRAMS} + pid) * {SIZE} + r",
            "tl.store(Indices + at, index)",
            f"inside = (index >= {-TABLE // 2}) & (index < {TABLE // 2})",
            f"tl.store(Found + at, tl.load(Table + {TABLE // 2} + index, inside, -1))",
        ]
    table, shape = ints(TABLE, 0, 2**15, torch.int16), (len(expressions), PROGRAMS, SIZE)
    indices, found = blank(shape, torch.int64), blank(shape, torch.int16)
    kernel_of("Table, Indices, Found, a, b", "\n".join(body))[(PROGRAMS,)](
        dev(table), indices, found, a, b, num_warps=1
    )

    values = {"r": np.arange(SIZE), "pid": np.arange(PROGRAMS)[:, None], "a": [a], "b": [b]}
    scope = {name: Integers(np.array(value, np.int32)) for name, value in values.items()} | {"tl": NumPyLanguage}
    for row, expression in enumerate(expressions):
        want = np.broadcast_to(eval(expression, scope).values, shape[1:]).astype(np.int64)
        np.testing.assert_array_equal(indices[row].cpu(), want, err_msg=expression)
        there = np.where((want >= -TABLE // 2) & (want < TABLE // 2), table.numpy()[(want + TABLE // 2) % TABLE], -1)
        np.testing.assert_array_equal(found[row].cpu(), there, err_msg=expression)


@pytest.mark.parametrize("a, b", [(-256, 48), (-250, -16), (1024, 7)])
def test_signed_division_and_remainder(a, b):
    expressions = ["(r + a) // 16", "(r + a) % 16", "(r + a) % b", "(r + a) // b * 16 + (r + a) % 16", "(r - 256) % 64"]
    check_indices([*expressions, "(pid * 512 + r) % b", "(pid * 512 + r) // b", "(r + a) >> 4", "(r + a) & 15"], a, b)


@pytest.mark.parametrize("a", [2**31 - 256, 2**31 - 251])
def test_offsets_that_wrap_within_a_tile(a):
    expressions = [
        "(r + a).to(tl.int64) + 2147483647",
        "(r + a).to(tl.int64) - 2147483647",
        "(r + a) + a",
        "(r + a + a).to(tl.uint32).to(tl.int64)",
        "(r + a).to(tl.int8).to(tl.int32)",
        "(r + a).to(tl.uint8).to(tl.int32)",
        "(r * 16777216 + r) * 256",
        "tl.where(r + a < b, r, r + 512)",
    ]
    check_indices(expressions, a, 16)


def test_an_offset_that_wraps_is_not_derived_from_its_neighbour():
    """LLVM's straight-line strength reduction does that."""
    check_indices(["(r - 256) << 23"], 0, 0)


@pytest.mark.parametrize("a", [-48, 48])
def test_a_negative_stride_is_no_overflow(a):
    check_indices(["(r + pid * a) % 64", "(r + a * pid) // 16"], a, 0)


@pytest.mark.parametrize("order", ["<", "<=", ">", ">="])
def test_masks_with_their_limit_before_within_and_behind_a_tile(order):
    counters = ["(r + a)", "(r + a).to(tl.uint32)", "(r + a).to(tl.int64)"]
    expressions = [f"tl.where({x} {order} (r * 0 + b).to({x}.dtype), r, r * 0 - 1)" for x in counters]
    expressions.append(f"tl.where(b {order} r + a, r, r * 0 - 1)")
    for a, b in (0, 3), (0, -3), (-256, 5), (-512, 2**31 - 1), (2**31 - 512, -(2**31) + 1), (2**31 - 256, 2**31 - 3):
        check_indices(expressions, a, b)


def random_index(rng, depth):
    if depth == 0:
        return rng.choice(["r", "r", "(pid * 512 + r)", "(r + a)", "(r - 256)", "(r * 0 + b)", "(r // 8 * 24 + r % 8)"])
    x, y = random_index(rng, depth - 1), random_index(rng, rng.randrange(depth))
    number = rng.choice([1, 2, 3, 4, 8, 16, 24, 64, 256])
    narrow = rng.choice(["int8", "uint8", "int16", "uint16"])
    order = rng.choice(["<", "<=", ">", ">="])
    return rng.choice([
        f"({x} + {y})", f"({x} - {y})", f"({x} + {number})", f"({x} - {number})", f"({x} * {number})", f"({x} * b)",
        f"({x} // {number})", f"({x} % {number})", f"({x} // b)", f"({x} % b)", f"({x} & {number - 1})",
        f"({x} & {-number})", f"({x} | {y})", f"({x} ^ {number})", f"({x} << {rng.choice([1, 3, 23])})",
        f"({x} >> {rng.randrange(6)})", f"tl.minimum({x}, {y})", f"tl.maximum({x}, {y})",
        f"({x}.to(tl.uint32) // {number}).to(tl.int32)", f"({x}.to(tl.uint32) % {number}).to(tl.int32)",
        f"{x}.to(tl.{narrow}).to(tl.int32)", f"tl.where({y} {order} {rng.choice([number, 'a', 'b'])}, {x}, r)",
    ])  # fmt: skip


@pytest.mark.parametrize("seed", range(8))
def test_random_index_arithmetic(seed):
    rng = random.Random(seed)
    expressions = [random_index(rng, rng.randint(1, 3)) for _ in range(6)]
    check_indices(expressions, rng.choice([-272, -3, 64, 2**31 - 256]), rng.choice([16, 48, 5]))


@triton.jit
def walk(X, Out, trips, step):
    r = tl.arange(0, 128)
    pointers, index = X + r, r
    for _ in range(trips):
        pointers += step
        index += step
    tl.store(Out + r, tl.load(pointers - trips.to(tl.int64) * step))
    tl.store(Out + 128 + r, index)


def test_pointer_increments_add_in_64_bits_and_integer_increments_wrap():
    x = ints(128, -99, 99)
    for step in 2**30 + 16, -(2**31):
        walk[(1,)](dev(x), out := blank((2, 128)), 5, step)
        same(out, torch.stack([x, (torch.arange(128) + 5 * step).int()]))


@triton.jit
def copy(X, Out, start, n):
    i = start + tl.arange(0, 1024)
    tl.store(Out + i, tl.load(X + i, i < n), i <= n - 1)


@pytest.mark.parametrize("dtype", [torch.int8, torch.float32])
@pytest.mark.parametrize("skew, start, n", [(0, 0, 1008), (1, 0, 1008), (0, 3, 1008), (0, 16, 1003)])
def test_vectors_respect_alignment_and_masks(skew, start, n, dtype):
    x, out = dev(ints(skew + n, -99, 99, dtype))[skew:], blank((n,), dtype)
    copy[(1,)](x, out, start, n)
    same(out, x.cpu().where(torch.arange(n) >= start, 77))
