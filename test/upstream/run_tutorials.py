"""Check the kernels of upstream Triton's tutorials 01 to 08 against PyTorch, at sizes that suit the simulator.

usage: run_tutorials.py UPSTREAM_CHECKOUT [NUMBER...]

Each tutorial's definitions run unchanged, from its own file. Its demonstrations and benchmarks are left out.
"""

import ast
import contextlib
import os
import sys
import tempfile
import traceback
import types
from pathlib import Path
from typing import Any

import pytest
import torch
from torch.testing import assert_close

import triton

DEVICE = triton.runtime.driver.active.get_active_torch_device()
HALF = torch.float16


def load(path: Path) -> Any:
    """Run the imports and definitions of a tutorial, and of its other statements those that they need."""
    body = ast.parse(path.read_text()).body
    definitions = (ast.FunctionDef, ast.ClassDef)
    body = [x for x in body if not (isinstance(x, definitions) and "perf_report" in ast.unparse(x))]
    demonstration = next(index for index, x in enumerate(body) if _demonstrates(x))
    kept = body[:demonstration] + [
        x for x in body[demonstration:] if isinstance(x, definitions) or "triton.Config" in ast.unparse(x)
    ]
    module = types.ModuleType(path.stem)
    exec(compile(ast.Module(kept, []), path, "exec"), vars(module))
    return module


def _demonstrates(statement: ast.stmt) -> bool:
    """Whether a statement makes data or runs something."""
    if isinstance(statement, (ast.FunctionDef, ast.ClassDef)):
        return False
    return any(word in ast.unparse(statement) for word in ("torch.manual_seed", "device=", "test_", "__main__"))


def rand(*shape: int, dtype: torch.dtype = torch.float32) -> torch.Tensor:
    return torch.randn(shape, device=DEVICE).to(dtype)


def vector_add(tutorial: Any) -> None:
    x, y = rand(9843), rand(9843)
    assert_close(tutorial.add(x, y), x + y)


def fused_softmax(tutorial: Any) -> None:
    x = rand(183, 781)
    assert_close(tutorial.softmax(x), x.softmax(1))


def matrix_multiplication(tutorial: Any) -> None:
    a, b = rand(200, 136, dtype=HALF), rand(136, 272, dtype=HALF)
    product = a.float() @ b.float()
    assert_close(tutorial.matmul(a, b), product.half(), atol=1e-2, rtol=1e-3)
    assert_close(
        tutorial.matmul(a, b, "leaky_relu"), torch.nn.functional.leaky_relu(product).half(), atol=1e-2, rtol=1e-3
    )
    a, b = a.to(torch.float8_e5m2), b.T.contiguous().to(torch.float8_e5m2).T
    assert_close(tutorial.matmul(a, b), (a.float() @ b.float()).half(), atol=1e-2, rtol=1e-3)


def low_memory_dropout(tutorial: Any) -> None:
    x, keep = rand(5000), rand(5000) > 0
    assert_close(tutorial.dropout(x, keep.int(), 0.5), x * keep * 2)
    first, again, other = (tutorial.seeded_dropout(x, 0.25, seed) for seed in (123, 123, 512))
    assert_close(first, x * (first != 0) / 0.75)
    assert first.equal(again) and not first.equal(other) and abs((first == 0).float().mean() - 0.25) < 0.03


def layer_norm(tutorial: Any) -> None:
    inputs = [x.requires_grad_() for x in (rand(151, 1000, dtype=HALF), rand(1000, dtype=HALF), rand(1000, dtype=HALF))]
    x, weight, bias = inputs
    gradient = rand(151, 1000, dtype=HALF) / 10
    ours = tutorial.layer_norm(x, (1000,), weight, bias, 1e-5)
    theirs = torch.nn.functional.layer_norm(x.float(), (1000,), weight.float(), bias.float()).half()
    results = [(y, *torch.autograd.grad(y, inputs, gradient)) for y in (ours, theirs)]
    assert_close(*results, atol=1e-2, rtol=1e-2)


def fused_attention(tutorial: Any) -> None:
    for mode, provider, head in (("bwd", "triton-fp16", 64), ("bwd", "triton-fp16", 128), ("fwd", "triton-fp8", 64)):
        tutorial.test_op(1, 2, 256, head, True, False, mode, provider)
    q, k, v = (rand(1, 2, 256, 64, dtype=HALF) for _ in range(3))
    reference = torch.nn.functional.scaled_dot_product_attention(q.float(), k.float(), v.float(), scale=0.125)
    assert_close(tutorial.attention(q, k, v, False, 0.125, False), reference.half(), atol=1e-2, rtol=0)


def extern_functions(tutorial: Any) -> None:
    x, out = rand(3000).tanh(), rand(3000)
    tutorial.asin_kernel[(3,)](x, out, 3000, BLOCK_SIZE=1024)
    assert_close(out, x.asin())


def grouped_gemm(tutorial: Any) -> None:
    a, b = ([rand(size, size, dtype=HALF) for size in (256, 128)] for _ in range(2))
    products = [(x.float() @ y.float()).half() for x, y in zip(a, b, strict=True)]
    assert_close(tutorial.group_gemm_fn(a, b), products, atol=1e-2, rtol=1e-2)
    if tutorial.supports_tma():
        assert_close(tutorial.group_gemm_tma_fn(a, [y.T.contiguous() for y in b]), products, atol=1e-2, rtol=1e-2)


CHECKS = [
    vector_add,
    fused_softmax,
    matrix_multiplication,
    low_memory_dropout,
    layer_norm,
    fused_attention,
    extern_functions,
    grouped_gemm,
]


def main() -> int:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    numbers, failures = [int(x) for x in sys.argv[2:]] or range(1, len(CHECKS) + 1), 0
    gpu = triton.sim.cuda(ptxas=True) if triton.runtime.driver.active.is_simulated else contextlib.nullcontext()
    with tempfile.TemporaryDirectory() as cache, gpu:
        os.environ.setdefault("TRITON_CACHE_DIR", cache)
        for number in numbers:
            (path,) = Path(sys.argv[1], "python/tutorials").glob(f"{number:02}-*.py")
            torch.manual_seed(0)
            try:
                CHECKS[number - 1](load(path))
                print(f"{path.name}: right")
            except (Exception, pytest.skip.Exception):
                failures += 1
                print(f"{path.name}: FAILED\n{traceback.format_exc()}")
    print(f"{len(numbers) - failures}/{len(numbers)}")
    return int(bool(failures))


if __name__ == "__main__":
    sys.exit(main())
