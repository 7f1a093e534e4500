"""What NVIDIA's tools say about a kernel's machine code."""

import re
import subprocess
import time
from pathlib import Path
from typing import NamedTuple

from triton.targets import toolkit

_HMMA_PRODUCTS = 16 * 8 * 16


class Resources(NamedTuple):
    registers: int
    spill_bytes: int
    #: Whether `ptxas` has had to wait for each wgmma before it starts the next.
    serialised: bool
    seconds: float


def resources(ptx: Path) -> Resources:
    target = re.search(r"\.target (\w+)", ptx.read_text())[1]
    command = [toolkit.ptxas(), "--verbose", "-lineinfo", f"--gpu-name={target}", ptx, "--output-file", "/dev/null"]
    start = time.perf_counter()
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    spills = sum(map(int, re.findall(r"(\d+) bytes spill stores", log)))
    return Resources(
        int(re.search(r"Used (\d+) registers", log)[1]), spills, "serialized" in log, time.perf_counter() - start
    )


def registers_and_stack(cubin: bytes) -> dict[str, int]:
    """Of a thread; the stack in bytes. Each is a record of the section `.nv.info`, behind its kernel's symbol."""
    records = {"registers": rb"\x04\x2f\x08\x00....(....)", "stack": rb"\x04\x12\x08\x00....(....)"}
    return {name: int.from_bytes(re.search(record, cubin, re.S)[1], "little") for name, record in records.items()}


def _tensor_core_work(instruction: str) -> float:
    """A warp's share of an instruction's products, in units of one 16x8x16 HMMA."""
    if shape := re.search(r"\b[HIQ]GMMA\.64x(\d+)x(\d+)", instruction):
        return 16 * int(shape[1]) * int(shape[2]) / _HMMA_PRODUCTS
    if shape := re.search(r"\b[HIQD]MMA\.(16|8)8(\d+)", instruction):
        return int(shape[1]) * 8 * int(shape[2]) / _HMMA_PRODUCTS
    return 0


class Listing:
    """The instructions of a cubin, from `nvdisasm`'s text, without the padding at the end."""

    def __init__(self, sass: str) -> None:
        self.instructions: list[str] = []
        labels = {}
        for line in sass.splitlines():
            if label := re.match(r"\s*(\.L\w+):", line):
                labels[label[1]] = len(self.instructions)
            elif instruction := re.match(r"\s*/\*[0-9a-f]+\*/\s+(.*?)\s*;", line):
                self.instructions.append(instruction[1])
        while self.instructions[-1] == "NOP":
            self.instructions.pop()
        self.instructions.pop()  # A branch to itself.
        branches = ((at, re.search(r"\bBRA\b.*`\((\.L\w+)\)", text)) for at, text in enumerate(self.instructions))
        jumps = [(at, labels[to[1]]) for at, to in branches if to]
        self.loops = [range(to, at + 1) for at, to in jumps if to <= at]
        # A slow path is a loop without products that a branch jumps over. It does not run.
        skips = (range(at + 1, to) for at, to in jumps)
        self._slow = {
            at
            for skip in skips
            if any(loop[0] in skip for loop in self.loops) and not any(map(self._work_at, skip))
            for at in skip
        }

    def _work_at(self, at: int) -> float:
        return _tensor_core_work(self.instructions[at])

    def count(self, pattern: str) -> int:
        return sum(re.search(pattern, instruction) is not None for instruction in self.instructions)

    def instructions_per_hmma(self) -> float | None:
        """Of the main loop, which is taken to be the one with the fewest; None if no loop uses the tensor cores."""
        work = [(len(set(loop) - self._slow), sum(map(self._work_at, loop))) for loop in self.loops]
        return min((length / hmmas for length, hmmas in work if hmmas), default=None)
