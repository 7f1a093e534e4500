"""Short ways to run a piece of the language and compare it with NumPy or PyTorch."""

import functools
import linecache
import textwrap
import zlib

import numpy as np
import torch

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource
from triton.language.extra import libdevice

DEVICE = triton.runtime.driver.default.get_active_torch_device().type

_RENAMED = {torch.bool: tl.int1, torch.float8_e4m3fn: tl.float8e4nv, torch.float8_e5m2: tl.float8e5}


def element_type(dtype):
    return _RENAMED.get(dtype) or getattr(tl, str(dtype).removeprefix("torch."))


def ints(shape, low, high, dtype=torch.int32, seed=0):
    """Seeded whole numbers from `low` up to `high`, which are exact in any order of summation."""
    return torch.from_numpy(np.random.default_rng(seed).integers(low, high, shape)).to(dtype)


def normal(shape, dtype=torch.float32, seed=0):
    return torch.from_numpy(np.random.default_rng(seed).standard_normal(shape)).to(dtype)


def dev(x):
    return torch.as_tensor(x).clone(memory_format=torch.contiguous_format).to(DEVICE)


def blank(shape, dtype=torch.int32):
    """An output that holds a marker, so that a missing store shows."""
    return torch.empty(shape).fill_(77).to(dtype).to(DEVICE)


def same(got, want, tolerance=0.0):
    got, want = got.cpu(), torch.as_tensor(want).to(got.dtype)
    if got.dtype.itemsize == 1 and got.is_floating_point():
        got, want = got.float(), want.float()
    if got.dtype in (torch.uint16, torch.uint32, torch.uint64):
        np.testing.assert_array_equal(got.numpy(), want.numpy())
    else:
        torch.testing.assert_close(got, want, rtol=tolerance, atol=tolerance, equal_nan=True)


def define(source, **scope):
    """Execute Python source as if it were a file, and return its globals."""
    source = textwrap.dedent(source).lstrip("\n")
    name = f"<kernel {zlib.crc32(source.encode()):08x}>"
    linecache.cache[name] = (len(source), None, source.splitlines(keepends=True), name)
    scope |= {"__name__": "generated", "triton": triton, "tl": tl, "libdevice": libdevice}
    exec(compile(source, name, "exec"), scope)
    return scope


def kernel_of(parameters, body, **scope):
    """A jit function with these parameters and this body."""
    body = textwrap.indent(textwrap.dedent(body).strip("\n"), "    ")
    return define(f"@triton.jit\ndef kernel({parameters}):\n{body}\n", **scope)["kernel"]


@triton.jit
def offsets(shape: tl.constexpr):
    """The row-major position of each element of a tile."""
    total = 0
    for axis in tl.static_range(len(shape)):
        total = (
            total * shape[axis] + tl.arange(0, shape[axis])[(None,) * axis + (...,) + (None,) * (len(shape) - axis - 1)]
        )
    return total


@triton.jit
def _apply(function: tl.constexpr, inputs, input_shapes: tl.constexpr, outputs, output_shapes: tl.constexpr):
    results = function(*[tl.load(pointer + offsets(shape)) for pointer, shape in zip(inputs, input_shapes)])  # noqa: B905
    if not isinstance(results, tuple):
        results = (results,)
    tl.static_assert(len(results) == len(outputs))
    for result, pointer, shape in zip(results, outputs, output_shapes):  # noqa: B905
        tl.static_assert(result.dtype == pointer.dtype.element_ty, f"{result.dtype} is not {pointer.dtype.element_ty}")
        tl.static_assert(result.shape == shape, f"{result.shape} is not {shape}")
        tl.store(pointer + offsets(shape), result)


def check(expression, *wanted, tolerance=0.0, options=None, **operands):
    """Check the type, shape and values of `expression`, whose operands are tensors or are captured as they are."""
    tiles = {name: dev(x) for name, x in operands.items() if isinstance(x, (torch.Tensor, np.ndarray))}
    captured = {name: tl.constexpr(x) for name, x in operands.items() if name not in tiles}
    function = kernel_of(", ".join(tiles), f"return {expression}", **captured)
    wanted = [torch.as_tensor(x) for x in wanted]
    outputs = tuple(blank(x.shape, x.dtype) for x in wanted)
    input_shapes, output_shapes = (tuple(tuple(x.shape) for x in group) for group in (tiles.values(), outputs))
    compiled = _apply[(1,)](function, tuple(tiles.values()), input_shapes, outputs, output_shapes, **options or {})
    for got, want in zip(outputs, wanted, strict=True):
        same(got, want, tolerance)
    return compiled


@functools.cache
def _backend():
    target = GPUTarget("cuda", 80, 32)
    return target, triton.compiler.make_backend(target)


def trace(kernel, constants=None, options=None, **signature):
    """The verified text of what the front end emits."""
    from triton._C.libtriton import ir

    target, backend = _backend()
    source = ASTSource(kernel, signature, constants)
    module = source.make_ir(target, backend.parse_options(options or {}), None, None, ir.context())
    module.verify()
    return str(module)
