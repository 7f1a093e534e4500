"""`triton.compile`, `ptxas`, dumps and overrides."""

import os
import pickle
import re
import runpy
import time
from pathlib import Path

import pytest
import torch

import triton
import triton.language as tl
from triton import knobs
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource, CompiledKernel
from triton.runtime.errors import PTXASError
from triton.targets import ptxas, toolkit

A100 = GPUTarget("cuda", 80, 32)


@triton.jit
def scale(x, n, BLOCK: tl.constexpr):
    i = tl.arange(0, BLOCK)
    tl.store(x + i, tl.load(x + i, i < n) * 3.0, i < n)


def source(block=64):
    return ASTSource(scale, {"x": "*fp32", "n": "i32", "BLOCK": "constexpr"}, {"BLOCK": block})


def test_every_stage_is_there(fresh_cache):
    for _ in ("compiled", "cached"):
        asm = triton.compile(source(), target=A100).asm
        assert list(asm) == ["ttir", "ttgir", "llir", "ptx", "cubin"]
        assert "tt.func public @scale" in asm["ttir"] and "#ttg." in asm["ttgir"] and "ptx_kernel" in asm["llir"]
        assert ".entry scale(" in asm["ptx"] and asm["cubin"].startswith(b"\x7fELF")


@pytest.mark.parametrize(
    "capability, override, written_for, assembled_for",
    [
        (86, "", "86", "86"),
        (87, "", "80", "87"),
        (90, "", "90a", "90a"),
        (90, "sm80", "80", "90"),
        (120, "", "120a", "120a"),
        (120, "sm80", "80", "120"),
    ],
)
def test_architectures(capability, override, written_for, assembled_for, monkeypatch):
    monkeypatch.setenv("TRITON_OVERRIDE_ARCH", override)
    asm = triton.compile(source(), target=GPUTarget("cuda", capability, 32)).asm
    assert re.search(r"\.target sm_(\w+)", asm["ptx"])[1] == written_for
    assert re.search(r"(?:\.target\s+sm_|EF_CUDA_SM)(\d+)", asm["sass"])[1] == assembled_for.removesuffix("a")


@pytest.mark.parametrize(
    "call, error, words",
    [
        (lambda: triton.compile(source(), GPUTarget("cuda", 75, 32)), ValueError, "need sm_80"),
        (lambda: triton.compile(source(), GPUTarget("hip", "gfx942", 64)), ValueError, "NVIDIA"),
        (lambda: triton.compile(source(), "sm_80"), TypeError, "GPUTarget"),
        (lambda: triton.compile(scale, A100), TypeError, "ASTSource"),
        (lambda: triton.compile("kernel.ptx", A100), ValueError, "only .ttir"),
        (lambda: ASTSource(scale, {"x": "*fp32", "n": "i32"}), TypeError, "'BLOCK' of scale has neither"),
        (lambda: ASTSource(scale, {"y": "*fp32"}), TypeError, "'y', which is not a parameter"),
    ],
)
def test_wrong_requests(call, error, words):
    with pytest.raises(error, match=words):
        call()


@pytest.mark.parametrize("newline, mark", [("\n", ""), ("\r\n", "\ufeff")])
def test_saved_ttir_compiles_and_runs(newline, mark, tmp_path, device):
    path = tmp_path / "sauvé.ttir"
    path.write_text(mark + triton.compile(source(), target=A100).asm["ttir"], encoding="utf-8", newline=newline)
    x = torch.ones(64, device=device)
    triton.compile(path)[(1,)](x, 10)
    assert x.tolist() == [3] * 10 + [1] * 54


def test_broken_ttir_is_a_compilation_error(tmp_path):
    (tmp_path / "broken.ttir").write_text("module {\n  tt.nonsense\n}")
    with pytest.raises(triton.CompilationError, match="broken.ttir:2"):
        triton.compile(tmp_path / "broken.ttir", target=A100)


def test_compiled_kernel_launches_with_or_without_constants(device):
    compiled, x = triton.compile(source()), torch.ones(64, device=device)
    compiled[(1, 1, 1)](x, 64, 64)
    CompiledKernel(compiled.src, compiled.metadata_group, compiled.hash)[(1,)](x, 32)
    assert x.tolist() == [9] * 32 + [3] * 32
    with pytest.raises(TypeError, match="takes 3 arguments"):
        compiled[(1,)](x)
    with pytest.raises(TypeError, match="argument 'n' must be an integer"):
        compiled[(1,)](x, 0.5)


def test_registers_and_spills():
    @triton.jit
    def normalise(x):
        values = tl.load(x + tl.arange(0, 8192))
        tl.store(x + tl.arange(0, 8192), values / tl.sum(values, 0))

    roomy, tight = (
        triton.compile(ASTSource(normalise, {"x": "*fp32"}), A100, options) for options in ({}, {"maxnreg": 32})
    )
    assert roomy.n_regs >= 64 and roomy.n_spills == 0
    assert tight.n_regs <= 32 and tight.n_spills >= 32


def test_too_much_shared_memory(device):
    @triton.jit
    def transpose(x, N: tl.constexpr):
        at = tl.arange(0, N)[:, None] * N + tl.arange(0, N)[None, :]
        total = tl.zeros((N, N), tl.float32)
        for step in range(tl.load(x).to(tl.int32)):
            total = tl.dot(tl.load(x + step * N * N + at), tl.load(x + (step + 9) * N * N + at), total)
        tl.store(x + N * N * 20 + at, total)

    with pytest.raises(triton.OutOfResources, match="shared memory") as caught:
        transpose[(1,)](torch.zeros(1, dtype=torch.float16, device=device), 64, num_stages=40)
    assert pickle.loads(pickle.dumps(caught.value)).required == caught.value.required > caught.value.limit


def test_ptxas_failure_has_its_words_and_the_ptx(tmp_path, monkeypatch):
    @triton.jit
    def kernel(x):
        tl.store(x, tl.inline_asm_elementwise("frobnicate $0, $1;", "=r,r", [tl.load(x)], tl.int32, True, 1))

    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    with pytest.raises(PTXASError, match="(?s)status 255 on the kernel kernel.*frobnicate") as caught:
        triton.compile(ASTSource(kernel, {"x": "*i32"}), A100)
    assert "frobnicate" in Path(re.search(r"saved as (\S+)\. ", str(caught.value))[1]).read_text()


@pytest.mark.parametrize("script, words", [("kill -SEGV $$", "killed by signal 11"), ("echo no licence", "no licence")])
def test_broken_ptxas(script, words, tmp_path, monkeypatch):
    tool = tmp_path / "my ptxas"
    tool.write_text(f"#!/bin/sh\n{script}\n")
    tool.chmod(0o755)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setenv("TRITON_PTXAS_PATH", str(tool))
    with pytest.raises(PTXASError, match=words):
        triton.compile(source(), A100)


def test_ptxas_that_crashes_in_its_optimiser(tmp_path, monkeypatch):
    tool = tmp_path / "ptxas"
    tool.write_text(f'#!/bin/sh\ncase "$*" in *--opt-level=0*) exec "{toolkit.ptxas()}" "$@";; esac\nkill -SEGV $$\n')
    tool.chmod(0o755)
    monkeypatch.setenv("TRITON_PTXAS_PATH", str(tool))
    with pytest.warns(UserWarning, match="ptxas crashed while optimising"):
        assert triton.compile(source(), A100).asm["cubin"].startswith(b"\x7fELF")


@pytest.mark.parametrize("variable", ["TRITON_PTXAS_PATH", "TRITON_LIBDEVICE_PATH"])
def test_missing_tool(variable, monkeypatch):
    monkeypatch.setenv(variable, "/no/such/file")
    with pytest.raises(FileNotFoundError, match=variable):
        triton.compile(source(), A100)


def test_early_start_of_ptxas_changes_no_byte(monkeypatch):
    compiled = triton.compile(source(), A100)
    flags = ["--gpu-name=sm_80", "--verbose", "--generate-line-info"]

    def assemble(before_writing):
        with ptxas.Assembler(flags) as assembler:
            before_writing(assembler)
            return assembler.assemble(compiled.asm["ptx"].encode(), "scale").cubin

    def let_the_lease_run_out(assembler):
        if assembler._process is not None:
            ptxas.fcntl.fcntl(assembler._input, ptxas.fcntl.F_SETLEASE, ptxas.fcntl.F_UNLCK)
            assembler._process.wait()

    assert assemble(lambda assembler: time.sleep(0.2)) == assemble(let_the_lease_run_out) == compiled.asm["cubin"]
    monkeypatch.setattr(ptxas, "_take_lease", lambda file: False)
    assert assemble(lambda assembler: None) == compiled.asm["cubin"]


def test_failed_compile_leaves_no_process_or_file():
    descriptors = os.listdir("/proc/self/fd")
    children = Path(f"/proc/self/task/{os.getpid()}/children")
    before = children.exists() and children.read_text()
    with pytest.raises(triton.CompilationError):
        triton.compile(source(block=0), A100)
    assert (os.listdir("/proc/self/fd"), children.exists() and children.read_text()) == (descriptors, before)


def test_ptxas_version():
    assert knobs.nvidia.ptxas.path == toolkit.ptxas()
    assert re.fullmatch(r"1[2-9]\.\d+", knobs.nvidia.ptxas.version)


@pytest.mark.parametrize("extension, old, new", [("ttir", "3.000000e+00", "5.0"), ("ptx", "0f40400000", "0f40A00000")])
def test_dump_edit_and_override(extension, old, new, tmp_path, monkeypatch, device):
    monkeypatch.setenv("TRITON_DUMP_DIR", str(tmp_path))
    monkeypatch.setenv("TRITON_KERNEL_DUMP", "1")
    triton.compile(source())
    files = {path.suffix[1:]: path for path in tmp_path.glob("*/scale.*")}
    assert set(files) == {"ttir", "ttgir", "llir", "ptx", "cubin"}
    edited = files.pop(extension)
    edited.write_text(edited.read_text().replace(old, new))
    for path in files.values():
        path.unlink()

    monkeypatch.delenv("TRITON_KERNEL_DUMP")
    x = torch.ones(64, device=device)
    triton.compile(source(), options={"ir_override": edited})[(1,)](x, 64)
    monkeypatch.setenv("TRITON_OVERRIDE_DIR", str(tmp_path))
    monkeypatch.setenv("TRITON_KERNEL_OVERRIDE", "1")
    triton.compile(source())[(1,)](x, 64)
    assert x.tolist() == [25] * 64


@pytest.mark.parametrize("choice, printed", [("1", True), ("scale", True), ("other", False), ("0", False)])
def test_printing_the_passes(choice, printed, monkeypatch, capfd):
    monkeypatch.setenv("MLIR_ENABLE_DUMP", choice)
    triton.compile(source(), A100)
    assert ("IR Dump" in capfd.readouterr().err) == printed


def test_listener(fresh_cache):
    reports = []
    with knobs.compilation.scope():
        knobs.compilation.listener = lambda **report: reports.append(report)
        for _ in range(2):
            triton.compile(source(), A100)
    assert [(report["cache_hit"], report["times"].total_lowering > 0) for report in reports] == [
        (False, True),
        (True, False),
    ]
    assert reports[1]["metadata"]["target"] == A100


@pytest.mark.parametrize("assembly", ["nonsense.b32 $0, $1;", "mov.b32 $0 $1 ?"])
def test_bad_inline_assembly_names_its_line(assembly, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    path = tmp_path / "café.py"
    call = f"y = tl.inline_asm_elementwise({assembly!r}, '=r,r', [x], tl.int32, True, 1)"
    body = ["x = tl.load(out)", call, "tl.store(out, y)"]
    head = "import triton\nimport triton.language as tl\n@triton.jit\ndef kernel(out):"
    path.write_text("\n    ".join([head, *body]), encoding="utf-8")
    with pytest.raises(PTXASError) as caught:
        runpy.run_path(str(path))["kernel"].warmup(torch.int32, grid=(1,))
    assert f"at {path}:6\n    {call}" in str(caught.value)
