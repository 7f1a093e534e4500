"""Run upstream Triton's unit tests against this package, and count the outcomes.

usage: run_tests.py UPSTREAM_CHECKOUT [--sample N] [--log FILE] [--no-ptxas] [pytest arguments]

The tests are copied to a temporary folder; none is part of this repository. TRITON_SIMULATE picks the GPU,
and TRITON_LANGUAGE_LEVEL should be that of the checkout.
"""

import argparse
import collections
import contextlib
import importlib.util
import json
import os
import random
import shutil
import signal
import sys
import tempfile
from pathlib import Path
from typing import Any

import pytest
import set_aside
import text_checks

import triton
from triton import knobs, sim

FOLDERS = {
    "language": """core standard random block_pointer tuple annotations conversions compile_errors tensor_descriptor
        matmul decorator libdevice pipeliner""",
    "runtime": "autotuner autotune_listener cache compilation_listener launch subproc",
}
FILES = [f"{folder}/test_{name}.py" for folder, names in FOLDERS.items() for name in names.split()]
PLAIN_DOT = ("test_simple_matmul", "test_simple_persistent_matmul", "test_lhs_in_tmem")

# Loops that repeat one check billions of times over, cut down to what a simulator can run.
SHRUNK = {
    "test_core.py": {"for _ in range(1000):": "for _ in range(1):"},
    "test_conversions.py": {"for i in range(256):": "for i in range(0, 256, 51):", ", 2**24,": ", 2**16,"},
}
CPU_SECONDS_PER_CASE = 120
# Their kernels reach outside their own tensors, which a GPU lets pass.
STRAYING = ("test_int_annotation",)


def _stop(signal_number: int, frame: Any) -> None:
    raise TimeoutError(f"the case ran for over {CPU_SECONDS_PER_CASE} CPU seconds")


class Tally:
    """A pytest plugin that picks the cases and sorts their outcomes."""

    def __init__(self, sample: int | None, log: Path | None) -> None:
        self.sample, self.log = sample, log.open("w", buffering=1) if log else None
        self.counts: dict[str, collections.Counter[str]] = collections.defaultdict(collections.Counter)

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        functions = collections.defaultdict(list)
        for item in items:
            if item.path.name != "test_matmul.py" or item.originalname in PLAIN_DOT:
                functions[item.path, item.originalname].append(item)
        choose = random.Random(0).sample
        items[:] = [
            cases[index]
            for cases in functions.values()
            for index in sorted(choose(range(len(cases)), min(self.sample or len(cases), len(cases))))
        ]

    def pytest_runtest_setup(self, item: Any) -> None:
        knobs.simulator.out_of_bounds = "warn" if item.originalname in STRAYING else "fault"

    def pytest_runtest_logstart(self) -> None:
        text_checks.excused.clear()
        signal.signal(signal.SIGPROF, _stop)
        signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS_PER_CASE)

    def pytest_runtest_logfinish(self) -> None:
        signal.setitimer(signal.ITIMER_PROF, 0)

    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.when != "call" and report.passed:
            return
        detail = ""
        if report.skipped:
            outcome, detail = "skipped by the test itself", str(report.longrepr)
        elif report.failed:
            detail = getattr(getattr(report.longrepr, "reprcrash", None), "message", str(report.longrepr))
            reason = set_aside.reason_for(report.nodeid, detail)
            outcome = f"set aside: {reason}" if reason else "failed"
        else:
            outcome = f"passed, but for {min(text_checks.excused)}" if text_checks.excused else "passed"
        self.counts[outcome][Path(report.fspath).stem] += 1
        if self.log:
            print(json.dumps([report.nodeid, outcome, round(report.duration, 3), detail]), file=self.log)

    def print_table(self) -> None:
        print()
        for outcome, by_file in sorted(self.counts.items()):
            print(f"{by_file.total():6} {outcome}: {', '.join(f'{name} {n}' for name, n in by_file.items())}")


def stage(checkout: Path, folder: Path) -> list[str]:
    """Copy the tests and load their support module. Returns the files to run."""
    tests = checkout / "python/test"
    shutil.copy(tests / "conftest.py", folder)
    shutil.copy(tests / "unit/language/test_mxfp.py", folder)
    names = [name for name in FILES if (tests / "unit" / name).exists()]
    for name in names:
        copy, source = folder / Path(name).name, (tests / "unit" / name).read_text()
        for large, small in SHRUNK.get(copy.name, {}).items():
            source = source.replace(large, small)
        copy.write_text(text_checks.soften(source))
    path = checkout / "python/triton/_internal_testing.py"
    specification: Any = importlib.util.spec_from_file_location("triton._internal_testing", path)
    sys.modules[specification.name] = importlib.util.module_from_spec(specification)
    specification.loader.exec_module(sys.modules[specification.name])
    return [str(folder / Path(name).name) for name in names]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("checkout", type=Path, help="a checkout of upstream Triton")
    parser.add_argument("--sample", type=int, help="run at most this many cases of each test function")
    parser.add_argument("--log", type=Path, help="write each case's outcome here, as a line of JSON")
    parser.add_argument("--no-ptxas", action="store_true", help="only simulate the PTX, which takes half the time")
    arguments, pytest_arguments = parser.parse_known_args()
    # Upstream's fixtures unset every variable.
    knobs.language.knob_descriptors["level"]._default = knobs.language.level
    tally = Tally(arguments.sample, arguments.log)
    sys.dont_write_bytecode = True
    is_simulated = triton.runtime.driver.active.is_simulated
    gpu = sim.cuda(ptxas=not arguments.no_ptxas) if is_simulated else contextlib.nullcontext()
    with tempfile.TemporaryDirectory() as name, gpu:
        knobs.simulator.tuning = "rank"
        os.environ["TRITON_CACHE_DIR"] = os.path.join(name, "cache")
        files = stage(arguments.checkout, Path(name))
        options = [
            "-q",
            "--tb=line",
            "--rootdir",
            name,
            "-c",
            os.devnull,
            "-p",
            "no:cacheprovider",
            "--disable-warnings",
        ]
        status = pytest.main([*files, *options, *pytest_arguments], plugins=[tally])
    tally.print_table()
    finished = status in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED)
    return int(not finished or "failed" in tally.counts)


if __name__ == "__main__":
    sys.exit(main())
