"""Mathematical functions, libdevice, inline assembly, random numbers and matrix products."""

import numpy as np
import pytest
import torch

import triton
import triton.language as tl
from language.harness import check, ints, kernel_of, normal
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource
from triton.language.extra import libdevice
from triton.tools.mxfp import MXFP4Tensor, MXScaleTensor


@pytest.mark.parametrize("dtype, tolerance", [(torch.float32, 1e-5), (torch.float64, 1e-7)])
def test_math(dtype, tolerance):
    names = "exp exp2 log log2 cos sin erf floor ceil sqrt rsqrt sigmoid abs".split()
    x, y = normal(64, dtype).abs() + 0.01, normal(64, dtype, seed=1)
    check(
        f"*[getattr(tl, name)(x) for name in {names}], tl.fma(x, y, 2), tl.fdiv(y, x)",
        *(getattr(torch, name)(x) for name in names),
        *(x * y + 2, y / x),
        x=x,
        y=y,
        tolerance=tolerance,
    )


def test_correctly_rounded_math():
    x, y = normal(256).abs().numpy(), normal(256, seed=1).numpy()
    check("tl.sqrt_rn(x), tl.div_rn(x, y), tl.fdiv(x, y, ieee_rounding=True)", np.sqrt(x), x / y, x / y, x=x, y=y)


@pytest.mark.parametrize("dtype, bits", [("uint32", 32), ("uint64", 64)])
def test_umulhi(dtype, bits):
    x, y = np.random.default_rng(0).integers(0, 2**bits, (2, 32), dtype=dtype)
    check("tl.umulhi(x, y)", (x.astype(object) * y.astype(object) >> bits).astype(dtype), x=x, y=y)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_libdevice(dtype):
    names = "tanh asin erfinv log1p expm1 lgamma trunc isnan".split()
    x, n = normal(32, dtype).tanh(), ints(32, 0, 5)
    check(
        f"*[getattr(libdevice, name)(x) for name in {names}], libdevice.pow(x, n), libdevice.pow(x + 1, 0.5), "
        "libdevice.ldexp(x, 3), libdevice.llrint(x * 9), libdevice.popc(n)",
        *(getattr(torch, name)(x) for name in names),
        *(x**n, (x + 1).sqrt(), x * 8, (x * 9).round().long(), np.bitwise_count(n.numpy()).astype("int32")),
        x=x,
        n=n,
        tolerance=1e-5,
    )


def test_every_libdevice_function_links():
    from triton.language.extra.cuda.libdevice import _table

    calls = [
        f"tl.store(out, libdevice.{name}({', '.join(f'x.to({element!r})' for element in key)}), mask=x > {index})"
        for index, name in enumerate(dir(libdevice))
        for key in _table()[name]
    ]
    source = ASTSource(kernel_of("out, x", "\n".join(calls)), {"out": "*fp32", "x": "i32"})
    ptx = triton.compile(source, target=GPUTarget("cuda", 80, 32), options={"num_warps": 1}).asm["ptx"]
    assert len(calls) > 300 and ".extern .func" not in ptx


def test_inline_assembly():
    x, y = ints(512, 0, 99), ints(512, 0, 99, seed=1)
    bytes = x.to(torch.uint8)
    check(
        '*tl.inline_asm_elementwise("{ .reg .s32 t; sub.s32 t, $2, $3; add.s32 $1, $2, $3; mov.s32 $0, t; }", '
        '"=r,=r,r,r", [x, y], (tl.int32, tl.int32), True, 1), '
        'tl.inline_asm_elementwise("xor.b32 $0, $1, 0x0f0f0f0f;", "=r,r", [bytes], tl.uint8, True, 4)',
        *(x - y, x + y, bytes ^ 15),
        x=x,
        y=y,
        bytes=bytes,
    )


def test_philox4x32_known_answers():
    # From the Random123 distribution's `kat_vectors`.
    counter = np.array([[0, 0x243F6A88], [0, 0x85A308D3], [0, 0x13198A2E], [0, 0x03707344]], "uint32")
    seed = np.array([0, 0x299F31D0_A4093822], "uint64")
    wanted = [[0x6627E8D5, 0xD16CFE09], [0xE169C58D, 0x94FDCCEB], [0xBC57AC4C, 0x5001E420], [0x9B00DBD8, 0x24126EA1]]
    operands = dict(zip("abcd", counter, strict=True))
    check("tl.philox(seed, a, b, c, d)", *np.array(wanted, "uint32"), seed=seed, options={"debug": True}, **operands)


def test_philox4x64_matches_numpy():
    words = np.random.Philox(key=12345).random_raw(32).reshape(8, 4)
    check("tl.philox(12345, c, c * 0, c * 0, c * 0)", *words.T.copy(), c=np.arange(1, 9, dtype="uint64"))


def test_random_streams_derive_from_philox():
    offset = np.arange(64, dtype="int64") + 2**32 - 32
    same_words = "[a == b for a, b in zip(tl.randint4x(7, at), tl.philox(7, at.to(tl.uint32), at >> 32, 0, 0))]"
    check(same_words, *[np.ones(64, bool)] * 4, at=offset)
    words = np.array([0, 1, 2**31 - 1, 2**31, 2**32 - 1, 2**30, 5 << 28, 15 << 28], "uint32")
    magnitude = np.minimum(words, ~words).astype("float32")
    check("tl.uint_to_uniform_float(w)", magnitude * np.nextafter(np.float32(2**-31), np.float32(0)), w=words)


def test_random_distributions():
    @triton.jit
    def moments(x):
        return tl.sum(x) / x.numel, tl.sum(x * x) / x.numel

    check(
        "*moments(tl.rand(3, at)), *moments(tl.randn(3, at)), *moments(tl.randn4x(3, at)[3])",
        *torch.tensor([1 / 2, 1 / 3, 0, 1, 0, 1]),
        at=np.arange(4096, dtype="int32"),
        moments=moments,
        tolerance=0.04,
        options={"num_warps": 16},
    )


@pytest.mark.parametrize(
    "dtype, result",
    [
        (torch.float16, torch.float32),
        (torch.float16, torch.float16),
        (torch.bfloat16, torch.float32),
        (torch.float32, torch.float32),
        (torch.float64, torch.float64),
        (torch.int8, torch.int32),
        (torch.float8_e4m3fn, torch.float32),
        (torch.float8_e5m2, torch.float32),
    ],
)
@pytest.mark.parametrize("batch, m, n, k", [((), 32, 16, 64), ((), 1, 4, 2), ((2, 2), 16, 16, 32)])
def test_dot(dtype, result, batch, m, n, k):
    a, b, c = (
        ints((*batch, m, k), -4, 5, dtype),
        ints((*batch, k, n), -4, 5, dtype, 1),
        ints((*batch, m, n), 0, 9, result),
    )
    check("tl.dot(a, b, c, out_dtype=c.dtype)", (a.double() @ b.double() + c).to(result), a=a, b=b, c=c)


@pytest.mark.parametrize(
    "options, tolerance",
    [
        ("", 2e-2),
        ("allow_tf32=False", 1e-5),
        ("input_precision='tf32x3'", 3e-5),
        ("input_precision='bf16x3'", 3e-4),
        ("input_precision='bf16x6'", 3e-5),
    ],
)
def test_dot_precision(options, tolerance):
    a, b = normal((16, 32)), normal((32, 16), seed=1)
    check(f"tl.dot(a, b, {options})", (a.double() @ b.double()).float(), a=a, b=b, tolerance=tolerance)


@pytest.mark.parametrize("k_pack", [True, False])
@pytest.mark.parametrize("format, dtype", [("e4m3", torch.float8_e4m3fn), ("fp16", torch.float16)])
def test_dot_scaled(format, dtype, k_pack):
    codes, b = ints((16, 64), 0, 16, torch.uint8), ints((64, 16), -4, 5, dtype, seed=1)
    a = torch.tensor([0, 0.5, 1, 1.5, 2, 3, 4, 6])[codes.long() % 8] * (1 - codes // 8 * 2.0)
    packed = codes[:, ::2] | codes[:, 1::2] << 4 if k_pack else codes[::2] | codes[1::2] << 4
    sa, sb = (ints((16, 2), 124, 130, torch.uint8, seed) for seed in (2, 3))
    sa[3, 1] = 255
    factors = [torch.where(s == 255, torch.nan, 2.0 ** (s - 127.0)).repeat_interleave(32, 1) for s in (sa, sb)]
    check(
        "tl.dot_scaled(a, sa, 'e2m1', b, sb, format, lhs_k_pack=k_pack)",
        (a * factors[0]) @ (b.float() * factors[1].T),
        **{"a": packed, "b": b, "sa": sa, "sb": sb, "format": format, "k_pack": k_pack},
    )


def test_host_microscaling_tensors():
    fp4 = MXFP4Tensor(torch.tensor([[0.25, 0.75, -2.5], [5.0, 9.0, -0.3]]))
    assert fp4.to(torch.float32).tolist() == [[0, 1, -2], [4, 6, -0.5]]
    assert fp4.to_packed_tensor(1).tolist() == [[0x20, 0x0C], [0x76, 0x09]]
    assert fp4.unpack_packed_tensor(fp4.to_packed_tensor(1), 1, (2, 3)).equal(fp4.data)
    assert MXScaleTensor(torch.tensor([1.0, 0.3, 0.0])).data.tolist() == [127, 125, 255]
