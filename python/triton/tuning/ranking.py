"""Ranks configurations without timing them."""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import Any

from .. import sim
from ..devices.context import LaunchContext
from ..devices.simulator import TorchCpuDriver


class Predicted(list[float]):
    """Milliseconds, in the place of a median and two quantiles that were measured."""

    def __init__(self, estimates: list[sim.Estimate]) -> None:
        super().__init__(1e3 * sum(getattr(each, time) for each in estimates) for time in ("seconds", "low", "high"))
        self.estimates = estimates


def predicted(launch: Callable[[], object]) -> list[float]:
    """Nothing is run. Raises `NotModelled`."""
    with sim.predict() as estimates:
        launch()
    return Predicted(estimates)


def counted(launch: Callable[[], object]) -> list[float]:
    """Runs `launch` once, and weighs its counts by the issue slots that each event is worth on an A100, roughly."""
    with sim.record() as launches:
        launch()
    events = sum((recorded.counters for recorded in launches), sim.Counters())
    return [
        float(events.instructions + 4 * (events.shared_wavefronts + events.global_sectors) + 8 * events.barriers)
    ] * 3


def launch_in_simulator(function: Any, warm_up: Callable[[], Any], grid: Any) -> None:
    """Makes the launch of `function` that `warm_up` compiles for, while other threads stay on their GPU."""
    calls, thread = [], threading.get_ident()

    def note(*args: object, **kwargs: object) -> None:
        if threading.get_ident() == thread:
            calls.append(dict(zip(function.arg_names, args, strict=False)) | kwargs)

    function.pre_run_hooks.append(note)
    try:
        kernel = warm_up()
    finally:
        function.pre_run_hooks.remove(note)
    kernel._init_handles()  # It raises for what does not fit the GPU.
    named = {name: parameter.default for name, parameter in function.signature.parameters.items()} | calls[-1]
    sizes = (*(grid(named) if callable(grid) else grid), 1, 1)[:3]
    run = kernel.launcher(LaunchContext(TorchCpuDriver.shared()), 0)
    run(*sizes, 0, None, None, None, None, None, *(named[name] for name in function.arg_names))
