"""Measurements that run in a process of their own, under either compiler.

Each is `python -m probes.NAME`: it reads a JSON request from standard input, and its last line of output is JSON.
"""

import json
import sys
from collections.abc import Callable
from typing import Any


def serve(measure: Callable[..., Any]) -> None:
    print(json.dumps(measure(**json.load(sys.stdin))))


def peak_megabytes() -> float:
    with open("/proc/self/status") as status:
        return next(int(line.split()[1]) for line in status if line.startswith("VmHWM")) / 1024
