"""How many programs of a kernel one multiprocessor holds at once."""

from __future__ import annotations

from typing import NamedTuple


class Multiprocessor(NamedTuple):
    shared_bytes: int
    warps: int
    programs: int


MULTIPROCESSORS = {
    80: Multiprocessor(164 * 1024, 64, 32),
    86: Multiprocessor(100 * 1024, 48, 16),
    89: Multiprocessor(100 * 1024, 48, 24),
    90: Multiprocessor(228 * 1024, 64, 32),
    100: Multiprocessor(228 * 1024, 64, 32),
    103: Multiprocessor(228 * 1024, 64, 32),
    110: Multiprocessor(228 * 1024, 48, 24),
    120: Multiprocessor(100 * 1024, 48, 24),
    121: Multiprocessor(100 * 1024, 48, 24),
}
_PARTITIONS, _REGISTERS_PER_PARTITION = 4, 16384
_RESERVED_SHARED_BYTES = 1024


def _round_up(value: int, unit: int) -> int:
    return -(-value // unit) * unit


def resident_programs(capability: int, registers: int, shared_bytes: int, warps: int) -> int:
    limits = MULTIPROCESSORS[capability]
    warps_by_registers = _PARTITIONS * (_REGISTERS_PER_PARTITION // _round_up(32 * max(registers, 1), 256))
    by_shared = limits.shared_bytes // (_round_up(shared_bytes, 128) + _RESERVED_SHARED_BYTES)
    return min(warps_by_registers // warps, limits.warps // warps, by_shared, limits.programs)
