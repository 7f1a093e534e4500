"""What one writes for upstream Triton to get warp roles, or a head whose size is no power of two."""

import triton
import triton.language as tl


@triton.jit
def _attend(query, keys, values, is_seen, scale, peak, total, acc):
    score = tl.where(is_seen, tl.dot(query, tl.trans(keys)) * (scale * 1.4426950408889634), float("-inf"))
    higher = tl.maximum(peak, tl.max(score, 1))
    weight, fade = tl.exp2(score - higher[:, None]), tl.exp2(peak - higher)
    return higher, total * fade + tl.sum(weight, 1), tl.dot(weight.to(tl.float16), values, acc * fade[:, None])


@triton.jit
def descriptor_attention(
    q, k, v, out, length, scale, D: tl.constexpr, BQ: tl.constexpr, BKV: tl.constexpr, ROLES: tl.constexpr
):
    rows, head, first = tl.num_programs(1) * length, tl.program_id(1) * length, tl.program_id(0) * BQ
    queries = tl.make_tensor_descriptor(q, [rows, D], [D, 1], [BQ, D])
    keys = tl.make_tensor_descriptor(k, [rows, D], [D, 1], [BKV, D])
    values = tl.make_tensor_descriptor(v, [rows, D], [D, 1], [BKV, D])
    results = tl.make_tensor_descriptor(out, [rows, D], [D, 1], [BQ, D])
    query = queries.load([head + first, 0])
    peak = tl.full((BQ,), float("-inf"), tl.float32)
    total, acc = tl.zeros((BQ,), tl.float32), tl.zeros((BQ, D), tl.float32)
    for start in tl.range(0, first + BQ, BKV, warp_specialize=ROLES):
        is_seen = (first + tl.arange(0, BQ))[:, None] >= (start + tl.arange(0, BKV))[None, :]
        key, value = keys.load([head + start, 0]), values.load([head + start, 0])
        peak, total, acc = _attend(query, key, value, is_seen, scale, peak, total, acc)
    results.store([head + first, 0], (acc / total[:, None]).to(tl.float16))


@triton.jit
def masked_attention(
    q, k, v, out, length, scale, D: tl.constexpr, BQ: tl.constexpr, BKV: tl.constexpr, PADDED: tl.constexpr
):
    head = tl.program_id(1).to(tl.int64) * length * D
    qi, d = tl.program_id(0) * BQ + tl.arange(0, BQ), tl.arange(0, PADDED)[None, :]
    query = tl.load(q + head + qi[:, None] * D + d, d < D, other=0.0)
    peak = tl.full((BQ,), float("-inf"), tl.float32)
    total, acc = tl.zeros((BQ,), tl.float32), tl.zeros((BQ, PADDED), tl.float32)
    for start in range(0, (tl.program_id(0) + 1) * BQ, BKV):
        ki = start + tl.arange(0, BKV)
        at = head + ki[:, None] * D + d
        key, value = tl.load(k + at, d < D, other=0.0), tl.load(v + at, d < D, other=0.0)
        peak, total, acc = _attend(query, key, value, qi[:, None] >= ki[None, :], scale, peak, total, acc)
    tl.store(out + head + qi[:, None] * D + d, (acc / total[:, None]).to(tl.float16), d < D)
