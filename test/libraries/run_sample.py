"""Run the smallest case of each test function of a library on the simulated GPU, and count the outcomes.

usage: run_sample.py CHECKOUT [--target sm_90] [--log FILE] [--seconds N] [pytest arguments]

CHECKOUT is a copy of Liger-Kernel, flash-linear-attention or vLLM, whose requirements are installed. Nothing in it is
changed. A run goes on from where the one that wrote the log stopped. TRITON_SIM_CHECKS turns checks on.
"""

import argparse
import collections
import json
import math
import os
import re
import signal
import sys
from pathlib import Path
from typing import Any

import pytest

#: Causes that no simulated GPU could mend, by the text of the error.
OUT_OF_SCOPE = {
    "needs a CUDA extension": r"native CUDA code|a CUDA extension|'_OpNamespace' '_\w*C'|flashinfer|cutlass|deep_gemm"
    r"|expected device_type=cuda|device_type mismatch, expected cuda|libcuda\.so",
    "needs NCCL, CUDA graphs or a second GPU": r"cannot run (NCCL|CUDA graphs)|invalid device ordinal",
    "needs Gluon": "is part of Gluon",
    "needs a download or a missing package": r"ModuleNotFoundError|huggingface|OfflineMode|Hugging Face|Please install",
}


#: Tests of kernels that are not written in Triton.
OTHER_LANGUAGES = ("tilelang", "cutedsl", "cutile", "flydsl")


class TooSlow(Exception):
    pass


def default_paths(checkout: Path) -> list[Path]:
    if (checkout / "src/liger_kernel").is_dir():
        return [checkout / "test" / folder for folder in ("transformers", "chunked_loss", "triton")]
    if (checkout / "fla").is_dir():
        return [checkout / "tests" / folder for folder in ("ops", "modules", "layers", "models")]
    imports_triton = re.compile(r"(?m)^(from|import) .*(triton|mamba\.ops|fla\.ops)")
    return sorted(
        path for path in checkout.glob("tests/kernels/**/test_*.py") if imports_triton.search(path.read_text())
    )


def size_of(value: object) -> float:
    """The logarithm of the product of the sizes in a parameter."""
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | tuple):
        return sum(map(size_of, value))
    return math.log(value) if type(value) is int and value > 1 else 0


def is_skipped(item: Any) -> bool:
    conditions = [mark.args[0] if mark.args else mark.kwargs.get("condition") for mark in item.iter_markers("skipif")]
    return item.get_closest_marker("skip") is not None or any(not isinstance(each, str) and each for each in conditions)


class Sample:
    """A pytest plugin that picks the cases and records their outcomes."""

    def __init__(self, log: Path, seconds: float) -> None:
        self.seconds = seconds
        self.outcomes = {row[0]: row[1] for row in map(json.loads, log.open())} if log.exists() else {}
        self.log = log.open("a", buffering=1)

    def record(self, name: str, outcome: str, seconds: float = 0, detail: str = "") -> None:
        self.outcomes[name] = outcome
        print(json.dumps([name, outcome, round(seconds, 1), detail]), file=self.log)

    def record_failure(self, report: Any) -> None:
        crash = getattr(report.longrepr, "reprcrash", None)
        detail = f"{crash.message[:1500]} ({crash.path}:{crash.lineno})" if crash else str(report.longrepr)[-1000:]
        causes = OUT_OF_SCOPE | {"too slow": "TooSlow", "a finding": "KernelFault"}
        outcome = next((cause for cause, text in causes.items() if re.search(text, detail)), "failed")
        self.record(report.nodeid, outcome, getattr(report, "duration", 0), detail)

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed:
            self.record_failure(report)

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        functions = collections.defaultdict(list)
        for item in items:
            functions[item.nodeid.partition("[")[0]].append(item)

        def rank(item: Any) -> tuple[bool, float]:
            return is_skipped(item), size_of(item.callspec.params) if hasattr(item, "callspec") else 0

        print(f"\n{len(items)} cases of {len(functions)} functions")
        smallest = (min(cases, key=rank) for cases in functions.values())
        items[:] = [item for item in smallest if item.nodeid not in self.outcomes]

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        def stop(*details: object) -> None:
            raise TooSlow(f"the case ran for over {self.seconds} CPU seconds")

        self.record(nodeid, "ended the process")
        signal.signal(signal.SIGPROF, stop)
        signal.setitimer(signal.ITIMER_PROF, self.seconds, 1)  # Again, if the library swallows the error.

    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.when == "teardown" or (report.when == "setup" and report.passed):
            return
        signal.setitimer(signal.ITIMER_PROF, 0)
        if report.failed:
            self.record_failure(report)
        elif report.skipped:
            self.record(report.nodeid, "skipped by the test itself", 0, str(report.longrepr)[-200:])
        else:
            self.record(report.nodeid, "passed", report.duration)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("--target", default="sm_80")
    parser.add_argument("--log", type=Path, default=Path(os.devnull), help="each case's outcome, as a line of JSON")
    parser.add_argument("--seconds", type=float, default=120, help="the CPU time after which a case is given up")
    parser.add_argument("--paths", nargs="+", help="the tests to sample, from the checkout's root")
    options, pytest_arguments = parser.parse_known_args()
    checkout, sample = options.checkout.resolve(), Sample(options.log, options.seconds)
    os.chdir(checkout)
    sys.path[:0] = [str(checkout), str(checkout / "src")]
    os.environ.setdefault("HF_HUB_OFFLINE", "1")
    flags = [f"--simulate-gpu={options.target}", "-q", "--tb=line", "--disable-warnings", "-p", "no:cacheprovider"]
    flags += [f"--ignore-glob=*{language}*" for language in OTHER_LANGUAGES]
    flags += ["--continue-on-collection-errors", "-o", "addopts=", "-o", "log_cli=false", "--show-capture=no"]
    pytest.main([*map(str, options.paths or default_paths(checkout)), *flags, *pytest_arguments], plugins=[sample])
    counts = collections.Counter(sample.outcomes.values())
    for outcome, count in counts.most_common():
        print(f"{count:6} {outcome}")
    return int(bool(counts.keys() - {"passed", "skipped by the test itself", *OUT_OF_SCOPE}))


if __name__ == "__main__":
    sys.exit(main())
