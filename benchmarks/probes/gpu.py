"""Compiles, checks and times the launches of `workloads.gpu_cases`, one for each request."""

import importlib
from collections.abc import Callable
from typing import Any

import torch

import triton
import triton.testing
from workloads.case import Case, Tensors

from . import serve

DEVICE = triton.runtime.driver.active.get_active_torch_device().type


def microseconds(function: Callable[[], object]) -> float:
    return 1e3 * triton.testing.do_bench(function, warmup=5, rep=20, return_mode="median")


def compile_only(case: Case) -> None:
    """Leaves the kernel in the disk cache. Upstream builds a launcher too, when the kernel is first loaded."""
    case.kernel.warmup(*case.args, grid=case.grid, **case.constants, **case.options)._init_handles()


def check_and_time(case: Case, library: Callable[[Case], Callable[[], object]] | None) -> dict[str, Any]:
    kernel = case.launch()
    row = {"registers": kernel.n_regs, "spills": kernel.n_spills, "shared": kernel.metadata.shared}
    if not (error := case.error()) <= case.tolerance:
        return row | {"error": f"the result is wrong by {error:.1e}"}
    return row | {"us": microseconds(case.launch), "library_us": library and microseconds(library(case))}


def measure(module: str, group: str, name: str, capability: int, timed: bool, library: bool = False) -> dict[str, Any]:
    choice = importlib.import_module(module).GROUPS[group][name]
    torch.manual_seed(0)
    case = choice.build(Tensors(DEVICE if timed else "meta"))
    case.options |= {"arch": f"sm{capability}"}
    try:
        return check_and_time(case, choice.library if library else None) if timed else compile_only(case) or {}
    except triton.runtime.errors.OutOfResources as error:
        return {"error": f"out of {error.name}"}


if __name__ == "__main__":
    triton.set_allocator(lambda size, alignment, stream: torch.empty(size, dtype=torch.int8, device=DEVICE))
    serve(measure)
