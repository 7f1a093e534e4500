"""Products that are rounded once for all their uses, and conversions that skip the conversion unit."""

import pytest
import torch

from language.harness import blank, check, dev, kernel_of, normal, same

START = "r = tl.arange(0, 256)\nx, s = tl.load(X + r), tl.load(S)\n"
BELOW_THE_PEAK = {
    "named": "z = x * s\nd = z - tl.max(z).to(z.dtype)",
    "written twice": "d = x * s - tl.max(s * x).to(x.dtype)",
    "negated": "z = -(x * -s)\nd = z - tl.max(z).to(z.dtype)",
    "reshaped": "z = (x * s)[None, :]\nd = tl.ravel(z - tl.max(z).to(z.dtype))",
    "in a branch": "peak = x\nif s > 0:\n  peak = tl.zeros_like(x) + tl.max(x * s).to(x.dtype)\nd = x * s - peak",
}


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32, torch.float64])
@pytest.mark.parametrize("name", BELOW_THE_PEAK)
def test_a_product_with_several_uses_is_rounded(name, dtype):
    x, scale = normal(256, dtype) * 30, torch.tensor([101.3], dtype=dtype)
    kernel = kernel_of("X, S, Out", f"{START}{BELOW_THE_PEAK[name]}\ntl.store(Out + r, d)")
    for num_warps in 1, 8:
        kernel[(1,)](dev(x), dev(scale), out := blank((256,), dtype), num_warps=num_warps)
        same(out, x * scale - (x * scale).max())


def test_a_product_with_one_use_is_fused():
    x = torch.full((64,), 1 + 2.0**-20)
    check("x * x - y", torch.full((64,), 2.0**-40), x=x, y=x * x)


@pytest.mark.parametrize("target", [torch.float16, torch.bfloat16, torch.float32])
@pytest.mark.parametrize("source", [torch.int8, torch.uint8])
def test_every_byte_becomes_a_float(source, target):
    x = (torch.arange(2048) * 37 // 8).to(source)
    assert len(x.unique()) == 256
    compiled = check(f"x.to(tl.{str(target).removeprefix('torch.')})", x.to(target), x=x)
    assert "I2F" not in compiled.asm["sass"]
