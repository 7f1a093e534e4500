"""The examples in the manual and in `examples/` run."""

import re
from pathlib import Path

import pytest
import torch

from language.harness import define

ROOT = Path(__file__).parents[2]


def python_of(page):
    return "\n".join(re.findall(r"(?s)```python\n(.*?)```", (ROOT / "docs" / page).read_text(encoding="utf-8")))


def test_first_kernel(run_python, simulator):
    assert "out-of-bounds" in run_python(python_of("first-kernel.md")).stdout


def test_readme(run_python, simulator):
    assert run_python(python_of("../README.md")).stdout.strip() == "9998.0"


def test_pytorch_page(run_python):
    run_python(python_of("pytorch.md"), TORCHINDUCTOR_COMPILE_THREADS="1")


def test_simulated_gpu_page(run_python):
    assert run_python(python_of("simulated-gpu.md")).stdout.startswith("1 kernel, 1 launch, 0 findings")


def test_the_architecture_shows_the_code_that_is_made(simulator):
    kernel = define(python_of("architecture.md"))["total"].warmup(torch.float32, torch.float32, grid=(1,), num_warps=2)
    made = " ".join(" ".join(kernel.asm[form] for form in ("ttir", "ttgir", "ptx")).split())
    shown = re.findall(
        r"(?s)```(?:mlir|ptx)\n(.*?)```", (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8")
    )
    assert len(shown) == 3 and [line for line in "".join(shown).splitlines() if line not in made] == []


def test_demo(run_python):
    output = run_python((ROOT / "examples" / "demo.py").read_text()).stdout
    assert output.count("matches NumPy") == output.count(".cubin") == 2


@pytest.mark.parametrize("name", ["paged_attention", "top_k_sampler"])
def test_examples_that_check_themselves(name, run_python):
    assert "PyTorch" in run_python((ROOT / "examples" / f"{name}.py").read_text(), TRITON_SIM_CHECKS="all").stdout


def test_every_setting_is_documented():
    import triton

    manual = "".join(page.read_text(encoding="utf-8") for page in (ROOT / "docs").glob("*.md"))
    groups = [group for group in vars(triton.knobs).values() if isinstance(group, triton.knobs.base_knobs)]
    variables = [setting.key for group in groups for setting in group.knob_descriptors.values()]
    assert len(variables) > 20 and [variable for variable in variables if variable not in manual] == []
