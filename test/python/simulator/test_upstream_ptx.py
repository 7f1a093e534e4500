"""What upstream Triton emits is right on a GPU, so it must be right, and clean, in the simulator.

Upstream is the Python named by NEREID_UPSTREAM_PYTHON, or else the copy that `make test` installs.
"""

import os
import re
from pathlib import Path

import pytest
import torch

from contenders import HERE, Contender
from simulator.tensor_maps import tensor_map
from triton import sim
from workloads import cases
from workloads.case import Tensors

KERNELS = str(Path(__file__).with_name("upstream_kernels.py"))
DTYPES = {
    "fp16": torch.float16,
    "bf16": torch.bfloat16,
    "fp32": torch.float32,
    "fp64": torch.float64,
    "fp8e4nv": torch.float8_e4m3fn,
    "fp8e5": torch.float8_e5m2,
    "i8": torch.int8,
    "i32": torch.int32,
}

# Capability, input, output, M, N, K, whether A and B are stored by rows, and the instruction that this must show.
# A row's bytes choose wgmma's swizzle: 32, 64, and 128 from there on.
DOTS = [
    (80, "fp16", "fp16", 32, 16, 32, 1, 1, "m16n8k16.row.col.f16"),
    (80, "bf16", "fp32", 32, 16, 32, 0, 0, "m16n8k16.row.col.f32.bf16"),
    (80, "fp32", "fp32", 32, 16, 16, 1, 0, "m16n8k8.row.col.f32.tf32"),
    (80, "i8", "i32", 32, 16, 64, 1, 0, "m16n8k32.row.col.satfinite.s32.s8"),
    (80, "fp64", "fp64", 16, 16, 16, 1, 1, "row.col.f64"),
    (89, "fp8e4nv", "fp32", 32, 16, 64, 1, 0, "m16n8k32.row.col.f32.e4m3"),
    (90, "fp64", "fp64", 16, 16, 16, 1, 1, "row.col.f64"),
    (90, "fp16", "fp32", 64, 16, 16, 1, 0, "m64n16k16.f32.f16"),
    (90, "fp16", "fp32", 64, 16, 32, 1, 1, "m64n16k16.f32.f16"),
    (90, "fp16", "fp32", 64, 64, 32, 0, 0, "m64n64k16.f32.f16"),
    (90, "bf16", "fp32", 128, 32, 32, 0, 1, "m64n32k16.f32.bf16"),
    (90, "fp16", "fp16", 64, 256, 128, 1, 1, "m64n256k16.f16.f16"),
    (90, "fp32", "fp32", 64, 32, 64, 1, 0, "m64n32k8.f32.tf32"),
    (90, "fp8e4nv", "fp32", 64, 32, 64, 1, 0, "m64n32k32.f32.e4m3"),
    (90, "fp8e5", "fp32", 64, 32, 32, 1, 1, "m64n32k32.f32.e5m2"),
    (90, "i8", "i32", 64, 32, 128, 1, 0, "m64n32k32.s32.s8"),
]
TILES = [(64, 32, 16), (128, 128, 64)]


def specify(kernel, signature, constants=None, **options):
    return {
        "file": KERNELS,
        "kernel": kernel,
        "signature": signature | dict.fromkeys(constants or {}, "constexpr"),
        "constants": constants or {},
        "divisible": [index for index, kind in enumerate(signature.values()) if kind.startswith("*")],
        "options": options,
    }


def specifications(capability):
    specs = {name: make(Tensors(), 1).specification() for name, make in cases.EVERYDAY.items() if capability != 89}
    for index, (target, into, out, m, n, k, a_rows, b_rows, _) in enumerate(DOTS):
        if target == capability:
            constants = {"M": m, "N": n, "K": k, "A_ROWS": a_rows, "B_ROWS": b_rows}
            specs[f"dot{index}"] = specify("dot", {"a": f"*{into}", "b": f"*{into}", "c": f"*{out}"}, constants)
    if capability == 80:
        for debug in (False, True):
            specs[f"max{debug}"] = specify("maximum", {"x": "*i32", "out": "*i32"}, {"N": 128}, debug=debug)
    if capability == 90:
        for m, n, k in TILES:
            blocks = {"a": (m, k), "b": (k, n), "c": (m, n)}
            given = {name: f"tensordesc<fp16[{rows},{columns}]>" for name, (rows, columns) in blocks.items()}
            specs[f"host{m}"] = specify("multiply_tiles", given | {"K": "i32"})
            own = dict.fromkeys("abc", "*fp16") | dict.fromkeys("MNK", "i32")
            specs[f"device{m}"] = specify("multiply_with_own_descriptors", own, {"BM": m, "BN": n, "BK": k})
        planes = dict.fromkeys(("source", "total", "peak"), "tensordesc<i32[1,16,32]>")
        specs["planes"] = specify("reduce_planes", planes)
    return specs


class Compiled:
    def __init__(self, ptx, row):
        self.ptx, self.row = ptx, row

    def run(self, grid, *args, ptx=None):
        programs = torch.Size(grid).numel()
        # Upstream adds scratch pointers after the kernel's own parameters.
        scratch = [aligned_bytes(size * programs) if size else None for size in self.row["scratch"]]
        block = (32 * self.row["warps"],)
        return sim.run(ptx or self.ptx, None, grid, block, [*args, *scratch], self.row["shared"])


def aligned_bytes(size):
    storage = torch.empty(size + 128, dtype=torch.uint8)
    return storage[-storage.data_ptr() % 128 :]


@pytest.fixture(scope="module")
def upstream(tmp_path_factory):
    installed = HERE.parent / "build" / "upstream"
    if python := os.environ.get("NEREID_UPSTREAM_PYTHON"):
        compiler = Contender("upstream", python)
    elif installed.exists():
        compiler = Contender("upstream", path=str(installed))
    else:
        pytest.skip("upstream Triton is not installed; set NEREID_UPSTREAM_PYTHON or run `make benchmark`")
    compiled = {}

    def get(capability, name):
        if capability not in compiled:
            folder = tmp_path_factory.mktemp(f"sm{capability}")
            request = {"specs": specifications(capability), "capability": capability, "folder": str(folder)}
            compiled[capability] = folder, compiler.probe("compile", request)
        folder, rows = compiled[capability]
        assert "error" not in rows[name], rows[name]["error"]
        return Compiled((folder / f"{name}.ptx").read_text(), rows[name])

    return get


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


@pytest.mark.parametrize("name", cases.EVERYDAY)
@pytest.mark.parametrize("capability", [80, 90])
def test_workload(upstream, capability, name):
    case = cases.EVERYDAY[name](Tensors(), 1)
    upstream(capability, name).run(case.grid, *case.args)
    assert case.error() <= case.tolerance


@pytest.mark.parametrize("index", range(len(DOTS)), ids=["-".join(map(str, dot[:-1])) for dot in DOTS])
def test_dot(upstream, index):
    capability, into, out, m, n, k, a_rows, b_rows, instruction = DOTS[index]
    kernel = upstream(capability, f"dot{index}")
    assert instruction in kernel.ptx
    # Small whole numbers are exact in every type, and so are their products.
    a, b = torch.randint(-3, 4, (m, k)), torch.randint(-3, 4, (k, n))
    c = torch.empty(m, n, dtype=DTYPES[out])
    stored = [(x if by_rows else x.T).contiguous().to(DTYPES[into]) for x, by_rows in ((a, a_rows), (b, b_rows))]
    kernel.run((1,), *stored, c)
    assert torch.equal(c.long(), a @ b)


def descriptor(tensor, block):
    """The parameters that upstream makes of a descriptor from the host."""
    row_bytes = min(block[-1] * tensor.element_size(), 128)
    box = (*block[:-1], row_bytes // tensor.element_size())
    return [tensor_map(tensor, box, swizzle=row_bytes), *tensor.shape, *tensor.stride()]


def multiply_with_descriptors(upstream, made_on, tile, edit=lambda ptx: None):
    m, n, k = 200, 136, 328
    a, b = torch.randint(-2, 3, (m, k)).half(), torch.randint(-2, 3, (k, n)).half()
    c = torch.empty(m, n, dtype=torch.float16)
    bm, bn, bk = tile
    args = [a, b, c, m, n, k]
    if made_on == "host":
        args = [*descriptor(a, (bm, bk)), *descriptor(b, (bk, bn)), *descriptor(c, (bm, bn)), k]
    kernel = upstream(90, f"{made_on}{bm}")
    assert "cp.async.bulk.tensor.2d" in kernel.ptx
    kernel.run((-(-m // bm), -(-n // bn)), *args, ptx=edit(kernel.ptx))
    assert torch.equal(c.float(), a.float() @ b.float())


@pytest.mark.parametrize("tile", TILES, ids=str)
@pytest.mark.parametrize("made_on", ["host", "device"])
def test_descriptor_matmul(upstream, made_on, tile):
    multiply_with_descriptors(upstream, made_on, tile)


def test_bulk_reductions_and_padding(upstream):
    source = torch.randint(-99, 99, (5, 12, 24), dtype=torch.int32)
    total, peak = (torch.full((1, 16, 28), start, dtype=torch.int32) for start in (0, -1000))
    args = [part for tensor in (source, total, peak) for part in descriptor(tensor, (1, 16, 32))]
    upstream(90, "planes").run((5,), *args)
    padded = torch.nn.functional.pad(source, (0, 4, 2, 2))
    assert torch.equal(total[0], padded.sum(0).int())
    assert torch.equal(peak[0], padded.amax(0))


def replacing(pattern, replacement=""):
    def edit(ptx):
        edited, count = re.subn(pattern, replacement, ptx)
        assert count
        return edited

    return edit


@pytest.mark.parametrize(
    ("edit", "kind", "words"),
    [
        (replacing(r"wgmma.wait_group.sync.aligned 0;"), "race", "wgmma"),
        (replacing(r"(wgmma.wait_group.sync.aligned) 1;", r"\1 2;"), "race", "read by a wgmma"),
        (replacing(r"wgmma.fence.sync.aligned;"), "race", "no wgmma.fence"),
        (replacing(r"fence.proxy.async.shared::cta;"), "race", "no fence.proxy.async"),
        (replacing(r"mbarrier.try_wait.*;", "mov.pred complete, 1;"), "race", "write by a bulk copy"),
        (replacing(r"(expect_tx.* _, \[.*\]), \d+;", r"\1, 99984;"), "deadlock", "waits for"),
        (replacing(r"@%p\d+ mbarrier.init.*;"), "uninitialized", "mbarrier"),
    ],
    ids=["accumulator", "refill", "wgmma-fence", "proxy-fence", "mbarrier-wait", "byte-count", "mbarrier-init"],
)
def test_fault_planted_in_descriptor_matmul(upstream, edit, kind, words):
    with pytest.raises(sim.KernelFault, match=words) as raised:
        multiply_with_descriptors(upstream, "host", TILES[0], edit)
    assert raised.value.kind == kind


def test_barrier_in_combiner_is_divergent(upstream):
    x, out = torch.randint(-999, 999, (128,), dtype=torch.int32), torch.zeros(1, dtype=torch.int32)
    upstream(80, "maxFalse").run((1,), x, out)
    assert out == x.max()
    with pytest.raises(sim.KernelFault) as raised:
        upstream(80, "maxTrue").run((1,), x, out)
    assert raised.value.kind == "divergent-barrier"
