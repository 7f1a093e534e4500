"""Tiles whose sizes are no powers of two, and slices. The fuzzer `sizes` combines them with everything else."""

import re

import numpy as np
import pytest
import torch

import triton
from backend.machine import counted, scan_affine
from language.harness import blank, check, dev, ints, kernel_of, normal, same
from triton.tools.tensor_descriptor import TensorDescriptor


@pytest.fixture(autouse=True)
def every_check():
    with triton.knobs.simulator.scope():
        triton.knobs.simulator.checks = "all"
        yield


@pytest.mark.parametrize("shape, axis", [((96,), 0), ((1000,), 0), ((5, 7), 0), ((5, 300), 1), ((3, 6, 10), 1)])
def test_reductions_and_scans(shape, axis):
    x = ints(shape, -90, -1, torch.float32)
    wanted = x.sum(axis), x.amax(axis), x.argmax(axis).int(), x.cumsum(axis), x.flip(axis).cumsum(axis).flip(axis)
    check("x.sum(a), x.max(a), x.argmax(a), x.cumsum(a), x.cumsum(a, reverse=True)", *wanted, x=x, a=axis)
    check("tl.softmax(x, a)", x.softmax(axis), x=x, a=axis, tolerance=1e-5)


def test_identities_change_no_special_value():
    zeros, nans = torch.full((3,), -0.0), torch.full((3,), torch.nan)
    check("1 / tl.sum(z), tl.max(n), tl.argmax(n, 0)", -torch.inf, torch.nan, np.int32(0), z=zeros, n=nans)


@triton.jit
def compose(m0, c0, m1, c1):
    return m0 * m1, c0 * m1 + c1


@pytest.mark.parametrize("reverse", [False, True])
def test_a_combiner_with_no_identity(reverse):
    m, c = ints((3, 100), -9, 9) | 1, ints((3, 100), -9, 9, seed=1)
    wanted = scan_affine(m, c, 1, reverse)
    check("tl.associative_scan((m, c), 1, f, r)", *(x.copy() for x in wanted), m=m, c=c, f=compose, r=reverse)


@triton.jit
def add_positives(a, b):
    assert (a > 0) & (b > 0)
    return a + b


@triton.jit
def halve_until_odd(x):
    while x % 2 == 0:
        x //= 2
    return x


def test_functions_of_elements_see_no_padding():
    x = ints((3, 50), 1, 99)
    options = {"debug": True, "sanitize_overflow": False}
    wanted = x.sum(1).int(), x.cumsum(0).int()
    check("tl.reduce(x, 1, f), tl.associative_scan(x, 0, f)", *wanted, x=x, f=add_positives, options=options)
    check("tl.map_elementwise(f, x), 1000 // x", x // (x & -x), 1000 // x, x=x, f=halve_until_odd)


def test_asserts_and_prints_see_no_padding(simulator, capfd):
    kernel = kernel_of("n", "i = tl.arange(0, 3)[:, None] * 5 + tl.arange(0, 5)\nassert i < n\nprint('i', i)")
    kernel[(1,)](15, debug=True)
    assert sorted(map(int, re.findall(r"(?m)i: (\d+)$", capfd.readouterr().out))) == list(range(15))
    with pytest.raises(triton.sim.KernelFault, match="assert"):
        kernel[(1,)](14, debug=True)


@pytest.mark.parametrize(
    "write",
    [
        "tl.store(x + i, 5)",
        "tl.atomic_add(x + i, 5)",
        "tl.atomic_cas(x + i, i * 0, i * 0 + 5)",
        "tl.inline_asm_elementwise('st.global.b32 [$1], 5; mov.b32 $0, 0;', '=r,l', [x + i], tl.int32, False, 1)",
    ],
)
def test_padding_is_not_written(write):
    x = dev(torch.zeros(256, dtype=torch.int32))
    kernel_of("x", f"i = tl.arange(0, 200)\n{write}")[(1,)](x)
    same(x, (torch.arange(256) < 200) * 5)


@pytest.mark.parametrize("dtype", [torch.float16, torch.float32, torch.int8], ids=str)
@pytest.mark.parametrize("m, n, k", [(3, 5, 7), (48, 80, 96), (64, 96, 80), (192, 24, 40)])
def test_dot(m, n, k, dtype):
    a, b = ints((m, k), -3, 4, dtype), ints((k, n), -3, 4, dtype, seed=1)
    total = torch.int32 if dtype is torch.int8 else torch.float32
    check("tl.dot(a + 1, b - 1)", (a + 1).to(total) @ (b - 1).to(total), a=a, b=b)


def test_dot_with_a_vector():
    a, u, v = (ints(shape, -3, 4, torch.float16) for shape in [(24, 96), (24,), (96,)])
    wanted = a.float() @ v.float(), u.float() @ a.float(), v.float() @ v.float()
    check("tl.dot(a, v), u @ a, tl.dot(v, v)", *wanted, a=a, u=u, v=v)


@pytest.mark.parametrize("before, after", [((96,), (2, 48)), ((96,), (3, 32)), ((6, 10), (4, 15)), ((5, 7, 3), (105,))])
def test_reshape(before, after):
    x = ints(before, 0, 999)
    check("x.reshape(shape)", x.reshape(after), x=x, shape=after)


@pytest.mark.parametrize(
    "index",
    [":6", "1:, ::2", "-1, 2", "::-1", "..., 48:", "3, None, 5:90:7", ":, 95", "-99:99, 64:32:-3", "i", ":, -i"],
)
def test_slices(index):
    x, i = ints((12, 96), 0, 999).numpy(), np.array(5, np.int32)
    check(f"x[{index}]", np.array(eval(f"x[{index}]")), x=x, i=i)


def test_cat_of_different_sizes():
    a, b = normal((3, 48)), normal((3, 7), seed=1)
    check("tl.cat(a, b, dim=1), tl.cat(b, b[:1])", torch.cat([a, b], 1), torch.cat([b, b[:1]]), a=a, b=b)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.int32, torch.int64], ids=str)
@pytest.mark.parametrize("descending", [False, True])
def test_orders(dtype, descending):
    x = ints((3, 50), -9, 9, dtype) * (2**33 + 1 if dtype.itemsize == 8 else 1)
    x[0, :3] = torch.tensor([torch.nan, -0.0, 0.0]) if dtype.is_floating_point else torch.iinfo(dtype).max
    values, places = x.sort(dim=1, descending=descending, stable=True)
    check("x.sort(descending=d), x.argsort(descending=d)", values, places.int(), x=x, d=descending)
    check("tl.topk(x, 5, descending=d, return_indices=True)", values[:, :5], places[:, :5].int(), x=x, d=descending)


def test_block_pointers_and_descriptors():
    x, y = normal((20, 96)), blank((20, 96), torch.float32)
    body = """
        block = tl.load(tl.make_block_ptr(x, (20, 96), (96, 1), (10, 48), (12, 40), (1, 0)), boundary_check=(0,))
        y.store([10, 48], block + given.load([0, 0]))
    """
    kernel_of("x, given, y", body)[(1,)](dev(x), *(TensorDescriptor.from_tensor(t, [12, 40]) for t in (dev(x), y)))
    wanted = blank((20, 96), torch.float32)
    wanted[10:, 48:88] = x[10:, 48:88] + x[:10, :40]
    same(y, wanted)


def test_a_slice_of_registers_moves_no_data(simulator):
    body = """
        row = tl.arange(0, 64)[:, None]
        tile = tl.load(x + row * 128 + tl.arange(0, 128))
        tl.store(out + row * 64 + tl.arange(0, 64), tile[:, :64] * tile[:, 64:] + tile[:, :64])
    """
    x, out = ints((64, 128), -9, 9), torch.empty(64, 64, dtype=torch.int32)
    kernel = kernel_of("x, out", body)
    assert counted(kernel, (1,), x, out).shared_wavefronts == 0 and "shfl" not in kernel[(1,)](x, out).asm["ptx"]
    same(out, x[:, :64] * x[:, 64:] + x[:, :64])


def test_stores_of_two_shapes_keep_their_order_when_padded_to_one():
    body = "i, j = tl.arange(0, 1536), tl.arange(0, 1298); tl.store(x + 1535 - i, i); tl.store(x + 1 + j, -j)"
    kernel_of("x", body)[(1,)](x := blank(1536))
    wanted = torch.arange(1535, -1, -1)
    wanted[1:1299] = -torch.arange(1298)
    same(x, wanted)
