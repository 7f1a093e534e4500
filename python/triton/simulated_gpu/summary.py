"""What ran on the simulated GPU, and what the simulator found."""

from __future__ import annotations

import collections
import os
import threading
from dataclasses import dataclass, field

from ..sim import KernelFault, Launch

_MOST_NAMES = 10


def _count(number: int, noun: str, plural: str = "s") -> str:
    return f"{number:,} {noun}{plural * (number != 1)}"


@dataclass
class Summary:
    #: By kernel, the launches that ran to their end.
    launches: collections.Counter[str] = field(default_factory=collections.Counter)
    #: By kind and place, how often each was found.
    findings: collections.Counter[str] = field(default_factory=collections.Counter)
    _lock: threading.Lock = field(default_factory=threading.Lock, repr=False, compare=False)

    def add_launch(self, launch: Launch) -> None:
        with self._lock:
            self.launches[launch.name] += 1

    def add_fault(self, fault: KernelFault) -> None:
        place = f"{os.path.relpath(fault.file)}:{fault.line}" if fault.file else f"PTX line {fault.ptx_line}"
        with self._lock:
            self.findings[f"{fault.kind} at {place}"] += 1

    def __str__(self) -> str:
        launches = _count(self.launches.total(), "launch", "es")
        lines = [f"{_count(len(self.launches), 'kernel')}, {launches}, {_count(len(self.findings), 'finding')}"]
        lines += [
            f"  {name}: {_count(count, 'launch', 'es')}" for name, count in self.launches.most_common(_MOST_NAMES)
        ]
        if len(self.launches) > _MOST_NAMES:
            lines.append(f"  and {len(self.launches) - _MOST_NAMES:,} more")
        lines += [f"  {finding} ({_count(count, 'time')})" for finding, count in self.findings.items()]
        return "\n".join(lines)
