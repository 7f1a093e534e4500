"""The calls that a GPU's driver gets, checked by a stand-in against `cuda.h` and the real cubins."""

import gc
import struct
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch

import triton
import triton.language as tl
from stand_in_cuda import PINNED
from triton import knobs
from triton._C import libruntime
from triton.backends.compiler import GPUTarget
from triton.runtime import driver
from workloads import cases
from workloads.case import Tensors


def make_put():
    @triton.jit
    def put(out, value):
        tl.store(out, value)

    return put


def address(tensor):
    return struct.pack("Q", tensor.data_ptr())


def pretend_pytorch(monkeypatch, device, stream):
    """The two functions of a CUDA build of PyTorch that launches call."""
    natives = SimpleNamespace(_cuda_getDevice=lambda: device, _cuda_getCurrentRawStream={device: stream}.__getitem__)
    monkeypatch.setattr("triton.devices.cuda._torch_with_cuda", lambda: SimpleNamespace(_C=natives))
    knobs.refresh_knobs()


def test_parameters_match_the_cubin(cuda):
    @triton.jit
    def kernel(
        flag, out, small: tl.int8, half: tl.float16, pair, one, nothing, wide: tl.float64, N: tl.constexpr, last
    ):
        tl.store(out, small + half + pair[0] + pair[1] + one + wide + N, flag)

    out = cuda.map(torch.zeros(4))
    kernel[(3, 2)](True, out, -2, 1.5, (2**40, 0.25), 1, None, 0.1, 8, 77, num_warps=2)
    (launch,) = cuda.launches()
    assert launch[:7] == ("kernel", 0, (3, 2, 1), 64, 0, 0, [])
    values = [
        ("?", True),
        ("Q", out.data_ptr()),
        ("b", -2),
        ("e", 1.5),
        ("q", 2**40),
        ("f", 0.25),
        ("d", 0.1),
        ("i", 77),
    ]
    assert launch.parameters == [struct.pack(*value) for value in values]


def test_shared_memory_above_48_kb(cuda):
    case = cases.matmul(Tensors(), 256, 256, 256)
    case.options["num_stages"] = 4
    for tensor in case.args[:3]:
        cuda.map(tensor)
    assert case.launch().metadata.shared == cuda.launches()[0].shared > 48 * 1024


def test_empty_grid_reaches_no_driver(cuda):
    make_put()[(0,)](torch.zeros(0), 2)
    assert cuda.launches() == []


def test_largest_grid(cuda):
    grid = 2**31 - 1, 65535, 65535
    make_put()[grid](cuda.map(torch.zeros(1)), 2)
    assert cuda.launches()[0].grid == grid


def test_each_gpu_gets_its_own_module(cuda):
    put, outs = make_put(), [cuda.map(torch.zeros(1), device) for device in (0, 1)]
    for device in (0, 1, 0, 1):
        cuda.set_device(device)
        compiled = put[(1,)](outs[device], 2)
    cuda.set_device(0)
    compiled[(1,)](outs[0], 2)
    assert [launch.device for launch in cuda.launches()] == [0, 1, 0, 1, 0]
    assert cuda.log("load") == [["0"], ["1"], ["0"]]
    del put, compiled
    gc.collect()
    other = make_put()
    for device in (0, 1):
        cuda.set_device(device)
        other[(1,)](outs[device], 2)
    assert cuda.log("unload") == [["0"], ["0"], ["1"]]


def test_pytorch_chooses_the_device_and_the_stream(cuda, monkeypatch):
    stream = cuda.create_stream(1)
    cuda.set_device(0)  # PyTorch changes the context only when it has to.
    pretend_pytorch(monkeypatch, 1, stream)
    make_put()[(1,)](cuda.map(torch.zeros(1), 1), 2)
    assert [(launch.device, launch.stream) for launch in cuda.launches()] == [(1, stream)]
    assert cuda.current_device() == 0


def test_thread_with_no_context(cuda):
    put, out = make_put(), cuda.map(torch.zeros(1))
    put[(1,)](out, 2)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda value: put[(1,)](out, value), range(2, 16)))
    assert sorted(launch.parameters[1][0] for launch in cuda.launches()[1:]) == list(range(2, 16))
    assert len(cuda.log("load")) == 1


def test_unloading_spares_cuda_graphs(cuda, monkeypatch):
    """Nothing is unloaded in the midst of a capture, and what was captured stays for good."""
    out, before, captured = cuda.map(torch.zeros(1)), make_put(), make_put()
    before[(1,)](out, 2)
    pretend_pytorch(monkeypatch, 0, cuda.create_stream(capturing=True))
    del before
    gc.collect()
    captured[(1,)](out, 2)
    assert cuda.log("unload") == []
    del captured
    gc.collect()
    pretend_pytorch(monkeypatch, 0, cuda.create_stream())
    make_put()[(1,)](out, 2)
    assert (len(cuda.launches()), len(cuda.log("unload"))) == (3, 1)


def test_only_a_kernels_first_launch_unloads_others(cuda):
    """Unloading may wait for the device, which a warm launch must never do."""
    out, kept, dropped = cuda.map(torch.zeros(1)), make_put(), make_put()
    kept[(1,)](out, 2)
    dropped[(1,)](out, 2)
    del dropped
    gc.collect()
    kept[(1,)](out, 2)
    assert cuda.log("unload") == []
    kept[(1,)](out, 2.0)
    assert cuda.log("unload") == [["0"]]


def test_context_of_the_program_keeps_its_modules(cuda):
    """It may have been destroyed by the time that the kernel is collected."""
    out = cuda.map(torch.zeros(1))
    cuda.create_context(0)
    make_put()[(1,)](out, 2)
    gc.collect()
    cuda.set_device(0)
    make_put()[(1,)](out, 2)
    assert (len(cuda.launches()), cuda.log("unload")) == (2, [])


def test_tensors_that_the_gpu_cannot_reach(cuda):
    class OnOtherGpu(torch.Tensor):
        device, is_cuda = torch.device("cuda:1"), True

        def get_device(self):
            return 1

    put = make_put()
    for host in (torch.zeros(1), np.zeros(1, np.float32)):
        with pytest.raises(ValueError, match="argument 'out' is on cpu.*TRITON_SIMULATE"):
            put[(1,)](host, 2)
    with pytest.raises(ValueError, match="runs on cuda:0, but argument 'out' is on cuda:1"):
        put[(1,)](cuda.map(torch.zeros(1), 1).as_subclass(OnOtherGpu), 2)
    pinned = cuda.map(torch.zeros(1), PINNED)
    put[(1,)](pinned, 2)
    assert [launch.parameters[0] for launch in cuda.launches()] == [address(pinned)]


def test_cuda_array_interface(cuda):
    memory, producer = cuda.map(torch.zeros(8, dtype=torch.float16)), cuda.create_stream()
    put = make_put()
    for stream in (None, 1, producer):
        interface = {
            "shape": (8,),
            "typestr": "<f2",
            "data": (memory.data_ptr(), False),
            "version": 3,
            "stream": stream,
        }
        compiled = put[(1,)](SimpleNamespace(__cuda_array_interface__=interface), 2)
    assert compiled.src.signature["out"] == "*fp16"
    assert [launch.parameters[0] for launch in cuda.launches()] == 3 * [address(memory)]
    assert cuda.log("synchronize") == [[str(producer)]]


@pytest.mark.parametrize("variable, value", [("TRITON_SIMULATE", "sm_80"), ("TRITON_INTERPRET", "1")])
def test_simulator_on_request(variable, value, cuda, monkeypatch):
    put, out = make_put(), cuda.map(torch.zeros(1))
    put[(1,)](out, 2)
    monkeypatch.setenv(variable, value)
    put[(1,)](out, 3)
    assert (len(cuda.launches()), out.item()) == (1, 3)


def test_cpu_target_runs_in_the_simulator_beside_a_gpu(cuda):
    put, out = make_put(), cuda.map(torch.zeros(1))
    driver.set_active(triton.backends.backends["cpu"].driver())  # As Inductor does, for good.
    try:
        source = triton.compiler.ASTSource(put, {"out": "*fp32", "value": "i32"})
        triton.compile(source, target=GPUTarget("cpu", "", 32))[(1,)](out, 5)
        put[(1,)](out, 6)
    finally:
        driver.reset_active()
    assert (out.item(), len(cuda.launches())) == (5, 1)


@pytest.mark.parametrize("cuda, attributes", [(80, [2]), (90, [2, 6]), (120, [2, 6])], indirect=["cuda"])
def test_cooperative_and_dependent_launches(cuda, attributes):
    make_put()[(1,)](cuda.map(torch.zeros(1)), 2, launch_cooperative_grid=True, launch_pdl=True)
    assert cuda.launches()[0].attributes == attributes


@pytest.mark.parametrize("cuda", [86, 90, 120], indirect=True)
def test_a100_code_on_a_later_gpu(cuda, monkeypatch):
    monkeypatch.setenv("TRITON_OVERRIDE_ARCH", "sm80")
    assert ".target sm_80" in make_put()[(1,)](cuda.map(torch.zeros(1)), 2).asm["ptx"]
    assert len(cuda.launches()) == 1


@pytest.mark.parametrize("cuda", [90], indirect=True)
def test_tensor_maps_and_scratch(cuda, tmp_path, monkeypatch):
    """The launcher's half of TMA, on PTX that has such parameters."""
    from triton.compiling.slots import describe_slots
    from triton.devices.allocation import _allocator, allocate_scratch
    from triton.tools.tensor_descriptor import TensorDescriptor

    sizes = ", ".join(f".param .u{bits} size{index}" for index, bits in enumerate((32, 32, 64, 64)))
    entry = f".visible .entry put(.param .u32 n, .param .align 64 .b8 map[128], {sizes}, .param .u64 scratch) {{ret;}}"
    (tmp_path / "tma.ptx").write_text(f".version 8.4\n.target sm_90a\n.address_size 64\n{entry}")
    cubin = make_put().warmup(torch.float32, 2, grid=(1,), ir_override=tmp_path / "tma.ptx").asm["cubin"]
    device = driver.active.open_device(0)
    layout = {"swizzle": 3, "elem_size": 2, "elem_type": 6, "block_size": [16, 64]}
    fields = [(0, "value", "i32", 0), (1, "map", "tensormap", 0)]
    fields += [(1, field, kind, axis) for field, kind in (("shape", "i32"), ("strides", "i64")) for axis in (0, 1)]
    manifest = [dict(zip(("argument", "field", "type", "axis"), row, strict=True), encoding=layout) for row in fields]
    slots = describe_slots({"n": "i32", "matrix": "tensordesc<fp16[16, 128]>"}, {}, manifest)
    scratch, requests = cuda.map(torch.zeros(1024, dtype=torch.int8)), []
    monkeypatch.setattr(_allocator, "_allocator", lambda *request: requests.append(request) or scratch)
    function = device.load("put", "", cubin, 128, 0, False, False)
    run = libruntime.make_launcher(device, function, slots, lambda *at: allocate_scratch(128, 64, False, *at), None)

    matrix = cuda.map(torch.zeros(50, 256, dtype=torch.float16))[:, :200]
    run(2, 3, 1, 0, None, None, None, None, None, 9, TensorDescriptor.from_tensor(matrix, [16, 128]))
    assert cuda.log("tensormap") == [list(map(str, [matrix.data_ptr(), 200, 2, 64, 50, 512, 16]))]
    numbers = [struct.pack(*value) for value in [("i", 50), ("i", 200), ("q", 256), ("q", 1)]]
    assert cuda.launches()[0].parameters[1:] == [b"\xab" * 128, *numbers, address(scratch)]
    assert requests == [(6 * 128, 64, 0)]


@pytest.mark.parametrize(
    "call",
    [
        "cuDeviceGet",
        "cuDeviceGetAttribute",
        "cuDevicePrimaryCtxRetain",
        "cuCtxSetCurrent",
        "cuModuleLoadData",
        "cuModuleGetFunction",
        "cuPointerGetAttribute",
        "cuLaunchKernelEx",
    ],
)
def test_every_failure_is_reported_and_survived(call, cuda, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    put, out = make_put(), cuda.map(torch.zeros(1))
    cuda.fail_next(call)
    with pytest.raises(RuntimeError, match=f"{call} failed with CUDA_ERROR_OUT_OF_MEMORY: out of memory") as caught:
        put[(1,)](out, 2)
    if call.startswith(("cuModule", "cuLaunch")):
        assert ".entry put" in Path(str(caught.value).rpartition(" ")[2]).read_text()
    put[(1,)](out, 2)
    assert len(cuda.launches()) == 1 and len(cuda.log("load")) - len(cuda.log("unload")) == 1


def test_driver_that_does_not_start_leaves_the_simulator(cuda):
    cuda.fail_next("cuInit", 100)
    out = torch.zeros(1)
    make_put()[(1,)](out, 2)
    assert out.item() == 2 and "CUDA error 100" in triton.backends.nvidia.driver.why_unavailable()


def test_compiling_for_a_target_starts_no_cuda(cuda):
    triton.compile(triton.compiler.ASTSource(make_put(), {"out": "*fp32", "value": "i32"}), GPUTarget("cuda", 80, 32))
    assert cuda.log("init") == []


def test_device_properties(cuda):
    assert driver.active.get_current_target() == GPUTarget("cuda", 80, 32)
    assert driver.active.utils.get_device_properties(1) == {
        "max_shared_mem": 166912,
        "max_num_regs": 65536,
        "multiprocessor_count": 108,
        "warpSize": 32,
        "sm_clock_rate": 1410000,
        "mem_clock_rate": 1215000,
        "mem_bus_width": 5120,
    }
    # NVIDIA's data sheet for the 40 GB A100.
    assert triton.testing.get_dram_gbps() == pytest.approx(1555, abs=1)
    assert triton.testing.get_max_tensorcore_tflops(torch.float16, 1410000) == pytest.approx(312, abs=1)
    assert triton.testing.get_max_simd_tflops(torch.float32, 1410000) == pytest.approx(19.5, abs=0.1)
