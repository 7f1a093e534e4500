import logging

import pytest
import torch
from torch._inductor import config

# pytest gives a handler to each logger that does not propagate, and a handler on this one has PyTorch trace itself.
logging.getLogger("torch.__trace").propagate = True
logging.getLogger("torch.__trace").disabled = True


@pytest.fixture(autouse=True)
def inductor(caplog):
    """Inductor writes Triton for CPU tensors too. It only warns when it cannot analyse a kernel; here that fails."""
    settings = {"cpu_backend": "triton", "triton.autotune_pointwise": False, "compile_threads": 1}
    logger = logging.getLogger("torch._dynamo")
    logger.addHandler(caplog.handler)
    torch.manual_seed(0)
    with config.patch(settings):
        yield
    logger.removeHandler(caplog.handler)
    torch._dynamo.reset()
    assert not [record for record in caplog.get_records("call") if "every input is mutated" in record.getMessage()]
