import pytest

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
