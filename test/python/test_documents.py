"""The examples in the manual and in `examples/` run."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def python_of(page):
    return "\n".join(re.findall(r"(?s)```python\n(.*?)```", (ROOT / "docs" / page).read_text(encoding="utf-8")))


def test_first_kernel(run_python, simulator):
    assert "out-of-bounds" in run_python(python_of("first-kernel.md")).stdout


def test_readme(run_python, simulator):
    assert run_python(python_of("../README.md")).stdout.strip() == "9998.0"


def test_pytorch_page(run_python):
    pytest.importorskip("torch")
    run_python(python_of("pytorch.md"), TORCHINDUCTOR_COMPILE_THREADS="1")


def test_demo(run_python):
    output = run_python((ROOT / "examples" / "demo.py").read_text()).stdout
    assert output.count("matches NumPy") == output.count(".cubin") == 2


def test_every_setting_is_documented():
    import triton

    manual = "".join(page.read_text(encoding="utf-8") for page in (ROOT / "docs").glob("*.md"))
    groups = [group for group in vars(triton.knobs).values() if isinstance(group, triton.knobs.base_knobs)]
    variables = [setting.key for group in groups for setting in group.knob_descriptors.values()]
    assert len(variables) > 20 and [variable for variable in variables if variable not in manual] == []
