"""Shapes, reductions, scans and sorting."""

import numpy as np
import pytest
import torch

import triton
from language.harness import check, ints, normal


def test_reshaping():
    x = ints((2, 8, 16), 0, 999)
    check(
        "x.reshape(16, 16), x.permute(2, 0, 1), x.T, x.ravel(), x[:, None], tl.expand_dims(x, (0, -1)), x[..., None]",
        *(x.reshape(16, 16), x.permute(2, 0, 1), x.mT, x.ravel(), x[:, None], x[None, ..., None], x[..., None]),
        x=x,
    )


def test_broadcasting():
    x, y, s = ints((4, 1), 0, 99), ints(8, 0, 99, seed=1), torch.tensor(5, dtype=torch.int32)
    check(
        "x + y, *tl.broadcast(x, y), y.broadcast_to(2, 4, 8), tl.full((2, 2), s, tl.int8), s[None].item()",
        *(x + y, *torch.broadcast_tensors(x, y), y.expand(2, 4, 8), torch.full((2, 2), 5, dtype=torch.int8), s),
        x=x,
        y=y,
        s=s,
    )


@pytest.mark.parametrize("shape", [(), (64,), (4, 32)])
def test_join_split_and_interleave(shape):
    x, y = normal(shape), normal(shape, seed=1)
    pairs = torch.stack((x, y), -1)
    check(
        "tl.join(x, y), *pairs.split(), tl.interleave(x, y)",
        *(pairs, x, y, pairs.reshape(*shape[:-1], -1)),
        x=x,
        y=y,
        pairs=pairs,
    )


@pytest.mark.parametrize("shape", [(16,), (4, 8)])
def test_cat_keeps_the_order(shape):
    x, y = ints(shape, 0, 99), ints(shape, 0, 99, seed=1)
    check("tl.cat(x, y)", torch.cat((x, y)), x=x, y=y)


@pytest.mark.parametrize("axis, picks", [(0, (2, 16)), (1, (8, 64)), (-1, (8, 1))])
def test_gather(axis, picks):
    x = normal((8, 16))
    index = ints(picks, 0, x.shape[axis], torch.int16)
    check("tl.gather(x, index, axis)", x.gather(axis, index.long()), x=x, index=index, axis=axis)


def test_histogram():
    x = ints((4, 64), -2, 20)
    counted = [x[(x >= 0) & (x < 16) & keep] for keep in (True, x % 2 == 0)]
    check(
        "tl.histogram(x, 16), tl.histogram(x, 16, x % 2 == 0)",
        *(values.bincount(minlength=16).int() for values in counted),
        x=x,
    )


@pytest.mark.parametrize("shape, axis", [((256,), 0), ((8, 32), 0), ((8, 32), -1), ((2, 1, 16), 1), ((4, 8), None)])
@pytest.mark.parametrize("keep", [False, True])
def test_reductions(shape, axis, keep):
    x = ints(shape, -20, 20).numpy()
    functions = [np.add, np.maximum, np.minimum, np.bitwise_xor, np.bitwise_or]
    wanted = [f.reduce(x, axis, keepdims=keep) for f in functions] + [
        f(x, axis, keepdims=keep) for f in (np.argmax, np.argmin)
    ]
    check(
        "[f(x, axis, keep_dims=k) for f in (tl.sum, tl.max, tl.min, tl.xor_sum, tl.reduce_or, tl.argmax, tl.argmin)]",
        *(np.array(want, "int32") for want in wanted),
        x=x,
        axis=axis,
        k=keep,
    )


def test_narrow_types_widen():
    b, i, h = ints(512, 0, 2, torch.bool), ints(512, 0, 127, torch.int8), normal(512, torch.float16)
    check(
        "tl.sum(b), tl.sum(i), tl.max(i), tl.max(h), tl.sum(i, dtype=tl.int8), tl.cumsum(i)",
        *(b.sum().to(torch.uint32), i.sum().int(), i.max().int(), h.max().float(), i.sum().char(), i.cumsum(0).int()),
        b=b,
        i=i,
        h=h,
    )


def test_extremes_skip_nan_with_or_without_indices():
    x = normal((16, 64))
    x[ints((16, 64), 0, 3) == 0] = float("nan")
    x = x.numpy()
    check(
        "tl.max(x, 1), *tl.max(x, 1, return_indices=True), tl.argmin(x, 0)",
        *(np.nanmax(x, 1), np.nanmax(x, 1), np.nanargmax(x, 1).astype("int32"), np.nanargmin(x, 0).astype("int32")),
        x=x,
    )


def test_the_position_of_an_extreme_is_in_range_when_all_are_nan():
    x = torch.full((64,), float("nan"))
    check("tl.max(x, 0, return_indices=True)", x[0], x.argmax().int(), x=x)


@triton.jit
def merge_means(mean_a, count_a, mean_b, count_b):
    count = count_a + count_b
    return mean_a + (mean_b - mean_a) * (count_b / count), count


def test_reduction_of_several_operands():
    x = normal((4, 128))
    check(
        "tl.reduce((x, tl.full(x.shape, 1, tl.int32)), 1, f)",
        *(x.mean(1), torch.full((4,), 128, dtype=torch.int32)),
        x=x,
        f=merge_means,
        tolerance=1e-5,
    )


@triton.jit
def last_nonzero(a, b):
    if b != 0:
        return b
    return a


@pytest.mark.parametrize("shape, axis", [((256,), 0), ((16, 8), 0), ((4, 64), 1)])
@pytest.mark.parametrize("reverse", [False, True])
def test_scans(shape, axis, reverse):
    x = ints(shape, -1, 2).numpy()
    scans = [np.add, np.multiply, np.frompyfunc(lambda a, b: b or a, 2, 1)]
    turn = (lambda a: np.flip(a, axis)) if reverse else (lambda a: a)
    check(
        "tl.cumsum(x, axis, reverse), tl.cumprod(x, axis, reverse), tl.associative_scan(x, axis, f, reverse)",
        *(turn(scan.accumulate(turn(x), axis, dtype=object)).astype("int32") for scan in scans),
        x=x,
        axis=axis,
        reverse=reverse,
        f=last_nonzero,
    )


def test_softmax():
    x = normal((16, 16))
    check("tl.softmax(x), tl.softmax(x, 1)", x.softmax(0), x.softmax(1), x=x, tolerance=1e-5)


@triton.jit
def digit_sum(n):
    total = 0
    while n > 0:
        total += n % 10
        n //= 10
    return total


@triton.jit
def pairwise_divmod(a0, a1, b0, b1):
    return a0 // b0, a1 // b1, a0 % b0, a1 % b1


def test_map_elementwise():
    x, y = ints(512, 0, 10**6), ints(512, 1, 99, seed=1)
    sums = torch.tensor([sum(map(int, str(n))) for n in x.tolist()], dtype=torch.int32)
    check(
        "tl.map_elementwise(f, x), *tl.map_elementwise(g, x, y, pack=2)",
        *(sums, x // y, x % y),
        x=x,
        y=y,
        f=digit_sum,
        g=pairwise_divmod,
    )


@pytest.mark.parametrize(
    "shape, dim, dtype",
    [
        ((1,), 0, torch.int32),
        ((256,), 0, torch.float32),
        ((4, 32), 1, torch.float16),
        ((16, 4), 0, torch.int64),
        ((2, 8, 2), 1, torch.bfloat16),
        ((64,), 0, torch.uint8),
        ((32,), 0, torch.bool),
    ],
)
def test_sort_and_flip(shape, dim, dtype):
    x = ints(shape, -2 if dtype is torch.bool else -200, 2 if dtype is torch.bool else 200, dtype)
    if dtype.is_floating_point:
        x.view(-1)[1:5] = torch.tensor([float("nan"), -float("nan"), float("inf"), -float("inf")])
    check(
        "tl.sort(x, dim), tl.sort(x, dim, descending=True), tl.flip(x, dim)",
        *(x.sort(dim).values, x.sort(dim, descending=True).values, x.flip(dim)),
        x=x,
        dim=dim,
    )


@pytest.mark.parametrize("k", [1, 4, 64])
def test_topk(k):
    x = normal((2, 64))
    check("tl.topk(x, k)", x.topk(k).values, x=x, k=k)


def test_bitonic_merge():
    x = normal(64)
    bitonic = torch.cat((x[:20].sort().values, x[20:].sort(descending=True).values))
    check("tl.bitonic_merge(x)", x.sort().values, x=bitonic)


def test_swizzle2d():
    rows, columns, band = 7, 4, 3
    walk = [(i, j) for top in range(0, rows, band) for j in range(columns) for i in range(top, min(top + band, rows))]
    at = torch.arange(32, dtype=torch.int32) % (rows * columns)
    check("tl.swizzle2d(at // 4, at % 4, 7, 4, 3)", *torch.tensor(walk, dtype=torch.int32)[at].T, at=at)
