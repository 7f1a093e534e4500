"""Times a function that launches kernels, in milliseconds."""

from __future__ import annotations

import contextlib
import gc
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from ..devices.context import launch_driver
from ..devices.timing import summary, time_graph, time_runs

if TYPE_CHECKING:
    import torch


def do_bench(
    fn: Callable[[], object],
    warmup: float = 25,
    rep: float = 100,
    grad_to_none: Iterable[torch.Tensor] | None = None,
    quantiles: Sequence[float] | None = None,
    return_mode: str = "mean",
) -> Any:
    """The GPU time of `fn`, with the L2 cache flushed before each run. In the simulator it is the host's time.

    :param warmup: Milliseconds to run before measuring.
    :param rep: Milliseconds to measure for.
    :param grad_to_none: Tensors whose gradients are dropped before each run.
    :param quantiles: Return these quantiles, in place of what `return_mode` names.
    :param return_mode: "min", "max", "mean", "median" or "all".
    """
    return time_runs(launch_driver(), fn, warmup, rep, grad_to_none, quantiles, return_mode)


def do_bench_cudagraph(
    fn: Callable[[], object],
    rep: float = 20,
    grad_to_none: Iterable[torch.Tensor] | None = None,
    quantiles: Sequence[float] | None = None,
    return_mode: str = "mean",
) -> Any:
    """As `do_bench`, but replays a CUDA graph of many runs, which leaves out the host's share. L2 stays warm."""
    return time_graph(launch_driver(), fn, rep, grad_to_none, quantiles, return_mode)


def _summarize_statistics(
    times: list[float], quantiles: Sequence[float] | None, return_mode: str
) -> float | list[float]:
    """What `do_bench` makes of its times. Helion's tuner takes them itself."""
    return summary(quantiles, return_mode)(times)


@contextlib.contextmanager
def cuda_graph_without_gc(*args: object, **kwargs: object) -> Iterator[None]:
    """`torch.cuda.graph`, during which no garbage is collected, as freeing GPU memory would spoil the capture."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        with launch_driver().get_device_interface().graph(*args, **kwargs):
            yield
    finally:
        if was_enabled:
            gc.enable()
