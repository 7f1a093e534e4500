"""The measures by which predictions are judged."""

import statistics
from collections.abc import Iterable
from typing import NamedTuple


class Outcome(NamedTuple):
    """One configuration of one problem, in microseconds."""

    config: str
    measured: float
    predicted: float
    low: float
    high: float


class Scores(NamedTuple):
    mean_error: float
    #: The measured time of the choice over that of the true best, averaged over the problems.
    first_choice: float
    best_of_five: float
    in_range: float


def mean_error(outcomes: Iterable[Outcome]) -> float:
    return statistics.fmean(abs(each.predicted / each.measured - 1) for each in outcomes)


def judge(problems: list[list[Outcome]]) -> Scores:
    def regret(outcomes: list[Outcome], count: int) -> float:
        chosen = sorted(outcomes, key=lambda each: each.predicted)[:count]
        return min(each.measured for each in chosen) / min(each.measured for each in outcomes)

    everything = [each for outcomes in problems for each in outcomes]
    return Scores(
        mean_error(everything),
        *(statistics.fmean(regret(outcomes, count) for outcomes in problems) for count in (1, 5)),
        statistics.fmean(each.low <= each.measured <= each.high for each in everything),
    )
