import gc
import shutil

import pytest

import stand_in_cuda
from triton import knobs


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
    monkeypatch.setattr("triton.backends.nvidia.driver._torch_with_cuda", lambda: None)
    with knobs.nvidia.scope():
        knobs.nvidia.libcuda_path = str(tmp_path)
        yield cuda
    gc.collect()
    assert cuda.log("violation") == []
