import pytest
import torch

import triton


@pytest.fixture
def simulate(monkeypatch):
    """Sends the test's launches to the simulator, as the GPU that it is called with."""

    def choose(name):
        monkeypatch.setenv("TRITON_SIMULATE", name)
        triton.knobs.refresh_knobs()

    yield choose
    monkeypatch.undo()
    triton.knobs.refresh_knobs()


@pytest.fixture
def target(request, device, simulate):
    """The GPU to simulate, as an indirect parameter. A real one runs its own way."""
    if device == "cpu":
        simulate(request.param)


@pytest.fixture
def hopper(device, simulate):
    if device == "cpu":
        simulate("sm_90")
    elif torch.cuda.get_device_capability() != (9, 0):
        pytest.skip("the GPU is no sm_90")
