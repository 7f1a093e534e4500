"""The time and the memory of our own stages, without `ptxas`, on one generated kernel."""

import gc
import tempfile
import time
from pathlib import Path

from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource, make_backend
from triton.compiling import native

from . import peak_megabytes, serve
from .compile import load_module

HEAD = """
import triton
import triton.language as tl

@triton.jit
def kernel(x, out, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    v = tl.load(x + i, i < n)
"""
STATEMENTS = [
    "v = v * {0}.5 + tl.load(x + i + {0} * n, i < n)",
    "v = tl.where(v > {0}, v, tl.exp(v))",
    "v = v - tl.sum(v, 0)",
    "tl.store(out + i + {0} * n, v, i < n)",
]


def compile_generated(folder: str, statements: int, values_per_thread: int) -> float:
    body = "".join(f"    {STATEMENTS[index % len(STATEMENTS)].format(index)}\n" for index in range(statements))
    path = Path(folder, f"kernel_{statements}_{values_per_thread}.py")
    path.write_text(HEAD + body)
    signature = {"x": "*fp32", "out": "*fp32", "n": "i32", "BLOCK": "constexpr"}
    hints = {(index,): [["tt.divisibility", 16]] for index in range(3)}
    source = ASTSource(load_module(str(path)).kernel, signature, {"BLOCK": 128 * values_per_thread}, hints)
    target = GPUTarget("cuda", 80, 32)
    options = make_backend(target).parse_options({})
    start = time.process_time()
    source.hash()
    native.lower(source.make_ir(target, options, {}, {}, native.context()), native.settings(options))
    return (time.process_time() - start) * 1e3


def measure(statements: int, values_per_thread: int) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        compile_generated(folder, 4, 4)
        gc.collect()
        before = peak_megabytes()
        return {"ms": compile_generated(folder, statements, values_per_thread), "mb": peak_megabytes() - before}


if __name__ == "__main__":
    serve(measure)
