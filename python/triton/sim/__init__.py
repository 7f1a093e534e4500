"""Runs PTX on the CPU, checks it, and counts what it does. `docs/simulator.md` is the manual."""

from .counters import Counters, Launch, record
from .errors import KernelFault, NotModelled, OutOfBoundsWarning, PtxError
from .estimates import Estimate, estimate, predict
from .gpu import cuda
from .launch import run

__all__ = [
    "Counters",
    "Estimate",
    "KernelFault",
    "Launch",
    "NotModelled",
    "OutOfBoundsWarning",
    "PtxError",
    "cuda",
    "estimate",
    "predict",
    "record",
    "run",
]
