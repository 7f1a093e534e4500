"""Kernels whose PTX from upstream Triton pins the simulator's tensor-core and TMA layouts."""

import triton
import triton.language as tl


@triton.jit
def dot(a, b, c, M: tl.constexpr, N: tl.constexpr, K: tl.constexpr, A_ROWS: tl.constexpr, B_ROWS: tl.constexpr):
    """`A_ROWS` and `B_ROWS` say that an operand is stored by rows."""
    m, n, k = tl.arange(0, M), tl.arange(0, N), tl.arange(0, K)
    lhs = tl.load(a + (m[:, None] * K + k[None, :] if A_ROWS else m[:, None] + k[None, :] * M))
    rhs = tl.load(b + (k[:, None] * N + n[None, :] if B_ROWS else k[:, None] + n[None, :] * K))
    tl.store(c + m[:, None] * N + n[None, :], tl.dot(lhs, rhs, out_dtype=c.dtype.element_ty))


@triton.jit
def multiply_tiles(a, b, c, K):
    BM: tl.constexpr = c.block_shape[0]
    BN: tl.constexpr = c.block_shape[1]
    row, column = tl.program_id(0) * BM, tl.program_id(1) * BN
    total = tl.zeros((BM, BN), tl.float32)
    for k in range(0, K, a.block_shape[1]):
        total = tl.dot(a.load([row, k]), b.load([k, column]), total)
    c.store([row, column], total.to(c.dtype))


@triton.jit
def multiply_with_own_descriptors(a, b, c, M, N, K, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    multiply_tiles(
        tl.make_tensor_descriptor(a, [M, K], [K, 1], [BM, BK]),
        tl.make_tensor_descriptor(b, [K, N], [N, 1], [BK, BN]),
        tl.make_tensor_descriptor(c, [M, N], [N, 1], [BM, BN]),
        K,
    )


@triton.jit
def reduce_planes(source, total, peak):
    tile = source.load([tl.program_id(0), -2, 0])
    total.atomic_add([0, 0, 0], tile)
    peak.atomic_max([0, 0, 0], tile)


@triton.jit
def larger(a, b):
    """As PyTorch's helpers do, this brings a one-element tensor into the combiner."""
    probe = a + tl.zeros((1,), a.dtype)
    if probe.dtype.is_floating():
        return tl.where((a > b) | (a != a), a, b)
    return tl.where(a > b, a, b)


@triton.jit
def maximum(x, out, N: tl.constexpr):
    tl.store(out, tl.reduce(tl.load(x + tl.arange(0, N)), 0, larger))
