"""What plain code gains from `auto_schedule` and from tiles of any size, beside code that is written for upstream."""

import functools
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import triton
from contenders import Contender
from predicted_table import CARDS, Unfilled, compile_and_predict
from tables import Summary, number, print_table
from workloads import by_hand, cases, model_kernels
from workloads.case import Case


def predict_ours(case: Case, capability: int) -> triton.sim.Estimate:
    """Through the launcher, which makes the tensor maps that a kernel has inferred."""
    with triton.knobs.runtime.scope(), triton.sim.predict(CARDS[capability]) as estimates:
        triton.knobs.runtime.simulate = f"sm_{capability}"
        case.launch()
    return estimates[0]


def variant(case: Case, kernel: Any, constants: dict[str, int] | None = None, **options: int) -> Case:
    return replace(case, kernel=kernel, constants=case.constants | (constants or {}), options=case.options | options)


def configurations(make: Callable[..., Case], shapes: list[tuple[Any, int]], **options: int) -> dict[str, Case]:
    found = {}
    for tile, warps in shapes:
        case = make(Unfilled(), tile=tile)
        found["x".join(map(str, tile)) + f", {warps} warps"] = variant(case, case.kernel, num_warps=warps, **options)
    return found


#: For each problem, its configurations, and the kernel with descriptors that upstream may use besides the plain one.
PROBLEMS = {
    "matmul 8192": (
        functools.partial(
            configurations,
            functools.partial(cases.matmul, m=8192, n=8192, k=8192),
            [((128, 128, 64), 4), ((128, 128, 64), 8), ((128, 256, 64), 4), ((128, 256, 64), 8)],
        ),
        model_kernels.descriptor_matmul,
    ),
    "attention head 128": (
        functools.partial(
            configurations,
            functools.partial(cases.attention, heads=64, length=4096, d=128),
            [((64, 64), 4), ((128, 64), 4), ((128, 64), 8), ((128, 128), 4), ((128, 128), 8)],
        ),
        by_hand.descriptor_attention,
    ),
}


def measure_schedules(summary: Summary, upstream: Contender, output: Path) -> None:
    lines = []
    for problem, (configure, described) in PROBLEMS.items():
        rewritten = {"descriptors": (described, {"ROLES": False}), "roles": (described, {"ROLES": True})}
        times: dict[str, dict[str, float]] = {"ours": {}, "ours, auto_schedule": {}}
        theirs = {}
        for stages in (2, 3, 4):
            for config, case in configure(num_stages=stages).items():
                name = f"{config}, {stages} stages"
                for form, (kernel, constants) in ({"pointers": (case.kernel, {})} | rewritten).items():
                    theirs[f"{form}, {name}"] = functools.partial(variant, case, kernel, constants)
                for is_automatic, found in enumerate(times.values()):
                    try:
                        estimate = predict_ours(variant(case, case.kernel, auto_schedule=bool(is_automatic)), 90)
                        found[f"pointers, {name}"] = estimate.seconds * 1e6
                    except triton.OutOfResources:
                        pass
        rows = compile_and_predict(theirs, upstream, 90, CARDS[90], output / "schedules")
        for form in "pointers", *rewritten:
            times[f"upstream, {form}"] = {n: row["us"] for n, row in rows.items() if "us" in row and form in n}
        best = {who: min(found, key=found.__getitem__) for who, found in times.items() if found}
        lines += [[problem, who, number(times[who][name]), name.partition(", ")[2]] for who, name in best.items()]
        least = min(row["us"] for row in rows.values() if "us" in row)
        measure = f"H100: predicted time of {problem} with auto_schedule, over upstream's best"
        summary.add_ratio(measure, min(times["ours, auto_schedule"].values()), least, "µs", 1)
    header = ["Problem", "Compiler", "Predicted µs", "Best configuration"]
    print_table("Predicted for an H100. Nothing here was timed.", header, lines)


def measure_sizes(summary: Summary, upstream: Contender, capability: int, output: Path) -> None:
    def softmax(columns: int) -> tuple[Case, Case]:
        masked = cases.softmax(Unfilled(), 8192, columns)
        plain = replace(masked, kernel=model_kernels.row_softmax, args=masked.args[:2], constants={"COLS": columns})
        return plain, masked

    def attention(head: int) -> tuple[Case, Case]:
        plain = cases.attention(Unfilled(), 64, 4096, head)
        return plain, variant(plain, by_hand.masked_attention, {"PADDED": 128})

    gpu = CARDS[capability]
    for make, counter, whole, targets in [
        (attention, "tensor_operations", 128, {80: 0.72, 96: 0.82}),
        (softmax, "instructions", 8192, {5120: 0.7}),
    ]:
        full = getattr(predict_ours(make(whole)[0], capability), counter)
        for size, target in targets.items():
            plain, masked = make(size)
            name, ours = f"{make.__name__} {size}", predict_ours(plain, capability)
            row = compile_and_predict({name: lambda case=masked: case}, upstream, capability, gpu, output / "sizes")[
                name
            ]
            measure = f"{gpu}: {counter.replace('_', ' ')} of {name}, over our own at {whole}"
            summary.add(measure, getattr(ours, counter) / full, target)
            summary.add_ratio(f"{gpu}: predicted time of {name}, over masks", ours.seconds * 1e6, row["us"], "µs", 1)
