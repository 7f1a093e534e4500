"""The kernels on which `ptxas` has made wrong machine code, under each release, and the checks that find it."""

import re

import pytest

import sass_checks
import triton
import triton.language as tl
from backend.machine import build


@pytest.fixture(params=sass_checks.assemblers())
def each_ptxas(request, monkeypatch):
    monkeypatch.setenv("TRITON_PTXAS_PATH", sass_checks.assemblers()[request.param])


@triton.jit
def matmul(a, b, c, M, N, K, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr, POLICY: tl.constexpr):
    m = tl.program_id(0) * BM + tl.arange(0, BM)
    n = tl.program_id(1) * BN + tl.arange(0, BN)
    k = tl.arange(0, BK)
    a += m[:, None] * K + k[None, :]
    b += k[:, None] + n[None, :] * K
    total = tl.zeros((BM, BN), tl.float32)
    for done in range(0, K, BK):
        x = tl.load(a, k[None, :] < K - done, other=0.0)
        total = tl.dot(x, tl.load(b, k[:, None] < K - done, other=0.0, eviction_policy=POLICY), total)
        a += BK
        b += BK
    tl.store(c + m[:, None] * N + n[None, :], total, (m[:, None] < M) & (n[None, :] < N))


def build_matmul(capability, tile, policy, **options):
    constants = dict(zip(("BM", "BN", "BK"), tile, strict=True), POLICY=policy)
    return build(matmul, capability, dict.fromkeys("abc", "*fp16"), constants, **options)


@pytest.mark.parametrize("policy", ["evict_first", "evict_last"])
@pytest.mark.parametrize("capability, tile", [(90, (16, 64, 128)), (100, (128, 128, 64)), (120, (64, 64, 32))])
def test_an_eviction_policy_on_a_pipelined_load(capability, tile, policy, each_ptxas):
    sass = build_matmul(capability, tile, policy).asm["sass"]
    assert "LDGSTS" in sass and sass_checks.faults(sass) == []


def test_a_read_of_an_unwritten_uniform_register_is_found():
    code, _ = sass_checks.parse(build_matmul(90, (16, 64, 128), "").asm["sass"])
    descriptor = re.search(r"desc\[(UR\d+)\]", next(str(each) for each in code if each.opcode.startswith("LDGSTS")))[1]
    unwritten = [each for each in code if descriptor not in each.operands[:2]]
    assert any("LDGSTS" in text for text in sass_checks.reads_of_unwritten_uniform_registers(unwritten))


@triton.jit
def attention(q, k, v, out, length, scale, D: tl.constexpr, BM: tl.constexpr, BN: tl.constexpr):
    rows = (tl.program_id(0) * BM + tl.arange(0, BM))[:, None] * D + tl.arange(0, D)[None, :]
    query = tl.load(q + rows)
    peak, total = tl.full((BM,), float("-inf"), tl.float32), tl.zeros((BM,), tl.float32)
    sums = tl.zeros((BM, D), tl.float32)
    for start in range(0, length, BN):
        at = (start + tl.arange(0, BN))[:, None] * D + tl.arange(0, D)[None, :]
        score = tl.dot(query, tl.load(k + at).T)
        higher = tl.maximum(peak, tl.max(score, 1) * scale)
        weight, fade = tl.exp2(score * scale - higher[:, None]), tl.exp2(peak - higher)
        total = total * fade + tl.sum(weight, 1)
        sums = tl.dot(weight.to(tl.float16), tl.load(v + at), sums * fade[:, None])
        peak = higher
    tl.store(out + rows, sums / total[:, None])


@pytest.mark.parametrize("size", [64, 128])
def test_no_register_of_a_running_wgmma_is_written(size, each_ptxas):
    types = dict.fromkeys(("q", "k", "v", "out"), "*fp16") | {"scale": "fp32"}
    sass = build(attention, 90, types, {"D": size, "BM": 128, "BN": size}, num_warps=8).asm["sass"]
    assert sass_checks.faults(sass) == []
    assert "running wgmma" in sass_checks.faults(sass.replace("WARPGROUP.DEPBAR", "NOP"))[0]
