"""The published times of Inductor's matmul template, and the launches that were timed."""

import csv
import hashlib
import json
import math
import mmap
import random
import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from contenders import Probe

#: By the name in the files: the row of the table of GPUs, and its capability.
GPUS = {"a100": ("A100", 80), "h100": ("H100-HBM2e", 90)}
#: The file, and the range of m.
SETS = {"plain": ("mm", 1, math.inf), "mixed, m 65-128": ("mixed_mm", 65, 128), "mixed, m 9-16": ("mixed_mm", 9, 16)}
_TYPES = {"tf32": "fp32", "int8": "i8", "uint8": "u8"}
#: The stride of code that serves many problems. Rows overlap, which changes no address that the model looks at.
_SHARED_STRIDE = 4096


class Problem(NamedTuple):
    gpu: str
    types: tuple[str, str]
    layout: str
    m: int
    n: int
    k: int
    #: Microseconds, by configuration.
    times: dict[str, float]


def is_kept_from_fit(config: str) -> bool:
    """A third of the configurations."""
    return hashlib.sha256(config.encode()).digest()[0] % 3 == 0


def draw(folder: Path, gpu: str, name: str, count: int, *, for_fit: bool) -> list[Problem]:
    """The first hundred of a seeded order are held out. The kernel needs a k that is a multiple of its step."""
    file, least, most = SETS[name]
    problems = []
    with open(folder / f"inductor_{file}_{gpu}.csv", newline="") as table:
        for row in csv.DictReader(table):
            m, n, k = (int(row[size]) for size in "mnk")
            times = {config: float(cell) for config, cell in row.items() if config[0].isdigit() and cell[:1].isdigit()}
            if least <= m <= most and all(k % tile_of(config)[2] == 0 for config in times):
                types = (row["dtype"],) * 2 if "dtype" in row else (row["a_dtype"], row["b_dtype"])
                times = {config: time for config, time in times.items() if not (for_fit and is_kept_from_fit(config))}
                problems.append(Problem(gpu, types, row["layout"], m, n, k, times))
    random.Random(0).shuffle(problems)
    held = {problem[:6] for problem in problems[:100]}
    return ([each for each in problems if each[:6] not in held] if for_fit else problems[:100])[:count]


def tile_of(config: str) -> list[int]:
    """Its rows, columns, step, stages and warps."""
    return list(map(int, re.findall(r"\d+", config)))


def _untouched(size: int) -> np.ndarray:
    return np.frombuffer(mmap.mmap(-1, size, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | 0x4000), np.uint8)  # NORESERVE


class Launches:
    """Compiles under Triton 3.0, and keeps the code in `cache`.

    The timed kernels had their sizes and strides as constants, which would take 12,000 compiles. Unless `exact`
    is set, one compile serves all problems of a type, layout and alignment: it takes the sizes as parameters.
    """

    def __init__(self, folder: Path, cache: Path, probe: Probe, exact: bool) -> None:
        self.folder, self.cache, self.probe, self.exact = folder, cache, probe, exact
        cache.mkdir(parents=True, exist_ok=True)

    def make(self, problem: Problem, config: str) -> dict[str, Any]:
        """The arguments of `triton.sim.estimate`."""
        _, (a, b), layout, m, n, k, _ = problem
        rows, columns, step, stages, warps = tile_of(config)
        if a == b == "bf16" and not self.exact:
            a = b = "fp16"  # The instructions differ in name alone.
        types = [_TYPES.get(name, name) for name in (a, b, a)]

        def strides(order: str, height: int, width: int) -> tuple[int, int]:
            stride = width if order == "N" else height
            stride = stride if self.exact else _SHARED_STRIDE + math.gcd(stride, 16)
            return (stride, 1) if order == "N" else (1, stride)

        steps = *strides(layout[0], m, k), *strides(layout[1], k, n)
        sizes = {"M": m, "N": n, "K": k}
        values = dict(zip(["A_ROW", "A_DEPTH", "B_DEPTH", "B_COLUMN"], steps, strict=True))
        request = {
            "capability": GPUS[problem.gpu][1],
            "types": types,
            "values": values | {"BM": rows, "BN": columns, "BK": step} | (sizes if self.exact else {}),
            "divisible": ["K"] + ["N"] * (n % 16 == 0) + ["M"] * (m % 16 == 0 and layout[0] == "T"),
            "precision": "ieee" if a == "fp32" else "tf32",
            "options": {"num_warps": warps, "num_stages": stages},
        }
        stem = self.cache / hashlib.sha256(json.dumps(request).encode()).hexdigest()[:16]
        if not (shared := stem.with_suffix(".shared")).exists():
            shared.write_text(
                str(self.probe.ask(request | {"source": str(self.folder / "kernel.py"), "stem": str(stem)}))
            )
        counts = [
            max(m * k, (m - 1) * steps[0] + (k - 1) * steps[1] + 1),
            max(k * n, (k - 1) * steps[2] + (n - 1) * steps[3] + 1),
            m * n,
        ]
        tensors = [
            _untouched(count * int(name.lstrip("bfpiu")) // 8) for count, name in zip(counts, types, strict=True)
        ]
        return {
            "ptx": stem.with_suffix(".ptx").read_text(),
            "cubin": stem.with_suffix(".cubin").read_bytes(),
            "grid": math.ceil(m / rows) * math.ceil(n / columns),
            "block": 32 * warps,
            "args": tensors + ([] if self.exact else [m, n, k]),
            "shared_bytes": int(shared.read_text()),
            "gpu": GPUS[problem.gpu][0],
        }
