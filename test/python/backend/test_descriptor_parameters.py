"""A host descriptor takes what PyTorch's C++ wrapper and AOTInductor pass: a tensor map, r `i32` and r `i64`."""

import re
import subprocess

import pytest
import torch

import sass_checks
import triton
import triton.language as tl
from backend.machine import build
from triton._C import libruntime
from triton.compiling.code import disassemble
from triton.targets import toolkit
from triton.tools.tensor_descriptor import TensorDescriptor


@pytest.fixture(autouse=True)
def has_tensor_maps(device, simulate):
    if device == "cpu":
        simulate("sm_90")
    elif torch.cuda.get_device_capability() < (9, 0):
        pytest.skip("the GPU has no tensor maps")


@triton.jit
def plain(source, target, row):
    target.store([row, 0], source.load([row, 0]) + 1)


@triton.jit
def read_and_written(source, target, row):
    target.store([row, 0], source.load([row, 0]))
    target.store([row, 0], target.load([row, 0]) + 1)


@triton.jit
def beside_a_barrier(source, target, row):
    block = source.load([row, 0])
    tl.debug_barrier()
    target.store([row, 0], block + 1)


@triton.jit
def through_a_branch(source, target, row):
    if row < 0:
        source, target = target, source
    target.store([row, 0], source.load([row, 0]) + 1)


def launch_as_pytorch_does(compiled, tensors, block, row):
    """Its maps have an unsigned type and a swizzle by the row's bytes, and it passes the block's sizes as the shape."""
    active, slots, args = triton.runtime.driver.active, [], []
    for tensor in tensors:
        swizzle = (32, 64, 128).index(4 * block[1]) + 1
        args += [(tensor, 2, tensor.shape[::-1], [4 * tensor.stride(0)], block[::-1], swizzle, 0), *block]
        args += tensor.stride()
        slots += [("descriptor", kind) for kind in ("tensormap", "i32", "i32", "i64", "i64")]
    device, asm = active.open_device(active.get_current_device()), compiled.asm
    function = device.load(compiled.name, asm["ptx"], asm["cubin"], 128, compiled.metadata.shared, False, False)
    run = libruntime.make_launcher(device, function, [*slots, ("row", "i32")], None, None)
    run(1, 1, 1, 0, None, None, None, None, None, *args, row)


@pytest.mark.parametrize("block", [[16, 32], [4, 16], [8, 8]], ids=str)
@pytest.mark.parametrize("kernel", [plain, read_and_written, beside_a_barrier, through_a_branch], ids=repr)
def test_with_pytorchs_parameters(kernel, block, device):
    source, target = torch.randn(35, 40, device=device), torch.zeros(35, 48, device=device)
    rows, columns = 32 + block[0] // 8 + 1, block[1] - 4
    capability = triton.runtime.driver.active.get_current_target().arch
    compiled = build(kernel, capability, dict.fromkeys(("source", "target"), f"tensordesc<fp32{block}>"), {})
    declared = re.findall(r"\.param (?:\.align \d+ )?\.[ub](\d+)", compiled.asm["ptx"].partition(")")[0])
    assert declared == 2 * ["8", "32", "32", "64", "64"] + ["32"]
    want = torch.zeros_like(target)
    for row in (16, 32):
        launch_as_pytorch_does(compiled, (source[:rows, :columns], target[:rows, :columns]), block, row)
        inside = slice(row, min(rows, row + block[0])), slice(columns)
        want[inside] = source[inside] + 1
    assert torch.equal(target, want)


@pytest.mark.parametrize("is_known", [True, False])
@pytest.mark.parametrize("padding", ["zero", "nan"])
@pytest.mark.parametrize("shape", [(5,), (3, 1, 2, 3, 5)], ids=str)
def test_sizes_and_padding_are_read_from_the_map(shape, padding, is_known, device):
    @triton.jit
    def kernel(blocks, out, STARTS: tl.constexpr):
        tl.debug_barrier()
        block = tl.ravel(blocks.load(STARTS))
        tl.store(out + tl.arange(0, block.numel), block)

    block = [triton.next_power_of_2(size + 1) for size in shape]
    whole, inside = torch.randn(block, device=device), tuple(map(slice, shape))
    args = TensorDescriptor.from_tensor(whole[inside], block, padding), (out := torch.empty_like(whole))
    if is_known:
        kernel[(1,)](*args, (0,) * len(shape))
    else:
        types = {"blocks": f"tensordesc<fp32{block}>", "out": "*fp32"}
        capability = triton.runtime.driver.active.get_current_target().arch
        build(kernel, capability, types, {"STARTS": (0,) * len(shape)})[(1,)](*args)
    want = torch.full_like(whole, torch.nan if padding == "nan" else 0)
    want[inside] = whole[inside]
    torch.testing.assert_close(out, want, rtol=0, atol=0, equal_nan=True)


@pytest.mark.parametrize("capability", [90, 100, 120])
@pytest.mark.parametrize(
    "edit, signs",
    [
        ("global_address.global.b1024.b64 [map], 0x1234560", [r"STG.E.64 desc\[\w+\]\[R\d+\.64\]", "0x1234560"]),
        ("global_dim.global.b1024.b32 [map], 0, 0x777", [r"STG.E .*\+0x20\]", "0x776"]),
        ("global_dim.global.b1024.b32 [map], 4, 0x777", [r"STG.E .*\+0x30\]", "0x776"]),
        ("fill_mode.global.b1024.b32 [map], 1", [r"STG.E .*\+0x8\]", "0x8000"]),
    ],
    ids=["address", "first size", "last size", "fill"],
)
def test_ptxas_puts_the_fields_where_kernels_read_them(edit, signs, capability, tmp_path):
    (tmp_path / "edit.ptx").write_text(
        f".version 8.7\n.target sm_{capability}a\n.address_size 64\n.entry edit(.param .u64 place) {{\n"
        f".reg .b64 map; ld.param.u64 map, [place]; tensormap.replace.tile.{edit}; ret; }}"
    )
    subprocess.run(
        [toolkit.ptxas(), f"-arch=sm_{capability}a", "edit.ptx", "-o", "edit.cubin"], cwd=tmp_path, check=True
    )
    code = "\n".join(map(str, sass_checks.parse(disassemble((tmp_path / "edit.cubin").read_bytes()))[0]))
    # The newest `ptxas` clears one flag along with the address, in a word that it reads back.
    clears_flag = "address" in edit and re.search(r"LOP3.*0x200000, RZ.*\n.*STG.E .*\+0x8\]", code) is not None
    assert code.count("STG") == 1 + clears_flag, code
    assert re.search(signs[0], code) and (signs[1] in code or "HFMA2" in code), code
