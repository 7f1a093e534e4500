"""Checks one of `workloads.programs` at the first request, and times its Triton kernels at the second."""

import functools
import importlib
import statistics
import time
from collections import defaultdict
from typing import Any

import torch

from workloads.case import relative_error
from workloads.programs import Program

from . import serve
from .gpu import DEVICE, microseconds

_STEPS = 5


@functools.cache
def build(module: str, name: str) -> Program:
    torch.manual_seed(0)
    return importlib.import_module(module).PROGRAMS[name](DEVICE)


def check(program: Program) -> dict[str, Any]:
    start = time.perf_counter()
    results = program.run()
    row = {"first_run_s": time.perf_counter() - start}
    error = relative_error(zip(results, program.expected(), strict=True))
    return row if error <= program.tolerance else row | {"error": f"the result is wrong by {error:.1e}"}


def kernel_times(program: Program) -> dict[str, float]:
    """The microseconds that one run spends in each kernel."""
    with torch.profiler.profile() as profile:
        for _ in range(_STEPS):
            program.run()
    spans = defaultdict(list)
    for event in profile.events():
        if event.device_type == torch.autograd.DeviceType.CUDA:
            spans[event.name].append(event.device_time)
    return {
        name: statistics.median(sum(times[at : at + each]) for at in range(0, len(times), each))
        for name, times in spans.items()
        if (each := len(times) // _STEPS)
    }


def measure(module: str, name: str, timed: bool) -> dict[str, Any]:
    program = build(module, name)
    return {"us": microseconds(program.run), "kernels": kernel_times(program)} if timed else check(program)


if __name__ == "__main__":
    serve(measure)
