"""Run a script with its kernels in the simulator, and print what each of their lines did."""

from __future__ import annotations

import argparse
import contextlib
import os
import runpy
import sys

from .. import knobs
from ..targets.architectures import parse_capability
from .counters import Listener, listeners_of_all_threads
from .gpu import cuda
from .profile import Profile


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m triton.sim", description=__doc__)
    parser.add_argument("--target", metavar="GPU", help="the GPU to simulate (default: TRITON_SIMULATE, or sm_80)")
    parser.add_argument("--cuda", action="store_true", help="simulate a GPU for PyTorch too")
    parser.add_argument("--check-configs", action="store_true", help="compare each tuned configuration with the first")
    parser.add_argument("script")
    parser.add_argument("args", nargs=argparse.REMAINDER, help="passed on to the script")
    options = parser.parse_args()
    if not os.path.isfile(options.script):
        parser.error(f"there is no file {options.script}")
    try:
        capability = parse_capability(options.target or knobs.runtime.simulate or 80, "the target")
        knobs.simulator.enabled_checks  # noqa: B018 - It raises for a misspelt name.
    except ValueError as error:
        parser.error(str(error))
    knobs.runtime.simulate = f"sm_{capability}"

    profile = Profile()
    listeners_of_all_threads.append(Listener(profile.add, wants_lines=True))
    sys.argv = [options.script, *options.args]
    sys.path.insert(0, os.path.dirname(os.path.realpath(options.script)))
    if options.check_configs:
        knobs.simulator.tuning = "check"
    with cuda() if options.cuda else contextlib.nullcontext() as summary:
        try:
            runpy.run_path(os.path.abspath(options.script), run_name="__main__")
        finally:
            print(f"\n{profile.report()}")
            if summary:
                print(f"\nThe simulated GPU ran {summary}")


if __name__ == "__main__":
    main()
