"""Run a script with its kernels in the simulator, and print what each of their lines did."""

from __future__ import annotations

import argparse
import contextlib
import os
import runpy
import sys
from pathlib import Path

from .. import knobs
from ..targets.architectures import parse_capability
from .counters import Listener, listeners_of_all_threads
from .estimates import Forecast, forecasts_of_all_threads, modelled_cards
from .gpu import cuda
from .page import render
from .profile import Profile


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m triton.sim", description=__doc__)
    parser.add_argument("--target", metavar="GPU", help="the GPU to simulate (default: TRITON_SIMULATE, or sm_80)")
    parser.add_argument("--gpu", choices=modelled_cards(), help="the card to predict times for, and so the target")
    parser.add_argument("--html", type=Path, metavar="FILE", help="write the profile as a web page too")
    parser.add_argument("--cuda", action="store_true", help="simulate a GPU for PyTorch too")
    parser.add_argument("--check-configs", action="store_true", help="compare each tuned configuration with the first")
    parser.add_argument("script")
    parser.add_argument("args", nargs=argparse.REMAINDER, help="passed on to the script")
    options = parser.parse_args()
    if not os.path.isfile(options.script):
        parser.error(f"there is no file {options.script}")
    if options.html and not options.html.resolve().parent.is_dir():
        parser.error(f"there is no folder for {options.html}")
    of_card = options.gpu and modelled_cards()[options.gpu].capability
    try:
        capability = parse_capability(options.target or of_card or knobs.runtime.simulate or 80, "the target")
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
    knobs.autotuning.listener, knobs.compilation.listener = profile.add_tuning, profile.add_remarks
    page = options.html and options.html.resolve()  # The script may change the folder.
    with cuda(ptxas=bool(page or options.gpu) or None) if options.cuda else contextlib.nullcontext() as summary:
        if knobs.simulator.ptxas:
            forecasts_of_all_threads.append(Forecast(profile.expect, options.gpu, lets_run=True))
        try:
            runpy.run_path(os.path.abspath(options.script), run_name="__main__")
        finally:
            print(f"\n{profile.report()}")
            if page:
                page.write_text(render(profile, os.path.basename(options.script)), "utf-8", "replace")
            if summary:
                print(f"\nThe simulated GPU ran {summary}")


if __name__ == "__main__":
    main()
