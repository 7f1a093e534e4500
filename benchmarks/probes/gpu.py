"""Kernel times on the GPU in milliseconds, at sizes that fill it, with those of NVIDIA's libraries."""

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F

import triton
import triton.testing
from workloads import cases
from workloads.case import Case, Tensors

from . import serve


def time_of(launch: Callable[[], Any]) -> float:
    return triton.testing.do_bench(launch, return_mode="median")


def copy_time(case: Case) -> float:
    """The time of a device copy that moves as many bytes as the case's tensors hold."""
    source = torch.empty(
        sum(arg.nbytes for arg in case.args if torch.is_tensor(arg)) // 2, dtype=torch.int8, device="cuda"
    )
    target = torch.empty_like(source)
    return time_of(lambda: target.copy_(source))


def cublas_time(case: Case) -> float:
    a, b, out = case.args[:3]
    return time_of(lambda: torch.matmul(a, b, out=out))


def sdpa_time(case: Case) -> float:
    q, k, v = (x[None] for x in case.args[:3])
    return time_of(lambda: F.scaled_dot_product_attention(q, k, v, is_causal=True))


#: Each with what to compare it to.
LIBRARY_CASES: dict[str, tuple[Callable[[Tensors], Case], Callable[[Case], float]]] = {
    "matmul 4096": (lambda t: cases.matmul(t, 4096, 4096, 4096, tile=(128, 256, 64)), cublas_time),
    "matmul 8192": (lambda t: cases.matmul(t, 8192, 8192, 8192, tile=(128, 256, 64)), cublas_time),
    "descriptor matmul 4096": (lambda t: cases.descriptor_matmul(t, 4096, 4096, 4096, (128, 256, 64)), cublas_time),
    "descriptor matmul 8192": (lambda t: cases.descriptor_matmul(t, 8192, 8192, 8192, (128, 256, 64)), cublas_time),
    "attention, head 64": (lambda t: cases.attention(t, 64, 4096, 64), sdpa_time),
    "attention, head 128": (lambda t: cases.attention(t, 64, 4096, 128), sdpa_time),
}


def row(case: Case, reference: Callable[[Case], float] | None) -> dict[str, float | None]:
    case.launch()
    if not case.error() <= case.tolerance:
        raise AssertionError(f"{case.kernel.__name__} is wrong")
    return {"ms": time_of(case.launch), "reference_ms": reference and reference(case)}


def measure(names: list[str], libraries: bool) -> dict[str, Any]:
    triton.set_allocator(lambda size, alignment, stream: torch.empty(size, dtype=torch.int8, device="cuda"))
    tensors, makers = Tensors("cuda"), cases.EVERYDAY | cases.MODELS
    rows = {}
    for name in names:
        is_memory_bound = not name.startswith(("matmul", "attention", "sort"))
        rows[name] = row(makers[name](tensors, cases.GPU_SCALE), copy_time if is_memory_bound else None)
    if libraries:
        rows |= {name: row(make(tensors), reference) for name, (make, reference) in LIBRARY_CASES.items()}
    return rows


if __name__ == "__main__":
    serve(measure)
