"""The way in to `triton.simulated_gpu`, which patches PyTorch and is loaded only on request."""

from __future__ import annotations

import importlib
from contextlib import AbstractContextManager
from typing import Any


def cuda(
    target: str | int | None = None, *, ptxas: bool | None = None, check_configs: bool = False
) -> AbstractContextManager[Any]:
    """In this block, code that was written for "cuda" runs in the simulator. It gives a summary of what ran.

    :param target: The GPU, as "sm_90"; by default that of `TRITON_SIMULATE`, or sm_80.
    :param ptxas: Assemble every kernel too; by default only if `TRITON_SIM_PTXAS=1`.
    :param check_configs: Run every configuration of a tuned kernel, and compare its results with the first's.
    """
    session = importlib.import_module("triton.simulated_gpu.session")
    return session.simulate(target, ptxas=ptxas, check_configs=check_configs)
