"""Judges predicted times against measured ones. docs/timing.md describes the method.

DATA is the folder of published times, which is not part of this repository; or the gpu.csv of `make gpu-check`.
"""

import argparse
import collections
import csv
import functools
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import predicted_table
import triton.sim
from contenders import HERE, Contender
from tables import print_table
from timing import problems
from timing.judging import Outcome, judge, mean_error
from workloads.gpu_cases import GROUPS

Results = dict[tuple[str, str], list[list[Outcome]]]


def predict_published(options: argparse.Namespace) -> Results:
    results: Results = collections.defaultdict(list)
    compiler = Contender("3.0", path=str(options.triton.resolve()))
    with tempfile.TemporaryDirectory() as cache:
        with closing(compiler.start("timed_product", Path(cache), TRITON_PTXAS_PATH="")) as probe:
            launches = problems.Launches(options.data.resolve(), options.output.resolve(), probe, options.exact)
            for name, gpu in ((name, gpu) for name in options.sets for gpu in options.gpus):
                drawn = problems.draw(options.data, gpu, name, options.count, for_fit=False)
                for problem in sorted(drawn, key=lambda each: (each.types, each.layout)):  # Like code stays loaded.
                    outcomes = []
                    for config, measured in problem.times.items():
                        estimate = triton.sim.estimate(**launches.make(problem, config))
                        times = estimate.seconds, estimate.low, estimate.high
                        outcomes.append(Outcome(config, measured, *(1e6 * time for time in times)))
                    results[problems.GPUS[gpu][0], name].append(outcomes)
    return results


def predict_sweep(options: argparse.Namespace) -> Results:
    with options.data.open(newline="") as file:
        rows = [
            row for row in csv.DictReader(file) if (row["group"], row["compiler"]) == ("sweep", "ours") and row["us"]
        ]
    capability = max(int(row["capability"]) for row in rows)
    measured = {row["name"]: float(row["us"]) for row in rows if int(row["capability"]) == capability}
    cases = {name: functools.partial(GROUPS["sweep"][name].build, predicted_table.Unfilled()) for name in measured}
    gpu = options.card or predicted_table.CARDS[capability]
    ours = Contender("ours", path=str(Path(triton.__file__).parents[1]))
    by_problem = collections.defaultdict(list)
    for name, row in predicted_table.compile_and_predict(
        cases, ours, capability, gpu, options.output / "sweep"
    ).items():
        problem, _, config = name.partition(" tile=")
        by_problem[problem].append(Outcome(config, measured[name], row["us"], row["low_us"], row["high_us"]))
    return {(gpu, problem): [outcomes] for problem, outcomes in by_problem.items()}


def plot(results: Results, path: Path) -> None:
    from matplotlib.figure import Figure

    gpus = list(dict.fromkeys(gpu for gpu, _ in results))
    figure = Figure((4.5 * len(gpus), 4.3), layout="constrained")
    for axes, gpu in zip(figure.subplots(1, len(gpus), squeeze=False)[0], gpus, strict=True):
        for name in (name for other, name in results if other == gpu):
            points = [(each.measured, each.predicted) for outcomes in results[gpu, name] for each in outcomes]
            axes.loglog(*zip(*points, strict=True), ".", markersize=2, alpha=0.4, label=name)
        axes.axline((100, 100), (1000, 1000), color="black", linewidth=0.6)
        axes.set(title=gpu, xlabel="measured µs", ylabel="predicted µs")
        axes.legend(markerscale=6)
    figure.savefig(path, dpi=100)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("--triton", type=Path, help="a folder that `pip install --target` has put Triton 3.0.0 in")
    parser.add_argument("--count", type=int, default=100, help="of the held-out problems of each set")
    parser.add_argument("--sets", nargs="+", choices=problems.SETS, default=list(problems.SETS))
    parser.add_argument("--gpus", nargs="+", choices=problems.GPUS, default=list(problems.GPUS))
    parser.add_argument("--exact", action="store_true", help="compile anew for each problem, which takes hours")
    parser.add_argument("--card", help="the GPU that a gpu.csv is from, if it is not the first of its capability")
    parser.add_argument("--output", type=Path, default=HERE.parent / "build" / "timing", help="for code and the plot")
    options = parser.parse_args()
    if options.data.is_dir() and not options.triton:
        parser.error("the published times need --triton")
    results = predict_published(options) if options.data.is_dir() else predict_sweep(options)

    lines, is_met = [], True
    for (gpu, name), outcomes in results.items():
        scores = judge(outcomes)
        unseen = [each for problem in outcomes for each in problem if problems.is_kept_from_fit(each.config)]
        errors = f"{scores.mean_error:.1%}", f"{mean_error(unseen):.1%}" if unseen else "-"
        choices = f"{scores.first_choice:.3f}", f"{scores.best_of_five:.3f}"
        lines.append([gpu, name, str(len(outcomes)), *errors, *choices, f"{scores.in_range:.0%}"])
        is_met &= scores.mean_error <= 0.15 and scores.first_choice <= 1.1 and scores.best_of_five <= 1.02
    header = [
        "GPU",
        "Set",
        "Problems",
        "Mean error",
        "Of unfitted configurations",
        "First choice",
        "Best of five",
        "In range",
    ]
    print_table("Predicted against measured time, on problems that were kept out of the fit", header, lines)
    plot(results, options.output / "predicted.png")
    return int(not is_met)


if __name__ == "__main__":
    sys.exit(main())
