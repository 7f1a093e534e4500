"""Hand-written kernels inside `torch.compile`."""

import pytest
import torch
from torch._higher_order_ops import triton_kernel_wrap
from torch.library import triton_op, wrap_triton

import triton
import triton.language as tl


@triton.jit
def scale(source, target, n, factor, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(target + i, tl.load(source + i, i < n) * factor, i < n)


def grid(args):
    return (triton.cdiv(args["n"], args["BLOCK"]),)


tuned = triton.autotune([triton.Config({"BLOCK": size}) for size in (32, 128)], key=["n"])(scale)
derived = triton.heuristics({"BLOCK": lambda args: 64})(scale)


@pytest.mark.parametrize("kernel, constants", [(scale, {"BLOCK": 64}), (tuned, {}), (derived, {})])
def test_in_a_compiled_function(kernel, constants, device):
    @torch.compile(fullgraph=True)
    def function(x):
        out = torch.empty_like(x)
        kernel[grid](x.sin(), out, x.numel(), 3, **constants)
        return out + x

    x = torch.randn(200, device=device)
    torch.testing.assert_close(function(x), 3 * x.sin() + x)


get_int_dtype = triton.constexpr_function(tl.core.get_int_dtype)


@triton.jit
def exponents(source, target):
    x = tl.load(source + tl.arange(0, 8))
    tl.store(target + tl.arange(0, 8), x.to(get_int_dtype(x.dtype.primitive_bitwidth, True), bitcast=True) >> 23)


def test_a_function_of_the_language_as_a_constexpr_function(device):
    """Inductor copies its text."""

    @torch.compile(fullgraph=True)
    def function(x):
        exponents[(1,)](x, out := torch.zeros_like(x))
        return out + 1

    x = torch.linspace(-2, 2, 8, device=device)
    torch.testing.assert_close(function(x), (x.view(torch.int32) >> 23) + 1.0)


def test_triton_op_with_a_gradient(device):
    @triton_op("nereid_tests::double", mutates_args={})
    def double(x: torch.Tensor) -> torch.Tensor:
        out = torch.empty_like(x)
        wrap_triton(scale)[grid](x, out, x.numel(), 2.0, BLOCK=64)
        return out

    double.register_autograd(lambda context, upstream: double(upstream))
    for function in (lambda x: double(x.cos()), torch.compile(lambda x: double(x.cos()), fullgraph=True)):
        x = torch.randn(100, device=device, requires_grad=True)
        y = function(x)
        y.backward(torch.ones_like(y))
        torch.testing.assert_close((y, x.grad), (2 * x.cos(), -2 * x.sin()))


@triton.jit
def put(pointer, value):
    tl.store(pointer + tl.arange(0, 16), value)


@triton.jit
def through_helper(a, b, c, n):
    put(b, tl.cumsum(tl.load(a + tl.arange(0, 16)), 0) + tl.max(tl.load(c + tl.arange(0, 16)), 0))


@triton.jit
def in_loops(a, b, c, n):
    for _ in range(n):
        while tl.atomic_cas(c.to(tl.pointer_type(tl.int32)), 0, 1) == 1:
            pass
        a += 1
        if tl.load(b) > 0:
            break
        tl.atomic_add(a, 1.0)


@triton.jit
def either(a, b, c, n):
    if tl.load(b) > 4:
        target = a
    else:
        target = c
    if n == 77:
        return
    tl.store(target, tl.load(b))


@triton.jit
def through_block_pointer(a, b, c, n):
    source = tl.make_block_ptr(a, (n,), (1,), (0,), (16,), (0,))
    target = tl.make_block_ptr(c, (n,), (1,), (0,), (16,), (0,))
    tl.store(tl.advance(target, (16,)), tl.load(source, boundary_check=(0,)), boundary_check=(0,))


@triton.jit
def through_descriptor(a, b, c, n):
    source = tl.make_tensor_descriptor(c, [n], [1], [16])
    tl.make_tensor_descriptor(b, [n], [1], [16]).store([0], source.load([0]))


@triton.jit
def reducing_through_descriptor(a, b, c, n):
    tl.make_tensor_descriptor(b, [n], [1], [16]).atomic_add([0], tl.load(a + tl.arange(0, 16)))


@pytest.mark.parametrize(
    "kernel, written",
    [
        (through_helper, "b"),
        (in_loops, "ac"),
        (either, "ac"),
        (through_block_pointer, "c"),
        (through_descriptor, "b"),
        (reducing_through_descriptor, "b"),
    ],
    ids=lambda value: getattr(value, "__name__", value),
)
@pytest.mark.parametrize("n", [1, 32])
def test_mutation_analysis(kernel, written, n):
    arguments = {name: torch.zeros(32) for name in "abc"} | {"n": n}
    if hasattr(triton_kernel_wrap, "identify_accessed_tensors"):
        writes = triton_kernel_wrap.identify_accessed_tensors(kernel, arguments, {}).read_writes.writes
        found = [dependency.name for dependency in writes]
    else:
        found = triton_kernel_wrap.identify_mutated_tensors(kernel, arguments, {})
    assert "".join(sorted(found)) == written
