"""The launches that are timed on a GPU, in groups."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import torch
import torch.nn.functional as F
from torch import bfloat16

from . import cases
from .case import Case, Tensors

#: Given the case, a function that does as much work with one of NVIDIA's libraries.
Library = Callable[[Case], Callable[[], object]]


@dataclass
class Timed:
    make: Callable[[Tensors], Case]
    library: Library | None = None
    #: The launch options that replace the case's own.
    warps: int | None = None
    stages: int | None = None

    def build(self, tensors: Tensors) -> Case:
        case = self.make(tensors)
        case.options |= {name: n for name, n in [("num_warps", self.warps), ("num_stages", self.stages)] if n}
        return case


def device_copy(case: Case) -> Callable[[], object]:
    """Moves as many bytes as the case's tensors hold."""
    source = case.out.new_empty(sum(arg.nbytes for arg in case.args if torch.is_tensor(arg)) // 2, dtype=torch.int8)
    return partial(torch.empty_like(source).copy_, source)


def cublas(case: Case) -> Callable[[], object]:
    return partial(torch.matmul, *case.args[:2], out=case.out)


def sdpa(case: Case) -> Callable[[], object]:
    return partial(F.scaled_dot_product_attention, *(x[None] for x in case.args[:3]), is_causal=True)


def _workload(name: str, make: cases.Maker) -> Timed:
    is_memory_bound = not name.startswith(("matmul", "attention", "sort"))
    return Timed(lambda t: make(t, cases.GPU_SCALE), device_copy if is_memory_bound else None)


def _linear(m: int, n: int, k: int, tile: cases.Tile) -> Callable[[Tensors], Case]:
    return partial(cases.strided_matmul, m=m, n=n, k=k, dtype=bfloat16, layout="nt", tile=tile)


WORKLOADS = {name: _workload(name, make) for name, make in (cases.EVERYDAY | cases.MODELS).items()}

LARGE = {
    f"{make.__name__} {size}": Timed(partial(make, m=size, n=size, k=size, tile=(128, 256, 64)), cublas)
    for make in (cases.matmul, cases.descriptor_matmul)
    for size in (4096, 8192)
} | {f"attention head {d}": Timed(partial(cases.attention, heads=64, length=4096, d=d), sdpa) for d in (64, 128)}

#: Too few programs to fill the GPU, or trips that are shorter than the memory's latency.
LATENCY_BOUND = {
    "one block": Timed(partial(cases.add, n=1024)),
    "layernorm of 8 rows": Timed(partial(cases.layernorm, rows=8, cols=4096)),
    "cross_entropy of 32 rows": Timed(partial(cases.cross_entropy, rows=32, cols=131072, block=4096)),
    "decode matmul": Timed(_linear(16, 4096, 4096, (16, 32, 128)), cublas),
    "decode matmul, wide": Timed(_linear(16, 14336, 4096, (16, 64, 128)), cublas),
    "batch of 64": Timed(_linear(64, 4096, 4096, (64, 32, 64)), cublas, stages=4),
    "low-rank matmul": Timed(_linear(512, 16, 4096, (32, 16, 128)), cublas),
    "int8 weights, decode": Timed(partial(cases.quantised_matmul, m=16, n=8192, k=4096, tile=(16, 64, 128))),
    "int8 weights, batch of 256": Timed(partial(cases.quantised_matmul, m=256, n=8192, k=4096, tile=(128, 128, 64))),
    "paged decode": Timed(partial(cases.paged_decode, sequences=128, length=4096)),
}


def _sweep() -> dict[str, Timed]:
    problems = {}

    def add(problem: str, make: Callable[..., Callable[[Tensors], Case]], tiles: list, stages: list[int]) -> None:
        for (*tile, warps), depth in itertools.product(tiles, stages):
            name = f"{problem} tile={'x'.join(map(str, tile))} warps={warps} stages={depth}"
            problems[name] = Timed(make(tuple(tile)), None, warps, depth)

    large = [(64, 64, 64, 4), (64, 128, 32, 4), (128, 64, 64, 4), (128, 128, 32, 4), (128, 128, 64, 4)]
    large += [(128, 128, 64, 8), (128, 256, 64, 8), (256, 128, 32, 8)]
    add("matmul 4096x4096x4096", partial(_linear, 4096, 4096, 4096), large, [2, 3, 4])
    medium = [(64, 64, 32, 4), (64, 64, 128, 4), (64, 128, 64, 4), (128, 128, 64, 8)]
    add("matmul 512x2048x4096", partial(_linear, 512, 2048, 4096), medium, [2, 3, 5])
    thin = [(16, 32, 64, 2), (16, 32, 256, 4), (16, 64, 128, 4), (16, 128, 64, 4)]
    add("matmul 16x8192x4096", partial(_linear, 16, 8192, 4096), thin, [2, 3, 5])
    blocks = [(64, 32, 4), (64, 64, 4), (128, 64, 4), (128, 64, 8), (128, 128, 8)]
    for d in 64, 128:
        attention = partial(partial, cases.attention, heads=32, length=4096, d=d)
        add(f"attention 32x4096x{d}", lambda tile, attention=attention: attention(tile=tile), blocks, [2, 3])
    rows = [(block, warps) for block in (1024, 4096, 16384) for warps in (4, 8, 16)]
    entropy = partial(partial, cases.cross_entropy, rows=2048, cols=32768)
    add("cross_entropy 2048x32768", lambda tile: entropy(block=tile[0]), rows, [1])
    return problems


GROUPS = {"workloads": WORKLOADS, "large": LARGE, "latency-bound": LATENCY_BOUND, "sweep": _sweep()}
