"""Turns the simulated GPU on and off."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator
from typing import TypeVar

from .. import knobs
from ..devices.active import driver
from ..sim.counters import Listener, fault_listeners, listeners_of_all_threads
from ..targets.architectures import parse_capability
from . import compiler, device, numerics, places, streams, tensors
from .patches import Patches
from .summary import Summary

T = TypeVar("T")

_running: list[Summary] = []


def _patch_torch(patches: Patches) -> None:
    patches.callback(compiler.forget_functions)
    places.put_existing_tensors_on_host()
    patches.callback(places.remember_tensors_on_gpu)
    patches.callback(driver.reset_active)  # Inductor leaves its own active.
    for part in (device, streams, numerics, compiler, tensors):
        part.install(patches)
    compiler.forget_functions()


@contextlib.contextmanager
def simulate(target: str | int | None, *, ptxas: bool | None, check_configs: bool) -> Iterator[Summary]:
    capability = parse_capability(target or knobs.runtime.simulate or 80, "the simulated GPU")
    summary = Summary()
    with Patches() as patches:
        for group in (knobs.runtime, knobs.simulator):
            patches.enter_context(group.scope())
        # Through the variables, which a test may then set for itself.
        del knobs.runtime.simulate
        os.environ["TRITON_SIMULATE"] = f"sm_{capability}"
        os.environ.setdefault("TRITON_SIM_PTXAS", "0")
        os.environ.setdefault("TRITON_SIM_TUNING", "first")
        if ptxas is not None:
            knobs.simulator.ptxas = ptxas
        if check_configs:
            knobs.simulator.tuning = "check"
        knobs.simulator.enabled_checks  # noqa: B018 - A misspelt name is an error now, and not in every test.
        if not _running:
            _patch_torch(patches)
        patches.enter_context(_added(_running, summary))
        patches.enter_context(_added(listeners_of_all_threads, Listener(summary.add_launch, wants_lines=False)))
        patches.enter_context(_added(fault_listeners, summary.add_fault))
        yield summary


@contextlib.contextmanager
def _added(group: list[T], member: T) -> Iterator[None]:
    group.append(member)
    try:
        yield
    finally:
        group[:] = [other for other in group if other is not member]
