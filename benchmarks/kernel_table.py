"""For each kernel and each compiler: the compile time, the machine code, and the counts from running the PTX."""

import hashlib
import json
import math
import statistics
import textwrap
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

import machine_code
import triton.sim
from contenders import Contender
from predicted_table import parameters
from tables import Summary, pair, print_table
from triton.compiling.code import disassemble
from triton.sim.occupancy import resident_programs
from triton.targets import toolkit
from workloads import kernels
from workloads.case import Case

Rows = dict[str, dict[str, Any]]

COUNTERS = ("instructions", "global_sectors", "shared_wavefronts", "barriers")
COLUMNS = {
    "compile_ms": "Compile ms",
    "registers": "Registers",
    "spill_bytes": "Spills",
    "shared": "Shared bytes",
    "resident": "Resident",
    "sass": "SASS",
    "per_hmma": "Loop per HMMA",
    "instructions": "Instructions",
    "global_sectors": "Sectors",
    "shared_wavefronts": "Wavefronts",
    "barriers": "Barriers",
}
#: Compiled ahead of the others, as the first compile of a process has costs that no other has.
FIRST = {
    "file": kernels.__file__,
    "kernel": "add",
    "signature": {"x": "*fp32", "y": "*fp32", "out": "*fp32", "n": "i32", "BLOCK": "constexpr"},
    "constants": {"BLOCK": 512},
    "divisible": [0, 1, 2, 3],
    "options": {},
}


def _simulate(case: Case, spec: dict[str, Any], row: dict[str, Any], ptx: str) -> dict[str, Any]:
    args = parameters(case, spec, row)
    try:
        counters = triton.sim.run(
            ptx, grid=case.grid, block=(32 * row["warps"],), args=args, shared_bytes=row["shared"]
        )
    except RuntimeError as fault:
        return {"error": f"{type(fault).__name__}: {fault}"}
    counts = {name: getattr(counters, name) for name in COUNTERS}
    error = case.error()
    return counts if error <= case.tolerance else counts | {"error": f"the result is wrong by {error:.1e}"}


def _inspect(stem: Path, row: dict[str, Any], capability: int) -> dict[str, Any]:
    sass = disassemble(stem.with_suffix(".cubin").read_bytes())
    stem.with_suffix(".sass").write_text(sass)
    listing, used = machine_code.Listing(sass), machine_code.resources(stem.with_suffix(".ptx"))
    return used._asdict() | {
        "resident": resident_programs(capability, used.registers, row["shared"], row["warps"]),
        "sass": len(listing.instructions),
        "has_loops": bool(listing.loops),
        "per_hmma": listing.instructions_per_hmma(),
    }


class KernelTable:
    """Leaves each kernel's PTX, cubin and SASS under `folder`."""

    def __init__(self, makers: dict[str, Callable[[], Case]], capability: int, folder: Path) -> None:
        self.makers = makers
        self.capability = capability
        self.folder = folder
        self.specs = {name: make().specification() for name, make in makers.items()}

    def _folder(self, contender: Contender) -> Path:
        folder = self.folder / f"sm_{self.capability}" / contender.name
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    def _stored(self, contender: Contender, name: str) -> Path:
        spec = self.specs[name]
        digest = hashlib.sha256(json.dumps([spec, toolkit.ptxas()]).encode() + Path(spec["file"]).read_bytes())
        return self._folder(contender) / f"{name}.{digest.hexdigest()[:12]}.json"

    def measure(self, ours: Contender, upstream: Contender, runs: int, reuse: bool) -> tuple[Rows, Rows]:
        """With `reuse`, upstream's figures come from an earlier run where there has been one."""
        stored = {name: self._stored(upstream, name) for name in self.specs}
        known = {name: json.loads(path.read_text()) for name, path in stored.items() if reuse and path.exists()}
        work = [(ours, list(self.specs)), (upstream, [name for name in self.specs if name not in known])]
        # The compilers take turns, so that both meet the same load on the machine.
        samples = [[self._compile(contender, names) for contender, names in work] for _ in range(runs)]
        our_rows, their_rows = (
            self._examine(contender, taken)
            for (contender, _), taken in zip(work, zip(*samples, strict=True), strict=True)
        )
        for name in work[1][1]:
            stored[name].write_text(json.dumps(their_rows[name]))
        return our_rows, their_rows | known

    def _compile(self, contender: Contender, names: list[str]) -> Rows:
        specs = {"first": FIRST} | {name: self.specs[name] for name in names}
        request = {"specs": specs, "capability": self.capability, "folder": str(self._folder(contender))}
        return contender.probe("compile", request) if names else {}

    def _examine(self, contender: Contender, samples: tuple[Rows, ...]) -> Rows:
        rows = samples[-1]
        for name, row in rows.items():
            if "error" in row:
                continue
            row |= {key: statistics.median(taken[name][key] for taken in samples) for key in ("compile_ms", "cpu_ms")}
            if name != "first":
                stem = self._folder(contender) / name
                row |= _inspect(stem, row, self.capability)
                torch.manual_seed(0)
                row |= _simulate(self.makers[name](), self.specs[name], row, stem.with_suffix(".ptx").read_text())
        return rows

    def print(self, ours: Rows, theirs: Rows) -> None:
        rows = [[name, *(pair(ours[name].get(key), theirs[name].get(key)) for key in COLUMNS)] for name in self.specs]
        title = f"sm_{self.capability}, ours / upstream's. The last four columns are counts from the simulator."
        print_table(title, ["Kernel", *COLUMNS.values()], rows)
        for who, table in (("ours", ours), ("upstream", theirs)):
            for name in self.specs:
                if "error" in table[name]:
                    print(f"\nFAILED {name} ({who}): {table[name]['error'][:600]}")


def summarise(summary: Summary, title: str, ours: Rows, theirs: Rows) -> None:
    names = [name for name in ours if name != "first"]

    def ratios(key: str, only: Callable[[str], bool] = lambda name: True) -> dict[str, float]:
        pairs = {name: (ours[name].get(key), theirs[name].get(key)) for name in names if only(name)}
        return {
            name: mine / other if other else math.inf if mine else 1.0
            for name, (mine, other) in pairs.items()
            if mine is not None and other is not None
        }

    def count(measure: str, is_bad: Callable[[dict[str, Any], dict[str, Any]], Any]) -> None:
        bad = [name for name in names if is_bad(ours[name], theirs[name])]
        summary.add(f"{title}: {measure}", len(bad), 0, f"({textwrap.shorten(', '.join(bad), 60)})" if bad else "")

    count("kernels that fail", lambda mine, other: "error" in mine)
    summary.add_mean(f"{title}: cold compile", ratios("compile_ms"), 0.5)
    summary.add_worst(f"{title}: cold compile", ratios("compile_ms"), 0.8)
    timed = list(ratios("compile_ms"))
    totals = (sum(rows[name]["compile_ms"] for name in timed) / 1e3 for rows in (ours, theirs))
    if timed:
        summary.add_ratio(f"{title}: cold compile, total", *totals, "s", 0.5)
    summary.add_mean(f"{title}: cold compile's CPU time", ratios("cpu_ms"), 0.5)
    if "Inductor" not in title and "compile_ms" in ours["first"] and "first" in theirs:
        times = ours["first"]["compile_ms"], theirs["first"]["compile_ms"]
        summary.add_ratio(f"{title}: first compile of a process", *times, "ms", 0.2)
    for key in COUNTERS[1:]:
        summary.add_worst(f"{title}: {key.replace('_', ' ')}", ratios(key), 1.05)
    summary.add_mean(f"{title}: instructions executed", ratios("instructions"), 1.0)
    summary.add_mean(
        f"{title}: SASS of loop-free kernels", ratios("sass", lambda n: not theirs[n].get("has_loops")), 0.95
    )
    summary.add_worst(f"{title}: main-loop SASS per HMMA", ratios("per_hmma"), 1.0)
    summary.add_worst(f"{title}: resident programs", ratios("resident"), 1.0, at_least=True)
    count(
        "kernels that spill only for us", lambda mine, other: mine.get("spill_bytes") and not other.get("spill_bytes")
    )
    if title.startswith("sm_90"):
        count("kernels with serialised wgmma", lambda mine, other: mine.get("serialised"))
