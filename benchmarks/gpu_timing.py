"""Times launches and programs under several compilers, and outlives any that fails, crashes or hangs."""

import itertools
import json
import os
import queue
import time
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

from contenders import Contender, Probe, ProbeFailed

Row = dict[str, Any]


class Launch(NamedTuple):
    group: str
    name: str
    capability: int


class Timing:
    """Everything is compiled on all cores first. Then the GPU runs one thing at a time, and the compilers take turns.

    Each row goes to `log`, as a line of JSON, as soon as it is known.
    """

    #: The modules that have `GROUPS` and `PROGRAMS`.
    launch_module, program_module = "workloads.gpu_cases", "workloads.programs"
    #: The most seconds for one launch, with the start of its process.
    patience = 60.0

    def __init__(self, contenders: list[Contender], cache: Path, log: Path, seconds: float) -> None:
        self.contenders, self.cache, self.log = contenders, cache, log
        self.seconds, self.deadline = seconds, time.monotonic() + seconds
        self.rows: list[Row] = []

    def run(self, launches: list[Launch], programs: list[str]) -> list[Row]:
        self.log.write_text("")
        pairs = list(itertools.product(programs, self.contenders))
        hosts = [contender.start("program", self.cache) for _, contender in pairs]
        probes = {contender.name: contender.start("gpu", self.cache) for contender in self.contenders}
        try:
            with ThreadPoolExecutor(len(pairs) + 1) as pool:
                checks = pool.map(self._check_program, hosts, [name for name, _ in pairs])
                self._compile(launches, probes)
            for launch, (at, contender) in itertools.product(launches, enumerate(self.contenders)):
                answer = self._ask_for(probes[contender.name], launch, timed=True, library=at == 0)
                self._record(launch._asdict() | {"compiler": contender.name} | answer)
            for (name, contender), host, row in zip(pairs, hosts, checks, strict=True):
                if "error" not in row:
                    row |= self._ask(host, {"module": self.program_module, "name": name, "timed": True}, self.patience)
                self._record({"group": "programs", "name": name, "compiler": contender.name} | row)
        finally:
            for probe in [*hosts, *probes.values()]:
                probe.close()
        return self.rows

    def _ask(self, probe: Probe, request: Row, patience: float) -> Row:
        if (left := self.deadline - time.monotonic()) <= 0:
            return {"error": "out of time"}
        try:
            return probe.ask(request, min(patience, left))
        except ProbeFailed as failure:
            return {"error": str(failure)}

    def _ask_for(self, probe: Probe, launch: Launch, **request: bool) -> Row:
        return self._ask(probe, launch._asdict() | request | {"module": self.launch_module}, self.patience)

    def _check_program(self, host: Probe, name: str) -> Row:
        return self._ask(host, {"module": self.program_module, "name": name, "timed": False}, self.seconds / 2)

    def _compile(self, launches: Iterable[Launch], probes: dict[str, Probe]) -> None:
        """A launch that fails here is tried again, and reported, when its turn comes."""

        def work(probe: Probe, pending: queue.SimpleQueue) -> None:
            for launch in iter(pending.get, None):
                self._ask_for(probe, launch, timed=False)

        def assist(contender: Contender, pending: queue.SimpleQueue) -> None:
            with closing(contender.start("gpu", self.cache)) as probe:
                work(probe, pending)

        share = max(1, len(os.sched_getaffinity(0)) // len(self.contenders))
        with ThreadPoolExecutor(share * len(self.contenders)) as pool:
            for contender in self.contenders:
                pending = queue.SimpleQueue()
                for launch in [*launches, *[None] * share]:
                    pending.put(launch)
                pool.submit(work, probes[contender.name], pending)
                for _ in range(share - 1):
                    pool.submit(assist, contender, pending)

    def _record(self, row: Row) -> None:
        self.rows.append(row)
        with self.log.open("a") as log:
            print(json.dumps(row), file=log)
