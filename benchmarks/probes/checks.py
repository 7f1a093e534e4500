"""The CPU time and the memory that one case takes in the simulator, under this process's settings."""

import time
from pathlib import Path

import torch

from workloads import cases
from workloads.case import Tensors

from . import peak_megabytes, serve


def measure(name: str, scale: int) -> dict[str, float]:
    case = cases.EVERYDAY[name](Tensors(), scale)
    case.kernel.warmup(*case.args, **case.constants, **case.options, grid=case.grid)
    Path("/proc/self/clear_refs").write_text("5")  # The peak starts again from here.
    before, start = peak_megabytes(), time.process_time()
    case.launch()
    seconds, growth = time.process_time() - start, peak_megabytes() - before
    tensors = sum(arg.nbytes for arg in case.args if torch.is_tensor(arg)) / 2**20
    return {"ms": seconds * 1e3, "mb": tensors + growth}


if __name__ == "__main__":
    serve(measure)
