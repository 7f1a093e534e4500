"""Programs that were written against a release keep working, and what they stored with it keeps opening.

Each folder here is named after a released commit, and was written by it.
"""

import importlib
import json
import linecache
import pickle
import shutil
from pathlib import Path

import pytest
import torch

import triton
import triton.language as tl
from released import names
from triton._moved import MOVED
from workloads import cases
from workloads.case import Tensors

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/names.json"))

# Stored keys cover a kernel's text, line and file name, so these have a file name that is the same on every machine.
SOURCE = """\
@triton.jit
def halve(x):
    return x * 0.5


@triton.jit
def scaled(x, n, BLOCK: tl.constexpr, KIND: tl.constexpr, ACT: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(x + i, ACT(tl.load(x + i, i < n).to(KIND)) + triton.cdiv(BLOCK, 64), i < n)


@triton.jit
def halved(x, N: tl.constexpr):
    tl.store(x + tl.arange(0, N), halve(tl.load(x + tl.arange(0, N))))
"""


@pytest.fixture(params=RELEASES, ids=lambda path: path.name)
def release(request):
    return request.param


@pytest.fixture
def kernels(monkeypatch):
    monkeypatch.setitem(
        linecache.cache, "stored_kernels.py", (len(SOURCE), None, SOURCE.splitlines(True), "stored_kernels.py")
    )
    scope = {"__name__": "stored_kernels", "triton": triton, "tl": tl}
    exec(compile(SOURCE, "stored_kernels.py", "exec"), scope)
    return scope


def test_every_name_is_still_offered(release):
    assert names.find_lost(json.loads((release / "names.json").read_text())) == []


def test_an_old_path_gives_the_module_itself():
    assert [old for old, new in MOVED.items() if importlib.import_module(old) is not importlib.import_module(new)] == []


def test_a_lost_name_is_noticed():
    offered = {"triton:gone": None, "triton:autotune": ["key", "configs"], "triton:jit": None}
    assert len(names.find_lost({"modules": ["triton.gone"], "names": offered})) == 3


@pytest.mark.parametrize("name", cases.EVERYDAY)
def test_saved_ttir(name, release, device):
    case = cases.EVERYDAY[name](Tensors(device), 1)
    triton.compile(str(release / "stored" / f"{name}.ttir"), options=case.options)[(*case.grid, 1, 1)[:3]](*case.args)
    assert case.error() <= case.tolerance


def test_pickled_configuration(release):
    stored = pickle.loads((release / "stored" / "config.pickle").read_bytes())
    assert stored == triton.Config({"BLOCK": 64, "KIND": tl.bfloat16}, num_warps=8)


def test_specialization_data(release, kernels, simulator):
    assert kernels["halved"].preload((release / "stored" / "preload.json").read_text()).name == "halved"


def test_tuning_results(release, kernels, cuda, fresh_cache):
    """The release found 256 the fastest."""
    shutil.copytree(release / "stored" / "tuning", fresh_cache)
    configs = [
        triton.Config({"BLOCK": n, "KIND": tl.float32, "ACT": kernels["halve"]}, num_warps=2) for n in (128, 256, 512)
    ]
    tuned = triton.autotune(configs, ["n"], do_bench=lambda *_, **__: pytest.fail("tuned again"), cache_results=True)(
        kernels["scaled"]
    )
    tuned[(1,)](cuda.map(torch.zeros(100)), 100)
    assert tuned.best_config.kwargs["BLOCK"] == 256
    assert len(list(fresh_cache.glob("*/scaled.autotune.json"))) == 2, "they are stored again, in today's format"
