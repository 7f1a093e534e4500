"""Code that was written for "cuda", run as it is."""

import io
import subprocess
import sys
import threading

import numpy as np
import pytest
import torch
from torch.nn.attention.flex_attention import create_block_mask, flex_attention

import triton
import triton.language as tl
from triton.sim import KernelFault


@pytest.fixture
def gpu():
    with triton.sim.cuda() as summary:
        yield summary
    if "torch._dynamo" in sys.modules:
        torch._dynamo.reset()


@triton.jit
def scale_kernel(x, out, factor, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + i, tl.load(x + i, i < n) * factor, i < n)


def scaled(x, factor):
    assert x.is_cuda and x.device.type == "cuda"
    out = torch.empty(x.shape, dtype=x.dtype, device=x.device)
    scale_kernel[(triton.cdiv(x.numel(), 64),)](x.contiguous(), out, factor, x.numel(), 64)
    return out


class Triple(torch.autograd.Function):
    @staticmethod
    @torch.amp.custom_fwd(device_type="cuda", cast_inputs=torch.float32)
    def forward(context, x):
        return scaled(x, 3.0)

    @staticmethod
    @torch.amp.custom_bwd(device_type="cuda")
    def backward(context, gradient):
        return scaled(gradient, 3.0)


def test_where_tensors_are(gpu):
    host, on_gpu = torch.ones(3), torch.ones(3, device="cuda")
    with torch.device("cuda"):
        by_default = torch.nn.Linear(2, 2).weight
    layer = torch.nn.Linear(2, 2)
    assert not layer.weight.is_cuda
    file = io.BytesIO()
    torch.save(on_gpu, file)
    loaded = torch.load(io.BytesIO(file.getvalue()), map_location="cuda")
    moved = [host.cuda(), host.to("cuda:0"), host.to(on_gpu), host.to(device=0), host.type_as(on_gpu)]
    made = [on_gpu + 1, on_gpu[1:], on_gpu.new_zeros(2), torch.cat([on_gpu, on_gpu]), torch.tensor([1], device="cuda")]
    others = [by_default, layer.cuda().weight, loaded, torch.as_tensor(np.ones(2), device="cuda"), on_gpu.sort()[1]]
    for tensor in moved + made + others:
        assert tensor.is_cuda and tensor.device == torch.device("cuda:0") and tensor.get_device() == 0
    back = [on_gpu.cpu(), on_gpu.to("cpu") * 2, layer.to("cpu").weight, torch.zeros_like(on_gpu, device="cpu")]
    for tensor in [host, host.sort()[1], torch.from_numpy(np.ones(2)), host.pin_memory(), *back]:
        assert not tensor.is_cuda and tensor.device.type == "cpu"
    assert torch.empty(1, device="meta").device.type == "meta"


def test_moves_copy_and_others_do_not(gpu):
    host = torch.zeros(3)
    on_gpu = host.cuda()
    on_gpu += 1
    on_gpu.cpu().add_(1)
    assert host.tolist() == [0, 0, 0] and on_gpu.tolist() == [1, 1, 1]
    assert on_gpu.cuda() is on_gpu and on_gpu.to("cuda") is on_gpu and host.cpu() is host


@pytest.mark.parametrize("target, capability, processors", [(None, (8, 0), 108), ("sm_90", (9, 0), 132)])
def test_queries(target, capability, processors, monkeypatch):
    monkeypatch.delenv("TRITON_SIMULATE", raising=False)
    before = torch.cuda.is_available(), torch.Generator, triton.knobs.runtime.simulate
    with triton.sim.cuda(target):
        assert torch.cuda.is_available() and torch.cuda.device_count() == 1 and torch.cuda.current_device() == 0
        assert torch.cuda.get_device_capability() == capability
        assert torch.cuda.get_device_properties("cuda:0").multi_processor_count == processors
        assert torch.accelerator.current_accelerator().type == "cuda"
        assert triton.runtime.driver.active.get_active_torch_device() == torch.device("cuda:0")
        assert triton.runtime.driver.active.get_current_target().arch == 10 * capability[0]
        used = torch.cuda.memory_allocated()
        kept = torch.zeros(1000, device="cuda")
        assert torch.cuda.memory_allocated() == used + kept.nbytes
    assert (torch.cuda.is_available(), torch.Generator, triton.knobs.runtime.simulate) == before
    assert not kept.is_cuda


def test_streams_events_and_threads(gpu):
    stream, start, end = torch.cuda.Stream(), torch.cuda.Event(enable_timing=True), torch.Event(enable_timing=True)
    results = []
    with torch.cuda.device(0), torch.cuda.stream(stream):
        assert torch.cuda.current_stream() == stream
        start.record()
        thread = threading.Thread(target=lambda: results.append(scaled(torch.ones(5, device="cuda"), 2.0)))
        thread.start()
        thread.join()
        end.record()
    torch.cuda.current_stream().wait_stream(stream)
    torch.cuda.synchronize()
    assert torch.cuda.current_stream() == torch.cuda.default_stream() and start.elapsed_time(end) > 0
    assert results[0].tolist() == [2] * 5 and gpu.launches == {"scale_kernel": 1}


def test_generators(gpu):
    generator = torch.Generator(device="cuda").manual_seed(3)
    assert generator.device.type == "cuda" and isinstance(generator, torch.Generator)
    first = torch.rand(4, device="cuda", generator=generator)
    torch.cuda.manual_seed_all(3)
    state = torch.cuda.get_rng_state()
    assert torch.equal(torch.rand(4, device="cuda"), first)
    torch.cuda.set_rng_state(state)
    assert torch.equal(torch.rand(4, device="cuda"), first)


def test_training_under_autocast(gpu):
    layer, x = torch.nn.Linear(8, 4).cuda(), torch.ones(2, 8, device="cuda")
    optimizer, scaler = torch.optim.AdamW(layer.parameters(), fused=True), torch.amp.GradScaler(init_scale=4)
    with torch.autocast("cuda"):
        y = layer(x)
        tripled = Triple.apply(y)
        assert (y.dtype, y.softmax(-1).dtype, tripled.dtype) == (torch.float16, torch.float32, torch.float32)
    assert layer(x).dtype == torch.float32
    scaler.scale(tripled.sum()).backward()
    scaler.step(optimizer)
    assert layer.bias.grad.is_cuda and layer.bias.grad.tolist() == [6] * 4
    assert gpu.launches == {"scale_kernel": 2}


def test_compile_launches_simulated_kernels(gpu):
    def function(x):
        assert x.is_cuda and x.device.type == "cuda" and torch.cuda.is_available()
        assert torch.cuda.get_device_capability(x.device)[0] >= 8
        return (Triple.apply(x) + torch.arange(50, device="cuda") + torch.ones(50, device=x.device)).softmax(-1)

    x = torch.randn(4, 50, device="cuda", requires_grad=True)
    want = (3 * x + torch.arange(50).cuda()).softmax(-1)
    got = torch.compile(function, fullgraph=True)(x)
    assert got.is_cuda
    torch.testing.assert_close(got, want)
    torch.testing.assert_close(*(torch.autograd.grad(y.square().sum(), x) for y in (got, want)))
    assert gpu.launches["scale_kernel"] == 2 and sum(name.startswith("triton_") for name in gpu.launches) >= 2


def test_code_between_two_graphs_sees_the_gpu(gpu):
    def function(x):
        with torch.cuda.device(x.device.index):
            y = x.sin().to("cuda", torch.float64)
        torch._dynamo.graph_break()
        return torch.compiler.disable(scaled)(y.cuda(), 2.0) + torch.full_like(y, y.sum().item(), device=y.device)

    x = torch.randn(9, device="cuda")
    torch.testing.assert_close(torch.compile(function)(x), (2 * x.sin() + x.sin().sum()).double(), atol=1e-5, rtol=0)
    assert any(name.startswith("triton_") for name in gpu.launches)


def test_flex_attention(gpu):
    q, k, v = (torch.randn(1, 1, 256, 32, device="cuda", requires_grad=True) for _ in range(3))
    mask = create_block_mask(lambda b, h, i, j: i >= j, None, None, 256, 256, device="cuda")
    got = torch.compile(flex_attention)(q, k, v, block_mask=mask)
    want = torch.nn.functional.scaled_dot_product_attention(q, k, v, is_causal=True)
    torch.testing.assert_close(got, want, atol=1e-4, rtol=1e-4)
    torch.testing.assert_close(*(torch.autograd.grad(y.square().sum(), k) for y in (got, want)), atol=1e-3, rtol=1e-3)
    assert sum(name.startswith("triton_tem") for name in gpu.launches) == 2


def test_flex_decoding_with_no_mask(gpu):
    q, k, v = (torch.randn(1, 2, length, 32, device="cuda") for length in (1, 256, 256))
    want = torch.nn.functional.scaled_dot_product_attention(q, k, v)
    torch.testing.assert_close(torch.compile(flex_attention)(q, k, v), want, atol=1e-4, rtol=1e-4)
    assert any(name.startswith("triton_tem") for name in gpu.launches)


@torch.library.custom_op("simulated::double", mutates_args=(), device_types="cuda")
def double(x: torch.Tensor) -> torch.Tensor:
    return scaled(x, 2.0)


double.register_fake(torch.empty_like)


def test_operator_that_python_registers_for_cuda(gpu):
    x = torch.ones(3, device="cuda")
    assert double(x).tolist() == [2] * 3
    assert torch.compile(lambda x: double(x) + 1, fullgraph=True)(x).tolist() == [3] * 3


def test_what_cannot_be_simulated(gpu):
    library = torch.library.Library("simulated_native", "DEF")
    library.define("only_native(Tensor x) -> Tensor")
    for call, words in [
        (lambda: torch.distributed.init_process_group("nccl"), "NCCL"),
        (torch.cuda.CUDAGraph, "CUDA graphs"),
        (lambda: torch.ops.simulated_native.only_native(torch.ones(1).cuda()), "native CUDA code"),
    ]:
        with pytest.raises(NotImplementedError, match=f"the simulated GPU cannot run.*{words}"):
            call()
    with pytest.raises(RuntimeError, match="invalid device ordinal 1"):
        torch.ones(1, device="cuda:1")


def tuned_sum():
    @triton.autotune([triton.Config({"BLOCK": size}) for size in (0, 128, 256, 32)], key=[], reset_to_zero=["out"])
    @triton.jit
    def total(x, out, n, BLOCK: tl.constexpr):
        tl.static_assert(BLOCK > 0)
        i = tl.arange(0, BLOCK)
        tl.atomic_add(out, tl.sum(tl.load(x + i, i < n, 0.0)))

    return total


def test_tuning_takes_the_first_that_fits_and_no_ptxas(gpu, monkeypatch):
    monkeypatch.setattr("triton.targets.ptxas.Assembler", None)
    kernel, out = tuned_sum(), torch.zeros(1, device="cuda")
    kernel[(1,)](torch.ones(100, device="cuda"), out, 100)
    assert out == 100 and kernel.best_config.kwargs == {"BLOCK": 128} and gpu.launches == {"total": 1}


def test_configurations_are_checked_against_the_first():
    with triton.sim.cuda(check_configs=True) as summary:
        x, out = torch.ones(100, device="cuda"), torch.zeros(1, device="cuda")
        tuned_sum()[(1,)](x, out, 30)
        assert out == 30 and summary.launches == {"total": 4}
        with pytest.raises(KernelFault, match=r"(?s)BLOCK: 32.*`out` differs.*BLOCK: 128.*32.0 and not 100.0"):
            tuned_sum()[(1,)](x, out, 100)


SUITE = """
import torch, triton, triton.language as tl

@triton.jit
def fill(x, N: tl.constexpr):
    tl.store(x + tl.arange(0, N), 1)

def test_right():
    x = torch.zeros(8, device="cuda")
    fill[(1,)](x, 8)
    assert x.is_cuda and x.sum() == 8 and torch.cuda.get_device_capability() == (9, 0)

def test_wrong():
    fill[(1,)](torch.zeros(8, device="cuda"), 16)

if __name__ == "__main__":
    test_right()
"""


@pytest.mark.parametrize("flags", [["--simulate-gpu"], ["-n", "1", "--simulate-gpu=sm_90"]])
def test_pytest_flag(tmp_path, monkeypatch, flags):
    monkeypatch.setenv("TRITON_SIMULATE", "sm_80" if "-n" in flags else "sm_90")
    (tmp_path / "conftest.py").write_text("import torch; assert torch.cuda.is_available()")
    (tmp_path / "test_suite.py").write_text(SUITE)
    command = [sys.executable, "-m", "pytest", *flags, "test_suite.py"]
    output = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    assert "1 failed, 1 passed" in output
    assert "1 kernel, 1 launch, 1 finding\n  fill: 1 launch\n  out-of-bounds at test_suite.py:6 (1 time)" in output


def test_command(tmp_path):
    (tmp_path / "script.py").write_text(SUITE)
    command = [sys.executable, "-m", "triton.sim", "--cuda", "--target", "sm_90", tmp_path / "script.py"]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert "fill: 1 launch, 1 program" in output and "ran 1 kernel, 1 launch, 0 findings" in output
