"""Kernels that are easily made slow, judged by counts: instructions, sectors, spills and shared memory."""

import re

import pytest
import torch

import triton
import triton.language as tl
from backend.machine import build
from triton.language.extra import libdevice


@pytest.fixture(autouse=True)
def ampere(simulate):
    simulate("sm_80")


def launch(kernel, grid, *args, **options):
    with triton.sim.record() as launches:
        compiled = kernel[grid](*args, **options)
    return compiled, launches[0].counters


@triton.jit
def two_trips(a, b, out, M: tl.constexpr, K: tl.constexpr, BK: tl.constexpr):
    m = tl.arange(0, M)
    n = tl.arange(0, 64)
    total = tl.zeros([M, 64], tl.float32)
    for step in range(K // BK):
        k = step * BK + tl.arange(0, BK)
        total += tl.dot(tl.load(a + m[:, None] * K + k[None, :]), tl.load(b + k[:, None] * 64 + n[None, :]))
    tl.store(out + m[:, None] * 64 + n[None, :], total)


def test_ring_is_no_deeper_than_the_loop_is_long():
    a, b, out = torch.randn(128, 256).half(), torch.randn(256, 64).half(), torch.empty(128, 64)
    compiled, _ = launch(two_trips, (1,), a, b, out, 128, 256, 128, num_stages=3)
    torch.testing.assert_close(out, a.float() @ b.float(), atol=1e-3, rtol=1e-3)
    assert compiled.metadata.shared <= a.nbytes + b.nbytes  # The whole input.


@triton.jit
def thin_product(a, b, out):
    """In the accumulator's layout, each store would write half a sector."""
    m = tl.arange(0, 16)
    n = tl.arange(0, 64)
    product = tl.dot(tl.load(a + m[:, None] * 16 + m[None, :]), tl.load(b + m[:, None] * 64 + n[None, :]))
    tl.store(out + m[:, None] * 64 + n[None, :], product.to(tl.float16))


def test_thin_dot_stores_whole_sectors():
    a, b, out = torch.randn(16, 16).half(), torch.randn(16, 64).half(), torch.empty(16, 64).half()
    _, counters = launch(thin_product, (1,), a, b, out)
    torch.testing.assert_close(out.float(), a.float() @ b.float(), atol=2e-2, rtol=1e-2)
    assert counters.global_sectors <= counters.ideal_global_sectors


@triton.jit
def triangle_sum(x, out, N: tl.constexpr):
    """A running sum, as an exact dot with a triangle of ones."""
    i = tl.arange(0, N)
    ones = tl.where(i[:, None] >= i[None, :], 1.0, 0.0)
    at = i[:, None] * N + i[None, :]
    tl.store(out + at, tl.dot(ones, tl.load(x + at), input_precision="ieee"))


def test_exact_dot_of_a_computed_factor_is_mostly_multiplications():
    x, out = torch.randn(64, 64), torch.empty(64, 64)
    _, counters = launch(triangle_sum, (1,), x, out, 64)
    torch.testing.assert_close(out, x.cumsum(0), atol=1e-4, rtol=1e-4)
    assert counters.instructions <= 1.5 * 64**3 / 32


@triton.jit
def two_states(q, w, d, v, out, trips):
    """Two states share one tf32 factor, which would take 128 registers if it were kept."""
    i = tl.arange(0, 64)
    at = i[:, None] * 64 + i[None, :]
    first = tl.zeros([64, 64], tl.float32)
    second = tl.zeros([64, 64], tl.float32)
    for t in range(trips):
        shared = tl.load(d + t * 4096 + at).to(tl.float32)
        other = tl.load(v + t * 4096 + at)
        p = t * 8192 + at
        first += tl.dot(tl.load(q + p).to(tl.float32), shared) * 0.5 - tl.dot(tl.load(w + p), other)
        second += tl.dot(tl.load(q + 4096 + p).to(tl.float32), shared) * 0.5 - tl.dot(tl.load(w + 4096 + p), other)
    tl.store(out + at, first)
    tl.store(out + 4096 + at, second)


def test_shared_factor_spills_no_more_than_upstream():
    q, w = torch.randn(2, 3, 2, 64, 64).half()
    d, v = torch.randn(2, 3, 1, 64, 64).half()
    out = torch.empty(2, 64, 64)
    compiled, _ = launch(two_states, (1,), q, w, d, v, out, 3)
    torch.testing.assert_close(out, (q.float() @ d.float() * 0.5 - w.float() @ v.float()).sum(0), atol=1e-2, rtol=1e-2)
    assert compiled.n_spills * 4 <= 56  # Upstream's stack frame, in bytes.


@triton.jit
def crowded(a, b, out, trips):
    i = tl.arange(0, 128)
    k = tl.arange(0, 32)
    at = i[:, None] * 128 + i[None, :]
    x = tl.load(out + at)
    y = tl.load(out + 16384 + at)
    z = tl.load(out + 32768 + at)
    for t in range(trips):
        left = tl.load(a + t * 4096 + i[:, None] * 32 + k[None, :])
        right = tl.load(b + t * 4096 + k[:, None] * 128 + i[None, :])
        x = tl.dot(left, right, x * 0.5)
        y = tl.dot(left, right, y * x)
        z = tl.dot(left, right, z - y)
    tl.store(out + at, x)
    tl.store(out + 16384 + at, y)
    tl.store(out + 32768 + at, z)


def test_a_kernel_that_spills_uses_every_register():
    a, b, out = torch.randn(2, 128, 32).half(), torch.randn(2, 32, 128).half(), torch.zeros(3, 128, 128)
    compiled, _ = launch(crowded, (1,), a, b, out, 2)
    first, second = a.float() @ b.float()
    torch.testing.assert_close(out[0], first * 0.5 + second, atol=1e-3, rtol=1e-3)
    assert compiled.n_spills == 0 or compiled.n_regs == 255


@triton.jit
def padded_row(x, out, N: tl.constexpr, BLOCK: tl.constexpr):
    i = tl.arange(0, BLOCK)
    value = tl.load(x + i, i < N, 0.0)
    tl.store(out + i, value * tl.sigmoid(value), i < N)


def test_registers_that_a_constant_mask_rules_out_are_dropped():
    x, out = torch.randn(5120), torch.empty(5120)
    compiled, _ = launch(padded_row, (1,), x, out, 5120, 8192, num_warps=8)
    torch.testing.assert_close(out, torch.nn.functional.silu(x))
    assert compiled.asm["ptx"].count("ex2.approx") <= 5120 // 256


@triton.jit
def block_of_row(x, out, N: tl.constexpr, BLOCK: tl.constexpr):
    i = tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + i, tl.exp2(tl.load(x + i, i < N)), i < N)


def test_no_program_id_brings_such_registers_back():
    x, out = torch.randn(768), torch.empty(768)
    compiled, _ = launch(block_of_row, (2,), x, out, 768, 4096, num_warps=8)
    torch.testing.assert_close(out, x.exp2())
    assert compiled.asm["ptx"].count("ex2.approx") <= 4


@triton.jit
def square_state(h, w, out, trips):
    """A square state is a factor, beside a square tile in the ring."""
    i = tl.arange(0, 128)
    r = tl.arange(0, 32)
    at = i[:, None] * 128 + i[None, :]
    rows = r[:, None] * 128 + i[None, :]
    state = tl.load(out + at)
    for t in range(trips):
        square = tl.load(h + t * 16384 + at)
        thin = tl.load(w + t * 4096 + rows)
        tl.store(out + 16384 + t * 4096 + rows, tl.dot(thin, square))
        state -= tl.dot(tl.trans(square), state.to(tl.float16))
    tl.store(out + at, state)


def test_square_state_needs_no_more_shared_memory_than_upstream():
    h, w, out = torch.randn(2, 128, 128).half(), torch.randn(2, 32, 128).half(), torch.zeros(192, 128)
    compiled, _ = launch(square_state, (1,), h, w, out, 2, num_warps=8, num_stages=2)
    torch.testing.assert_close(out[128:], (w.float() @ h.float()).flatten(0, 1), atol=1e-3, rtol=1e-3)
    assert compiled.metadata.shared <= 45056


@triton.jit
def state(k, v, out, trips):
    i = tl.arange(0, 64)
    at = i[:, None] * 64 + i[None, :]
    total = tl.zeros((64, 64), tl.float32)
    for t in range(trips):
        tl.store(out + t * 4096 + at, total)
        total += tl.dot(tl.load(k + t * 4096 + at.T), tl.load(v + t * 4096 + at), input_precision="ieee")


def test_exact_dot_in_a_loop_does_not_spill():
    k, v, out = torch.rand(3, 3, 64, 64)
    compiled, _ = launch(state, (1,), k, v, out, 3, num_stages=1)
    torch.testing.assert_close(out[2], (k.mT @ v)[:2].sum(0), atol=1e-3, rtol=1e-4)
    assert compiled.n_spills == 0


@triton.jit
def squares(x, out):
    i = tl.arange(0, 1024)
    tl.store(out + i, libdevice.pow(tl.load(x + i), 2))


def test_a_square_is_a_product():
    x, out = torch.rand(2, 1024)
    _, counters = launch(squares, (1,), x, out)
    torch.testing.assert_close(out, x * x)
    assert counters.instructions <= 160


@triton.jit
def window(image, taps, out, side, plane):
    """A convolution's loads, whose contiguous axis a division hides."""
    pixel = tl.arange(0, 128)
    channel = tl.arange(0, 32)
    at = (pixel // side * side + pixel % side)[:, None] + channel[None, :] * plane
    total = tl.zeros((128, 32), tl.float32)
    for dx in range(3):
        total += tl.dot(tl.load(image + at + dx), tl.load(taps + dx * 1024 + channel[:, None] * 32 + channel[None, :]))
    tl.store(out + pixel[:, None] * 32 + channel[None, :], total)


def test_convolution_reads_along_its_rows():
    image, taps, out = torch.rand(32, 225), torch.rand(3, 32, 32), torch.empty(128, 32)
    _, counters = launch(window, (1,), image, taps, out, 15, 225)
    torch.testing.assert_close(out, sum(image[:, dx : dx + 128].T @ taps[dx] for dx in range(3)), atol=0, rtol=1e-2)
    assert counters.global_sectors <= 1.5 * counters.ideal_global_sectors


@triton.jit
def tile(R: tl.constexpr, C: tl.constexpr):
    return tl.arange(0, R)[:, None] * C + tl.arange(0, C)[None, :]


@triton.jit
def deep(a, b, out):
    """A small result over a depth of 256, from bytes and without tensor cores, needs few registers."""
    left, right = tl.load(a + tile(16, 256)).to(tl.float32), tl.load(b + tile(256, 16)).to(tl.float32)
    tl.store(out + tile(16, 16), tl.dot(left, right, input_precision="ieee"))


def test_small_deep_exact_dot_does_not_spill():
    a, b, out = torch.randint(-9, 10, (16, 256)).char(), torch.randint(-9, 10, (256, 16)).char(), torch.empty(16, 16)
    compiled, _ = launch(deep, (1,), a, b, out)
    assert torch.equal(out, a.float() @ b.float())
    assert compiled.n_spills == 0


@triton.jit
def pick(x, index, out):
    tl.store(out + tile(128, 8), tl.gather(tl.load(x + tile(128, 256)), tl.load(index + tile(128, 8)), 1))


def test_gather_along_rows_needs_little_shared_memory():
    x, index, out = torch.rand(128, 256), torch.randint(256, (128, 8)).int(), torch.empty(128, 8)
    compiled, _ = launch(pick, (1,), x, index, out, num_warps=8)
    assert torch.equal(out, x.gather(1, index.long()))
    assert compiled.metadata.shared <= 16 * 1024


@pytest.mark.parametrize("axis, shape", [(0, (64, 256)), (1, (256, 64))])
@pytest.mark.parametrize("picks", [1, 64, 128])
def test_a_gather_in_rounds(axis, shape, picks):
    @triton.jit
    def kernel(x, index, out, R: tl.constexpr, C: tl.constexpr, P: tl.constexpr, Q: tl.constexpr, AXIS: tl.constexpr):
        tl.store(out + tile(P, Q), tl.gather(tl.load(x + tile(R, C)), tl.load(index + tile(P, Q)), AXIS))

    result = (picks, 256) if axis == 0 else (256, picks)
    x, index, out = torch.rand(shape), torch.randint(64, result), torch.empty(result)
    kernel[(1,)](x, index, out, *shape, *result, axis, num_warps=8)
    assert torch.equal(out, x.gather(axis, index))


@pytest.mark.parametrize("exponent", [2, 3, 4, 2.0, 3.0, 2.5, 5])
def test_powers(exponent):
    @triton.jit
    def kernel(x, out, EXPONENT: tl.constexpr):
        tl.store(out + tl.arange(0, 128), libdevice.pow(tl.load(x + tl.arange(0, 128)), EXPONENT))

    x, out = torch.randn(2, 128)
    kernel[(1,)](x, out, exponent)
    torch.testing.assert_close(out, x**exponent, rtol=1e-6, atol=0, equal_nan=True)


def test_the_elements_of_a_sine_share_one_table():
    @triton.jit
    def kernel(x, out):
        tl.store(out + tl.arange(0, 1024), tl.sin(tl.load(x + tl.arange(0, 1024))))

    x, out = torch.randn(1024) * 1e6, torch.empty(1024)
    compiled, _ = launch(kernel, (1,), x, out)
    torch.testing.assert_close(out, x.double().sin().float())
    assert int(re.search(r"__local_depot\d+\[(\d+)\]", compiled.asm["ptx"])[1]) <= 32


@triton.jit
def matmul(a, b, c, K, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    k, total = tl.arange(0, BK), tl.zeros((BM, BN), tl.float32)
    for done in range(0, K, BK):
        left = tl.load(a + tl.arange(0, BM)[:, None] * K + done + k[None, :])
        total = tl.dot(left, tl.load(b + done + k[:, None] + tl.arange(0, BN)[None, :] * K), total)
    tl.store(c + tile(BM, BN), total)


@pytest.mark.parametrize(
    "capability, block, stages", [(80, (16, 64, 128), 3), (90, (16, 64, 128), 3), (89, (128, 128, 32), 4)]
)
def test_all_stages_but_one_are_in_flight_during_the_wait(capability, block, stages):
    constants = dict(zip(("BM", "BN", "BK"), block, strict=True))
    compiled = build(matmul, capability, dict.fromkeys("abc", "*fp16"), constants, num_stages=stages)
    _, in_loop, *_ = re.findall(r"cp.async.wait_group\s+(\d+)", compiled.asm["ptx"])
    assert int(in_loop) + 1 >= stages - 1


@triton.jit
def running_peaks(x, gain, out, rows):
    i = tl.arange(0, 512)
    for row in range(rows):
        tl.store(out + row, tl.max(tl.load(x + row * 512 + i)))
    total = tl.sum(tl.load(x + i))
    tl.store(out + 16 + i, total * tl.load(gain + i))


@pytest.mark.parametrize("rows", [0, 2, 5])
def test_loads_start_before_reductions(rows):
    x, gain, out = torch.randn(max(rows, 1), 512), torch.randn(512), torch.zeros(528)
    compiled, _ = launch(running_peaks, (1,), x, gain, out, rows)
    torch.testing.assert_close(out[:rows], x[:rows].amax(1))
    torch.testing.assert_close(out[16:], x[0].sum() * gain, atol=1e-4, rtol=1e-4)
    # The first trip's load, the next one's, and both of the last part.
    assert "".join(word[0] for word in re.findall(r"ld\.global|bar\.sync", compiled.asm["ptx"])).startswith("llb")
    assert compiled.asm["ptx"].rindex("ld.global") < compiled.asm["ptx"].rindex("bar.sync")


@triton.jit
def masked_scores(q, k, out, first, trips, MASK: tl.constexpr):
    queries, total = tl.load(q + tile(64, 32)), tl.zeros((64, 64), tl.float32)
    m = (first + tl.arange(0, 64))[:, None]
    for trip in range(trips):
        n = (trip * 64 + tl.arange(0, 64))[None, :]
        scores = tl.dot(queries, tl.load(k + trip * 2048 + tile(64, 32)).T)
        if MASK == "causal":
            total += tl.where(m >= n, scores, -1.0)
        elif MASK == "inverted":
            total += tl.where((n > m) | (n < 70), -1.0, scores)
        else:
            total += tl.where((m - n >= 0) & (m // 3 < n + 100), scores, -1.0)
    tl.store(out + tile(64, 64), total)


@pytest.mark.parametrize("first", [0, 127, 200, 2**31 - 20, -(2**31) + 100])
@pytest.mark.parametrize("mask", ["causal", "inverted", "window"])
def test_a_mask_that_changes_nothing_is_skipped(mask, first):
    q, k, out = torch.randint(3, (64, 32)).half(), torch.randint(3, (256, 32)).half(), torch.empty(64, 64)
    compiled, _ = launch(masked_scores, (1,), q, k, out, first, 4, mask)
    m, n = (torch.arange(64) + first).int()[:, None], torch.arange(256).int()
    window = (m - n >= 0) & (m.div(3, rounding_mode="trunc") < n + 100)
    kept = {"causal": m >= n, "inverted": (n <= m) & (n >= 70), "window": window}[mask]
    assert torch.equal(out, torch.where(kept, q.float() @ k.float().T, -1).view(64, 4, 64).sum(1))
    assert "vote.sync" in compiled.asm["ptx"]


def test_trips_below_the_diagonal_cost_less():
    q, k, out = torch.zeros(64, 32).half(), torch.zeros(256, 32).half(), torch.empty(64, 64)
    below, across = (launch(masked_scores, (1,), q, k, out, first, 4, "causal")[1] for first in (512, 0))
    assert below.instructions <= across.instructions - 4 * 4 * 32
