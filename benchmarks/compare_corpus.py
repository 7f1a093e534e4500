"""Compiles a corpus of launches under both compilers, and lists them by our predicted time over upstream's.

`python -m corpus.capture` makes the corpus. docs/performance.md describes the method.
"""

import argparse
import fnmatch
import json
import statistics
import tempfile
from contextlib import closing
from pathlib import Path

import predicted_table
import triton
from contenders import HERE, Contender, Probe, ProbeFailed
from corpus import launches
from machine_code import registers_and_stack, resources
from predicted_table import UNDECIDED, Row
from tables import Summary, number, pair, print_table
from triton.targets.architectures import gpu

Rows = dict[str, Row]


def measure(probe: Probe, name: str, path: Path, capability: int, folder: Path, assembles: bool) -> Row:
    launch = launches.Launch.load(path)
    folder.mkdir(parents=True, exist_ok=True)
    try:
        row = probe.ask({"specs": {name: launch.spec}, "capability": capability, "folder": str(folder)}, 60)[name]
    except ProbeFailed as failure:
        return {"error": str(failure)}
    if "error" in row:
        return row
    row |= registers_and_stack((folder / f"{name}.cubin").read_bytes())
    if assembles:
        row["ptxas_ms"] = 1e3 * resources(folder / f"{name}.ptx").seconds
    row["fits"] = row["shared"] <= gpu(capability).max_shared_bytes
    if row["fits"] and (card := predicted_table.CARDS.get(capability)):
        row |= predicted_table.predict(launch, row, folder / name, card)
    return row


def report(mine: Rows, theirs: Rows, shown: int) -> None:
    def ratios(field: str, others: Rows = theirs, other_field: str = "") -> dict[str, float]:
        both = {name: (row.get(field), others[name].get(other_field or field)) for name, row in mine.items()}
        return {name: ours / other for name, (ours, other) in both.items() if ours and other}

    times, instructions = ratios("us"), ratios("instructions")
    valid = [name for name in mine if theirs[name].get("fits")]
    faults = {
        "fail": [name for name in valid if "error" in mine[name]],
        "do not fit": [name for name in valid if mine[name].get("fits") is False],
        "spill": [name for name in valid if mine[name].get("spills") and not theirs[name]["stack"]],
    }
    fields = "us", "limit", "registers", "stack", "shared"
    for title, key in {"predicted time": times, "instructions executed": instructions}.items():
        lines = [
            [name, number(times[name]), number(instructions[name])]
            + [pair(mine[name][field], theirs[name][field]) for field in fields]
            for name in sorted(key, key=key.__getitem__, reverse=True)[:shown]
        ]
        header = ["Launch", "Time", "Instructions", "Predicted µs", "Limited by", "Registers", "Stack", "Shared bytes"]
        print_table(f"The worst by {title}, ours / upstream's. Nothing here was timed.", header, lines)
    for fault, names in faults.items():
        print(*(f"\nONLY OURS {fault.upper()}: {name} {mine[name].get('error', '')[-200:]}" for name in names), end="")

    summary = Summary()
    summary.add_mean("Predicted time", times, 1.0)
    summary.add("Launches predicted over 1.15", sum(ratio > 1 + UNDECIDED for ratio in times.values()), 0)
    wins = sum(ratio < 1 / (1 + UNDECIDED) for ratio in times.values())
    summary.add("Launches predicted to win by over 15%", wins, 0, f"of {len(times)}", at_least=True)
    summary.add_mean("Instructions executed", instructions, 0.8)
    worse = sum(ratio > 1.25 for ratio in instructions.values())
    summary.add("Launches with over 1.25 times the instructions", worse, 0.02 * len(instructions))
    for fault, names in faults.items():
        summary.add(f"Launches that {fault} only for us", len(names), 0, f"of {len(valid)}")
    summary.add_mean("Cold compile", ratios("compile_ms"), 0.2)
    summary.add_mean("Cold compile over `ptxas` alone", ratios("compile_ms", mine, "ptxas_ms"), 1.25)
    for name, rows in {"ours": mine, "upstream's": theirs}.items():
        refused = sum("not_modelled" in row for row in rows.values())
        summary.add(f"Not modelled, {name}", refused, 0.05 * len(rows), f"of {len(rows)}")
    if seconds := [row["estimate_s"] for row in mine.values() if "us" in row]:
        summary.add("Median seconds for an estimate", statistics.median(seconds), 0.2)
    summary.print()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("launches", nargs="*", default=["*"], help="patterns, such as 'liger.*'")
    parser.add_argument("--upstream-path", type=Path, required=True, help="a folder that has upstream's package")
    parser.add_argument("--arch", type=int, default=80)
    parser.add_argument("--reuse", nargs="+", choices=("ours", "upstream"), default=(), help="rows of earlier runs")
    parser.add_argument("--ptxas", action="store_true", help="time `ptxas` alone on our PTX")
    parser.add_argument("--shown", type=int, default=20, help="how many of the worst to list")
    parser.add_argument("--output", type=Path, default=HERE.parent / "build" / "corpus", help="for rows and code")
    options = parser.parse_intermixed_args()
    ours = Contender("ours", path=str(Path(triton.__file__).parents[1]))
    upstream = Contender("upstream", path=str(options.upstream_path.resolve()))
    rows: dict[str, Rows] = {"ours": {}, "upstream": {}}
    with (
        tempfile.TemporaryDirectory() as cache,
        closing(ours.start("compile", Path(cache))) as our_probe,
        closing(upstream.start("compile", Path(cache))) as their_probe,
    ):
        for name, path in launches.find(options.corpus.resolve()):
            if not any(fnmatch.fnmatch(name, pattern) for pattern in options.launches):
                continue
            for side, probe in {"ours": our_probe, "upstream": their_probe}.items():
                folder = options.output.resolve() / f"sm_{options.arch}" / side
                if not ((saved := folder / f"{name}.json").exists() and side in options.reuse):
                    row = measure(probe, name, path, options.arch, folder, options.ptxas and side == "ours")
                    saved.write_text(json.dumps(row))
                rows[side][name] = json.loads(saved.read_text())
    report(rows["ours"], rows["upstream"], options.shown)


if __name__ == "__main__":
    main()
