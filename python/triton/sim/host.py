"""What the native simulator asks of Python during a launch."""

from __future__ import annotations

import linecache
import warnings
from collections.abc import Sequence

from .. import knobs
from .allocations import allocations
from .counters import Counters, Launch, fault_listeners, listeners
from .debugger import pause
from .errors import KernelFault, OutOfBoundsWarning
from .estimates import predictor

__all__ = ["allocations", "finished", "make_fault", "options", "pause", "predictor", "warn"]


def _whole_number(name: str, limit: int) -> int:
    text = str(getattr(knobs.simulator, name))
    if not (text.isdecimal() and int(text) <= limit):
        raise ValueError(f"TRITON_SIM_{name.upper()} must be a whole number from 0 to {limit}, not {text!r}")
    return int(text)


def options() -> tuple[bool | int, ...]:
    out_of_bounds = knobs.simulator.out_of_bounds
    if out_of_bounds not in ("fault", "warn"):
        raise ValueError(f"TRITON_SIM_OUT_OF_BOUNDS must be 'fault' or 'warn', not {out_of_bounds!r}")
    checks = knobs.simulator.enabled_checks
    return (
        out_of_bounds == "warn",
        knobs.simulator.global_races,
        "races" in checks,
        "undefined" in checks,
        "division" in checks,
        any(listener.wants_lines for listener in listeners()),
        _whole_number("seed", 2**64 - 1),
        _whole_number("threads", 1024),
    )


def make_fault(
    report: str,
    kind: str,
    file: str,
    line: int,
    ptx_line: int,
    program: tuple[int, int, int],
    thread: tuple[int, int, int],
) -> KernelFault:
    if source := linecache.getline(file, line).strip():
        place = f" {file}:{line}\n"
        report = report.replace(place, f"{place}    {source}\n", 1)
    fault = KernelFault(report)
    fault.kind, fault.file, fault.line, fault.ptx_line = kind, file or None, line or None, ptx_line
    fault.program, fault.thread = program, thread
    for listener in fault_listeners:
        listener(fault)
    return fault


def warn(fault: KernelFault) -> None:
    warnings.warn(str(fault), OutOfBoundsWarning, stacklevel=2)


def finished(
    name: str,
    grid: tuple[int, int, int],
    block: tuple[int, int, int],
    shared_bytes: int,
    total: Sequence[int],
    lines: list[tuple[str, int, Sequence[int]]],
    ptx: str,
) -> None:
    for listener in listeners():
        by_line = {(file, line): Counters(*counts) for file, line, counts in lines}
        listener.notify(Launch(name, grid, block, shared_bytes, Counters(*total), by_line, ptx))
