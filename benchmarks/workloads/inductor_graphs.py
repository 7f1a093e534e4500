"""Graphs for Inductor to compile for an A100.

`python -m workloads.inductor_graphs FOLDER` saves their kernels and a launch of each, which `load_cases` reads.
"""

import copy
import os
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch.nn.attention import flex_attention

import triton

from . import models
from .case import relative_error


class Graph(NamedTuple):
    function: Callable[..., Any]
    inputs: list[torch.Tensor]
    #: Computes the same outputs without Inductor.
    reference: Callable[..., Any]


def _with_gradients(forward: Callable[..., torch.Tensor], count: int) -> Callable[..., Any]:
    """A function of the output's gradient and the inputs, which gives the gradients of the first `count` too."""

    def step(upstream: torch.Tensor, *inputs: torch.Tensor) -> Any:
        leaves = [tensor.detach().requires_grad_() for tensor in inputs[:count]]
        with torch.enable_grad():
            output = forward(*leaves, *inputs[count:])
            return output.detach(), *torch.autograd.grad(output, leaves, upstream.to(output.dtype))

    return step


def _in_float32(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *inputs: function(*(x.float() if x.is_floating_point() else x for x in inputs))


def transformer_block() -> Graph:
    block = models.TransformerBlock(256, 4).bfloat16()
    weights = {name: weight.detach() for name, weight in block.named_parameters()}

    def forward(x: torch.Tensor, *values: torch.Tensor) -> torch.Tensor:
        return torch.func.functional_call(block, dict(zip(weights, values, strict=True)), x)

    step = _with_gradients(forward, 1 + len(weights))
    return Graph(step, [*torch.randn(2, 2, 128, 256).bfloat16().unbind(), *weights.values()], _in_float32(step))


def flex() -> Graph:
    """Causal attention with a bias that grows with the distance, forward and backward."""
    length = 256
    mask = flex_attention.create_block_mask(lambda b, h, i, j: i >= j, None, None, length, length, "cpu").as_tuple()
    options = dict.fromkeys(["PRESCALE_QK", "ROWS_GUARANTEED_SAFE", "BLOCKS_ARE_CONTIGUOUS", "OUTPUT_MAX"], False)
    options |= {"WRITE_DQ": True, "OUTPUT_LOGSUMEXP": True, "BACKEND": "AUTO"}

    def biased(score: Any, batch: Any, head: Any, i: Any, j: Any) -> Any:
        return score + (j - i) * 0.01

    def forward(q: torch.Tensor, k: torch.Tensor, v: torch.Tensor, *indices: torch.Tensor) -> torch.Tensor:
        remaining = iter(indices)
        traced_mask = tuple(next(remaining) if torch.is_tensor(part) else part for part in mask)
        return torch.ops.higher_order.flex_attention(q, k, v, biased, traced_mask, 0.125, options, (), ())[0]

    def reference(q: torch.Tensor, k: torch.Tensor, v: torch.Tensor, *indices: torch.Tensor) -> torch.Tensor:
        i, j = torch.arange(length)[:, None], torch.arange(length)
        return F.scaled_dot_product_attention(q, k, v, biased(0, 0, 0, i, j).masked_fill(i < j, float("-inf")))

    inputs = [torch.randn(1, 2, length, 64).half() for _ in range(4)] + list(filter(torch.is_tensor, mask))
    return Graph(_with_gradients(forward, 3), inputs, _in_float32(_with_gradients(reference, 3)))


def long_rows() -> Graph:
    """Rows that no program holds at once: online softmax, Welford's variance, and a scan across programs."""

    def function(x: torch.Tensor, y: torch.Tensor) -> Any:
        return x.softmax(-1), *torch.var_mean(x.sin(), -1), y.cumsum(0)

    return Graph(function, [torch.randn(256, 4096), torch.randn(40_000)], function)


GRAPHS = {"block": transformer_block, "flex": flex, "rows": long_rows}


@dataclass
class SavedLaunch:
    """Serves the benchmark as a `Case` does. Its answer is from a run of the whole graph that agreed with PyTorch."""

    spec: dict[str, Any]
    grid: tuple[int, ...]
    args: tuple[Any, ...]
    afterwards: tuple[Any, ...]
    tolerance = 2e-2

    def specification(self) -> dict[str, Any]:
        return self.spec

    def error(self) -> float:
        # What no program wrote may be anything. Bytes are the scratch memory of programs that wait for each other.
        pairs = zip(self.args, self.afterwards, strict=True)
        floats = ((got, want) for got, want in pairs if torch.is_tensor(got) and got.is_floating_point())
        return relative_error((got.where(want.isfinite(), 0), want.nan_to_num(0, 0, 0)) for got, want in floats)


def save_launches(folder: Path) -> None:
    from . import pretend_a100

    launches = {}
    torch.manual_seed(0)
    graphs = {title: make() for title, make in GRAPHS.items()}
    answers = {title: graph.reference(*graph.inputs) for title, graph in graphs.items()}
    pretend_a100.pretend()
    for title, graph in graphs.items():

        def save(kernel: Any, grid: tuple[int, ...], args: tuple[Any, ...], title: str = title) -> None:
            kind, number = kernel.name.split("_")[1], kernel.name.rpartition("_")[2]
            path = folder / f"{title}_{kind}_{number}.py"
            path.write_text(kernel.plain_source())
            before, compiled = copy.deepcopy(args), kernel.compile()
            triton.runtime.driver.reset_active()
            compiled[grid](*args, *[None] * (len(compiled.src.signature) - len(args)))
            spec = kernel.specification() | {"file": str(path)}
            launches.setdefault(path.stem, (spec, grid, before, copy.deepcopy(args)))

        results = pretend_a100.replay(pretend_a100.generate(graph.function, graph.inputs), graph.inputs, save)
        if not relative_error(zip(results, answers[title], strict=True)) <= SavedLaunch.tolerance:
            sys.exit(f"Inductor's kernels for the graph '{title}' give a wrong result")
    torch.save(launches, folder / "launches.pt")


def load_cases(folder: Path, reuse: bool) -> dict[str, Callable[[], SavedLaunch]]:
    if not (reuse and (folder / "launches.pt").exists()):
        folder.mkdir(parents=True, exist_ok=True)
        variables = os.environ | {"TORCHINDUCTOR_CACHE_DIR": str(folder / "cache"), "TRITON_SIMULATE": "sm_80"}
        subprocess.run(
            [sys.executable, "-m", __name__, folder], cwd=Path(__file__).parents[1], env=variables, check=True
        )

    def load(name: str) -> SavedLaunch:
        return SavedLaunch(*torch.load(folder / "launches.pt", mmap=True)[name])

    return {name: lambda name=name: load(name) for name in torch.load(folder / "launches.pt", mmap=True)}


if __name__ == "__main__":
    save_launches(Path(sys.argv[1]))
