"""Loops whose loads are fetched ahead. Tensors end where the last trip does, so a stray fetch is a fault."""

import pytest
import torch

import triton
import triton.language as tl
from backend.machine import barriers_of
from language.harness import blank, dev, ints, kernel_of, offsets, same

STAGES = [1, 2, 3, 4, 5]


def small(shape, dtype=torch.float16, seed=0):
    return ints(shape, -3, 4, dtype, seed)


def is_pipelined(compiled):
    return "cp.async" in compiled.asm["ptx"]


@triton.jit(do_not_specialize=["trips"])
def matmul(A, B, C, trips, M: tl.constexpr, N: tl.constexpr, K: tl.constexpr, TRANSPOSED: tl.constexpr = False):
    a, b = A + offsets((M, K)), B + offsets((N, K) if TRANSPOSED else (K, N))
    total = tl.zeros((M, N), C.dtype.element_ty)
    for _ in range(trips):
        total = tl.dot(tl.load(a), tl.load(b).T if TRANSPOSED else tl.load(b), total)
        a += M * K
        b += K * N
    tl.store(C + offsets((M, N)), total)


def check_matmul(m, n, k, trip_counts, dtype=torch.float16, transposed=False, **options):
    for trips in trip_counts:
        a, b = small((trips, m, k), dtype), small((trips, k, n), dtype, 1)
        c = blank((m, n), {torch.int8: torch.int32, torch.float64: dtype}.get(dtype, torch.float32))
        compiled = matmul[(1,)](dev(a), dev(b.mT if transposed else b), c, trips, m, n, k, transposed, **options)
        same(c, (a.double() @ b.double()).sum(0))
    return compiled


@pytest.mark.parametrize("target", ["sm_80", "sm_90"], indirect=True)
@pytest.mark.parametrize("stages", STAGES)
@pytest.mark.parametrize("k", [16, 64])
def test_any_number_of_trips(k, stages, target):
    compiled = check_matmul(64, 32, k, [0, 1, 2, 3, 4, 5, 11], num_stages=stages)
    assert is_pipelined(compiled) == (stages > 1)


@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float32, torch.float64, torch.int8])
def test_every_type_of_factor(dtype, transposed):
    assert is_pipelined(check_matmul(32, 32, 64, [1, 5], dtype, transposed))


@pytest.mark.parametrize("m, n, k, num_warps", [(1, 2, 32, 4), (4, 4, 2, 1), (16, 8, 32, 16), (128, 128, 128, 8)])
def test_tiny_tiles_and_tiles_that_leave_room_for_one_slot(m, n, k, num_warps):
    check_matmul(m, n, k, [0, 3], num_warps=num_warps, num_stages=2)


@pytest.mark.parametrize("k, each", [(16, 1), (64, 2)])
def test_a_trip_costs_one_barrier_where_a_slot_is_spare(k, each, simulator):
    def barriers(trips):
        a, b = small((trips, 32, k)), small((trips, k, 32))
        return barriers_of(matmul, a, b, torch.zeros(32, 32), trips, 32, 32, k, num_stages=4)

    assert barriers(9) - barriers(5) == 4 * each


@triton.jit(do_not_specialize=["start", "stop"])
def sum_blocks(X, Out, start, stop, STEP: tl.constexpr, STAGES: tl.constexpr):
    total = tl.zeros((128,), tl.int32)
    for k in tl.range(start, stop, STEP, num_stages=STAGES):
        total = total * 3 + tl.load(X + (k.to(tl.int64) - start) // STEP * 128 + tl.arange(0, 128))
    tl.store(Out + tl.arange(0, 128), total)


def weighted(blocks):
    """What `total = total * 3 + block` comes to, which shows the order of the blocks."""
    return sum((block.long() * 3**i for i, block in enumerate(reversed(blocks))), torch.zeros(blocks.shape[1:]).long())


@pytest.mark.parametrize("stages", [2, 5])
@pytest.mark.parametrize("step", [7, 2**30, -7])
def test_counters_at_the_limits_of_their_type(step, stages):
    top = 2**31 - 1
    bounds = [(top - 20, top), (top - 1, top), (top, top), (-top - 1, -top), (-top - 1, -top + 30), (top, -top - 1)]
    for start, stop in bounds + [(-top - 1, top)] * (step > 7) + [(2**63 - 21, 2**63 - 1), (-(2**63), 3 - 2**63)]:
        start, stop = (start, stop) if step > 0 else (stop, start)
        x = ints((len(range(start, stop, step)), 128), -9, 9)
        compiled = sum_blocks[(1,)](dev(x), out := blank((128,)), start, stop, step, stages)
        same(out, weighted(x))
    assert is_pipelined(compiled)


def loop_of(body, before=""):
    """A kernel that stores `total * 3 + x` over the `x` of all trips."""
    source = f"""
        r = tl.arange(0, 256)
        total = tl.zeros((256,), tl.int32)
        {before}
        for i in tl.range(n, num_stages=STAGES):
            {body}
            total = total * 3 + x.to(tl.int32)
        tl.store(Out + r, total)
    """
    return kernel_of("X, Index, Out, n, STAGES: tl.constexpr", source)


R = torch.arange(256)
#: The code before the loop, its body, and the `x` of trip `i` from the rows of `X` and the entries of `Index`.
LOOPS = {
    "fill value": ("", "x = tl.load(X + i * 256 + r, r < 16 * i, -5)", lambda x, at, i: x[i].where(R < 16 * i, -5)),
    "fill tile": ("", "x = tl.load(X + i * 256 + r, r < 32, r + i)", lambda x, at, i: x[i].where(R < 32, R + i)),
    "fill from the last trip": (
        "x = r.to(tl.int16)",
        "x = tl.load(X + i * 256 + r, r < 64, x + 1)",
        lambda x, at, i: x[i].where(R < 64, R + i + 1),
    ),
    "scalar index": ("", "x = tl.load(X + tl.load(Index + i) * 256 + r)", lambda x, at, i: x[at[i]]),
    "tile index": ("", "x = tl.load(X + tl.load(Index + i + r // 256) * 256 + r)", lambda x, at, i: x[at[i]]),
    "index that is also data": (
        "",
        "j = tl.load(Index + i); x = tl.load(X + j * 256 + r) + j",
        lambda x, at, i: x[at[i]] + at[i],
    ),
    "linked list": (
        "j = 0",
        "x = tl.load(X + j * 256 + r); j = tl.load(Index + j)",
        lambda x, at, i: x[-i % len(x)],
    ),
    "pointers that swap": (
        "p, q = X + r, X + (n - 1) * 256 + r",
        "x = tl.load(p); p, q = q, p",
        lambda x, at, i: x[-(i % 2)],
    ),
    "branch in the address": (
        "",
        "x = tl.load((X + i * 256 if i % 2 else X) + r)",
        lambda x, at, i: x[i * (i % 2)],
    ),
    "divisor that is zero after the last trip": (
        "",
        "x = tl.load(X + (n - 1) // (n - i) * 256 + r)",
        lambda x, at, i: x[(len(x) - 1) // (len(x) - i)],
    ),
    "use in the next trip": (
        "held = r.to(tl.int16)",
        "x, held = held, tl.load(X + i * 256 + r)",
        lambda x, at, i: x[i - 1] if i else R,
    ),
    "use in a branch and a reduction": (
        "",
        "y = tl.load(X + i * 256 + r); x = y - tl.max(y).to(tl.int16) if i % 2 else y",
        lambda x, at, i: x[i] - x[i].max() * (i % 2),
    ),
    "transposed": (
        "",
        "y = tl.load(X + i * 256 + r); x = y.reshape(8, 32).T.reshape(256) + y",
        lambda x, at, i: x[i].view(8, 32).T.flatten() + x[i],
    ),
}


@pytest.mark.parametrize("stages", [2, 4])
@pytest.mark.parametrize("name", LOOPS)
def test_addresses_and_fill_values(name, stages):
    before, body, value = LOOPS[name]
    kernel = loop_of(body, before)
    for trips in 0, 2, 7:
        x, index = ints((trips, 256), -99, 99, torch.int16), torch.arange(trips, dtype=torch.int32).roll(1)
        compiled = kernel[(1,)](dev(x), dev(index), out := blank((256,)), trips, stages)
        same(out, weighted(torch.stack([R * 0] + [value(x, index, i).long() for i in range(trips)])))
    assert is_pipelined(compiled)


@triton.jit
def circular_matmul(A, B, C, K: tl.constexpr):
    r = tl.arange(0, 32)
    total = tl.zeros((32, 32), tl.float32)
    for k in range(0, K, 32):
        depth = (k + r) % 96
        total += tl.dot(tl.load(A + r[:, None] * 96 + depth[None, :]), tl.load(B + depth[:, None] * 32 + r[None, :]))
    tl.store(C + offsets((32, 32)), total)


def test_vectors_that_rest_on_the_counters_range():
    a, b = small((32, 96)), small((96, 32), seed=1)
    circular_matmul[(1,)](dev(a), dev(b), c := blank((32, 32), torch.float32), 192)
    same(c, 2 * a.float() @ b.float())


@triton.jit
def stride_far(X, Out, stop):
    total = tl.zeros((256,), tl.int32)
    for k in tl.range(0, stop, 2**30, num_stages=3):
        total += tl.load(X + (k + tl.arange(0, 256)) % 768)
    tl.store(Out + tl.arange(0, 256), total)


def test_an_index_that_would_overflow_only_after_the_last_trip():
    x = ints(768, -99, 99)
    stride_far[(1,)](dev(x), out := blank((256,)), 2**30 + 16)
    same(out, x[R] + x[(2**30 + R) % 768])


@triton.jit
def ragged_matmuls(A, B, C, Depths, count, K: tl.constexpr):
    """Products in a row, each with a depth of its own and a masked last trip."""
    r, k = tl.arange(0, 32), tl.arange(0, K)
    for problem in range(count):
        depth = tl.multiple_of(tl.load(Depths + problem), 8)
        total = tl.zeros((32, 32), tl.float32)
        for start in range(0, depth, K):
            at = start + k
            a = tl.load(A + r[:, None] * 256 + at[None, :], at[None, :] < depth, 0)
            total += tl.dot(a, tl.load(B + at[:, None] * 32 + r[None, :], at[:, None] < depth, 0))
        tl.store(C + problem * 1024 + offsets((32, 32)), total.T)


@pytest.mark.parametrize("k, stages", [(16, 3), (32, 2), (64, 4)])
def test_a_ring_is_reused_by_each_trip_of_an_outer_loop(k, stages):
    a, b, depths = small((32, 256)), small((256, 32), seed=1), [200, 0, 8, 256, 0, 0, 72]
    c = blank((len(depths), 32, 32), torch.float32)
    compiled = ragged_matmuls[(1,)](
        dev(a), dev(b), c, dev(torch.tensor(depths).int()), len(depths), k, num_stages=stages
    )
    same(c, torch.stack([(a[:, :depth].float() @ b[:depth].float()).T for depth in depths]))
    assert is_pipelined(compiled)


@triton.jit
def attend(Q, K, V, Out, blocks):
    """Two loops with two dots each, whose rings may share their space."""
    tile = offsets((32, 32))
    q = tl.load(Q + tile)
    total = tl.zeros((32, 32), tl.float32)
    for half in tl.static_range(2):
        for block in range(half * (blocks // 2), blocks if half else blocks // 2):
            k = tl.load(K + block * 1024 + tile)
            scores = tl.dot(q, k.T)
            scores -= tl.max(scores, 1)[:, None]
            total += tl.dot(scores.to(tl.float16), tl.load(V + block * 1024 + tile)) + k
    tl.store(Out + tile, total)


@pytest.mark.parametrize("stages, num_warps", [(2, 2), (3, 8)])
def test_loops_with_several_dots_and_a_reduction(stages, num_warps):
    for blocks in 3, 9:
        q, k, v = small((32, 32)), small((blocks, 32, 32), seed=1), small((blocks, 32, 32), seed=2)
        out = blank((32, 32), torch.float32)
        compiled = attend[(1,)](dev(q), dev(k), dev(v), out, blocks, num_stages=stages, num_warps=num_warps)
        scores = q.float() @ k.float().mT
        same(out, ((scores - scores.amax(2, keepdim=True)) @ v.float() + k).sum(0))
    assert is_pipelined(compiled)


@triton.jit
def write_then_sum(X, Out, n):
    r = tl.arange(0, 512)
    for i in range(n):
        tl.store(X + i * 512 + 511 - r, r + i)
    total = tl.zeros((512,), tl.int32)
    for i in tl.range(n, num_stages=3):
        total = total * 3 + tl.load(X + i * 512 + r)
    tl.store(X + 511 - r, total)
    tl.store(Out + r, total)


def test_fetches_are_ordered_with_the_stores_before_and_after_their_loop():
    compiled = write_then_sum[(1,)](x := blank((4, 512)), out := blank((512,)), 4)
    want = weighted(torch.arange(512).flip(0) + torch.arange(4)[:, None])
    same(out, want)
    same(x[0], want.flip(0))
    assert is_pipelined(compiled)


def test_a_kernel_gives_up_speed_before_it_runs_out_of_shared_memory(simulate):
    """Two slots of keys and values leave too little room for the quickest way to bring the other factors."""
    simulate("sm_80")
    kernel = kernel_of(
        "Q, K, V, Out, trips",
        """
        places = tl.arange(0, 128)[:, None] * 64 + tl.arange(0, 64)[None, :]
        q, total = tl.load(Q + places), tl.zeros((128, 64), tl.float32)
        for i in range(trips):
            scores = tl.dot(q, tl.load(K + i * 8192 + places).T)
            total = tl.dot(scores - tl.max(scores, 1)[:, None], tl.load(V + i * 8192 + places), total)
        tl.store(Out + places, total)
        """,
    )
    q, k, v = (ints((count, 128, 64), -1, 2, torch.float32, seed) for seed, count in enumerate([1, 3, 3]))
    kernel[(1,)](q, k, v, out := torch.empty(128, 64), 3, num_warps=8, num_stages=3)
    scores = q @ k.mT
    same(out, ((scores - scores.amax(2, keepdim=True)) @ v).sum(0))
    with pytest.raises(triton.OutOfResources, match="shared memory"):
        kernel[(1,)](q, k, v, out, 3, num_warps=8, num_stages=4)


def test_rows_from_a_table_fit_where_they_fit_upstream(device):
    @triton.jit
    def gathered(x, table, out, depth):
        i = tl.arange(0, 128)
        total = tl.zeros((128, 128), tl.float32)
        for start in range(0, depth, 128):
            rows = x + tl.load(table + start + i)[:, None] * 256 + i
            total += tl.dot(tl.load(rows).T, tl.load(rows + 128))
        tl.store(out + i[:, None] * 128 + i, total)

    x, table = torch.randint(-3, 4, (384, 256), device=device).half(), torch.randperm(384, device=device)
    gathered[(1,)](x, table, out := torch.empty(128, 128, device=device), 384, num_stages=5)
    torch.testing.assert_close(out, x[:, :128].float().T @ x[:, 128:].float())
