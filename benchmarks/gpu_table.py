"""Kernel times, where there is a GPU."""

import csv
import fnmatch
import tempfile
from collections import defaultdict
from pathlib import Path

from contenders import Contender
from gpu_timing import Launch, Row, Timing
from tables import Summary, number, pair, print_table
from workloads.gpu_cases import GROUPS, device_copy
from workloads.programs import PROGRAMS

SECONDS = 300
COLUMNS = ("group", "name", "capability", "compiler", "us", "library_us", "registers", "spills", "shared", "error")

#: Our row and upstream's for each name.
Pairs = dict[str, list[Row]]


def measure_kernel_times(
    summary: Summary, ours: Contender, upstream: Contender, patterns: list[str], card: int, folder: Path
) -> None:
    """Both compilers' A100 code runs on any later card too, and is timed there beside the card's own."""

    def is_chosen(name: str) -> bool:
        return any(fnmatch.fnmatch(name, pattern) for pattern in patterns)

    launches = [
        Launch(group, name, capability)
        for group, members in GROUPS.items()
        for capability in sorted({80, card})
        for name in filter(is_chosen, members)
    ]
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as cache:
        timing = Timing([ours, upstream], Path(cache), folder / "gpu.jsonl", SECONDS)
        rows = timing.run(launches, list(filter(is_chosen, PROGRAMS)))
    save(rows, folder / "gpu.csv")
    report(summary, rows)


def save(rows: list[Row], path: Path) -> None:
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, COLUMNS, extrasaction="ignore", lineterminator="\n")
        writer.writeheader()
        writer.writerows({key: round(x, 2) if isinstance(x, float) else x for key, x in row.items()} for row in rows)


def report(summary: Summary, rows: list[Row]) -> None:
    tables: dict[tuple[str, int | None], Pairs] = defaultdict(lambda: defaultdict(list))
    for row in rows:
        tables[row["group"], row.get("capability")][row["name"]].append(row)
    for (group, capability), pairs in tables.items():
        if group == "programs":
            _report_programs(summary, pairs)
        else:
            _report_launches(summary, group, f"sm_{capability}, {group}", pairs)
    for row in rows:
        if "error" in row:
            print(f"\nFAILED {row['name']} ({row['compiler']}, {row.get('capability', 'compiled')}): {row['error']}")
    failed = [
        mine for pairs in tables.values() for mine, other in pairs.values() if "error" in mine and "error" not in other
    ]
    summary.add("Launches and programs that fail only for us", len(failed), 0)


def _ratios(pairs: Pairs) -> dict[str, float]:
    return {name: mine["us"] / other["us"] for name, (mine, other) in pairs.items() if "us" in mine and "us" in other}


def _best_configurations(pairs: Pairs) -> Pairs:
    problems = defaultdict(list)
    for name, both in pairs.items():
        problems[name.partition(" tile=")[0]].append(both)
    return {
        problem: [min(rows, key=lambda row: row.get("us", float("inf"))) for rows in zip(*tried, strict=True)]
        for problem, tried in problems.items()
    }


def _report_launches(summary: Summary, group: str, title: str, pairs: Pairs) -> None:
    summary.add_mean(f"{title}: GPU time", _ratios(pairs), 1.0)
    summary.add_worst(f"{title}: GPU time", _ratios(pairs), 1.03)
    if group == "sweep":
        pairs, title = _best_configurations(pairs), f"{title}, each compiler's best configuration"
        summary.add_mean(f"{title}: GPU time", _ratios(pairs), 1.0)
    ratios = _ratios(pairs)
    lines = [
        [name, pair(mine.get("us"), other.get("us")), number(ratios.get(name)), number(mine.get("library_us"))]
        for name, (mine, other) in pairs.items()
    ]
    print_table(f"{title}: µs on the GPU", ["Kernel", "Ours / upstream's", "Ratio", "Copy, cuBLAS or SDPA"], lines)
    bandwidths = {
        name: mine["library_us"] / mine["us"]
        for name, (mine, _) in pairs.items()
        if group == "workloads" and "us" in mine and GROUPS[group][name].library is device_copy
    }
    summary.add_worst(f"{title}: bandwidth over a device copy's", bandwidths, 0.9, at_least=True)


def _report_programs(summary: Summary, pairs: Pairs) -> None:
    lines = []
    for name, both in pairs.items():
        generated = [
            sum(us for kernel, us in row.get("kernels", {}).items() if kernel.startswith("triton_")) for row in both
        ]
        lines.append(
            [name, pair(*generated), *(pair(*(row.get(key) for row in both)) for key in ("us", "first_run_s"))]
        )
        if all(generated):
            summary.add_ratio(f"{name}: GPU time of Inductor's kernels", *generated, "µs", 1.0)
    header = ["Model", "µs in Inductor's kernels", "µs for a step", "Seconds for the first step"]
    print_table("torch.compile, ours / upstream's", header, lines)
