"""Kernels from training and serving a transformer, and matmuls in more types and layouts."""

import triton
import triton.language as tl


@triton.jit
def row_softmax(x, out, COLS: tl.constexpr):
    start, col = tl.program_id(0) * COLS, tl.arange(0, COLS)
    v = tl.load(x + start + col)
    e = tl.exp(v - tl.max(v, 0))
    tl.store(out + start + col, e / tl.sum(e, 0))


@triton.jit
def rope(x, cos, sin, out, length, HEADS: tl.constexpr, D: tl.constexpr):
    """Rotates the two halves of every head of one token."""
    token = tl.program_id(0)
    d = tl.arange(0, D // 2)
    angle = token % length * (D // 2) + d
    c = tl.load(cos + angle)[None, :]
    s = tl.load(sin + angle)[None, :]
    at = token.to(tl.int64) * HEADS * D + tl.arange(0, HEADS)[:, None] * D + d[None, :]
    low = tl.load(x + at).to(tl.float32)
    high = tl.load(x + at + D // 2).to(tl.float32)
    tl.store(out + at, low * c - high * s)
    tl.store(out + at + D // 2, high * c + low * s)


@triton.jit
def rmsnorm_backward(dy, x, gain, rstd, dx, dgain, rows, cols, ROWS: tl.constexpr, BLOCK: tl.constexpr):
    """Each program takes ROWS rows, and writes its own partial sum of the gain's gradient."""
    col = tl.arange(0, BLOCK)
    inside = col < cols
    g = tl.load(gain + col, inside, other=0.0).to(tl.float32)
    partial = tl.zeros((BLOCK,), tl.float32)
    first = tl.program_id(0) * ROWS
    for row in range(first, min(first + ROWS, rows)):
        upstream = tl.load(dy + row * cols + col, inside, other=0.0).to(tl.float32)
        scale = tl.load(rstd + row)
        normed = tl.load(x + row * cols + col, inside, other=0.0).to(tl.float32) * scale
        weighted = upstream * g
        tl.store(dx + row * cols + col, scale * (weighted - normed * (tl.sum(weighted * normed, 0) / cols)), inside)
        partial += upstream * normed
    tl.store(dgain + tl.program_id(0) * cols + col, partial, inside)


@triton.jit
def attention_backward(
    q, k, v, dout, lse, delta, dk, dv, length, scale, D: tl.constexpr, BQ: tl.constexpr, BKV: tl.constexpr
):
    """The gradients of the keys and values of causal attention; `length` is a multiple of BKV, and that of BQ."""
    row = tl.program_id(1).to(tl.int64) * length
    ki = tl.program_id(0) * BKV + tl.arange(0, BKV)
    d = tl.arange(0, D)
    own = (row + ki[:, None]) * D + d[None, :]
    key = tl.load(k + own)
    value = tl.load(v + own)
    dkey = tl.zeros((BKV, D), tl.float32)
    dvalue = tl.zeros((BKV, D), tl.float32)
    for start in range(tl.program_id(0) * BKV, length, BQ):
        qi = start + tl.arange(0, BQ)
        at = (row + qi[:, None]) * D + d[None, :]
        query = tl.load(q + at)
        upstream = tl.load(dout + at)
        score = tl.dot(key, tl.trans(query)) * scale - tl.load(lse + row + qi)[None, :]
        weight = tl.where(qi[None, :] >= ki[:, None], tl.exp(score), 0.0)
        dvalue = tl.dot(weight.to(tl.float16), upstream, dvalue)
        dscore = weight * (tl.dot(value, tl.trans(upstream)) - tl.load(delta + row + qi)[None, :])
        dkey = tl.dot(dscore.to(tl.float16), query, dkey)
    tl.store(dk + own, dkey * scale)
    tl.store(dv + own, dvalue)


@triton.jit
def strided_matmul(a, b, c, M, N, K, am, ak, bk, bn, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    """`am`, `ak`, `bk` and `bn` are the strides of the operands."""
    ti, tj = tl.swizzle2d(tl.program_id(1), tl.program_id(0), tl.cdiv(M, BM), tl.cdiv(N, BN), 8)
    m = ti * BM + tl.arange(0, BM)
    n = tj * BN + tl.arange(0, BN)
    k = tl.arange(0, BK)
    a += (m % M)[:, None] * am + k[None, :] * ak
    b += k[:, None] * bk + (n % N)[None, :] * bn
    acc = tl.zeros((BM, BN), tl.int32 if a.dtype.element_ty == tl.int8 else tl.float32)
    for step in range(tl.cdiv(K, BK)):
        lhs = tl.load(a, k[None, :] < K - step * BK, other=0)
        rhs = tl.load(b, k[:, None] < K - step * BK, other=0)
        acc = tl.dot(lhs, rhs, acc, out_dtype=acc.dtype)
        a += BK * ak
        b += BK * bk
    tl.store(c + m[:, None] * N + n[None, :], acc, (m[:, None] < M) & (n[None, :] < N))


@triton.jit
def descriptor_matmul(a, b, c, M, N, K, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr, ROLES: tl.constexpr):
    lhs = tl.make_tensor_descriptor(a, [M, K], [K, 1], [BM, BK])
    rhs = tl.make_tensor_descriptor(b, [K, N], [N, 1], [BK, BN])
    out = tl.make_tensor_descriptor(c, [M, N], [N, 1], [BM, BN])
    ti, tj = tl.swizzle2d(tl.program_id(1), tl.program_id(0), tl.cdiv(M, BM), tl.cdiv(N, BN), 8)
    acc = tl.zeros((BM, BN), tl.float32)
    for done in tl.range(0, K, BK, warp_specialize=ROLES):
        acc = tl.dot(lhs.load([ti * BM, done]), rhs.load([done, tj * BN]), acc)
    out.store([ti * BM, tj * BN], acc.to(c.dtype.element_ty))


@triton.jit
def quantised_matmul(a, weight, c, M, N, K, scale, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    """`weight` is int8, with a row and a scale for each column of the result. N and K are multiples of the tile."""
    m = tl.program_id(1) * BM + tl.arange(0, BM)
    n = tl.program_id(0) * BN + tl.arange(0, BN)
    acc = tl.zeros((BM, BN), tl.float32)
    for done in range(0, K, BK):
        k = done + tl.arange(0, BK)
        lhs = tl.load(a + m[:, None] * K + k[None, :], m[:, None] < M, other=0.0)
        acc = tl.dot(lhs, tl.load(weight + k[:, None] + n[None, :] * K).to(lhs.dtype), acc)
    tl.store(c + m[:, None] * N + n[None, :], acc * tl.load(scale + n)[None, :], m[:, None] < M)


@triton.jit
def paged_decode(q, k, v, pages, out, length, scale, GROUP: tl.constexpr, D: tl.constexpr, PAGE: tl.constexpr):
    """One token's attention for the GROUP heads that share keys, which lie in pages. `length` is whole pages."""
    own = (tl.program_id(0) * GROUP + tl.arange(0, GROUP))[:, None] * D + tl.arange(0, D)[None, :]
    query = tl.load(q + own)
    peak = tl.full((GROUP,), float("-inf"), tl.float32)
    total = tl.zeros((GROUP,), tl.float32)
    acc = tl.zeros((GROUP, D), tl.float32)
    for step in range(length // PAGE):
        page = tl.load(pages + tl.program_id(0) * (length // PAGE) + step)
        at = (page * PAGE + tl.arange(0, PAGE))[:, None] * D + tl.arange(0, D)[None, :]
        score = tl.dot(query, tl.load(k + at).T) * scale
        higher = tl.maximum(peak, tl.max(score, 1))
        weight = tl.exp(score - higher[:, None])
        fade = tl.exp(peak - higher)
        total = total * fade + tl.sum(weight, 1)
        acc = tl.dot(weight.to(query.dtype), tl.load(v + at), acc * fade[:, None])
        peak = higher
    tl.store(out + own, acc / total[:, None])
