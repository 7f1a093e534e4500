"""The timing of kernels, rehearsed in the simulator: no failure of one launch costs the others."""

import json
import os
from pathlib import Path

import pytest

import gpu_table
import triton
from contenders import Contender
from gpu_timing import Launch, Timing
from tables import Summary
from workloads.case import Tensors
from workloads.gpu_cases import GROUPS

MISHAPS = """
import os, time
import torch
from workloads import cases
from workloads.gpu_cases import Timed, device_copy
from workloads.programs import Program

def add(tensors, mishap=lambda case: None):
    case = cases.add(tensors, 1024)
    if tensors.device != "meta":
        mishap(case)
    return case

GROUPS = {"tiny": {
    "first": Timed(add, device_copy),
    "wrong": Timed(lambda t: add(t, lambda case: setattr(case, "expected", lambda: torch.ones(1024)))),
    "crash": Timed(lambda t: add(t, lambda case: os._exit(3))),
    "hang": Timed(lambda t: add(t, lambda case: time.sleep(600))),
    "last": Timed(add),
}}
PROGRAMS = {"sum": lambda device: Program(lambda: [torch.ones(4) + 1], lambda: [torch.full((4,), 2.0)], 0)}
"""


def test_a_wrong_result_a_crash_and_a_hang_cost_one_row_each(tmp_path, capsys):
    (tmp_path / "mishaps.py").write_text(MISHAPS)
    path = os.pathsep.join([str(tmp_path), str(Path(triton.__file__).parents[1]), os.environ.get("PYTHONPATH", "")])
    ours = Contender("ours", path=path, variables={"TRITON_SIMULATE": "sm_80"})
    timing = Timing([ours], tmp_path, tmp_path / "log", 300)
    timing.launch_module = timing.program_module = "mishaps"
    timing.patience = 25
    rows = timing.run([Launch("tiny", name, 80) for name in ("first", "wrong", "crash", "hang", "last")], ["sum"])

    assert rows == [json.loads(line) for line in timing.log.read_text().splitlines()]
    assert [row["name"] for row in rows if "us" in row] == ["first", "last", "sum"]
    assert "is wrong" in rows[1]["error"] and "no answer" in rows[3]["error"]
    gpu_table.report(Summary(), [each for row in rows for each in (row, row)])
    assert "FAILED crash" in capsys.readouterr().out


@pytest.mark.parametrize("group", ["large", "latency-bound"])
def test_the_timed_launches_compile(group, simulator):
    for timed in GROUPS[group].values():
        case = timed.build(Tensors("meta"))
        assert case.kernel.warmup(*case.args, grid=case.grid, **case.constants, **case.options).asm["cubin"]
