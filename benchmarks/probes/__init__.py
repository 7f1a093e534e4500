"""Measurements that run in a process of their own, under either compiler.

Each is `python -m probes.NAME`: it answers each line of JSON on standard input with one on standard output.
"""

import json
import os
import sys
from collections.abc import Callable
from typing import Any


def serve(measure: Callable[..., Any]) -> None:
    answers = open(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    for request in sys.stdin:
        print(json.dumps(measure(**json.loads(request))), file=answers, flush=True)


def peak_megabytes() -> float:
    with open("/proc/self/status") as status:
        return next(int(line.split()[1]) for line in status if line.startswith("VmHWM")) / 1024
