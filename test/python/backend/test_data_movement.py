"""Layout conversions, gathers and histograms as programs meet them."""

import numpy as np
import pytest
import torch

import triton
import triton.language as tl
from backend.machine import counted
from language.harness import blank, check, dev, ints, offsets, same

WIDTHS = [torch.bool, torch.int8, torch.float16, torch.float32, torch.int64]
each_target = pytest.mark.parametrize("target", ["sm_80", "sm_90"], indirect=True)


def distinct(shape, dtype):
    return ints(shape, 0, 2, dtype) if dtype == torch.bool else ints(shape, -2000, 2000).to(dtype)


@each_target
@pytest.mark.parametrize("dtype", WIDTHS)
@pytest.mark.parametrize("shape, num_warps", [((4, 4), 4), ((16, 16), 1), ((64, 64), 4)])
def test_transposition(shape, num_warps, dtype, target):
    x = distinct(shape, dtype)
    check("x.T", x.T, x=x, options={"num_warps": num_warps})


@pytest.mark.parametrize("dtype", [torch.int8, torch.float16, torch.int64])
def test_every_permutation_of_three_axes(dtype):
    x, orders = distinct((8, 4, 32), dtype), [(0, 2, 1), (1, 0, 2), (1, 2, 0), (2, 0, 1), (2, 1, 0)]
    check(", ".join(f"x.permute{order}" for order in orders), *(x.permute(order) for order in orders), x=x)


@pytest.mark.parametrize("num_warps", [1, 8])
def test_a_value_that_is_needed_in_several_layouts(num_warps):
    x, v = ints((32, 32), -99, 99), ints(32, -99, 99, seed=1)
    wanted = x + x.T, v[:, None] * v[None, :] + x, x - x.sum(0)[:, None].int(), x.view(512, 2).T.reshape(32, 32) ^ x
    expression = (
        "x + x.T, v[:, None] * v[None, :] + x, x - tl.sum(x, 0)[:, None], x.reshape(512, 2).T.reshape(32, 32) ^ x"
    )
    check(expression, *wanted, x=x, v=v, options={"num_warps": num_warps})


@triton.jit
def transpose(X, Out, ROWS: tl.constexpr, COLUMNS: tl.constexpr):
    tl.store(Out + offsets((COLUMNS, ROWS)), tl.load(X + offsets((ROWS, COLUMNS))).T)


@pytest.mark.parametrize("dtype", WIDTHS[1:])
def test_a_transposition_wastes_no_sector_and_no_wavefront(dtype, simulator):
    x = distinct((64, 128), dtype)
    counters = counted(transpose, (1,), x, out := torch.zeros(128, 64, dtype=dtype), 64, 128)
    same(out, x.T)
    assert counters.global_sectors == 2 * x.nbytes // 32
    assert counters.shared_wavefronts == counters.ideal_shared_wavefronts


@triton.jit
def transpose_pointers(X, Index, Out, N: tl.constexpr):
    pointers = X + tl.load(Index + offsets((N, N)))
    tl.store(Out + offsets((N, N)), tl.load(tl.where(offsets((N, N)) % 3 == 0, pointers, pointers.T)))


def test_pointers_change_layout():
    x, index = distinct(999, torch.float16), ints((32, 32), 0, 999)
    transpose_pointers[(1,)](dev(x), dev(index), out := blank((32, 32), torch.float16), 32)
    same(out, x[torch.where(torch.arange(1024).view(32, 32) % 3 == 0, index, index.T)])


@triton.jit
def transpose_repeatedly(X, trips, N: tl.constexpr):
    x = tl.load(X + offsets((N, N)))
    y = tl.zeros_like(x)
    while trips > 0:
        x, y = (x + y).T, x
        if trips % 3 == 0:
            y = y.T + 1
        trips -= 1
    tl.store(X + offsets((N, N)), x - y)


@pytest.mark.parametrize("dtype", [torch.int8, torch.int32])
def test_conversions_in_loops_and_branches(dtype):
    for trips in 0, 1, 6:
        x, y = distinct((32, 32), dtype), 0
        transpose_repeatedly[(1,)](out := dev(x), trips, 32)
        for left in range(trips, 0, -1):
            x, y = (x + y).T, x
            y = y if left % 3 else y.T + 1
        same(out, x - y)


@pytest.mark.parametrize(
    "shape, picks, axis, dtype, index_type",
    [
        ((256,), (1024,), 0, torch.bool, torch.uint8),
        ((4, 64, 8), (4, 2, 8), 1, torch.float16, torch.int64),
        ((1, 32), (16, 32), 0, torch.int8, torch.int16),
        ((64, 16), (64, 1), 1, torch.int64, torch.int32),
    ],
)
def test_gather(shape, picks, axis, dtype, index_type):
    x, index = distinct(shape, dtype), ints(picks, 0, shape[axis], index_type)
    check("tl.gather(x, index, axis)", x.gather(axis, index.long()), x=x, index=index, axis=axis)


def test_gathers_in_a_row_do_not_overwrite_each_others_tables():
    x, index = ints(512, 0, 512), ints(512, 0, 512, seed=1)
    expression = "tl.gather(tl.gather(tl.gather(x, index, 0), x, 0), index, 0)"
    check(expression, x[index][x][index], x=x, index=index, options={"num_warps": 8})


@pytest.mark.parametrize(
    "size, bins, num_warps, dtype",
    [(2, 1, 4, torch.int32), (8, 512, 16, torch.int16), (2048, 4, 2, torch.int8), (512, 256, 4, torch.uint8)],
)
def test_histograms_count_each_element_once_and_drop_strays(size, bins, num_warps, dtype):
    x, keep = ints(size, -2, bins + 2).to(dtype), ints(size, 0, 3) > 0
    hits = x.numpy()[:, None] == np.arange(bins)
    wanted = hits.sum(0, np.int32), hits[keep.numpy()].sum(0, np.int32)
    expression = "tl.histogram(x, bins), tl.histogram(x, bins, mask=keep)"
    check(expression, *wanted, x=x, keep=keep, bins=bins, options={"num_warps": num_warps})
