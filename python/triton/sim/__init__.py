"""Runs PTX on the CPU, checks it, and counts what it does. `docs/simulator.md` is the manual."""

from .counters import Counters, Launch, record
from .errors import KernelFault, OutOfBoundsWarning, PtxError
from .gpu import cuda
from .launch import run

__all__ = ["Counters", "KernelFault", "Launch", "OutOfBoundsWarning", "PtxError", "cuda", "record", "run"]
