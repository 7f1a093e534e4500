"""Sums launches by kernel and source line, and lays the sums out as tables."""

from __future__ import annotations

import linecache
import math
import os
import re
import threading
from collections import defaultdict
from dataclasses import dataclass, field

from .. import knobs
from ..errors import PTXASError
from ..targets.architectures import gpu
from ..targets.ptxas import Assembler
from .counters import Counters, Launch
from .occupancy import resident_programs

_HEADINGS = ("instructions", "sectors", "needed", "wavefronts", "conflicts", "barriers")
_SOURCE_WIDTH = 60


@dataclass
class _Sums:
    first: Launch
    launches: int = 0
    programs: int = 0
    lines: dict[tuple[str, int], Counters] = field(default_factory=lambda: defaultdict(Counters))


def _plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _resources(launch: Launch) -> str:
    """What `ptxas` makes of the kernel, for the GPU that its PTX names."""
    shared = f"{_plural(launch.shared_bytes, 'byte')} of shared memory"
    target = re.search(r"^\s*\.target\s+(sm_(\d+)\w*)", launch.ptx, re.MULTILINE)
    if target is None or not knobs.simulator.ptxas:
        return shared
    try:
        with Assembler([f"--gpu-name={target[1]}", "--verbose", f"--entry={launch.name}"]) as assembler:
            assembly = assembler.assemble(launch.ptx.encode(), launch.name)
    except PTXASError as error:
        return f"{shared}; registers are unknown, as {error}"
    text = f"{target[1]}: {_plural(assembly.registers, 'register')}, {_plural(assembly.spills, 'spill')}, {shared}"
    if gpu(capability := int(target[2])).ptx_capability != capability:
        return text
    warps = math.ceil(math.prod(launch.block) / 32)
    programs = resident_programs(capability, assembly.registers, launch.shared_bytes, warps)
    occupancy = programs * warps * 32 / gpu(capability).threads
    return f"{text}; occupancy {occupancy:.0%} ({_plural(programs, 'program')} on each SM)"


def _cells(counters: Counters) -> list[str]:
    counts = (
        counters.instructions,
        counters.global_sectors,
        counters.ideal_global_sectors,
        counters.shared_wavefronts,
        counters.shared_wavefronts - counters.ideal_shared_wavefronts,
        counters.barriers,
    )
    return [f"{count:,}" if count else "-" for count in counts]


def _table(lines: dict[tuple[str, int], Counters]) -> list[str]:
    rows: list[tuple[str, ...]] = [("line", *_HEADINGS, "")]
    for (file, line), counters in sorted(lines.items()):
        source = linecache.getline(file, line).strip()
        shown = source if len(source) <= _SOURCE_WIDTH else source[: _SOURCE_WIDTH - 3] + "..."
        rows.append((f"{os.path.basename(file)}:{line}" if line else "(no line)", *_cells(counters), shown))
    rows.append(("total", *_cells(sum(lines.values(), Counters())), ""))
    first, *widths, _ = (max(map(len, column)) for column in zip(*rows, strict=True))
    return [
        "  ".join(["", place.ljust(first), *map(str.rjust, counts, widths), source]).rstrip()
        for place, *counts, source in rows
    ]


class Profile:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._kernels: dict[object, _Sums] = {}

    def add(self, launch: Launch) -> None:
        if not launch.lines:
            return  # The grid was empty.
        with self._lock:
            sums = self._kernels.setdefault((launch.name, launch.ptx, launch.block), _Sums(launch))
            sums.launches += 1
            sums.programs += math.prod(launch.grid)
            for place, counters in launch.lines.items():
                sums.lines[place] += counters

    def report(self) -> str:
        """A table for each compiled form of each kernel, in the order of their first launches."""
        sections = []
        for sums in self._kernels.values():
            launches = "1 launch" if sums.launches == 1 else f"{sums.launches:,} launches"
            threads = _plural(math.prod(sums.first.block), "thread")
            title = f"{sums.first.name}: {launches}, {_plural(sums.programs, 'program')} of {threads}"
            sections.append("\n".join([title, f"  {_resources(sums.first)}", *_table(sums.lines)]))
        return "\n\n".join(sections) or "No kernel ran to its end in the simulator."
