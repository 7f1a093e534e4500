"""The GPUs after Hopper get all of sm_90 but `wgmma`, with their own `.target` and sizes."""

import pytest
import torch

import triton
import triton.language as tl
from backend.machine import build
from triton.installation import programs
from triton.targets import toolkit
from workloads import cases
from workloads.case import Tensors

BOTH = pytest.mark.parametrize("capability", [100, 120])


@triton.jit
def scatter_add(x, out):
    at = tl.arange(0, 1024)
    tl.atomic_add(out + at, tl.load(x + at), sem="relaxed")


@pytest.mark.parametrize("capability", [100, 103, 110, 120, 121])
@pytest.mark.parametrize("options", [{}, {"ptx_version": 84}, {"arch": "sm90", "num_ctas": 2}], ids=str)
def test_each_has_its_own_target_and_bf16_atomics(capability, options):
    if capability == 110 and programs.release(toolkit.ptxas()) < (13,):
        pytest.skip("sm_110 came with CUDA 13")
    compiled = build(scatter_add, capability, {"x": "*bf16", "out": "*bf16"}, {}, **options)
    assert f".target sm_{capability}a" in compiled.asm["ptx"] and ".cas." not in compiled.asm["ptx"]


@triton.jit
def apply(x, out, ASM: tl.constexpr):
    at = tl.arange(0, 256)
    tl.store(out + at, tl.inline_asm_elementwise(ASM, "=r,r", [tl.load(x + at)], tl.bfloat16, True, 2))


@BOTH
def test_inline_assembly_from_sm_90(capability, simulate):
    simulate(f"sm_{capability}")
    x = torch.linspace(-3, 3, 256).bfloat16()
    apply[(1,)](x, out := torch.empty_like(x), "tanh.approx.bf16x2 $0, $1;")
    torch.testing.assert_close(out, x.tanh())


@BOTH
@pytest.mark.parametrize(
    "text",
    [
        "{ .reg .b8 b; .reg .f32 f; mov.b32 f, $1; cvt.rn.satfinite.e2m1x2.f32 b, f, f; mov.b32 $0, {b, b, b, b}; }",
        "{ .reg .b64 w; mov.b64 w, {$1, $1}; add.f32x2 w, w, w; mov.b64 {$0, _}, w; }",
        "{ .reg .b16 h; cvt.rz.ue8m0x2.bf16x2 h, $1; mov.b32 $0, {h, h}; }",
    ],
    ids=["fp4", "f32x2", "ue8m0"],
)
def test_what_the_card_has_assembles_and_what_the_simulator_lacks_is_named(text, capability, simulate):
    simulate(f"sm_{capability}")
    x = torch.ones(256).bfloat16()
    assert apply.warmup(x, x, text, grid=(1,)).asm["cubin"]
    with pytest.raises(triton.sim.PtxError, match="line.*(e2m1x2|f32x2|ue8m0x2)"):
        apply[(1,)](x, x, text)


@BOTH
@pytest.mark.parametrize("name", ["layernorm", "cross_entropy", "matmul", "attention", "matmul_descriptor"])
def test_workloads(name, capability, simulate):
    simulate(f"sm_{capability}")
    case = (cases.EVERYDAY | cases.MODELS)[name](Tensors("cpu"), 1)
    compiled = case.launch()
    assert case.error() <= case.tolerance and "wgmma" not in compiled.asm["ptx"]
    if name == "matmul_descriptor":
        assert "UTMALDG" in compiled.asm["sass"] and "CALL" not in compiled.asm["sass"]


def test_an_rtx_5090_multiplies_fp8_as_a_4090_does():
    @triton.jit
    def product(a, b, c):
        at = tl.arange(0, 64)[:, None] * 64 + tl.arange(0, 64)[None, :]
        tl.store(c + at, tl.dot(tl.load(a + at), tl.load(b + at)))

    assert "QMMA" in build(product, 120, {"a": "*fp8e4nv", "b": "*fp8e4nv", "c": "*fp32"}, {}).asm["sass"]


@pytest.mark.parametrize("capability, kilobytes", [(100, 227), (103, 227), (120, 99), (121, 99)])
def test_shared_memory_is_the_cards(capability, kilobytes, simulate):
    simulate(f"sm_{capability}")
    assert triton.runtime.driver.active.get_device_properties(0)["max_shared_mem"] == kilobytes * 1024
    case = cases.matmul(Tensors("cpu"), 128, 128, 256, torch.float16, (128, 128, 64))
    case.options["num_stages"] = 4
    assert case.launch().metadata.shared <= kilobytes * 1024 and case.error() <= case.tolerance
