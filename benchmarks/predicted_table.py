"""Predicted times of both compilers' code for the same launches."""

import math
import statistics
import tempfile
import time
from contextlib import closing
from pathlib import Path
from typing import Any, Protocol

import torch

import triton.sim
from contenders import Contender, ProbeFailed
from tables import Summary, number, pair, print_table
from workloads.case import Tensors

Row = dict[str, Any]
#: A smaller gap has the right sign too seldom.
UNDECIDED = 0.15
CARDS = {80: "A100", 90: "H100"}


class Launchable(Protocol):
    grid: tuple[int, ...]
    args: tuple[Any, ...]

    def specification(self) -> dict[str, Any]: ...


class Unfilled(Tensors):
    """Only indices decide a prediction, so the data is left as it is."""

    def random(self, *shape: int, dtype: torch.dtype = torch.float32) -> torch.Tensor:
        return torch.empty(shape, dtype=dtype)

    poison = random


def parameters(case: Launchable, spec: dict[str, Any], row: Row) -> list[Any]:
    args = [arg for kind, arg in zip(spec["signature"].values(), case.args, strict=False) if kind != "constexpr"]
    return args + [torch.empty(size * math.prod(case.grid), dtype=torch.int8) if size else 0 for size in row["scratch"]]


def predict(case: Launchable, row: Row, stem: Path, gpu: str) -> Row:
    """`row` is from the probe that compiles, which has left its files at `stem`."""
    ptx, cubin = Path(f"{stem}.ptx").read_text(), Path(f"{stem}.cubin").read_bytes()
    args, start = parameters(case, case.specification(), row), time.perf_counter()
    try:
        estimate = triton.sim.estimate(ptx, None, case.grid, 32 * row["warps"], args, row["shared"], cubin, gpu)
    except (triton.sim.NotModelled, ValueError, triton.sim.KernelFault) as error:
        return {"not_modelled": str(error)}
    return {
        "us": estimate.seconds * 1e6,
        "low_us": estimate.low * 1e6,
        "high_us": estimate.high * 1e6,
        "limit": estimate.limit,
        "instructions": estimate.instructions,
        "estimate_s": time.perf_counter() - start,
    }


def compile_and_predict(
    cases: dict[str, Any], contender: Contender, capability: int, gpu: str, folder: Path
) -> dict[str, Row]:
    """`cases` has a function that makes each."""
    folder.mkdir(parents=True, exist_ok=True)
    rows = {}
    with tempfile.TemporaryDirectory() as cache, closing(contender.start("compile", Path(cache))) as probe:
        for name, make in cases.items():
            case = make()
            request = {"specs": {name: case.specification()}, "capability": capability, "folder": str(folder)}
            try:
                row = probe.ask(request, timeout=300)[name]
            except ProbeFailed as failure:
                row = {"error": str(failure)}
            rows[name] = row if "error" in row else row | predict(case, row, folder / name, gpu)
    return rows


def verdict(ratio: float) -> str:
    return "slower" if ratio > 1 + UNDECIDED else "faster" if ratio < 1 / (1 + UNDECIDED) else "undecided"


def measure_predicted_times(
    summary: Summary, ours: Contender, upstream: Contender, cases: dict[str, Any], capability: int, output: Path
) -> None:
    gpu = CARDS[capability]
    mine, theirs = (
        compile_and_predict(cases, contender, capability, gpu, output / f"predicted_{capability}" / contender.name)
        for contender in (ours, upstream)
    )
    ratios = {
        name: mine[name]["us"] / theirs[name]["us"] for name in cases if "us" in mine[name] and "us" in theirs[name]
    }
    lines = [
        [name, pair(mine[name].get("us"), theirs[name].get("us")), number(ratios.get(name))]
        + [verdict(ratios[name]) if name in ratios else "", pair(mine[name].get("limit"), theirs[name].get("limit"))]
        for name in cases
    ]
    header = ["Kernel", "Predicted µs", "Ratio", "Verdict", "Limited by"]
    print_table(f"Predicted for an {gpu}, ours / upstream's. Nothing here was timed.", header, lines)
    rows = [*mine.items(), *theirs.items()]
    for name, row in rows:
        if "us" not in row:
            print(f"\nNOT PREDICTED {name}: {(row.get('error') or row['not_modelled'])[:300]}")
    summary.add_mean(f"{gpu}: predicted time", ratios, 1.0)
    summary.add_worst(f"{gpu}: predicted time", ratios, 1 + UNDECIDED)
    summary.add(f"{gpu}: kernels that are not modelled", sum("not_modelled" in row for _, row in rows), 0)
    if seconds := [row["estimate_s"] for _, row in rows if "us" in row]:
        summary.add(f"{gpu}: median seconds for an estimate", statistics.median(seconds), 0.2)
