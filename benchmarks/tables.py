"""Prints results as Markdown tables."""

import statistics
from collections.abc import Iterable, Sequence
from typing import Any


def number(value: Any) -> str:
    if value is None:
        return "-"
    if isinstance(value, float):
        return f"{value:.0f}" if value >= 100 else f"{value:.3g}"
    return str(value)


def pair(ours: Any, theirs: Any) -> str:
    return "" if ours is None and theirs is None else f"{number(ours)} / {number(theirs)}"


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    lines = [header, *rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    print(f"\n{title}\n")
    for line in lines:
        print("| " + " | ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)) + " |", flush=True)


class Summary:
    """The rows of the last table: each a measure, its value and its target."""

    def __init__(self) -> None:
        self.rows: list[tuple[str, str, str, str]] = []

    def add(self, measure: str, value: float, target: float, detail: str = "", at_least: bool = False) -> None:
        met = value >= target if at_least else value <= target
        bound = f"at {'least' if at_least else 'most'} {target:g}"
        self.rows.append((measure, f"{round(value, 2):g} {detail}".strip(), bound, "yes" if met else "NO"))

    def add_ratio(self, measure: str, ours: float, theirs: float, unit: str, target: float) -> None:
        self.add(measure, ours / theirs, target, f"({pair(ours, theirs)} {unit})")

    def add_mean(self, measure: str, ratios: dict[str, float], target: float) -> None:
        if ratios:
            self.add(f"{measure}, geometric mean", statistics.geometric_mean(ratios.values()), target)

    def add_worst(self, measure: str, ratios: dict[str, float], target: float, at_least: bool = False) -> None:
        if ratios:
            worst = (min if at_least else max)(ratios, key=ratios.__getitem__)
            self.add(f"{measure}, worst kernel", ratios[worst], target, f"({worst})", at_least)

    def print(self) -> None:
        print_table("Ours over upstream's", ["Measure", "Result", "Target", "Met"], self.rows)
