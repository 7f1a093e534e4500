"""The measures that do not depend on the target: start-up, launches, the simulator and scaling."""

import statistics
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from contenders import FIXTURES, Contender
from tables import Summary, pair, print_table
from workloads import cases
from workloads.case import Tensors


def measure_start_up(summary: Summary, ours: Contender, upstream: Contender) -> None:
    samples = [[contender.probe("start_up") for contender in (ours, upstream)] for _ in range(7)]
    summary.add_ratio("`import triton`", *map(statistics.median, zip(*samples, strict=True)), "ms", 0.5)
    with tempfile.TemporaryDirectory() as folder:
        specs = {"matmul": cases.EVERYDAY["matmul"](Tensors(), 1).specification()}
        request = {"specs": specs, "capability": 80, "folder": folder}
        peaks = [contender.probe("compile", request)["matmul"]["peak_mb"] for contender in (ours, upstream)]
    summary.add_ratio("Peak memory of a process that compiles matmul", *peaks, "MB", 0.5)


def measure_launch(summary: Summary, ours: Contender, upstream: Contender) -> None:
    sys.path.append(str(FIXTURES))
    import stand_in_cuda

    with tempfile.TemporaryDirectory() as folder:
        if (library := stand_in_cuda.build(Path(folder))) is None:
            print("\nThe cost of a launch is not measured: that needs a C++ compiler and cuda.h.")
            return
        times = ours.probe("launch", {"library": str(library)}), upstream.probe("launch", {"library": None})
    summary.add_ratio("Host time of a cached launch", *times, "µs", 0.15)


def measure_simulator(summary: Summary, ours: Contender, upstream: Contender, names: list[str]) -> None:
    # Upstream's interpreter takes minutes over `sort`, which would also flatter the mean.
    request = {"names": [name for name in names if name in cases.EVERYDAY and name != "sort"], "scale": 4}
    variables = {"TRITON_INTERPRET": "1", "TRITON_SIM_GLOBAL_RACES": "1"}
    mine, theirs = (contender.probe("interpret", request, **variables) for contender in (ours, upstream))
    rows = [[name, pair(mine[name], theirs[name])] for name in mine]
    print_table("On the CPU at scale 4, our simulator / upstream's interpreter", ["Kernel", "Milliseconds"], rows)
    summary.add_mean("Simulator over upstream's interpreter", {name: mine[name] / theirs[name] for name in mine}, 0.33)


def measure_checks(summary: Summary, ours: Contender, names: list[str]) -> None:
    """Scale 10 has about ten times the elements of scale 3. Memory is that of the tensors and of the launch."""
    names = [name for name in names if name in cases.EVERYDAY]
    runs = {}
    for checks in ("", "all"):
        with tempfile.TemporaryDirectory() as cache:
            variables = {"TRITON_SIMULATE": "sm_80", "TRITON_SIM_CHECKS": checks, "MALLOC_TRIM_THRESHOLD_": "0"}
            with closing(ours.start("checks", Path(cache), **variables)) as probe:
                runs |= {(checks, n, s): probe.ask({"name": n, "scale": s}) for n in names for s in (3, 10)}
    rows = [[n, *(pair(runs["all", n, 10][key], runs["", n, 10][key]) for key in ("ms", "mb"))] for n in names]
    print_table("In the simulator at scale 10, every check / the default", ["Kernel", "CPU ms", "MB"], rows)
    for key, measure, target in (("ms", "time", 4), ("mb", "memory", 6)):
        small, large = ({n: runs["all", n, s][key] / runs["", n, s][key] for n in names} for s in (3, 10))
        summary.add_mean(f"Every check's {measure}, over the default's", large, target)
        summary.add_worst(f"Every check's {measure}, over the default's", large, target)
        summary.add_mean("That ratio at ten times the size, over itself", {n: large[n] / small[n] for n in names}, 1.2)


def measure_scaling(summary: Summary, ours: Contender) -> None:
    """A tile's size is a power of two, so sixteen times the values stand in for ten, in proportion."""
    for subject, small, large, factor in [("statements", (100, 8), (1000, 8), 10), ("values", (40, 16), (40, 256), 16)]:
        before, after = (
            ours.probe("scaling", {"statements": statements, "values_per_thread": values})
            for statements, values in (small, large)
        )
        for key, measure in (("ms", "time"), ("mb", "memory")):
            growth = after[key] / max(before[key], 0.1) * 10 / factor
            detail = f"({pair(after[key], before[key])} {key.replace('mb', 'MB')} at {factor} times)"
            summary.add(f"Our stages' {measure} at ten times the {subject}, over our own", growth, 12, detail)
