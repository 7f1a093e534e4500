"""Reductions and scans in the layouts that real loads give them."""

import numpy as np
import pytest
import torch

import triton
import triton.language as tl
from backend.machine import barriers_of, scan_affine
from language.harness import blank, check, dev, ints, normal, offsets, same

#: From fewer elements than a warp has lanes to many for each thread.
TILES = [((2, 4), 1), ((64, 16), 1), ((1, 256), 2), ((4, 2, 8), 4), ((32, 64), 4), ((256, 2), 8), ((8, 4), 16),
         ((4, 32, 32), 16)]  # fmt: skip


@triton.jit
def compose(a, b, c, d):
    return a * c, b * c + d


@triton.jit
def greater(a, b):
    return tl.where(a > b, a, b)


@triton.jit
def latest(value, valid, next_value, next_valid):
    return tl.where(next_valid, next_value, value), valid | next_valid


@triton.jit
def mixed(a8, a16, a64, flag, b8, b16, b64, other_flag):
    return a8 ^ b8, tl.maximum(a16, b16), a64 + b64, flag != other_flag


@triton.jit
def common_divisor(a, b):
    while b != 0:
        a, b = b, a % b
    return a


def on_each_axis(pattern, shape):
    return ", ".join(pattern.format(axis=axis) for axis in range(len(shape)))


@pytest.mark.parametrize("shape, num_warps", TILES)
def test_sums_on_every_axis(shape, num_warps):
    x = ints(shape, -99, 99, torch.float32)
    wanted = [x.sum(axis) for axis in range(len(shape))]
    check(
        on_each_axis("tl.sum(x, {axis})", shape) + ", tl.sum(x)",
        *wanted,
        x.sum(),
        x=x,
        options={"num_warps": num_warps},
    )


@pytest.mark.parametrize("shape, num_warps", TILES)
@pytest.mark.parametrize("reverse", [False, True])
def test_scans_keep_their_operands_in_order_on_every_axis(shape, num_warps, reverse):
    a, b = ints(shape, -(2**31), 2**31) | 1, ints(shape, -(2**31), 2**31, seed=1)
    wanted = [scan_affine(a, b, axis, reverse)[1] for axis in range(len(shape))]
    expression = on_each_axis("tl.associative_scan((a, b), {axis}, f, reverse)[1]", shape)
    check(expression, *wanted, a=a, b=b, f=compose, reverse=reverse, options={"num_warps": num_warps})


@pytest.mark.parametrize("shape", [(4,), (32,), (512,), (4, 32)])
@pytest.mark.parametrize("dtype", [torch.int32, torch.uint32])
def test_integer_reductions_on_whole_and_partial_warps(shape, dtype):
    x = ints(shape, -(2**31), 2**31).view(dtype).numpy()
    wanted = x.sum(-1, x.dtype), x.min(-1), x.max(-1), np.bitwise_xor.reduce(x, -1), np.bitwise_or.reduce(x, -1)
    expression = "tl.sum(x, -1), tl.min(x, -1), tl.max(x, -1), tl.xor_sum(x, -1), tl.reduce_or(x, -1)"
    check(expression, *map(np.array, wanted), x=x)


@pytest.mark.parametrize("shape, num_warps", [((2, 8), 4), ((4, 512), 4), ((128, 4), 8)])
@pytest.mark.parametrize("target", ["sm_80", "sm_90"], indirect=True)
def test_tuples_of_every_width(shape, num_warps, target):
    a, b = ints(shape, -128, 128, torch.int8), ints(shape, -999, 999, torch.float16)
    c, d = ints(shape, -(2**50), 2**50, torch.int64), ints(shape, 0, 2, torch.bool)
    axis = int(np.argmax(shape))
    scans = [np.bitwise_xor.accumulate(a.numpy(), axis), b.cummax(axis).values, c.cumsum(axis), d.cumsum(axis) % 2 == 1]
    totals = [torch.as_tensor(scan).select(axis, -1) for scan in scans]
    check(
        "tl.associative_scan((a, b, c, d), axis, f) + tl.reduce((a, b, c, d), axis, f)",
        *scans, *totals, a=a, b=b, c=c, d=d, axis=axis, f=mixed, options={"num_warps": num_warps},
    )  # fmt: skip


@pytest.mark.parametrize("size, num_warps", [(16, 2), (1024, 4)])
def test_a_scan_carries_a_nan_like_any_value(size, num_warps):
    x, valid = normal(size), ints(size, 0, 5) == 0
    x[::3], valid[0] = torch.nan, True
    last = torch.where(valid, torch.arange(size), 0).cummax(0).values
    expression = "tl.associative_scan((x, valid), 0, f)[0]"
    check(expression, x[last], x=x, valid=valid, f=latest, options={"num_warps": num_warps})


@pytest.mark.parametrize("size, num_warps", [(8, 4), (512, 2)])
def test_combiners_with_a_loop_that_differs_by_thread(size, num_warps):
    x = 2 ** ints(size, 3, 12) * 3 ** ints(size, 1, 8, seed=1) * 5 ** (torch.arange(size) < size // 2).int()
    wanted = np.gcd.accumulate(x.numpy())
    expression = "tl.associative_scan(x, 0, f), tl.reduce(x, 0, f)"
    check(expression, wanted, np.array(wanted[-1]), x=x, f=common_divisor, options={"num_warps": num_warps})


@triton.jit
def tell_every_thread(X, Out, COMBINE: tl.constexpr, SIZE: tl.constexpr, THREADS: tl.constexpr):
    row = tl.program_id(0)
    result = tl.reduce(tl.load(X + row * SIZE + tl.arange(0, SIZE)), 0, COMBINE)
    tl.store(Out + row * THREADS + tl.arange(0, THREADS), result)


@pytest.mark.parametrize("size, num_warps", [(4, 1), (32, 4), (128, 4), (2048, 16)])
def test_all_threads_agree_on_a_reduction_that_a_nan_makes_order_sensitive(size, num_warps):
    x, out = normal((8, size)), blank((8, 32 * num_warps), torch.float32)
    x[torch.arange(8), ints(8, 0, size)] = torch.nan
    tell_every_thread[(8,)](dev(x), out, greater, size, 32 * num_warps, num_warps=num_warps)
    same(out, out[:, :1].cpu().expand(out.shape))
    for row, result in zip(x, out[:, 0].cpu(), strict=True):
        assert result.isnan() or result in row


@triton.jit
def tell_every_thread_a_dot_product(X, Y, Out, SIZE: tl.constexpr):
    i = tl.program_id(0) * SIZE + tl.arange(0, SIZE)
    tl.store(Out + i, tl.sum(tl.load(X + i) * tl.load(Y + i)))


@pytest.mark.parametrize("size", [32, 128])
def test_all_threads_agree_on_a_sum_of_products_that_may_be_fused(size):
    x, y, out = normal((16, size)), normal((16, size), seed=1), blank((16, size), torch.float32)
    tell_every_thread_a_dot_product[(16,)](dev(x), dev(y), out, size, num_warps=size // 32)
    same(out, out[:, :1].cpu().expand(out.shape))
    same(out[:, 0], (x.double() * y.double()).sum(1), 1e-5)


@triton.jit
def normalize_repeatedly(X, trips, SHAPE: tl.constexpr):
    x = tl.load(X + offsets(SHAPE))
    for trip in range(trips):
        x -= tl.max(x, 1, keep_dims=True)
        if trip % 2:
            x += tl.cumsum(x, 0) % 7
        x ^= tl.sum(x, 0, keep_dims=True)
    tl.store(X + offsets(SHAPE), x)


@pytest.mark.parametrize("shape, num_warps", [((8, 256), 4), ((32, 32), 8)])
def test_scratch_space_is_reused_safely_from_trip_to_trip(shape, num_warps):
    want = ints(shape, -99, 99)
    normalize_repeatedly[(1,)](x := dev(want), 4, shape, num_warps=num_warps)
    for trip in range(4):
        want = want - want.amax(1, keepdim=True)
        if trip % 2:
            want += want.cumsum(0).int().fmod(7)
        want ^= want.sum(0, keepdim=True).int()
    same(x, want)


@triton.jit
def total(X, Out, SCAN: tl.constexpr, SIZE: tl.constexpr):
    i = tl.arange(0, SIZE)
    x = tl.load(X + i)
    tl.store(Out + i, tl.cumsum(x, 0) if SCAN else tl.sum(x))


@pytest.mark.parametrize("scan", [False, True])
@pytest.mark.parametrize("size, num_warps, barriers", [(1024, 1, 0), (32, 4, 0), (4096, 8, 1)])
def test_only_crossing_warps_costs_a_barrier(scan, size, num_warps, barriers, simulator):
    x, out = ints(size, -9, 9), torch.zeros(size, dtype=torch.int32)
    assert barriers_of(total, x, out, scan, size, num_warps=num_warps) == barriers
    same(out, x.cumsum(0) if scan else x.sum().expand(size))
