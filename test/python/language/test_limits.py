"""A kernel past a limit is refused, with its cause and in little memory; one just inside it is traced."""

import json

import pytest

from language.harness import define, kernel_of, trace

# It compiles each body that it is given, and prints what became of it. It has no PyTorch, which would fill the cap.
UNDER_A_MEMORY_CAP = """
import json, pathlib, resource, runpy, sys, textwrap

import triton
from triton.backends.compiler import GPUTarget

HEAD = '''
import triton
import triton.language as tl

@triton.jit
def forks(depth):
    if depth > 0:
        forks(depth - 1)
        forks(depth - 1)

@triton.jit
def forever(n):
    return forever(n - 1)

@triton.jit
def kernel(p, n):
    i = tl.arange(0, 8)
'''

resource.setrlimit(resource.RLIMIT_DATA, (512 << 20, 512 << 20))
for number, body in enumerate(json.loads(sys.argv[1])):
    path = pathlib.Path(__file__).with_name(f"case{number}.py")
    path.write_text(HEAD + textwrap.indent(body, "    "))
    source = triton.compiler.ASTSource(runpy.run_path(str(path))["kernel"], {"p": "*i32", "n": "i32"})
    try:
        triton.compile(source, GPUTarget("cuda", 80, 32), {"num_warps": 1})
        print(json.dumps("compiled"))
    except triton.CompilationError as error:
        print(json.dumps(str(error)))
"""

UNROLLING = "unrolls to more than 100000"
LARGE_VALUE = "over 100000 bits or members"
REFUSALS = {
    "tl.arange(0, 1 << 21)": "over the limit of 1048576",
    "tl.arange(0, 2048)[:, None] + tl.arange(0, 1024)": "over the limit of 1048576",
    "tl.store(p + tl.arange(0, 1 << 20), n)": "8192",
    "for _ in tl.static_range(10**30):\n    pass": UNROLLING,
    "for _ in tl.static_range(999):\n    for _ in tl.static_range(999):\n        i += i": UNROLLING,
    "[0 for _ in range(999) for _ in range(999)]": UNROLLING,
    "sum(range(10**12))": UNROLLING,
    "tuple(range(10**12))": UNROLLING,
    "tl.randint(0, i, 10**9)": UNROLLING,
    "forks(40)": UNROLLING,
    "for _ in tl.static_range(99):\n    i = (i, i)": UNROLLING,
    "for j in tl.range(n, loop_unroll_factor=10**6):\n    tl.store(p + j, j)": "smaller loop_unroll_factor",
    "forever(n)": "nested more than 64 deep",
    "i = " + "0 if n == 0 else " * 600 + "1": "nested too deeply",
    "i = " + "- " * 900 + "n": "nested too deeply",
    "10**10**10": LARGE_VALUE,
    "pow(10, 10**10)": LARGE_VALUE,
    "ten = 10\nten**10**10": LARGE_VALUE,
    "1 << 10**12": LARGE_VALUE,
    "(0,) * 10**12": LARGE_VALUE,
    "X: tl.constexpr = 3\nfor _ in tl.static_range(99):\n    X: tl.constexpr = X * X": LARGE_VALUE,
    "t = (i,)\nfor _ in tl.static_range(99):\n    t += t": LARGE_VALUE,
}


def test_refusals_under_a_memory_cap(run_python):
    lines = run_python(UNDER_A_MEMORY_CAP, json.dumps(list(REFUSALS))).stdout.splitlines()
    for (body, cause), message in zip(REFUSALS.items(), map(json.loads, lines), strict=True):
        assert cause in message and ".py:" in message and len(message.splitlines()) < 40, body


def test_kernels_just_inside_the_limits():
    source = "@triton.jit\ndef down(depth):\n    if depth > 0:\n        down(depth - 1)"
    trace(kernel_of("", "tl.arange(0, 1 << 20); down(63)", down=define(source)["down"]))
    assert trace(kernel_of("n", " + ".join(["n"] * 900)), n="i32").count("arith.addi") == 899


@pytest.mark.parametrize("header, depth", [("if n > {}:", 90), ("for _ in range(n + {}):", 19)])
def test_nesting_as_deep_as_python_allows(header, depth):
    lines = [" " * level + header.format(level) for level in range(depth)]
    body = "\n".join([*lines, " " * depth + "tl.store(p, n)"])
    assert "tt.store" in trace(kernel_of("p, n", body), p="*i32", n="i32")
