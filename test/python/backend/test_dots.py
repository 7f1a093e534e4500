"""Matrix products. The factors are small whole numbers, so every type and order of summation is exact."""

import re

import pytest
import torch

import triton
import triton.language as tl
from backend.machine import counted
from language.harness import blank, check, dev, ints, offsets, same

E4M3, E5M2 = torch.float8_e4m3fn, torch.float8_e5m2
SUMS = {torch.int8: torch.int32, torch.float64: torch.float64}
TYPES = [torch.float16, torch.bfloat16, torch.float32, torch.float64, torch.int8, E5M2]


def factor(shape, dtype, seed=0):
    return ints(shape, -3, 4, torch.float32, seed).to(dtype)


def product(a, b):
    return (a.double() @ b.double()).to(SUMS.get(a.dtype, torch.float32))


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("m, n, k, num_warps", [(1, 1, 32, 1), (4, 2, 64, 4), (8, 64, 2, 2), (64, 32, 64, 8)])
def test_shapes_smaller_and_larger_than_an_instruction(m, n, k, num_warps, dtype):
    a, b, c = factor((m, k), dtype), factor((k, n), dtype, 1), factor((m, n), SUMS.get(dtype, torch.float32), 2)
    check("tl.dot(a, b, c)", product(a, b) + c, a=a, b=b, c=c, options={"num_warps": num_warps})


@pytest.mark.parametrize("target", ["sm_80", "sm_90"], indirect=True)
@pytest.mark.parametrize("dtype", [torch.float16, torch.float32, torch.int8, E4M3])
def test_transposed_factors_and_result(dtype, target):
    a, b = factor((64, 64), dtype), factor((32, 64), dtype, 1)
    check("tl.dot(a, b.T), tl.dot(a.T, b.T).T", product(a, b.T), product(a.T, b.T).T, a=a, b=b)


@pytest.mark.parametrize("target", ["sm_80", "sm_89"], indirect=True)
def test_two_kinds_of_fp8_and_sums_in_fp16(target):
    a, b = factor((32, 64), E4M3), factor((64, 16), E5M2, 1)
    expression = "tl.dot(a, b), tl.dot(a, b, out_dtype=tl.float16), tl.dot(b.T, a.T)"
    check(expression, product(a, b), product(a, b).half(), product(a, b).T, a=a, b=b)


@pytest.mark.parametrize("m, n, k, num_warps", [(2, 2, 4, 4), (16, 128, 8, 1), (32, 32, 32, 16)])
def test_ieee_products_keep_the_bits_that_tf32_drops(m, n, k, num_warps):
    a, b = ints((m, k), -(2**16), 2**16, torch.float32), factor((k, n), torch.float32)
    check("tl.dot(a, b, input_precision='ieee')", product(a, b), a=a, b=b, options={"num_warps": num_warps})


def test_the_extremes_of_int8():
    a, b = ints((16, 128), -128, 128, torch.int8), ints((128, 16), -128, 128, torch.int8, 1)
    a[0], b[:, 0] = -128, -128
    check("tl.dot(a, b)", product(a, b), a=a, b=b)


@pytest.mark.parametrize("dtype", [torch.float16, torch.float64])
@pytest.mark.parametrize("batch, m, n, k, num_warps", [(2, 32, 16, 16, 8), (16, 4, 4, 16, 2), (4, 16, 8, 2, 4)])
def test_batches_fewer_and_more_than_the_warps(batch, m, n, k, num_warps, dtype):
    a, b = factor((batch, m, k), dtype), factor((n, batch, k), dtype, 1)
    options = {"num_warps": num_warps}
    check("tl.dot(a, b.permute(1, 2, 0))", product(a, b.permute(1, 2, 0)), a=a, b=b, options=options)


@pytest.mark.parametrize("target", ["sm_80", "sm_90"], indirect=True)
def test_a_large_tile(target):
    a, b = factor((128, 64), torch.float16), factor((64, 256), torch.float16, 1)
    check("tl.dot(a, b).to(tl.float16)", product(a, b).half(), a=a, b=b, options={"num_warps": 8})


@pytest.mark.parametrize("dtype", [torch.float16, torch.float32, torch.int8])
@pytest.mark.parametrize("m, num_warps", [(16, 4), (64, 4)])
@pytest.mark.parametrize("chain", ["dot(p, v)", "dot(v.T, p.T)", "dot(p.T, p)"])
def test_a_result_as_a_factor_of_the_next_dot(chain, m, num_warps, dtype):
    q, k, v = ints((m, 32), -1, 2, dtype), ints((32, 32), -1, 2, dtype, 1), factor((32, 32), dtype, 2)
    want = eval(chain, {"dot": product, "p": product(q, k).to(dtype), "v": v})
    expression = "tl." + chain.replace("p", "tl.dot(q, k).to(v.dtype)")
    check(expression, want, q=q, k=k, v=v, options={"num_warps": num_warps})


def test_a_tf32_result_is_the_next_factor_where_it_lies():
    a, b = factor((64, 32), torch.float32), ints((32, 32), -1, 2, torch.float32, 1)
    text = check("tl.dot(tl.dot(a, b) + 1, b)", (a @ b + 1) @ b, a=a, b=b, options={"arch": "sm80"}).asm["ttgir"]
    (_, result), (factor_type, _) = re.findall(r"tt\.dot .* : (tensor<.*?>) \* .* -> (tensor<.*?>)", text)
    assert factor_type == result


@pytest.mark.parametrize("m, n, num_warps", [(8, 4, 2), (32, 64, 8)])
def test_reductions_and_scans_of_a_result(m, n, num_warps):
    a, b = factor((m, 16), torch.float16), factor((16, n), torch.float16, 1)
    c = product(a, b)
    expression = "tl.sum(C, 0), C - tl.max(C, 1)[:, None], tl.cumsum(C, 0), tl.cumsum(C, 1, reverse=True)"
    wanted = c.sum(0), c - c.amax(1, keepdim=True), c.cumsum(0), c.flip(1).cumsum(1).flip(1)
    check(expression.replace("C", "tl.dot(a, b)"), *wanted, a=a, b=b, options={"num_warps": num_warps})


def test_factors_that_are_computed_or_broadcast():
    v, b = factor(32, torch.float16), factor((32, 32), torch.float16, 1)
    lower = "(tl.arange(0, 32)[:, None] >= tl.arange(0, 32)[None, :]).to(tl.float16)"
    expression = f"tl.dot({lower}, b), tl.dot(v[None, :].broadcast_to(16, 32), b * v[:, None])"
    check(expression, b.float().cumsum(0), product(v.expand(16, 32), b * v[:, None]), v=v, b=b)


@triton.jit
def power(X, Out, exponent, N: tl.constexpr):
    x = tl.load(X + offsets((N, N)))
    result = x
    for _ in range(1, exponent):
        result = tl.dot(x, result).to(tl.float16)
    tl.store(Out + offsets((N, N)), result)


def test_a_factor_that_a_loop_carries():
    x = torch.eye(32).roll(3, 0).half() + torch.eye(32).flip(0).half()
    for exponent in 1, 6:
        power[(1,)](dev(x), out := blank((32, 32), torch.float16), exponent, 32)
        same(out, torch.linalg.matrix_power(x.double(), exponent))


@triton.jit
def multiply(A, B, Out, TRANSPOSED: tl.constexpr):
    a, b = tl.load(A + offsets((64, 64))), tl.load(B + offsets((64, 64)))
    tl.store(Out + offsets((64, 64)), tl.dot(a, b.T if TRANSPOSED else b))


@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize("dtype", [torch.float16, torch.float32, torch.int8])
@pytest.mark.parametrize("arch", ["sm_80", "sm_90"])
def test_factors_reach_the_tensor_cores_without_bank_conflicts(dtype, transposed, arch, simulate, request):
    simulate(arch)
    if (arch, dtype, transposed) == ("sm_90", torch.int8, False):
        reason = "a thread transposes pairs of bytes, whose 64-byte rows share banks in the layout that wgmma reads"
        request.applymarker(pytest.mark.xfail(reason=reason, strict=True))
    a, b = factor((64, 64), dtype), factor((64, 64), dtype, 1)
    want = product(a, b.T if transposed else b)
    counters = counted(multiply, (1,), a, b, out := torch.zeros_like(want), transposed)
    same(out, want)
    assert counters.shared_wavefronts == counters.ideal_shared_wavefronts
