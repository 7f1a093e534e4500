"""What the autotuner ranks configurations by in the simulator."""

from collections.abc import Callable

from .. import sim


def simulated_cost(launch: Callable[[], object]) -> float:
    """Runs `launch` once, and weighs its counts by the issue slots that each event is worth on an A100, roughly.

    It ranks configurations that do the same work. It is no estimate of time: it knows of no latency and no cache.
    """
    with sim.record() as launches:
        launch()
    return float(
        sum(
            counts.instructions + 4 * counts.shared_wavefronts + 4 * counts.global_sectors + 8 * counts.barriers
            for counts in (recorded.counters for recorded in launches)
        )
    )
