"""Inductor's worker processes and caches, its code for an A100, and its C++ back end."""

import os
from pathlib import Path

import pytest
import torch

BENCHMARKS = Path(__file__).parents[3] / "benchmarks"

WORKERS = """
import sys, time
import torch
import triton
from torch._dynamo.utils import counters
from torch._inductor import config
from torch._inductor.async_compile import AsyncCompile

config.cpu_backend = "triton"
if sys.argv[1] == "cold":
    while not AsyncCompile.use_process_pool():  # Until the pool answers, Inductor compiles in this process.
        time.sleep(0.1)

def function(x, y):
    return (x * y).softmax(1), (x + 1).amax(0)

inputs = torch.randn(2, 24, 100, device=sys.argv[2]).unbind()
torch.testing.assert_close(torch.compile(function)(*inputs), function(*inputs))
assert counters["inductor"]["fxgraph_cache_hit"] == (sys.argv[1] == "warm")
assert "triton._C.libtriton" not in sys.modules, "this process compiled something"
"""


def test_workers_then_a_warm_graph_cache(run_python, tmp_path, device):
    variables = {"TORCHINDUCTOR_CACHE_DIR": str(tmp_path / "inductor"), "TRITON_CACHE_DIR": str(tmp_path / "cold")}
    run_python(WORKERS, "cold", device, TORCHINDUCTOR_COMPILE_THREADS="2", **variables)
    # With an empty kernel cache, the kernels must come from the bundle in Inductor's own.
    variables["TRITON_CACHE_DIR"] = str(tmp_path / "warm")
    run_python(WORKERS, "warm", device, TORCHINDUCTOR_COMPILE_THREADS="1", **variables)


A100 = r"""
import re
from unittest import mock
import torch
from torch._inductor import config
from torch._inductor.runtime import triton_helpers
from torch._inductor.runtime.triton_heuristics import StaticTritonCompileResult
import triton
from workloads import inductor_graphs

SIZES = {"O": 64, "i": 32, "I": 32, "l": 64, "K": 64, "f": 32, "d": 64}
seen = set()

def check_static_launcher(kernel):
    "What PyTorch's own launcher would load and pass is what the cubin has."
    if kernel.tuner.triton_meta.get("launch_cooperative_grid"):
        return
    kernel.tuner.device_props = kernel.tuner.device_props._replace(type="cuda", index=0, cc=80)
    kernel.tuner.triton_meta |= {"device": kernel.tuner.device_props, "device_type": "cuda"}
    with config.patch(strict_static_triton_launcher=True), mock.patch.object(triton_helpers, "set_driver_to_gpu"):
        result = kernel.tuner._precompile_config(kernel.config)
    assert isinstance(result, StaticTritonCompileResult)
    static = result.kernel
    ptx = open(static.cubin_path.removesuffix("cubin") + "ptx").read()
    assert open(static.cubin_path, "rb").read() == static.cubin_raw
    assert b".text." + static.name.encode() + b"\0" in static.cubin_raw
    declared = re.findall(r"\.param \.[ubf](\d+)", re.search(rf"(?s)\.entry {static.name}\((.*?)\)", ptx)[1])
    assert list(map(int, declared)) == [SIZES[code] for code in static.arg_tys]
    assert not static.has_global_scratch and not static.has_profile_scratch
    assert re.search(rf"\.(req|max)ntid {32 * static.num_warps}\b", ptx) and ".target sm_80" in ptx

def cooperative():
    mean = lambda x: (x.mean(1), x.amax(1))
    options = {"triton.cooperative_reductions": True}
    return inductor_graphs.Graph(torch.compile(mean, options=options), [torch.randn(2, 100_000)], mean)

graphs = {inductor_graphs.transformer_block: 2e-2, inductor_graphs.flex: 2e-3, inductor_graphs.long_rows: 1e-5}
for make, tolerance in (graphs | {cooperative: 1e-5}).items():
    for kernel, *_ in inductor_graphs.run_graph(make, tolerance):
        if kernel.source not in seen:
            check_static_launcher(kernel)
        seen.add(kernel.source)
for feature in ("online_softmax", "welford", "decoupled_lookback", "x_grid_barrier", "forward_inner", "bwd_dq_inner"):
    assert any(feature in source for source in seen), feature
"""


@pytest.mark.skipif(not torch.__version__.startswith("2.13"), reason="it calls private parts of PyTorch 2.13")
def test_code_for_an_a100(run_python, simulator):
    run_python(A100, PYTHONPATH=os.pathsep.join([str(BENCHMARKS), os.environ.get("PYTHONPATH", "")]))


CPP = """
import sys
if sys.argv[1] == "without":
    sys.modules["triton"] = None
import torch
from torch._inductor import config
from torch._inductor.utils import get_code

config.cpp.vec_isa_ok = False  # Finding out takes several runs of the C++ compiler.
config.force_disable_caches = True  # Or the second process would not generate any.
layer = torch.nn.Sequential(torch.nn.Linear(30, 50), torch.nn.GELU(), torch.nn.LayerNorm(50))
with torch.no_grad():
    print(*get_code(torch.compile(layer), torch.randn(7, 30)))
assert "triton._C.libtriton" not in sys.modules
"""


def test_cpp_back_end_is_untouched(run_python):
    with_us, without = (run_python(CPP, choice, TORCHINDUCTOR_COMPILE_THREADS="1") for choice in ("with", "without"))
    assert "async_compile.cpp" in with_us.stdout
    assert with_us.stdout == without.stdout
    # PyTorch's CUDA builds remark on a missing `triton`.
    assert with_us.stderr.splitlines() == [
        line for line in without.stderr.splitlines() if "triton not found" not in line
    ]


ANALYSIS_FIRST = """
import torch
from torch._higher_order_ops.triton_kernel_wrap import generate_ttir
import triton
import triton.language as tl

@triton.jit
def copy(source, target):
    tl.store(target, tl.load(source))

module, _ = generate_ttir(copy, {"source": torch.zeros(1), "target": torch.zeros(1)}, {})
assert "tt.store" in str(module)
"""


def test_a_kernel_is_analysed_before_anything_is_compiled(run_python):
    run_python(ANALYSIS_FIRST)
