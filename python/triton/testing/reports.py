"""Tables and plots of a measurement over a range of inputs."""

from __future__ import annotations

import csv
import html
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

#: Gives a measurement, or one with its low and high bounds.
Measure = Callable[..., Any]


@dataclass
class Benchmark:
    """One plot: the function is called for each of `x_vals` and each of `line_vals`.

    :param x_names: The arguments that vary along the axis. A value in `x_vals` is a sequence with an item for
        each, or one item for all.
    :param line_arg: The argument that tells the lines apart.
    :param plot_name: The title, and the name of the saved files.
    :param args: The arguments that stay fixed.
    :param styles: A colour and a line style for each line.
    """

    x_names: list[str]
    x_vals: list[Any]
    line_arg: str
    line_vals: list[Any]
    line_names: list[str]
    plot_name: str
    args: dict[str, Any]
    xlabel: str = ""
    ylabel: str = ""
    x_log: bool = False
    y_log: bool = False
    styles: Sequence[tuple[Any, Any]] | None = None


class _Point(NamedTuple):
    value: Any
    low: Any = None
    high: Any = None


class _Results:
    def __init__(self, fn: Measure, bench: Benchmark, extra_args: dict[str, object]) -> None:
        self.bench = bench
        self.inputs = [self._expand(x) for x in bench.x_vals]
        self.points: list[list[_Point]] = []
        for inputs in self.inputs:
            fixed = dict(zip(bench.x_names, inputs, strict=True)) | bench.args | extra_args
            results = [fn(**fixed, **{bench.line_arg: line}) for line in bench.line_vals]
            self.points.append([_Point(*got) if isinstance(got, tuple | list) else _Point(got) for got in results])

    def _expand(self, x: object) -> list[object]:
        names = self.bench.x_names
        values = list(x) if isinstance(x, tuple | list) else [x] * len(names)
        if len(values) != len(names):
            raise ValueError(f"{x} does not have one value for each of {names}")
        return values

    def table(self, with_difference: bool) -> tuple[list[str], list[list[object]]]:
        unit = f" ({self.bench.ylabel})" if self.bench.ylabel else ""
        header = [*self.bench.x_names, *(f"{name}{unit}" for name in self.bench.line_names)]
        rows = [[*x, *(point.value for point in points)] for x, points in zip(self.inputs, self.points, strict=True)]
        if with_difference and len(self.bench.line_names) == 2:
            return [*header, "Diff"], [[*row, b.value - a.value] for row, (a, b) in zip(rows, self.points, strict=True)]
        return header, rows

    def plot(self, path: str | None, show: bool) -> None:
        try:
            from matplotlib import pyplot
        except ImportError as error:
            raise ImportError("plots need matplotlib: pip install matplotlib") from error

        bench, xs = self.bench, [inputs[0] for inputs in self.inputs]
        figure, axes = pyplot.subplots()
        for index, (name, line) in enumerate(zip(bench.line_names, zip(*self.points, strict=True), strict=False)):
            colour, style = bench.styles[index] if bench.styles else (None, None)
            (drawn,) = axes.plot(xs, [point.value for point in line], label=name, color=colour, linestyle=style)
            if all(point.low is not None and point.high is not None for point in line):
                lows, highs = [point.low for point in line], [point.high for point in line]
                axes.fill_between(xs, lows, highs, color=drawn.get_color(), alpha=0.15)
        axes.set(title=bench.plot_name, xlabel=bench.xlabel or bench.x_names[0], ylabel=bench.ylabel)
        if bench.x_log:
            axes.set_xscale("log")
        if bench.y_log:
            axes.set_yscale("log")
        axes.legend()
        if path:
            figure.savefig(path)
        if show:
            pyplot.show()
        pyplot.close(figure)


def _cells(header: list[str], rows: list[list[object]], precision: int) -> list[list[str]]:
    return [header, *([f"{v:.{precision}f}" if isinstance(v, float) else str(v) for v in row] for row in rows)]


def _aligned(cells: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(cell.rjust(width) for cell, width in zip(row, widths, strict=True)) for row in cells)


class Mark:
    """A function with the benchmarks to run it over."""

    def __init__(self, fn: Measure, benchmarks: Benchmark | Sequence[Benchmark]) -> None:
        self.fn = fn
        self.benchmarks = benchmarks

    def run(
        self,
        show_plots: bool = False,
        print_data: bool = False,
        save_path: str | os.PathLike[str] = "",
        return_df: bool = False,
        **kwargs: Any,
    ) -> Any:
        """Measure, and print or show the results, or save them as CSV, PNG and HTML in the folder `save_path`.

        `diff_col=True` adds the difference of two lines and `save_precision` sets the digits; other keywords go to
        the function. With `return_df` the result is a pandas table for each benchmark.
        """
        with_difference, precision = kwargs.pop("diff_col", False), kwargs.pop("save_precision", 6)
        single = isinstance(self.benchmarks, Benchmark)
        benchmarks = [self.benchmarks] if isinstance(self.benchmarks, Benchmark) else self.benchmarks
        if save_path:
            os.makedirs(save_path, exist_ok=True)
        tables = []
        for bench in benchmarks:
            results = _Results(self.fn, bench, kwargs)
            tables.append(results.table(with_difference))
            cells, stem = _cells(*tables[-1], precision), os.path.join(save_path, bench.plot_name)
            if print_data:
                print(f"{bench.plot_name}:\n{_aligned(cells)}")
            if save_path:
                with open(f"{stem}.csv", "w", newline="", encoding="utf-8") as file:
                    csv.writer(file).writerows(cells)
            if bench.plot_name and (save_path or show_plots):
                results.plot(f"{stem}.png" if save_path else None, show_plots)
        if save_path:
            _write_index(os.path.join(save_path, "results.html"), benchmarks)
        if not return_df:
            return None
        import pandas

        frames = [pandas.DataFrame(rows, columns=header) for header, rows in tables]
        return frames[0] if single else frames


def _write_index(path: str, benchmarks: Sequence[Benchmark]) -> None:
    from urllib.parse import quote

    names = [bench.plot_name for bench in benchmarks if bench.plot_name]
    images = "".join(f'<img src="{quote(name)}.png" alt="{html.escape(name)}">\n' for name in names)
    with open(path, "w", encoding="utf-8") as file:
        file.write(f'<!DOCTYPE html>\n<meta charset="utf-8">\n{images}')


def perf_report(benchmarks: Benchmark | Sequence[Benchmark]) -> Callable[[Measure], Mark]:
    """Decorates a function that returns a measurement, or a measurement with its low and high bounds."""
    return lambda fn: Mark(fn, benchmarks)
