"""Persistent matrix products and attention, at sizes that take `wgmma` and tensor copies where there are any."""

import random

import pytest
import torch

import triton
import triton.language as tl
from language.harness import blank, dev, ints, offsets, same
from triton.tools.tensor_descriptor import TensorDescriptor


def seeds_on_both_targets(count):
    cases = [(seed, "sm_90" if seed % 3 else "sm_80") for seed in range(count)]
    return pytest.mark.parametrize("seed, target", cases, indirect=["target"])


@triton.jit
def block_of(X, row, column, width, ROWS: tl.constexpr, COLUMNS: tl.constexpr):
    if isinstance(X, tl.tensor):
        return tl.load(X + (row + tl.arange(0, ROWS))[:, None] * width + (column + tl.arange(0, COLUMNS))[None, :])
    else:
        return X.load([row, column])


@triton.jit(do_not_specialize=["tiles"])
def persistent_matmul(A, B, C, Trips, tiles, M: tl.constexpr, N: tl.constexpr, K: tl.constexpr, FLATTEN: tl.constexpr):
    """Each tile of `C` has a number of trips of its own."""
    for tile in tl.range(tl.program_id(0), tiles, tl.num_programs(0), flatten=FLATTEN):
        total = tl.zeros((M, N), C.dtype.element_ty)
        for trip in range(tl.load(Trips + tile)):
            a = block_of(A, tile * M, trip * K, 4 * K, M, K)
            total = tl.dot(a, block_of(B, trip * K, 0, N, K, N), total)
        tl.store(C + tile * M * N + offsets((M, N)), total - tl.max(total, 0))


def maybe_described(rng, x, block):
    return TensorDescriptor.from_tensor(x, block) if rng.random() < 0.5 else x


@seeds_on_both_targets(18)
def test_persistent_matmuls(seed, target):
    rng = random.Random(seed)
    m, n, k = rng.choice([32, 64, 64, 128]), rng.choice([16, 32, 64]), rng.choice([32, 64])
    dtype, trips = rng.choice([torch.float16, torch.float16, torch.float32, torch.int8]), [4, 0, 1, 0, 0, 3, 2]
    a, b = ints((len(trips) * m, 4 * k), -3, 4, dtype), ints((4 * k, n), -3, 4, dtype, 1)
    factors = maybe_described(rng, dev(a), [m, k]), maybe_described(rng, dev(b), [k, n])
    options = {"FLATTEN": rng.random() < 0.8, "num_stages": rng.randint(1, 4), "num_warps": rng.choice([4, 8])}
    want = [rows[:, : t * k] @ b[: t * k].double() for rows, t in zip(a.double().split(m), trips, strict=True)]
    for tiles in 1, len(trips):
        c = blank((tiles, m, n), torch.int32 if dtype == torch.int8 else torch.float32)
        persistent_matmul[(2,)](*factors, c, dev(torch.tensor(trips[:tiles]).int()), tiles, m, n, k, **options)
        same(c, torch.stack([tile - tile.amax(0) for tile in want[:tiles]]))


@triton.jit(do_not_specialize=["blocks"])
def attend(Q, K, V, Out, blocks, M: tl.constexpr, N: tl.constexpr, D: tl.constexpr):
    """Attention's flow of data, in arithmetic that is exact."""
    q = block_of(Q, 0, 0, D, M, D)
    total, peak = tl.zeros((M, D), tl.float32), tl.zeros((M,), tl.float32)
    for block in range(blocks):
        scores = tl.dot(q, block_of(K, block * N, 0, D, N, D).T)
        higher = tl.maximum(peak, tl.max(scores, 1))
        total *= tl.where(higher > peak, -1.0, 1.0)[:, None]
        total = tl.dot((scores - higher[:, None]).to(tl.float16), block_of(V, block * N, 0, D, N, D), total)
        peak = higher
    tl.store(Out + offsets((M, D)), total + peak[:, None])


@seeds_on_both_targets(12)
def test_attention(seed, target):
    rng = random.Random(seed)
    m, n, d = rng.choice([64, 128]), rng.choice([16, 32, 64]), rng.choice([16, 32, 64])
    q, k, v = (ints((rows, d), -2, 3, torch.float16, i) for i, rows in enumerate([m, 5 * n, 5 * n]))
    inputs = [maybe_described(rng, dev(x), [rows, d]) for x, rows in ((q, m), (k, n), (v, n))]
    options = {"num_stages": rng.randint(1, 4), "num_warps": rng.choice([4, 8])}
    total, peak = torch.zeros(m, d), torch.zeros(m, 1)
    for blocks in range(6):
        attend[(1,)](*inputs, out := blank((m, d), torch.float32), blocks, m, n, d, **options)
        same(out, total + peak)
        if blocks < 5:
            scores = q.float() @ k.split(n)[blocks].float().T
            higher = peak.maximum(scores.amax(1, keepdim=True))
            total = total.where(higher == peak, -total) + (scores - higher) @ v.split(n)[blocks].float()
            peak = higher


@triton.jit
def two_products_a_tile(A, B, C, tiles, trips):
    """The second loop starts from the first's result, and the outer loop carries an address."""
    tile = offsets((64, 64))
    for i in tl.range(tiles, flatten=True):
        total = tl.zeros((64, 64), tl.float32)
        for k in range(trips):
            total = tl.dot(tl.load(A + k * 4096 + tile), tl.load(B + k * 4096 + tile), total)
        for k in range(i):
            total = tl.dot(tl.load(B + k * 4096 + tile).T, tl.load(A + tile), total)
        tl.store(C + i * 4096 + tile, total)
        A += 4096


@pytest.mark.parametrize("target", ["sm_80", "sm_90"], indirect=True)
def test_two_loops_in_one_flattened_nest(target):
    a, b = ints((5, 64, 64), -3, 4, torch.float32), ints((3, 64, 64), -3, 4, torch.float32, 1)
    two_products_a_tile[(1,)](dev(a.half()), dev(b.half()), c := blank((3, 64, 64), torch.float32), 3, 3)
    same(c, torch.stack([(a[i : i + 3] @ b).sum(0) + (b[:i].mT @ a[i]).sum(0) for i in range(3)]))
