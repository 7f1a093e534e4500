"""Milliseconds to run each case on the CPU: in our simulator, or in upstream's interpreter."""

import time

import torch

from workloads import cases
from workloads.case import Tensors

from . import serve


def measure(names: list[str], scale: int) -> dict[str, float]:
    times = {}
    for name in names:
        torch.manual_seed(0)
        # The smallest case that has the same specialisation takes the compile out of the timing.
        cases.EVERYDAY[name](Tensors(), 1).launch()
        case = cases.EVERYDAY[name](Tensors(), scale)
        start = time.perf_counter()
        case.launch()
        times[name] = (time.perf_counter() - start) * 1e3
        if not case.error() <= case.tolerance:
            raise AssertionError(f"{name} is wrong")
    return times


if __name__ == "__main__":
    serve(measure)
