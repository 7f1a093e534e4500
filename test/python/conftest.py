"""Settings and fixtures for all tests. They run on the GPU where there is one, and else in the simulator."""

import gc
import os
import shutil
import subprocess
import sys
import tempfile

import pytest

import stand_in_cuda
import triton

if "+nereid" not in triton.__version__:
    pytest.exit(f"`import triton` gives upstream's {triton.__version__}, from {triton.__file__}; run `make test`", 2)


def pytest_configure(config):
    # A cache of their own keeps the tests from skipping the compiler, and from filling the user's.
    scratch = tempfile.mkdtemp(prefix="nereid-tests-")
    config.add_cleanup(lambda: shutil.rmtree(scratch, ignore_errors=True))
    os.environ["TRITON_CACHE_DIR"] = os.path.join(scratch, "cache")
    os.environ["TORCHINDUCTOR_CACHE_DIR"] = os.path.join(scratch, "inductor")
    os.environ.setdefault("TRITON_VERIFY_PASSES", "1")
    os.environ.setdefault("TRITON_SIM_GLOBAL_RACES", "1")


def pytest_report_header():
    return f"triton {triton.__version__} from {os.path.dirname(triton.__file__)}, on {driver().get_device_name()}"


@pytest.hookimpl(trylast=True)
def pytest_runtest_logreport(report):
    """After a fault on a GPU, all later work of the process fails. A worker ends there, and another takes its place."""
    torch = sys.modules.get("torch")
    if report.failed and "PYTEST_XDIST_WORKER" in os.environ and torch and torch.cuda.is_initialized():
        try:
            torch.cuda.synchronize()
        except RuntimeError:
            os._exit(1)


def driver():
    return triton.runtime.driver.default


@pytest.fixture
def device():
    """Where a kernel's tensors go: "cuda", or "cpu" for the simulator."""
    return driver().get_active_torch_device().type


@pytest.fixture
def simulator(monkeypatch):
    """Sends the test's launches to the simulator, even where there is a GPU. Its tensors go on the CPU."""
    monkeypatch.setenv("TRITON_SIMULATE", os.environ.get("TRITON_SIMULATE", "sm_80"))


@pytest.fixture
def fresh_cache(tmp_path, monkeypatch):
    """An empty kernel cache; its folder."""
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def run_python(tmp_path):
    """Runs a script in a new process, with further environment variables; fails the test if the script fails."""

    def run(script, *args, **variables):
        path = tmp_path / "script.py"
        path.write_text(script, encoding="utf-8")
        command = [sys.executable, path, *map(str, args)]
        result = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True, timeout=600)
        assert result.returncode == 0, result.stdout + result.stderr
        return result

    return run


@pytest.fixture(scope="session")
def stand_in_library(tmp_path_factory):
    return stand_in_cuda.build(tmp_path_factory.mktemp("cuda")) or pytest.skip("needs a C++ compiler and cuda.h")


@pytest.fixture
def cuda(request, stand_in_library, tmp_path, monkeypatch):
    """Sends launches to a new stand-in driver with two A100s, or two GPUs of the capability that is its parameter."""
    library = shutil.copy(stand_in_library, tmp_path)
    cuda = stand_in_cuda.StandInCuda(library, getattr(request, "param", 80))
    monkeypatch.delenv("TRITON_SIMULATE", raising=False)
    # PyTorch's own CUDA, if it has one, knows nothing of these devices.
    monkeypatch.setattr("triton.devices.cuda._torch_with_cuda", lambda: None)
    with triton.knobs.nvidia.scope():
        triton.knobs.nvidia.libcuda_path = str(tmp_path)
        yield cuda
    gc.collect()
    assert cuda.log("violation") == []
