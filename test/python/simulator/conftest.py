"""CUDA C++, compiled by nvcc once for all of the simulator's tests."""

import shutil
import subprocess
import sysconfig
from pathlib import Path

import pytest

from triton import sim

SOURCES = Path(__file__).with_name("cuda")


def compile_cuda(source, architecture, folder):
    wheel = Path(sysconfig.get_path("purelib"), "nvidia", "cu13", "bin")
    nvcc = shutil.which("nvcc", path=wheel) or shutil.which("nvcc") or shutil.which("nvcc", path="/usr/local/cuda/bin")
    if not nvcc:
        pytest.skip("nvcc is not installed")
    ptx = folder / f"{architecture}.ptx"
    command = [nvcc, "-ptx", "-lineinfo", "-std=c++17", f"-arch={architecture}", SOURCES / source, "-o", ptx]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return ptx.read_text()


@pytest.fixture(scope="session")
def ampere_ptx(tmp_path_factory):
    return compile_cuda("ampere.cu", "sm_80", tmp_path_factory.mktemp("cuda"))


@pytest.fixture(scope="session")
def hopper_ptx(tmp_path_factory):
    return compile_cuda("hopper.cu", "sm_90a", tmp_path_factory.mktemp("cuda"))


def launcher(ptx):
    def launch(entry, *args, grid=1, block=128, shared_bytes=0, **options):
        return sim.run(ptx, entry, grid, block, args, shared_bytes, **options)

    return launch


@pytest.fixture
def ampere(ampere_ptx):
    """Launches a kernel of `cuda/ampere.cu`."""
    return launcher(ampere_ptx)


@pytest.fixture
def hopper(hopper_ptx):
    """Launches a kernel of `cuda/hopper.cu`."""
    return launcher(hopper_ptx)


@pytest.fixture(autouse=True)
def all_checks(monkeypatch):
    monkeypatch.setenv("TRITON_SIM_GLOBAL_RACES", "1")
    monkeypatch.delenv("TRITON_SIM_OUT_OF_BOUNDS", raising=False)
