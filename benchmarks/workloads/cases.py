"""A case for each kernel, at any size and type. `EVERYDAY` and `MODELS` hold the ones that are benchmarked."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import torch
import torch.nn.functional as F
from torch import bfloat16, float16, float32, int8, int32

from triton import cdiv, next_power_of_2

from . import kernels, model_kernels
from .case import Case, Tensors, rounding


def add(t: Tensors, n: int, dtype: torch.dtype = float32, block: int = 1024) -> Case:
    x, y, out = t.random(n, dtype=dtype), t.random(n, dtype=dtype), t.poison(n, dtype=dtype)
    return Case(kernels.add, (cdiv(n, block),), (x, y, out, n), {"BLOCK": block}, out, lambda: x + y, 0)


def swiglu(t: Tensors, n: int, dtype: torch.dtype = float16, block: int = 1024) -> Case:
    x, y, out = t.random(n, dtype=dtype), t.random(n, dtype=dtype), t.poison(n, dtype=dtype)
    args, answer = (x, y, out, n), lambda: F.silu(x.double()) * y
    return Case(kernels.swiglu, (cdiv(n, block),), args, {"BLOCK": block}, out, answer, rounding(dtype))


def _whole_rows(kernel: Any, args: tuple[Any, ...], out: torch.Tensor, answer: Callable[[], torch.Tensor]) -> Case:
    rows, cols = out.shape
    return Case(
        kernel, (rows,), args, {"BLOCK": next_power_of_2(cols)}, out, answer, rounding(out.dtype), {"num_warps": 8}
    )


def softmax(t: Tensors, rows: int, cols: int, dtype: torch.dtype = float32) -> Case:
    x, out = t.random(rows, cols, dtype=dtype), t.poison(rows, cols, dtype=dtype)
    return _whole_rows(kernels.softmax, (x, out, cols), out, lambda: x.double().softmax(1))


def layernorm(t: Tensors, rows: int, cols: int, dtype: torch.dtype = float16) -> Case:
    x, gain, bias = t.random(rows, cols, dtype=dtype), t.random(cols, dtype=dtype), t.random(cols, dtype=dtype)
    out = t.poison(rows, cols, dtype=dtype)

    def answer() -> torch.Tensor:
        return F.layer_norm(x.double(), (cols,), gain.double(), bias.double())

    return _whole_rows(kernels.layernorm, (x, gain, bias, out, cols, 1e-5), out, answer)


def cross_entropy(t: Tensors, rows: int, cols: int, dtype: torch.dtype = float16, block: int = 1024) -> Case:
    x, labels, out = t.random(rows, cols, dtype=dtype), t.place(torch.randint(cols, (rows,))), t.poison(rows)
    args, answer = (x, labels, out, cols), lambda: F.cross_entropy(x.double(), labels, reduction="none")
    return Case(kernels.cross_entropy, (rows,), args, {"BLOCK": block}, out, answer)


def transpose(t: Tensors, rows: int, cols: int, dtype: torch.dtype = float32, tile: int = 64) -> Case:
    x, out = t.random(rows, cols, dtype=dtype), t.poison(cols, rows, dtype=dtype)
    grid = cdiv(rows, tile), cdiv(cols, tile)
    return Case(kernels.transpose, grid, (x, out, rows, cols), {"TILE": tile}, out, lambda: x.T, 0)


def column_sum(
    t: Tensors, rows: int, cols: int, dtype: torch.dtype = float32, tile: tuple[int, int] = (64, 128)
) -> Case:
    x, out = t.random(rows, cols, dtype=dtype), t.place(torch.zeros(cols, dtype=dtype))
    grid, constants = (cdiv(rows, tile[0]), cdiv(cols, tile[1])), {"ROWS": tile[0], "COLS": tile[1]}
    return Case(
        kernels.column_sum, grid, (x, out, rows, cols), constants, out, lambda: x.double().sum(0), rounding(dtype)
    )


def cumsum(t: Tensors, rows: int, cols: int, dtype: torch.dtype = float32) -> Case:
    x, out = t.random(rows, cols, dtype=dtype), t.poison(rows, cols, dtype=dtype)
    return _whole_rows(kernels.cumsum, (x, out, cols), out, lambda: x.double().cumsum(1))


def argmax(t: Tensors, rows: int, cols: int, dtype: torch.dtype = float32, tile_rows: int = 8) -> Case:
    x, out = t.random(rows, cols, dtype=dtype), t.poison(rows, dtype=int32)
    constants = {"ROWS": tile_rows, "BLOCK": next_power_of_2(cols)}
    return Case(kernels.argmax, (rows // tile_rows,), (x, out, cols), constants, out, lambda: x.argmax(1), 0)


def sort(t: Tensors, rows: int, cols: int, dtype: torch.dtype = float32) -> Case:
    x, out = t.random(rows, cols, dtype=dtype), t.poison(rows, cols, dtype=dtype)
    return Case(kernels.sort, (rows,), (x, out), {"BLOCK": cols}, out, lambda: x.sort(1).values, 0)


Tile = tuple[int, int, int]


def _product(kernel: Any, a: torch.Tensor, b: torch.Tensor, out: torch.Tensor, tile: Tile, *rest: Any) -> Case:
    (m, k), n = a.shape, b.shape[1]
    grid, constants = (cdiv(n, tile[1]), cdiv(m, tile[0])), dict(zip(("BM", "BN", "BK"), tile, strict=True))
    options = {"num_warps": 8 if tile[0] * tile[1] > 128 * 128 else 4, "num_stages": 3}
    # An fp32 dot is a tf32 one, with the precision of fp16.
    tolerance = 2e-3 if a.dtype == float32 else rounding(out.dtype)
    args = a, b, out, m, n, k, *rest
    return Case(kernel, grid, args, constants, out, lambda: a.double() @ b.double(), tolerance, options)


def matmul(t: Tensors, m: int, n: int, k: int, dtype: torch.dtype = float16, tile: Tile = (128, 128, 64)) -> Case:
    a, b, out = t.random(m, k, dtype=dtype), t.random(k, n, dtype=dtype), t.poison(m, n, dtype=float16)
    return _product(kernels.matmul, a, b, out, tile)


def strided_matmul(t: Tensors, m: int, n: int, k: int, dtype: torch.dtype, layout: str, tile: Tile) -> Case:
    """`layout` has a letter for each operand, as in BLAS: "t" if it is stored transposed, else "n"."""
    a = t.random(k, m, dtype=dtype).T if layout[0] == "t" else t.random(m, k, dtype=dtype)
    b = t.random(n, k, dtype=dtype).T if layout[1] == "t" else t.random(k, n, dtype=dtype)
    out = t.poison(m, n, dtype=int32 if dtype == int8 else dtype)
    return _product(model_kernels.strided_matmul, a, b, out, tile, *a.stride(), *b.stride())


def descriptor_matmul(t: Tensors, m: int, n: int, k: int, tile: Tile = (128, 128, 64)) -> Case:
    a, b, out = t.random(m, k, dtype=float16), t.random(k, n, dtype=float16), t.poison(m, n, dtype=float16)
    case = _product(model_kernels.descriptor_matmul, a, b, out, tile)
    return replace(case, constants=case.constants | {"ROLES": False})


def quantised_matmul(t: Tensors, m: int, n: int, k: int, tile: Tile) -> Case:
    a, weight, scale = t.random(m, k, dtype=bfloat16), t.random(n, k, dtype=int8), t.random(n)
    case = _product(model_kernels.quantised_matmul, a, weight.T, t.poison(m, n, dtype=bfloat16), tile, scale)
    return replace(case, expected=lambda: case.expected() * scale)


def paged_decode(t: Tensors, sequences: int, length: int, group: int = 16, d: int = 128, page: int = 64) -> Case:
    q, out = t.random(sequences, group, d, dtype=float16), t.poison(sequences, group, d, dtype=float16)
    k, v = (t.random(sequences * length // page, page, d, dtype=float16) for _ in range(2))
    pages = t.place(torch.randperm(len(k)))

    def answer() -> torch.Tensor:
        return F.scaled_dot_product_attention(q.float(), *(x[pages].view(sequences, length, d).float() for x in (k, v)))

    args, constants = (q, k, v, pages, out, length, d**-0.5), {"GROUP": group, "D": d, "PAGE": page}
    return Case(model_kernels.paged_decode, (sequences,), args, constants, out, answer, 2e-3, {"num_stages": 3})


def attention(t: Tensors, heads: int, length: int, d: int = 64, tile: tuple[int, int] = (128, 64)) -> Case:
    q, k, v = (t.random(heads, length, d, dtype=float16) for _ in range(3))
    out = t.poison(heads, length, d, dtype=float16)

    def answer() -> torch.Tensor:
        return F.scaled_dot_product_attention(*(x[None].float() for x in (q, k, v)), is_causal=True)[0]

    args, constants = (q, k, v, out, length, d**-0.5), {"D": d, "BQ": tile[0], "BKV": tile[1]}
    options = {"num_warps": 8, "num_stages": 3}
    return Case(kernels.attention, (length // tile[0], heads), args, constants, out, answer, 2e-3, options)


def attention_backward(t: Tensors, heads: int, length: int, d: int = 64, tile: tuple[int, int] = (32, 128)) -> Case:
    q, k, v, dout = (t.random(heads, length, d, dtype=float16) for _ in range(4))
    dk, dv = (t.poison(heads, length, d, dtype=float16) for _ in range(2))
    key, value = k.float().requires_grad_(), v.float().requires_grad_()
    future = torch.ones(length, length, dtype=torch.bool, device=t.device).triu(1)
    score = (q.float() @ key.mT * d**-0.5).masked_fill(future, float("-inf"))
    out = score.softmax(-1) @ value
    want_dk, want_dv = torch.autograd.grad(out, (key, value), dout.float())
    lse, delta = t.place(score.detach().logsumexp(-1)), t.place((out.detach() * dout).sum(-1))
    args, constants = (q, k, v, dout, lse, delta, dk, dv, length, d**-0.5), {"D": d, "BQ": tile[0], "BKV": tile[1]}
    grid, options, others = (length // tile[1], heads), {"num_warps": 4, "num_stages": 3}, [(dv, lambda: want_dv)]
    return Case(model_kernels.attention_backward, grid, args, constants, dk, lambda: want_dk, 2e-3, options, others)


def rope(t: Tensors, batch: int, length: int, heads: int = 32, d: int = 128, dtype: torch.dtype = bfloat16) -> Case:
    x, out = t.random(batch, length, heads, d, dtype=dtype), t.poison(batch, length, heads, d, dtype=dtype)
    angle = t.random(length, 1, d // 2)
    cos, sin = t.place(angle.cos()), t.place(angle.sin())

    def answer() -> torch.Tensor:
        low, high = x.double().chunk(2, -1)
        return torch.cat([low * cos - high * sin, high * cos + low * sin], -1)

    args, constants = (x, cos, sin, out, length), {"HEADS": heads, "D": d}
    return Case(model_kernels.rope, (batch * length,), args, constants, out, answer, rounding(dtype))


def rmsnorm_backward(t: Tensors, rows: int, cols: int, dtype: torch.dtype = bfloat16, share: int = 8) -> Case:
    dy, x, gain = t.random(rows, cols, dtype=dtype), t.random(rows, cols, dtype=dtype), t.random(cols, dtype=dtype)
    programs = cdiv(rows, share)
    dx, dgain = t.poison(rows, cols, dtype=dtype), t.poison(programs, cols)
    rstd = t.place(x.float().square().mean(1).rsqrt())

    def want_dx() -> torch.Tensor:
        leaf = x.double().requires_grad_()
        return torch.autograd.grad(leaf * leaf.square().mean(1, keepdim=True).rsqrt() * gain, leaf, dy.double())[0]

    def want_dgain() -> torch.Tensor:
        return torch.stack([part.sum(0) for part in (dy.double() * x * rstd[:, None]).split(share)])

    args, constants = (dy, x, gain, rstd, dx, dgain, rows, cols), {"ROWS": share, "BLOCK": next_power_of_2(cols)}
    case = Case(model_kernels.rmsnorm_backward, (programs,), args, constants, dx, want_dx, rounding(dtype))
    case.options, case.others = {"num_warps": 8}, [(dgain, want_dgain)]
    return case


#: Makes a case at a scale: 1 suits the simulator, and `GPU_SCALE` fills a GPU.
Maker = Callable[[Tensors, int], Case]
GPU_SCALE = 32

EVERYDAY: dict[str, Maker] = {
    "add": lambda t, s: add(t, 10_000 * s * s),
    "swiglu": lambda t, s: swiglu(t, 10_000 * s * s),
    "softmax": lambda t, s: softmax(t, 16 * s * s, 4000),
    "layernorm": lambda t, s: layernorm(t, 16 * s * s, 4000),
    "cross_entropy": lambda t, s: cross_entropy(t, 16 * s * s, 4000),
    "transpose": lambda t, s: transpose(t, 208 * s, 208 * s),
    "column_sum": lambda t, s: column_sum(t, 208 * s, 208 * s),
    "cumsum": lambda t, s: cumsum(t, 16 * s * s, 4000),
    "argmax": lambda t, s: argmax(t, 16 * s * s, 256),
    "sort": lambda t, s: sort(t, 16 * s * s, 256),
    "matmul": lambda t, s: matmul(t, 208 * s, 208 * s, 208 * s),
    "attention": lambda t, s: attention(t, 2 * s, 256 * s),
}


def _strided(dtype: torch.dtype, layout: str, tile: Tile) -> Maker:
    return lambda t, s: strided_matmul(t, 256 * s, 256 * s, 464 * s, dtype, layout, tile)


MODELS: dict[str, Maker] = {
    "rope": lambda t, s: rope(t, 2 * s, 16 * s),
    "rmsnorm_backward": lambda t, s: rmsnorm_backward(t, 16 * s * s, 4000),
    "attention_128": lambda t, s: attention(t, 2 * s, 256 * s, d=128),
    "attention_backward": lambda t, s: attention_backward(t, 2 * s, 256 * min(s, 8)),
    "matmul_bf16_nt": _strided(bfloat16, "nt", (128, 256, 64)),
    "matmul_bf16_tn": _strided(bfloat16, "tn", (128, 128, 32)),
    "matmul_bf16_small": _strided(bfloat16, "nn", (64, 64, 32)),
    "matmul_int8_nt": _strided(int8, "nt", (128, 128, 128)),
    "matmul_int8_nn": _strided(int8, "nn", (64, 128, 64)),
    "matmul_descriptor": lambda t, s: descriptor_matmul(t, 208 * s, 208 * s, 208 * s),
}


def build(device: str = "cpu", scale: int = 1) -> dict[str, Case]:
    """The twelve everyday cases."""
    return {name: make(Tensors(device), scale) for name, make in EVERYDAY.items()}
