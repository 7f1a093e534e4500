"""Warp roles, tensor copies from plain pointers, clusters and overlapped products, as `docs/schedules.md` has them."""

import re

import pytest
import torch
from torch.nn.attention.flex_attention import create_block_mask, flex_attention

import sass_checks
import triton
import triton.language as tl
from language.harness import blank, dev, ints, kernel_of, same
from triton.compiling import native
from workloads.kernels import attention, matmul

pytestmark = pytest.mark.usefixtures("hopper")


def check_machine_code(compiled, has_roles=True):
    """Gives its instructions and labels."""
    sass = compiled.asm["sass"]
    assert all((name in sass) == has_roles for name in ("UTMALDG", "USETMAXREG")), compiled.metadata.remarks
    assert "HGMMA" in sass and not re.search(r"\b(STL|LDL)\b", sass) and sass_checks.faults(sass) == []
    # A wgmma that `ptxas` has serialised ends a group of its own.
    assert len(re.findall(r"GMMA.*gsb0", sass)) == compiled.asm["ptx"].count("wgmma.commit_group")
    return sass_checks.parse(sass)


def multiply(m, n, k, tile=(128, 128, 64), **options):
    a, b, c = ints((m, k), -2, 3, torch.float16), ints((k, n), -2, 3, torch.float16, 1), blank((m, n), torch.float16)
    grid = triton.cdiv(n, tile[1]), triton.cdiv(m, tile[0])
    compiled = matmul[grid](dev(a), dev(b), c, m, n, k, *tile, **options)
    same(c, a.float() @ b.float())
    return compiled


@pytest.mark.parametrize("tile, warps", [((64, 128, 32), 4), ((128, 128, 64), 4), ((128, 256, 64), 8)])
def test_matmul_through_pointers(tile, warps):
    compiled = multiply(200, 496, 336, tile, num_warps=warps, auto_schedule=True)
    code, labels = check_machine_code(compiled)
    products = [at for at, each in enumerate(code) if "GMMA" in each.opcode]
    targets = {at: labels[re.search(r"\.L\w+", str(each))[0]] for at, each in enumerate(code) if each.opcode == "BRA"}
    end = next(at for at, target in targets.items() if target < products[0] and at > products[-1])
    assert not [each for each in code[targets[end] : end] if re.match("BAR|LDG|UTMA|ST", each.opcode)]


def attend(d, block, **options):
    q, k, v = (torch.randn(1, 384, d, generator=torch.manual_seed(seed)).half() for seed in range(3))
    out = blank(q.shape, q.dtype)
    compiled = attention[(3, 1)](*map(dev, (q, k, v)), out, 384, d**-0.5, d, 128, block, num_warps=8, **options)
    wanted = torch.nn.functional.scaled_dot_product_attention(q.float(), k.float(), v.float(), is_causal=True)
    torch.testing.assert_close(out.cpu().float(), wanted, atol=2e-3, rtol=2e-3)
    return compiled


@pytest.mark.parametrize("has_roles", [False, True])
@pytest.mark.parametrize("d, block", [(64, 64), (128, 128)])
def test_exponentials_run_under_the_second_product(d, block, has_roles):
    compiled = attend(d, block, auto_schedule=has_roles)
    code, _ = check_machine_code(compiled, has_roles)
    first, second, *_ = (at for at, each in enumerate(code) if each.opcode.startswith("WARPGROUP.DEPBAR"))
    exponentials = [at for at, each in enumerate(code) if each.opcode == "MUFU.EX2"]
    assert sum(first < at < second for at in exponentials) >= 0.8 * len(exponentials)
    assert ("bar.arrive" in compiled.asm["ptx"]) == has_roles


@pytest.mark.parametrize("columns", [256, 384])
def test_a_pair_shares_its_operand_where_the_grid_is_even(columns):
    compiled = multiply(100, columns, 208, num_ctas=2)
    assert compiled.metadata.cluster_size == 2 and "multicast::cluster" in compiled.asm["ptx"]


WRAPPED = """
    m, n, k = tl.program_id(0) * 64 + tl.arange(0, 64), tl.arange(0, 64), tl.arange(0, 32)
    total = tl.zeros((64, 64), tl.float32)
    for start in tl.range(0, 96, 32, warp_specialize=True):
        left = tl.load(a + (m % rows)[:, None] * stride + (start + k)[None, :])
        total = tl.dot(left, tl.load(b + (start + k)[:, None] * 64 + n[None, :]), total)
    tl.store(c + m[:, None] * 64 + n[None, :], total{})
"""


@pytest.mark.parametrize("is_masked", [False, True])
@pytest.mark.parametrize("stride", [96, 0])
def test_wrapped_rows_and_strides_that_suit_no_map(is_masked, stride):
    kernel = kernel_of("a, b, c, rows, stride", WRAPPED.format(", m[:, None] < rows" * is_masked))
    a, b = ints((100, 96), -2, 3, torch.float16), ints((96, 64), -2, 3, torch.float16, 1)
    compiled = kernel[(2,)](dev(a), dev(b), c := blank((128, 64), torch.float32), 100, stride)
    wanted = a.as_strided((100, 96), (stride, 1)).float() @ b.float()
    same(c[: 100 if is_masked else 128], wanted if is_masked else wanted.repeat(2, 1)[:128])
    assert ("setmaxnreg" in compiled.asm["ptx"]) == is_masked
    assert is_masked or re.match(r".*:\d+: this loop has no warp roles, as a factor", compiled.metadata.remarks[0])


def test_hints_can_be_turned_off(monkeypatch):
    plain = multiply(128, 256, 128).asm["ptx"]
    monkeypatch.setenv("TRITON_AUTO_SCHEDULE", "0")
    triton.knobs.refresh_knobs()
    assert multiply(128, 256, 128, num_ctas=2).asm["ptx"] == plain and "setmaxnreg" not in plain


@triton.jit
def persistent(a, b, c, tiles, K):
    a = tl.make_tensor_descriptor(a, [tiles * 64, K], [K, 1], [64, 64])
    b = tl.make_tensor_descriptor(b, [K, 64], [64, 1], [64, 64])
    c = tl.make_tensor_descriptor(c, [tiles * 64, 64], [64, 1], [64, 64])
    for tile in tl.range(tl.program_id(0), tiles, tl.num_programs(0), flatten=True, warp_specialize=True):
        total = tl.zeros((64, 64), tl.float32)
        for k in range(0, K, 64):
            total = tl.dot(a.load([tile * 64, k]), b.load([k, 0]), total)
        c.store([tile * 64, 0], total)


def test_a_persistent_loop_keeps_its_ring_and_hides_its_stores():
    triton.set_allocator(lambda size, alignment, stream: blank(size, torch.int8))
    a, b = ints((320, 208), -2, 3, torch.float16), ints((208, 64), -2, 3, torch.float16, 1)
    compiled = persistent[(2,)](dev(a), dev(b), c := blank((320, 64), torch.float32), 5, 208)
    same(c, a.float() @ b.float())
    check_machine_code(compiled)
    assert "mbarrier.inval" not in compiled.asm["ptx"]
    stores = re.findall(r"tensor_store\w*|warpgroup_dot", compiled.asm["ttgir"])
    assert stores == ["warpgroup_dot", "tensor_store_wait", "tensor_store", "tensor_store_wait"]


@pytest.fixture
def templates(device, monkeypatch):
    """The kernels with products that are compiled while Inductor sees an H100."""
    if device != "cpu":
        pytest.skip("Inductor's own choices are timed on a GPU")
    monkeypatch.setenv("TRITON_AUTO_SCHEDULE", "1")
    kernels, real = [], triton.compiler.CompiledKernel.__init__

    def noting(kernel, *args, **kwargs):
        real(kernel, *args, **kwargs)
        kernels.extend([kernel] * ("tt.dot" in kernel.asm["ttir"]))

    monkeypatch.setattr(triton.compiler.CompiledKernel, "__init__", noting)
    with triton.sim.cuda():
        yield kernels
    torch._dynamo.reset()


def test_matmul_template(templates):
    a, b = ints((200, 336), -2, 3, torch.float16).cuda(), ints((336, 496), -2, 3, torch.float16, 1).cuda()
    options = {"max_autotune_gemm": True, "max_autotune_gemm_backends": "TRITON"}
    options |= {"test_configs.autotune_choice_desc_regex": "BLOCK_K=64, BLOCK_M=64, BLOCK_N=64"}
    same(torch.compile(torch.mm, options=options)(a, b), a.float() @ b.float())
    check_machine_code(templates[-1])


def test_flex_attention(templates):
    q, k, v = (torch.randn(1, 1, 300, 64, device="cuda").half() for _ in range(3))
    mask = create_block_mask(lambda b, h, i, j: i >= j, None, None, 300, 300, device="cuda")
    wanted = torch.nn.functional.scaled_dot_product_attention(q.float(), k.float(), v.float(), is_causal=True)
    got = torch.compile(flex_attention)(q, k, v, block_mask=mask)
    torch.testing.assert_close(got.float(), wanted, atol=3e-3, rtol=3e-3)
    check_machine_code(templates[-1])


#: What the compiler is made to write in place of what.
BUGS = {
    "no wait for a full slot": lambda ptx: drop_waits(ptx, producer=False),
    "no wait for an empty slot": lambda ptx: drop_waits(ptx, producer=True),
    "a wrong phase": lambda ptx: re.sub(r"(try_wait\.parity[^;]*\], )%r\d+", r"\g<1>0", ptx),
    "no meeting of the pair": lambda ptx: re.sub(r"barrier\.cluster\.\w+;", "", ptx),
}


def drop_waits(ptx, producer):
    """The producer's waits are those that a tensor copy follows before any other wait."""
    pieces = re.split(r"(mbarrier\.try_wait\.parity[^;]*;)", ptx)
    for at in range(1, len(pieces), 2):
        if ("expect_tx" in pieces[at + 1]) == producer:
            pieces[at] = f"setp.eq.s32 {pieces[at].split()[1]} 0, 0;"
    return "".join(pieces)


@pytest.mark.parametrize("options", [{"auto_schedule": True}, {"num_ctas": 2}], ids=str)
@pytest.mark.parametrize("bug", BUGS)
def test_planted_bugs_are_caught(bug, options, simulate, fresh_cache, monkeypatch, device):
    if device != "cpu" or ("pair" in bug and "num_ctas" not in options):
        pytest.skip("it would hang a GPU, or there is no pair")
    lower = native.lower
    monkeypatch.setattr(native, "lower", lambda *a, **k: (made := lower(*a, **k)) | {"ptx": BUGS[bug](made["ptx"])})
    monkeypatch.setattr(matmul, "device_caches", type(matmul.device_caches)(matmul.device_caches.default_factory))
    with pytest.raises(triton.sim.KernelFault):
        multiply(64, 128, 512, (64, 64, 64), **options)
