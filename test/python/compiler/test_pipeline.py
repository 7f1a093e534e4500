"""The compiler as a whole: its output, its failures and the ways to look inside it."""

import re
import runpy
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import torch

import triton
import triton.language as tl
from language.harness import blank, define, dev, ints, kernel_of, same
from triton._C import libtriton
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource, CompilationError

A100 = GPUTarget("cuda", 80, 32)
SAVED = Path(__file__).with_name("saved.ttir")


def triton_opt(*arguments):
    return subprocess.run([sys.executable, "-m", "triton.tools.opt", *arguments], capture_output=True, text=True)


def instructions(ptx):
    return [line for line in ptx.splitlines() if line.startswith("\t") and line.endswith(";")]


@triton.jit
def twice_plus_one(x):
    return x + x + 1


@triton.jit
def helper_at_two_types(X, Y):
    i = tl.arange(0, 256)
    x, y = twice_plus_one(tl.load(X + i)), twice_plus_one(tl.load(Y + i))
    tl.store(X + i, tl.sin(x) / tl.sum(x))
    tl.store(Y + i, y)


def compile_helpers(**options):
    return triton.compile(ASTSource(helper_at_two_types, {"X": "*fp32", "Y": "*i64"}), target=A100, options=options)


def test_line_info_points_into_helpers_and_changes_no_instruction(monkeypatch):
    with_lines = compile_helpers().asm["ptx"]
    number = re.search(rf'\.file\s+(\d+) "{re.escape(__file__)}"', with_lines)[1]
    lines = {int(line) for line in re.findall(rf"\.loc\s+{number} (\d+)", with_lines)}
    assert twice_plus_one.starting_line_number + 1 in lines
    assert helper_at_two_types.starting_line_number + 4 in lines

    monkeypatch.setenv("TRITON_DISABLE_LINE_INFO", "1")
    without = compile_helpers().asm["ptx"]
    assert ".loc\t" not in without and ".file" not in without
    assert instructions(without) == instructions(with_lines)


def test_names_and_paths_stay_text(tmp_path, run_python):
    folder = tmp_path / 'caf\u00e9 "quoted" 100%s \\'
    folder.mkdir()
    source = "import triton, triton.language as tl\n@triton.jit\ndef r\u00e9sum\u00e9(X):\n    tl.store(X, 5)\n"
    (folder / "module.py").write_text(source, encoding="utf-8")
    script = """
import sys, torch, triton
sys.path.insert(0, sys.argv[1])
import module
x = torch.zeros(1, dtype=torch.int32, device=triton.runtime.driver.default.get_active_torch_device())
module.r\u00e9sum\u00e9[(1,)](x)
print(x.item())
"""
    assert run_python(script, folder).stdout == "5\n"


@pytest.mark.parametrize(
    "name", "function_name inlined_at WARP_SZ _ __nv_sinf __cuda_sm20_div_s64 __nereid_shared ld".split()
)
def test_any_name_will_do(name):
    body = "x = tl.load(X + tl.arange(0, 256))\n    tl.store(X, tl.sum(tl.sin(x)) + x.to(tl.int64).sum() // n)"
    kernel = define(f"@triton.jit\ndef {name}(X, n):\n    {body}\n")[name]
    kernel[(1,)](x := dev(torch.ones(256)), 3)
    same(x[0], torch.ones(256).sin().sum() + 85, 1e-5)


@pytest.mark.parametrize("name", ["\u65e5\u672c\u8a9e", "a\nb\tc", "caf\udce9", "{0} $x `y` 'z' -o"], ids=ascii)
def test_any_path_will_do(name, tmp_path, monkeypatch):
    (folder := tmp_path / name).mkdir()
    monkeypatch.setenv("TRITON_CACHE_DIR", str(folder))
    source = "@triton.jit\ndef put(X):\n    assert tl.load(X) == 77\n    tl.store(X, 5)\n"
    (path := folder / f"{name}.py").write_text("import triton, triton.language as tl\n" + source)
    for _ in "compiled", "cached":
        compiled = runpy.run_path(str(path))["put"][(1,)](x := blank((1,)), debug=True)
        same(x, [5])
    (saved := folder / "put.ttir").write_text(compiled.asm["ttir"])
    triton.compile(str(saved))[(1, 1, 1)](x := blank((1,)))
    same(x, [5])


def test_the_same_bytes_whatever_the_process_compiled_before(run_python):
    script = """
import hashlib, os, sys, triton, triton.language as tl
from triton.backends.compiler import GPUTarget

@triton.jit
def kernel(X, FUNCTIONS: tl.constexpr):
    i = tl.arange(0, 512)
    x = tl.load(X + i)
    for function in FUNCTIONS:
        x = function(x) / tl.sum(x)
    tl.store(X + i, x)
    tl.device_print("a call, which LLVM numbers")

def digest(*functions):
    source = triton.compiler.ASTSource(kernel, {"X": "*fp32", "FUNCTIONS": "constexpr"}, {"FUNCTIONS": functions})
    code = triton.compile(source, target=GPUTarget("cuda", 80, 32)).asm
    return hashlib.sha256(code["ttir"].encode() + code["ptx"].encode() + code["cubin"]).hexdigest()

os.utime(__file__, (1, 1))  # ptxas records this time in its line table.
if sys.argv[1] == "warm":
    digest(tl.log, tl.cos)
print(digest(tl.sin, tl.cos, tl.exp, tl.log))
"""
    runs = [("cold", "1"), ("warm", "2")]
    assert (
        len({run_python(script, past, PYTHONHASHSEED=seed, TRITON_ALWAYS_COMPILE="1").stdout for past, seed in runs})
        == 1
    )


def test_threads_compile_at_once():
    text = compile_helpers().asm["ttir"]
    libraries = [path for _, path in triton.compiler.make_backend(A100).parse_options({}).extern_libs]

    def ptx(num_warps):
        module = libtriton.ir.parse_module(text, libtriton.ir.context())
        return libtriton.compile(module, capability=80, num_warps=num_warps, extern_libs=libraries)["ptx"]

    # More compiles than one pooled context serves.
    warps = [1, 2, 4, 8] * 20
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(ptx, warps)) == list(map(ptx, warps[:4])) * 20


def test_saved_ttir_compiles_and_runs():
    x, sums = ints((3, 64), -9, 9, torch.float32), blank((4,), torch.float32)
    triton.compile(str(SAVED))[(4, 1, 1)](dev(x), sums, 3)
    same(sums, torch.cat([2 * x.sum(1), torch.tensor([77.0])]))


def test_our_own_ttir_gives_the_same_code_again(tmp_path):
    first = compile_helpers()
    (path := tmp_path / "kernel.ttir").write_text(first.asm["ttir"])
    assert triton.compile(str(path), target=A100).asm["ptx"] == first.asm["ptx"]


def test_a_mistake_in_ttir_names_its_line(tmp_path):
    (path := tmp_path / "kernel.ttir").write_text(SAVED.read_text().replace("end = 64", "end = 63"))
    with pytest.raises(CompilationError, match=r"(?s)kernel\.ttir:13.*should have a result of shape \[63\]"):
        triton.compile(str(path), target=A100)


def test_every_pass_is_dumped_on_request(monkeypatch, capfd):
    monkeypatch.setenv("MLIR_ENABLE_DUMP", "1")
    compile_helpers()
    passes = re.findall(r"IR Dump Before .*\((\S+)\)", capfd.readouterr().err)
    assert passes[0] == "triton-inline" and "triton-simplify" in passes and passes[-1] == "verify-uniform-barriers"


def call_library(tmp_path, definition, symbol="function"):
    """Runs a kernel that calls `symbol`, with a library that holds `definition`."""
    (library := tmp_path / "my library.ll").write_text(definition)
    text = f"""
tt.func public @kernel(%p: !tt.ptr<f64>) {{
  %x = tt.load %p : !tt.ptr<f64>
  %y = tt.extern_elementwise %x {{libname = "", libpath = "", pure = true, symbol = "{symbol}"}} : (f64) -> f64
  tt.store %p, %y : !tt.ptr<f64>
  tt.return
}}"""
    (path := tmp_path / "kernel.ttir").write_text(text)
    x = dev(torch.tensor([9.0], dtype=torch.float64))
    triton.compile(str(path), options={"extern_libs": {"mine": str(library)}})[(1, 1, 1)](x)
    return x.item()


def test_a_users_library_may_call_libdevice_and_may_change(tmp_path):
    body = "declare double @__nv_sqrt(double)\ndefine double @function(double %x) {\n%y = STEP\nret double %y\n}"
    assert call_library(tmp_path, body.replace("STEP", "call double @__nv_sqrt(double %x)")) == 3
    assert call_library(tmp_path, body.replace("STEP", "fneg double %x")) == -9


@pytest.mark.parametrize(
    ("definition", "message"),
    [
        ("", "the kernel calls function, which neither libdevice nor any of extern_libs defines"),
        ("not LLVM", "cannot read the library .*my library.ll"),
        ("define i32 @function(i32 %x) {\nret i32 %x\n}", r"is called as `double \(double\)`, but .* `i32 \(i32\)`"),
    ],
)
def test_mistakes_in_a_library(definition, message, tmp_path):
    with pytest.raises(CompilationError, match=message):
        call_library(tmp_path, definition)


def test_a_fatal_error_in_llvm_is_an_exception_with_a_reproducer(tmp_path, monkeypatch):
    monkeypatch.setenv("TRITON_DUMP_DIR", str(tmp_path / "dumps"))
    no_such_instruction = (
        "define double @function(double %x) {\n%y = call double @llvm.sin.f64(double %x)\nret double %y\n}"
    )
    with pytest.raises(libtriton.InternalError, match="in the ptx stage of kernel: .*Cannot select") as caught:
        call_library(tmp_path, no_such_instruction)
    replay = triton_opt(*shlex.split(str(caught.value).rpartition("run: triton-opt")[2]))
    assert replay.returncode == 1 and "Cannot select" in replay.stderr
    assert call_library(tmp_path, "define double @function(double %x) {\nret double 1.0\n}") == 1


def test_a_barrier_behind_the_users_own_thread_index_is_refused():
    kernel = kernel_of(
        "X",
        """
        thread = tl.inline_asm_elementwise("mov.u32 $0, %tid.x;", "=r", [], tl.int32, is_pure=True, pack=1)
        if thread < 4:
            tl.store(X, tl.sum(tl.load(X + tl.arange(0, 1024))))
        """,
    )
    with pytest.raises(CompilationError, match="barrier depends on a branch that threads may take differently"):
        triton.compile(ASTSource(kernel, {"X": "*i32"}), target=A100)


def test_calls_that_multiply_are_refused(tmp_path):
    call = "  tt.call @f{}() : () -> ()\n"
    functions = [f"tt.func private @f{level}() {{\n{call.format(level + 1) * 2}  tt.return\n}}" for level in range(40)]
    text = "\n".join(functions).replace("private", "public", 1) + "\ntt.func private @f40() {\n  tt.return\n}"
    (path := tmp_path / "kernel.ttir").write_text(text)
    with pytest.raises(CompilationError, match="more than 250000 operations"):
        triton.compile(str(path), target=A100)


@pytest.mark.parametrize("opening", ["[", "{a = ", "tuple<"])
def test_text_that_would_overflow_the_parsers_stack_is_refused(opening, tmp_path):
    (path := tmp_path / "kernel.ttir").write_text(f"// {'(' * 2000}\nmodule attributes {{tt.a = {opening * 100_000}")
    with pytest.raises(CompilationError, match=r"(?s)kernel\.ttir:2.*brackets are nested more than 1024 deep"):
        triton.compile(str(path), target=A100)


def aliases(count, body):
    return "#a0 = [1]\n" + "".join(f"#a{n + 1} = {body.replace('§', f'#a{n}')}\n" for n in range(count))


PAST_A_LIMIT = {
    "nested more than 1024 deep": lambda: aliases(20_000, "[§]") + "module attributes {a.b = #a20000} {}",
    "stands for more than 1 MiB": lambda: aliases(60, "[§, §]") + "module attributes {a.b = #a60} {}",
    "longer than 64 MiB": lambda: " " * (65 << 20),
    "more than 4096 characters": lambda: f"module attributes {{a.b = {'9' * 1_000_000} : i64}} {{}}",
    "at most 65536 results": lambda: '"a.b"(%x#4000000000) : (i32) -> ()',
    "affine_map has no meaning": lambda: f"#a = affine_map<(d) -> ({'-' * 100_000}d)>",
}


@pytest.mark.parametrize("words", PAST_A_LIMIT)
def test_text_past_a_limit_is_refused(words, tmp_path):
    (path := tmp_path / "kernel.ttir").write_text(PAST_A_LIMIT[words]())
    with pytest.raises(CompilationError, match=words):
        triton.compile(str(path), target=A100)
    command = [sys.executable, "-c", "from triton.tools.opt import main; main()", path]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 1 and words in done.stderr


def test_brackets_in_strings_do_not_count_as_nesting(tmp_path):
    kernel = kernel_of("X", f"tl.device_print('\"{'(' * 2000}', tl.load(X))")
    first = triton.compile(ASTSource(kernel, {"X": "*i32"}), target=A100)
    (path := tmp_path / "kernel.ttir").write_text(first.asm["ttir"])
    assert triton.compile(str(path), target=A100).asm["ptx"] == first.asm["ptx"]


def test_a_program_of_millions_of_instructions_is_refused():
    kernel = kernel_of(
        "X",
        """
        x = tl.load(X + tl.arange(0, 1 << 20))
        for i in tl.static_range(300):
            x = x * x
        tl.store(X + tl.arange(0, 1 << 20), x)
        """,
    )
    with pytest.raises(CompilationError, match=r"(?s)x = x \* x.*more than 2000000 operations"):
        triton.compile(ASTSource(kernel, {"X": "*fp32"}), target=A100)


def test_the_reference_is_up_to_date():
    script = Path(__file__).parents[3] / "docs" / "reference" / "generate.py"
    result = subprocess.run([sys.executable, script, "--check"], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
