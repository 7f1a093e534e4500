"""Kinds of fault that users have reported against upstream Triton, each with its neighbours.

Inputs are chosen so that the right answer is exact in any order of summation, so every comparison is exact.
"""

import numpy as np
import pytest
import torch

import triton
import triton.language as tl
from language.harness import blank, dev, ints, same


@triton.jit
def tile(R: tl.constexpr, C: tl.constexpr):
    return tl.arange(0, R)[:, None] * C + tl.arange(0, C)[None, :]


@triton.jit
def compose_affine(m0, c0, m1, c1):
    return m0 * m1, c0 * m1 + c1


@pytest.mark.parametrize("reverse", [True, False])
@pytest.mark.parametrize("n, num_warps", [(2, 1), (4, 4), (16, 4), (64, 8), (512, 2)])
def test_order_sensitive_scan_shorter_than_a_warp(n, num_warps, reverse):
    @triton.jit
    def k(M, C, Out, N: tl.constexpr, REVERSE: tl.constexpr):
        i = tl.arange(0, N)
        _, c = tl.associative_scan((tl.load(M + i), tl.load(C + i)), 0, compose_affine, reverse=REVERSE)
        tl.store(Out + i, c)

    m, c, out = ints(n, 1, 4), ints(n, 1, 9, seed=1), blank((n,))
    k[(1,)](dev(m), dev(c), out, n, reverse, num_warps=num_warps)
    want, state = [0] * n, 0
    for j in reversed(range(n)) if reverse else range(n):
        want[j] = state = (state * int(m[j]) + int(c[j])) % 2**32
    same(out, want)


@pytest.mark.parametrize("rows, columns, num_warps", [(8, 512, 4), (1, 1024, 8), (64, 16, 2)])
def test_accumulator_read_inside_reduction_loop(rows, columns, num_warps):
    @triton.jit
    def k(X, History, Last, trips, R: tl.constexpr, C: tl.constexpr):
        rows = tl.arange(0, R)
        best, total = tl.zeros([R], tl.float32), tl.zeros([R], tl.float32)
        for s in range(trips):
            tl.store(History + s * R + rows, best + total)
            x = tl.load(X + s * R * C + tile(R, C))
            best, total = tl.maximum(best, tl.max(x, 1)), total + tl.sum(x, 1)
        tl.store(Last + rows, best + total)

    x = ints((5, rows, columns), 1, 1000, torch.float32)
    history, last = blank((5, rows), torch.float32), blank((rows,), torch.float32)
    k[(1,)](dev(x), history, last, 5, rows, columns, num_warps=num_warps)
    running = x.amax(2).cummax(0).values + x.sum(2).cumsum(0)
    same(history, torch.cat([torch.zeros(1, rows), running[:-1]]))
    same(last, running[-1])


@pytest.mark.parametrize("n", [16, 32])
def test_broadcast_multiply_sum_keeps_fp32(n):
    @triton.jit
    def k(A, B, Out, N: tl.constexpr):
        t = tile(N, N)
        a, b = tl.load(A + t), tl.load(B + t)
        tl.store(Out + t, tl.sum(a[:, :, None] * b[None, :, :], 1))
        tl.store(Out + N * N + t, tl.dot(a, b, input_precision="ieee"))

    # 14-bit odd values: exact in fp32, sums included, but not in tf32.
    a = ints((n, n), 4096, 8192, torch.float32) * 2 + 1
    b, out = ints((n, n), -3, 4, torch.float32, 1), blank((2, n, n), torch.float32)
    k[(1,)](dev(a), dev(b), out, n)
    same(out, (a.double() @ b.double()).expand(2, n, n))


@pytest.mark.parametrize("rows, size, picks, num_warps", [(4, 2, 32, 4), (1, 2, 2, 8), (2, 4, 256, 16), (32, 64, 2, 1)])
def test_gather_tiny_source_many_warps(rows, size, picks, num_warps):
    @triton.jit
    def k(X, Pick, Out, R: tl.constexpr, S: tl.constexpr, P: tl.constexpr):
        src = tl.load(X + tl.arange(0, R * S)).reshape(R, S)
        pick = tl.load(Pick + tl.arange(0, R * P)).reshape(R, P)
        tl.store(Out + tl.arange(0, R * P), tl.gather(src, pick, 1).reshape(R * P))

    x, pick, out = ints((rows, size), 0, 1000), ints((rows, picks), 0, size, seed=1), blank((rows, picks))
    k[(1,)](dev(x), dev(pick), out, rows, size, picks, num_warps=num_warps)
    same(out, x.gather(1, pick.long()))


@pytest.mark.parametrize("start, divisor", [(-512, 16), (-512, 4), (-16, 64), (-509, 16), (-512, -16)])
def test_signed_division_of_negative_run(start, divisor):
    """Quotients of consecutive negative integers do not come in aligned equal runs, nor remainders in rising ones."""

    @triton.jit
    def k(Table, Out, start, N: tl.constexpr, D: tl.constexpr):
        i = tl.arange(0, N)
        tl.store(Out + i, (start + i) // D)
        tl.store(Out + N + i, tl.load(Table + 256 + (start + i) // D))
        tl.store(Out + 2 * N + i, tl.load(Table + 256 + (start + i) % D))

    table, out, run = ints(512, 0, 10**6), blank((3, 1024)), torch.arange(start, start + 1024)
    k[(1,)](dev(table), out, start, 1024, divisor)
    quotient = run.div(divisor, rounding_mode="trunc")
    same(out, torch.stack((quotient, table[256 + quotient], table[256 + run.fmod(divisor)])))


@pytest.mark.parametrize("dtype", [tl.int32, tl.uint32, tl.int64])
def test_constant_zero_divisor_in_untaken_branch(dtype):
    @triton.jit
    def k(Out, wrap, PERIOD: tl.constexpr, T: tl.constexpr):
        v = tl.full([64], 11, T)
        if wrap > 0:
            v = v % tl.full([64], PERIOD, T)
        for _ in range(wrap):
            v = (v + tl.arange(0, 64).to(T)) // PERIOD << 99
        tl.store(Out + tl.arange(0, 64), v)

    out = blank((64,))
    k[(1,)](out, 0, 0, dtype)
    same(out, np.full(64, 11))


@pytest.mark.parametrize("n, num_warps, dtype", [(2, 4, torch.int32), (1, 8, torch.int64), (16, 2, torch.float32)])
def test_atomic_old_value_reaches_every_thread(n, num_warps, dtype):
    @triton.jit
    def k(Counters, Out, N: tl.constexpr, C: tl.constexpr):
        old = tl.atomic_add(Counters + tl.arange(0, N), 5)
        tl.store(Out + tile(N, C), old[:, None] + tl.arange(0, C)[None, :] + tl.atomic_add(Counters + N, 5))

    start = ints(n + 1, 1000, 9000, dtype)
    counters, out = dev(start), blank((n, 256), dtype)
    k[(1,)](counters, out, n, 256, num_warps=num_warps)
    same(out, start[:n, None] + torch.arange(256) + start[n])
    same(counters, start + 5)


@pytest.mark.parametrize("n, num_warps", [(0, 4), (0, 1), (4, 4), (256, 8)])
def test_spin_lock_retaken_in_loop(n, num_warps):
    @triton.jit
    def k(Lock, Total, trips, N: tl.constexpr):
        if N:
            Total += tl.arange(0, N)
        for s in range(trips):
            while tl.atomic_cas(Lock, 0, 1) != 0:
                pass
            tl.store(Total, tl.load(Total) + tl.program_id(0) + s)
            tl.atomic_xchg(Lock, 0)

    lock, total = dev(torch.zeros(1, dtype=torch.int32)), dev(torch.zeros(n or 1, dtype=torch.int32))
    k[(4,)](lock, total, 6, n, num_warps=num_warps)
    same(total, [np.add.outer(np.arange(4), np.arange(6)).sum()] * (n or 1))
    same(lock, [0])


@pytest.mark.parametrize("rows, columns, transposed", [(16, 128, False), (2, 4, False), (64, 64, True), (4, 4, True)])
def test_read_back_own_store(rows, columns, transposed):
    @triton.jit
    def k(X, Scratch, Out, R: tl.constexpr, C: tl.constexpr, TRANSPOSED: tl.constexpr):
        t = tile(R, C)
        half = tl.load(X + t)
        tl.store(Scratch + t, half.to(tl.float32) * 2)
        tl.store(Out + t, (tl.load(Scratch + (t.T if TRANSPOSED else t)) + half).to(tl.float16))

    x, out = ints((rows, columns), -99, 99, torch.float16), blank((rows, columns), torch.float16)
    k[(1,)](dev(x), blank((rows, columns), torch.float32), out, rows, columns, transposed)
    same(out, (x.T if transposed else x) * 2 + x)


@pytest.mark.parametrize("bounds", [(9, 2, -2), (9, 2, -1), (2, 9, -2), (1, 9, 1), (2**33 + 9, 2**33, -4)])
def test_negative_step_known_only_at_run_time(bounds):
    @triton.jit
    def k(Out, first, stop, step):
        trail = 0
        for v in range(first, stop, step):
            trail = trail * 10 + (v % 16).to(tl.int32)
        tl.store(Out, trail)

    out = blank((1,))
    k[(1,)](out, *bounds)
    same(out, [np.polyval([0, *(v % 16 for v in range(*bounds))], 10)])


@pytest.mark.parametrize("depth, stages", [(75, 3), (75, 2), (5, 4), (0, 3), (128, 3)])
def test_pipelined_masked_load_keeps_fill_value(depth, stages):
    @triton.jit
    def k(A, B, Out, depth, N: tl.constexpr, STAGES: tl.constexpr):
        i = tl.arange(0, N)
        acc = tl.zeros([N, N], tl.float32)
        for base in tl.range(0, depth, N, num_stages=STAGES):
            live = (base + i < depth)[:, None]
            a = tl.load(A + base * N + tile(N, N), mask=live, other=2.0)
            b = tl.load(B + base * N + tile(N, N), mask=live, other=-1.0)
            acc = tl.dot(tl.trans(a), b, acc)
        tl.store(Out + tile(N, N), acc)

    a, b = (ints((depth, 32), -3, 4, torch.float16, s) for s in (0, 1))
    out = blank((32, 32), torch.float32)
    k[(1,)](dev(a), dev(b), out, depth, 32, stages)
    same(out, a.float().T @ b.float() + -depth % 32 * 2.0 * -1.0)


@pytest.mark.parametrize("stages, mirrored", [(3, False), (2, True), (4, True)])
def test_pipelined_load_depends_on_earlier_store(stages, mirrored):
    @triton.jit
    def k(Rows, trips, N: tl.constexpr, STAGES: tl.constexpr, MIRRORED: tl.constexpr):
        i = tl.arange(0, N)
        for s in tl.range(0, trips, num_stages=STAGES):
            tl.store(Rows + (s + 1) * N + (N - 1 - i if MIRRORED else i), tl.load(Rows + s * N + i) + 1.0)

    start = torch.zeros(7, 512)
    start[0] = torch.arange(512)
    rows = dev(start)
    k[(1,)](rows, 6, 512, stages, mirrored)
    same(rows, torch.stack([(start[0].flip(0) if mirrored and s % 2 else start[0]) + s for s in range(7)]))


def test_pipelined_dot_operand_depends_on_earlier_store():
    @triton.jit
    def k(Tiles, Step, trips, N: tl.constexpr):
        step = tl.load(Step + tile(N, N))
        for s in tl.range(0, trips, num_stages=3):
            tl.store(Tiles + (s + 1) * N * N + tile(N, N), tl.dot(tl.load(Tiles + s * N * N + tile(N, N)), step))

    start, step = ints((5, 32, 32), 0, 99, torch.float16), torch.eye(32).roll(1, 1).half()
    tiles = dev(start)
    k[(1,)](tiles, dev(step), 4, 32)
    same(tiles, torch.stack([start[0].roll(s, 1) for s in range(5)]))


@pytest.mark.parametrize(
    "source, target, bits",
    [
        (torch.float16, torch.float8_e5m2, 2),
        (torch.float32, torch.float8_e5m2, 2),
        (torch.bfloat16, torch.float8_e4m3fn, 3),
        (torch.float32, torch.float8_e4m3fn, 3),
        (torch.float32, torch.bfloat16, 7),
        (torch.float32, torch.float16, 10),
    ],
)
def test_ties_go_to_even(source, target, bits):
    @triton.jit
    def k(Src, Dst, N: tl.constexpr):
        i = tl.arange(0, N)
        tl.store(Dst + i, tl.load(Src + i).to(Dst.dtype.element_ty))

    ties = torch.tensor(np.outer([2.0**-7, 1, -4, 128], 1 + np.arange(1, 8, 2) / 2 ** (bits + 1)).ravel()).to(source)
    x = torch.cat([ties * (1 + nudge * torch.finfo(source).eps) for nudge in (0, 1, -1, 0)])
    out = blank((64,), target)
    k[(1,)](dev(x), out, 64)
    same(out, x.to(target))


@pytest.mark.parametrize("n, num_warps", [(16, 8), (2, 1), (64, 16), (256, 4)])
def test_assert_sees_no_garbage_from_scan_copies(n, num_warps):
    @triton.jit
    def k(X, Out, limit, N: tl.constexpr):
        i = tl.arange(0, N)[None, :]
        x = tl.load(X + i)
        offsets = tl.cumsum(x, 1)
        tl.device_assert(offsets <= limit, "offset past the end")
        tl.device_assert(tl.sum(x, 1) == limit, "wrong total")
        tl.store(Out + i, offsets)

    x, out = ints(n, 1, 6), blank((n,))
    k[(1,)](dev(x), out, int(x.sum()), n, num_warps=num_warps, debug=True)
    same(out, x.cumsum(0))


@pytest.mark.parametrize("n", [5, 1, 0])
def test_loop_variable_read_after_loop(n):
    @triton.jit
    def k(Out, n):
        j = n * 100 + 9
        for j in range(n):
            tl.store(Out + j, j)
        tl.store(Out + n, j)
        for i in range(n + 2):
            for i in range(3 * i + 1):  # noqa: B007, B020
                pass
            i += 10
        tl.store(Out + n + 1, i)

    out = blank((n + 2,))
    k[(1,)](out, n)
    same(out, [*range(n), n - 1 if n else 9, 3 * (n + 1) + 10])


@pytest.mark.parametrize("stride", [3, 1])
def test_integer_argument_equal_to_one(stride):
    @triton.jit
    def k(X, Out, stride, strides):
        i = tl.arange(0, 8).to(stride.dtype)
        tl.store(Out + i, tl.load(X + i * stride.to(tl.int64)) + tl.load(X + i * strides[0][None].cast(tl.int16)))

    x, out = ints(24, 0, 1000), blank((8,))
    k[(1,)](dev(x), out, stride, (stride,))
    same(out, 2 * x[::stride][:8])
