"""How many programs of a kernel one multiprocessor holds at once."""

from __future__ import annotations

from ..targets.architectures import gpu


def resident_programs(capability: int, registers: int, shared_bytes: int, warps: int) -> int:
    return gpu(capability).resident_programs(warps, registers, shared_bytes)
