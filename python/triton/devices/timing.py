"""Times a function on a driver's device, for `triton.testing`, which describes the parameters."""

from __future__ import annotations

import functools
import statistics
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from types import ModuleType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import torch

_SUMMARIES: dict[str, Callable[[list[float]], Any]] = {
    "min": min,
    "max": max,
    "mean": statistics.fmean,
    "median": statistics.median,
    "all": list,
}
#: The runs from which the length of one is estimated.
_PROBES = 5
_GRAPH_REPLAYS = 10


def _quantile(ordered: list[float], fraction: float) -> float:
    position = fraction * (len(ordered) - 1)
    below = int(position)
    above = min(below + 1, len(ordered) - 1)
    return ordered[below] + (ordered[above] - ordered[below]) * (position - below)


def summary(quantiles: Sequence[float] | None, return_mode: str) -> Callable[[list[float]], float | list[float]]:
    """Checks the request before any time is spent."""
    if return_mode not in _SUMMARIES:
        raise ValueError(f"return_mode is one of {', '.join(_SUMMARIES)}, not {return_mode!r}")
    if quantiles is None:
        return _SUMMARIES[return_mode]
    if not all(0 <= fraction <= 1 for fraction in quantiles):
        raise ValueError(f"quantiles lie between 0 and 1, unlike {list(quantiles)}")

    def summarise(times: list[float]) -> float | list[float]:
        values = [_quantile(sorted(times), fraction) for fraction in quantiles]
        return values[0] if len(values) == 1 else values

    return summarise


def _drop_gradients(tensors: Iterable[torch.Tensor] | None) -> None:
    for tensor in tensors or ():
        tensor.grad = None


@functools.cache
def _warn_of_simulator() -> None:
    print("triton: these are times of the simulator on this CPU, and say nothing of a GPU.", file=sys.stderr)


def _time_on_host(fn: Callable[[], object], rep: float, grad_to_none: Iterable[torch.Tensor] | None) -> list[float]:
    _warn_of_simulator()
    fn()
    times: list[float] = []
    deadline = time.perf_counter() + rep / 1e3
    while not times or time.perf_counter() < deadline:
        _drop_gradients(grad_to_none)
        start = time.perf_counter()
        fn()
        times.append((time.perf_counter() - start) * 1e3)
    return times


def _time_on_gpu(cuda: ModuleType, fn: Callable[[], object], count: int, prepare: Callable[[], object]) -> list[float]:
    """Queues all runs before it waits, so that the GPU is never idle for want of the next launch."""
    spans = [(cuda.Event(enable_timing=True), cuda.Event(enable_timing=True)) for _ in range(count)]
    for start, end in spans:
        prepare()
        start.record()
        fn()
        end.record()
    cuda.synchronize()
    return [start.elapsed_time(end) for start, end in spans]


def time_runs(
    active: Any,
    fn: Callable[[], object],
    warmup: float = 25,
    rep: float = 100,
    grad_to_none: Iterable[torch.Tensor] | None = None,
    quantiles: Sequence[float] | None = None,
    return_mode: str = "mean",
) -> float | list[float]:
    summarise = summary(quantiles, return_mode)
    if getattr(active, "is_simulated", False):
        return summarise(_time_on_host(fn, rep, grad_to_none))
    cuda, filler = active.get_device_interface(), active.get_empty_cache_for_benchmark()

    def prepare() -> None:
        _drop_gradients(grad_to_none)
        active.clear_cache(filler)

    def probe() -> None:
        for _ in range(_PROBES):
            prepare()
            fn()

    fn()
    cuda.synchronize()
    estimate = _time_on_gpu(cuda, probe, 1, lambda: None)[0] / _PROBES
    for _ in range(max(int(warmup / estimate), 1)):
        fn()
    return summarise(_time_on_gpu(cuda, fn, max(int(rep / estimate), 1), prepare))


def time_graph(
    active: Any,
    fn: Callable[[], object],
    rep: float,
    grad_to_none: Iterable[torch.Tensor] | None,
    quantiles: Sequence[float] | None,
    return_mode: str,
) -> float | list[float]:
    summarise = summary(quantiles, return_mode)
    if getattr(active, "is_simulated", False):
        return summarise(_time_on_host(fn, rep, grad_to_none))
    cuda = active.get_device_interface()

    def repeat(count: int) -> None:
        for _ in range(count):
            _drop_gradients(grad_to_none)
            fn()

    cuda.synchronize()
    with cuda.stream(cuda.Stream()):  # The default stream cannot be captured.
        fn()
        estimate = _time_on_gpu(cuda, lambda: repeat(_PROBES), 1, lambda: None)[0] / _PROBES
        count = max(int(rep / max(estimate, 1e-3)), 1)
        graph = cuda.CUDAGraph()
        with cuda.graph(graph):
            repeat(count)
        return summarise([total / count for total in _time_on_gpu(cuda, graph.replay, _GRAPH_REPLAYS, lambda: None)])
