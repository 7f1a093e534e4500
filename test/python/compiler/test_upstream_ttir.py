"""The TTIR that upstream Triton dumps compiles here, and gives the right answers."""

import os

import pytest

import triton
from contenders import HERE, Contender
from workloads import cases
from workloads.case import Tensors


@pytest.fixture(scope="module")
def dumps(tmp_path_factory):
    python, installed = os.environ.get("NEREID_UPSTREAM_PYTHON"), HERE.parent / "build" / "upstream"
    if not python and not installed.exists():
        pytest.skip("upstream Triton is not installed; set NEREID_UPSTREAM_PYTHON or run `make benchmark`")
    upstream = Contender("upstream", python) if python else Contender("upstream", path=str(installed))
    folder = tmp_path_factory.mktemp("upstream")
    specs = {name: case.specification() for name, case in cases.build().items()}
    request = {"specs": specs, "capability": 80, "folder": str(folder)}
    upstream.probe("compile", request, TRITON_KERNEL_DUMP="1", TRITON_DUMP_DIR=str(folder))
    return folder


@pytest.mark.parametrize("name", cases.EVERYDAY)
def test_workload(name, dumps, device):
    case = cases.EVERYDAY[name](Tensors(device), 1)
    (path,) = dumps.glob(f"*/{case.kernel.__name__}.ttir")
    constants = case.specification()["constants"]
    arguments = [arg for name, arg in zip(case.kernel.arg_names, case.args, strict=False) if name not in constants]
    triton.compile(str(path), options=case.options)[(*case.grid, 1, 1)[:3]](*arguments)
    assert case.error() <= case.tolerance
