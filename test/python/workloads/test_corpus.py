"""A launch that is kept in a corpus compiles and is predicted without its library."""

from contextlib import closing
from pathlib import Path

import pytest

import compare_corpus
import triton
from contenders import Contender
from corpus import launches
from workloads import cases
from workloads.case import Tensors


def test_a_saved_launch_executes_what_the_original_does(tmp_path, monkeypatch):
    monkeypatch.setenv("TRITON_SIMULATE", "sm_80")
    case, folder = cases.cross_entropy(Tensors(), 8, 3000), tmp_path / "library"
    folder.mkdir()
    for _ in range(2):
        launches.save(folder, case.kernel, case.specification(), case.grid, list(case.args), most=3)
    ((name, path),) = launches.find(tmp_path)
    ours = Contender("ours", path=str(Path(triton.__file__).parents[1]))
    with closing(ours.start("compile", tmp_path)) as probe:
        row = compare_corpus.measure(probe, name, path, 80, tmp_path / "code", assembles=False)
    with triton.sim.record() as made:
        case.launch()
    assert row["fits"] and row["instructions"] == pytest.approx(made[0].counters.instructions, rel=0.02)
