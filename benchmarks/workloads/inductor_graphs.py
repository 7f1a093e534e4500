"""Graphs for Inductor to compile for an A100.

`python -m workloads.inductor_graphs FOLDER` saves their kernels and a launch of each, which `load_cases` reads.
"""

import copy
import os
import re
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

import torch
import torch.nn.functional as F
from torch.nn.attention import flex_attention

import triton

from . import models
from .case import relative_error


class Graph(NamedTuple):
    """It is made and run on the simulated GPU."""

    function: Callable[..., Any]
    inputs: list[torch.Tensor]
    #: Computes the same outputs without Inductor.
    reference: Callable[..., Any]


def _with_gradients(forward: Callable[..., torch.Tensor], count: int) -> Callable[..., Any]:
    """A function of the output's gradient and the inputs, which gives the gradients of the first `count` too."""

    def step(upstream: torch.Tensor, *inputs: torch.Tensor) -> Any:
        leaves = [tensor.detach().requires_grad_() for tensor in inputs[:count]]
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

    count, inputs = 1 + len(weights), [*torch.randn(2, 2, 128, 256).bfloat16().unbind(), *weights.values()]
    return Graph(_with_gradients(torch.compile(forward), count), inputs, _in_float32(_with_gradients(forward, count)))


def flex() -> Graph:
    """Causal attention with a bias that grows with the distance, forward and backward."""
    length = 256
    mask = flex_attention.create_block_mask(lambda b, h, i, j: i >= j, None, None, length, length, "cuda")

    def biased(score: Any, batch: Any, head: Any, i: Any, j: Any) -> Any:
        return score + (j - i) * 0.01

    def forward(q: torch.Tensor, k: torch.Tensor, v: torch.Tensor) -> torch.Tensor:
        return flex_attention.flex_attention(q, k, v, biased, mask)

    def reference(q: torch.Tensor, k: torch.Tensor, v: torch.Tensor) -> torch.Tensor:
        i, j = torch.arange(length)[:, None], torch.arange(length)
        return F.scaled_dot_product_attention(q, k, v, biased(0, 0, 0, i, j).masked_fill(i < j, float("-inf")))

    inputs = [torch.randn(1, 2, length, 64).half() for _ in range(4)]
    return Graph(_with_gradients(torch.compile(forward), 3), inputs, _in_float32(_with_gradients(reference, 3)))


def long_rows() -> Graph:
    """Rows that no program holds at once: online softmax, Welford's variance, and a scan across programs."""

    def function(x: torch.Tensor, y: torch.Tensor) -> Any:
        return x.softmax(-1), *torch.var_mean(x.sin(), -1), y.cumsum(0)

    return Graph(torch.compile(function), [torch.randn(256, 4096), torch.randn(40_000)], function)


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


class GeneratedKernel(NamedTuple):
    #: Inductor's own object for the kernel, with every configuration that it would try.
    tuner: Any
    config: triton.Config

    @property
    def source(self) -> str:
        return Path(self.tuner.fn.file_name).read_text()

    def plain_source(self) -> str:
        """Without Inductor's decorator and its choice of a driver."""
        return re.sub(
            r"(?s)triton_helpers.set_driver_to_\w+\(\)|@triton_heuristics\..*?(?=@triton.jit)", "", self.source
        )

    def specification(self) -> dict[str, Any]:
        meta, names = self.tuner.triton_meta, self.tuner.fn.arg_names
        constants = meta["constants"] | {name: value for name, value in self.config.kwargs.items() if name in names}
        options = {"num_warps": self.config.num_warps, "num_stages": self.config.num_stages}
        return {
            "kernel": self.tuner.fn.__name__,
            "signature": {name: "constexpr" if name in constants else meta["signature"][name] for name in names},
            "constants": constants,
            "divisible": [index for (index,), facts in meta["configs"][0].items() if facts],
            "options": options | {"debug": True, "sanitize_overflow": False},
        }


def _copies(args: tuple[Any, ...]) -> tuple[Any, ...]:
    return copy.deepcopy(tuple(arg.detach() if torch.is_tensor(arg) else arg for arg in args))


def describe_launch(kernel: GeneratedKernel, args: tuple[Any, ...]) -> tuple[tuple[int, ...], tuple[Any, ...]]:
    """Its grid, and those of the arguments of Inductor's `run` that are the kernel's."""
    from torch._inductor.runtime.triton_heuristics import GridExpr

    meta = kernel.tuner.inductor_meta
    names = [name for name in kernel.tuner.fn.arg_names if name not in kernel.config.kwargs]
    named = dict(zip(names + meta.get("extra_launcher_args", []), args, strict=True))
    return tuple(GridExpr.from_meta(meta, kernel.config).eval_slow(named)), args[: len(names)]


def run_graph(make: Callable[[], Graph], tolerance: float) -> list[tuple[GeneratedKernel, tuple[int, ...], Any, Any]]:
    """Checks the graph's results. Gives each launch's kernel and grid, and its arguments before and after."""
    from torch._inductor.runtime.triton_heuristics import CachingAutotuner

    launches, run = [], CachingAutotuner.run

    def watch(tuner: Any, *args: Any, **keywords: Any) -> None:
        before = _copies(args)
        run(tuner, *args, **keywords)
        kernel = GeneratedKernel(tuner, tuner.launchers[0].config)
        grid, own = describe_launch(kernel, args)
        launches.append((kernel, grid, before[: len(own)], _copies(own)))

    with triton.sim.cuda(), torch.device("cuda"), mock.patch.object(CachingAutotuner, "run", watch):
        torch.manual_seed(0)
        graph = make()
        error = relative_error(zip(graph.function(*graph.inputs), graph.reference(*graph.inputs), strict=True))
    if not error <= tolerance:
        sys.exit(f"Inductor's kernels for the graph '{make.__name__}' are off by {error}")
    return launches


def save_launches(folder: Path) -> None:
    saved = {}
    for title, make in GRAPHS.items():
        numbers: dict[str, int] = {}
        for kernel, *launch in run_graph(make, SavedLaunch.tolerance):
            number = numbers.setdefault(kernel.source, len(numbers))
            path = folder / f"{title}_{kernel.tuner.fn.__name__.split('_')[1]}_{number}.py"
            path.write_text(kernel.plain_source())
            saved.setdefault(path.stem, (kernel.specification() | {"file": str(path)}, *launch))
    torch.save(saved, folder / "launches.pt")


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
