"""Runs a fuzzer for a while, on the GPU if there is one, and prints the first failures of each kind."""

import argparse
import faulthandler
import os
import sys
import tempfile
import warnings
from pathlib import Path

import torch

import triton

from . import runner
from .campaign import BUILDERS, Campaign


def main():
    parser = argparse.ArgumentParser(prog="python -m fuzz", description=__doc__)
    parser.add_argument("fuzzer", choices=[*BUILDERS, "mutate-kernel", "mutate-ttir"])
    parser.add_argument("--seed", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, help="stop after this many seeds")
    parser.add_argument("--seconds", type=float, default=60, help="stop after this much time on the clock")
    parser.add_argument("--processes", type=int, default=1, help="how many seeds run at once")
    parser.add_argument("--timeout", type=float, default=300, help="the seconds after which one input counts as a hang")
    parser.add_argument("--no-shrink", action="store_true", help="print failing kernels only as they were made")
    machine_code = parser.add_mutually_exclusive_group()
    machine_code.add_argument(
        "--no-ptxas", action="store_true", help="only simulate the PTX, which takes half the time"
    )
    machine_code.add_argument("--sass", action="store_true", help="look for known faults of ptxas in the machine code")
    parser.add_argument("--corpus", type=Path, help="a folder of .ttir files, for mutate-ttir to start from as well")
    options = parser.parse_args()

    os.environ.update(runner.SETTINGS)
    torch.set_num_threads(1)
    warnings.simplefilter("ignore", SyntaxWarning)
    warnings.filterwarnings("error", "ptxas crashed")
    faulthandler.enable()
    if options.no_ptxas:
        os.environ.setdefault("TRITON_SIMULATE", "sm_80")
        os.environ["TRITON_SIM_PTXAS"] = "0"
    print(f"triton {triton.__version__}, {'on the GPU' if runner.uses_gpu() else 'in the simulator'}", flush=True)
    with tempfile.TemporaryDirectory(prefix="nereid-fuzz-") as folder:
        sys.exit(not Campaign(options, folder).run())


main()
