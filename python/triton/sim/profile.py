"""Sums launches by kernel and source line, and lays the sums out as tables."""

from __future__ import annotations

import linecache
import math
import os
import re
import threading
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from .. import knobs
from ..errors import PTXASError
from ..targets.architectures import gpu
from ..targets.ptxas import Assembler
from .counters import Counters, Launch
from .errors import NotModelled
from .estimates import Estimate, LineShare
from .occupancy import resident_programs

_HEADINGS = ("instructions", "sectors", "needed", "wavefronts", "conflicts", "barriers")
_SOURCE_WIDTH = 60

Place = tuple[str, int]


def _plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


@dataclass
class KernelSums:
    first: Launch
    launches: int = 0
    programs: int = 0
    lines: dict[Place, Counters] = field(default_factory=lambda: defaultdict(Counters))
    #: Predicted, in all and for the longest launch; or why that could not be done.
    seconds: float = 0
    longest: Estimate | None = None
    not_modelled: str = ""
    reasons: dict[Place, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))

    def add_prediction(self, outcome: Estimate | NotModelled) -> None:
        if isinstance(outcome, NotModelled):
            self.not_modelled = str(outcome)
            return
        self.seconds += outcome.seconds
        self.longest = max(self.longest or outcome, outcome, key=lambda each: each.seconds)
        for place, (share, reason) in outcome.lines.items():
            self.reasons[place][reason] += round(share * outcome.seconds * 1e15)

    def shares(self) -> dict[Place, LineShare]:
        total = max(sum(reasons.total() for reasons in self.reasons.values()), 1)
        return {
            place: LineShare(each.total() / total, each.most_common(1)[0][0]) for place, each in self.reasons.items()
        }

    def title(self) -> str:
        launches = "1 launch" if self.launches == 1 else f"{self.launches:,} launches"
        return f"{launches}, {_plural(self.programs, 'program')} of {_plural(math.prod(self.first.block), 'thread')}"

    def prediction(self) -> str:
        if self.not_modelled or not self.longest:
            return self.not_modelled
        return (
            str(self.longest)
            if self.launches == 1
            else f"predicted {self.seconds * 1e6:,.1f} µs in all; the longest is {self.longest}"
        )


class Tuning(NamedTuple):
    name: str
    key: str
    chosen: str
    estimates: dict[str, Estimate | None]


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


def _table(sums: KernelSums) -> list[str]:
    shares = {} if sums.not_modelled else sums.shares()
    rows: list[tuple[str, ...]] = [("line", *["predicted"] * bool(shares), *_HEADINGS, "")]
    for (file, line), counters in sorted(sums.lines.items()):
        source = linecache.getline(file, line).strip()
        shown = source if len(source) <= _SOURCE_WIDTH else source[: _SOURCE_WIDTH - 3] + "..."
        share = [f"{shares[file, line].share:.0%}" if (file, line) in shares else "-"] * bool(shares)
        rows.append((f"{os.path.basename(file)}:{line}" if line else "(no line)", *share, *_cells(counters), shown))
    rows.append(("total", *["100%"] * bool(shares), *_cells(sum(sums.lines.values(), Counters())), ""))
    first, *widths, _ = (max(map(len, column)) for column in zip(*rows, strict=True))
    return [
        "  ".join(["", place.ljust(first), *map(str.rjust, counts, widths), source]).rstrip()
        for place, *counts, source in rows
    ]


class Profile:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        #: By thread, the prediction for the launch that it is running.
        self._pending: dict[int, Estimate | NotModelled] = {}
        self.kernels: dict[object, KernelSums] = {}
        self.tunings: list[Tuning] = []
        #: By the name of a kernel, what the compiler has said of it.
        self.remarks: dict[str, dict[str, None]] = defaultdict(dict)

    def expect(self, outcome: Estimate | NotModelled) -> None:
        self._pending[threading.get_ident()] = outcome

    def add(self, launch: Launch) -> None:
        outcome = self._pending.pop(threading.get_ident(), None)
        if not launch.lines:
            return  # The grid was empty.
        with self._lock:
            sums = self.kernels.setdefault((launch.name, launch.ptx, launch.block), KernelSums(launch))
            sums.launches += 1
            sums.programs += math.prod(launch.grid)
            for place, counters in launch.lines.items():
                sums.lines[place] += counters
            if outcome:
                sums.add_prediction(outcome)

    def add_tuning(self, *, fn: Any, key: object, best_config: object, configs_timings: Any, **rest: object) -> None:
        """It serves as `knobs.autotuning.listener`."""
        estimates = {
            str(config): next(iter(getattr(timing, "estimates", ())), None)
            for config, timing in configs_timings.items()
        }
        self.tunings.append(Tuning(fn.__name__, str(key), str(best_config), estimates))

    def add_remarks(self, *, metadata: dict[str, Any], **rest: object) -> None:
        """It serves as `knobs.compilation.listener`."""
        self.remarks[metadata["name"]].update(dict.fromkeys(metadata["remarks"]))

    def report(self) -> str:
        """A table for each compiled form of each kernel, in the order of their first launches."""
        sections = []
        for sums in self.kernels.values():
            said = _resources(sums.first), sums.prediction(), *self.remarks[sums.first.name]
            facts = [f"  {fact}" for fact in said if fact]
            sections.append("\n".join([f"{sums.first.name}: {sums.title()}", *facts, *_table(sums)]))
        return "\n\n".join(sections) or "No kernel ran to its end in the simulator."
