"""What is learnt of the driver without starting CUDA: whether there is a GPU, and which `ptxas` suits it."""

import os
import shutil

import pytest
import torch

import triton
import triton.language as tl
from triton.installation import programs

PREAMBLE = """
import ctypes, os, sys, traceback
for name in ("TRITON_SIMULATE", "TRITON_INTERPRET", "CUDA_VISIBLE_DEVICES"):
    os.environ.pop(name, None)
import triton, triton.backends, triton.backends.nvidia.driver
import triton.language as tl
from stand_in_cuda import StandInCuda

triton.devices.cuda._torch_with_cuda = lambda: None
cuda = StandInCuda(os.environ["TRITON_LIBCUDA_PATH"])
is_active = triton.backends.backends["nvidia"].driver.is_active

@triton.jit
def put(out):
    tl.store(out, 1)

def compile_for_an_a100():
    target = triton.compiler.compiler.GPUTarget("cuda", 80, 32)
    return triton.compile(triton.compiler.ASTSource(put, {"out": "*i32"}), target)

def in_a_child(function):
    if os.fork() == 0:
        try:
            function()
        except Exception:
            traceback.print_exc(file=sys.stdout)
        sys.stdout.flush()
        os._exit(0)
    os.wait()

def launch():
    put[(1,)](triton.MockTensor(tl.int32))
    print(len(cuda.launches()), "launch")
"""


@pytest.fixture
def beside_a_gpu(stand_in_library, run_python):
    path = os.pathsep.join([os.path.dirname(os.path.dirname(__file__)), os.environ.get("PYTHONPATH", "")])
    variables = {"TRITON_LIBCUDA_PATH": str(stand_in_library), "PYTHONPATH": path}
    return lambda script: run_python(PREAMBLE + script, **variables).stdout.strip()


def test_a_worker_forked_after_cuda_has_started_sees_the_gpu_and_compiles(beside_a_gpu):
    script = """
from torch._inductor.runtime import triton_helpers

def work():
    triton_helpers.set_driver_to_gpu()
    print(is_active(), type(triton.runtime.driver.active).__name__, compile_for_an_a100().name)

ctypes.CDLL(cuda.path).cuInit(0)
in_a_child(work)
"""
    assert beside_a_gpu(script) == "True CudaDriver put"


def test_a_child_can_use_cuda_after_its_parent_has_asked_and_compiled(beside_a_gpu):
    """vLLM asks at import, and then forks its engine."""
    script = """
print(is_active(), type(triton.runtime.driver.active).__name__, compile_for_an_a100().name, cuda.log("init"))
sys.stdout.flush()
in_a_child(launch)
"""
    assert beside_a_gpu(script).splitlines() == ["True CudaDriver put []", "1 launch"]


@pytest.mark.parametrize("start", ["ctypes.CDLL(cuda.path).cuInit(0)", "put[(1,)](triton.MockTensor(tl.int32))"])
def test_a_launch_after_such_a_fork_is_an_error_and_is_not_simulated(start, beside_a_gpu):
    assert "CUDA_ERROR_NOT_INITIALIZED" in beside_a_gpu(f"{start}\nin_a_child(launch)")


def test_hidden_devices_leave_the_simulator(cuda, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert not triton.backends.backends["nvidia"].driver.is_active() and cuda.log("init") == []


@pytest.fixture
def toolkits(tmp_path, monkeypatch):
    """Tools that only tell their release, in the order in which they are found."""
    monkeypatch.delenv("TRITON_PTXAS_PATH", raising=False)
    paths = {release: tmp_path / release for release in ("12.8", "13.5", "broken", "12.9", "13.10", "14.0")}
    for release, path in paths.items():
        path.write_text(f"#!/bin/sh\necho 'Cuda compilation tools, release {release}, V{release}.7'\n")
        path.chmod(0o755)
    monkeypatch.setattr(programs, "installed", lambda relative: list(map(str, paths.values())))


@pytest.mark.parametrize("driver, chosen", [(12020, "12.9"), (12090, "12.9"), (13000, "13.10"), (14010, "14.0")])
def test_the_newest_ptxas_that_the_driver_can_load(driver, chosen, cuda, toolkits):
    cuda.set_version(driver)
    assert triton.knobs.nvidia.ptxas.version == chosen and cuda.log("init") == []


def put_once(cuda):
    @triton.jit
    def put(out):
        tl.store(out, 1)

    return put[(1,)](cuda.map(torch.zeros(1)))


@pytest.fixture
def assemblers(monkeypatch):
    monkeypatch.delenv("TRITON_PTXAS_PATH", raising=False)
    found = {programs.release(path)[0]: path for path in programs.installed("bin/ptxas")}
    return found if {12, 13} <= set(found) else pytest.skip("needs the ptxas of CUDA 12 and of CUDA 13")


def test_drivers_of_two_releases_share_a_cache(cuda, assemblers, stand_in_library, tmp_path, fresh_cache):
    from stand_in_cuda import StandInCuda

    cuda.set_version(13000)
    newer = put_once(cuda)
    older_driver = StandInCuda(shutil.copy(stand_in_library, tmp_path / "libcuda.so.550"))
    older_driver.set_version(12040)
    triton.knobs.nvidia.libcuda_path = str(older_driver.path)
    older = put_once(older_driver)
    assert newer.asm["cubin"] != older.asm["cubin"]
    assert newer.asm["ptx"] == older.asm["ptx"] and len(older_driver.launches()) == 1


def test_a_ptxas_that_is_too_new_for_the_driver_is_named(cuda, assemblers, monkeypatch, tmp_path):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setenv("TRITON_PTXAS_PATH", assemblers[13])
    cuda.set_version(12040)
    with pytest.raises(RuntimeError, match=r"is from CUDA 13\.\d+, but the driver loads only the code of CUDA 12"):
        put_once(cuda)
