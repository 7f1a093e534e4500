"""The everyday kernels use the instructions that make a GPU fast."""

import functools
import re

import pytest

import sass_checks
from machine_code import Listing, resources
from probes.compile import compile_specification
from triton.sim.occupancy import resident_programs
from workloads import cases
from workloads.case import Tensors


@functools.cache
def compiled(name, capability):
    return compile_specification((cases.EVERYDAY | cases.MODELS)[name](Tensors(), 1).specification(), capability)


def listing(name, capability=80):
    return Listing(compiled(name, capability).asm["sass"])


@pytest.mark.parametrize("name", ["add", "layernorm"])
def test_global_accesses_are_128_bits_wide(name):
    code = listing(name)
    assert code.count(r"\bLDG\S*\.128") == code.count(r"\bLDG") > 0
    assert code.count(r"\bSTG\S*\.128") == code.count(r"\bSTG") > 0


@pytest.mark.parametrize("name", ["matmul", "attention"])
@pytest.mark.parametrize("opcode", ["HMMA", "LDSM", "LDGSTS"])
def test_tensor_cores_are_fed_asynchronously(name, opcode):
    code = listing(name)
    assert any(opcode in code.instructions[at] for loop in code.loops for at in loop)


WITH_DOTS = [name for name in cases.EVERYDAY | cases.MODELS if name.startswith(("matmul", "attention"))]


@pytest.mark.parametrize("name", WITH_DOTS)
@pytest.mark.parametrize("capability, product", [(80, r"\b[HI]MMA"), (90, r"\b[HI]GMMA")])
def test_every_dot_is_on_the_tensor_cores_and_its_copies_are_vectors(name, capability, product):
    code = listing(name, capability)
    assert code.count(product) == code.count(r"\b[HI]G?MMA") > 0
    assert code.count(r"\bLDGSTS\S*\.128|UTMALDG") > 0


@pytest.mark.parametrize("name", WITH_DOTS)
def test_no_wgmma_is_serialised(name, tmp_path):
    (ptx := tmp_path / "kernel.ptx").write_text(compiled(name, 90).asm["ptx"])
    assert not resources(ptx).serialised


@pytest.mark.parametrize("capability", [80, 90])
@pytest.mark.parametrize("name", WITH_DOTS)
def test_the_estimate_of_registers_is_near_the_least_that_ptxas_takes(name, capability):
    """`ptxas` spends any further ones on fragments in flight, of which a plain `wgmma` loop has none."""
    kernel = compiled(name, capability)
    ratio = int(re.search(r"ttg.registers = (\d+)", kernel.asm["ttgir"])[1]) / kernel.n_regs
    assert (0.75 if capability == 90 and name.startswith("matmul") else 0.35) < ratio < 1.15


def test_a_call_would_serialise_them(tmp_path):
    spec = cases.EVERYDAY["matmul"](Tensors(), 1).specification()
    (ptx := tmp_path / "kernel.ptx").write_text(
        compile_specification(spec | {"options": {"debug": True}}, 90).asm["ptx"]
    )
    assert resources(ptx).serialised


@pytest.mark.parametrize("capability", [80, 90])
@pytest.mark.parametrize("name", cases.EVERYDAY)
def test_nothing_spills(name, capability):
    assert compiled(name, capability).n_spills == 0
    assert listing(name, capability).count(r"\b(STL|LDL)\b") == 0


@pytest.mark.parametrize("release", sass_checks.assemblers())
@pytest.mark.parametrize("capability", [80, 90, 120])
@pytest.mark.parametrize("name", cases.EVERYDAY | cases.MODELS)
def test_ptxas_makes_valid_code(name, capability, release, monkeypatch):
    monkeypatch.setenv("TRITON_PTXAS_PATH", sass_checks.assemblers()[release])
    assert sass_checks.faults(compiled.__wrapped__(name, capability).asm["sass"]) == []


def test_main_loop_is_found():
    lines = [
        "MOV R0, R1",
        ".L_x_0:",
        "HMMA.16816.F32 R4, R8, R12, R4",
        "HMMA.1688.F32.TF32 R4, R8, R12, R4",
        "IADD3 R0",
    ]
    lines += ["@P0 BRA `(.L_x_0)", "EXIT", ".L_x_1:", "BRA `(.L_x_1)", "NOP"]
    code = Listing("\n".join(line if line.endswith(":") else f"  /*00a0*/  {line} ;" for line in lines))
    assert (len(code.instructions), code.loops, code.instructions_per_hmma()) == (6, [range(1, 5)], 4 / 1.5)


@pytest.mark.parametrize(
    "registers, shared, warps, programs",
    [(32, 0, 4, 16), (255, 0, 4, 2), (16, 0, 1, 32), (64, 49152, 4, 3), (40, 0, 8, 6)],
)
def test_occupancy_of_an_a100(registers, shared, warps, programs):
    assert resident_programs(80, registers, shared, warps) == programs
