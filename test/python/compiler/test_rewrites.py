"""What the TTIR passes, and LLVM after them, must not change."""

import itertools

import numpy as np
import pytest
import torch

import triton
import triton.language as tl
from language.harness import blank, dev, normal, same


def wrapped(value, bits):
    return (value + 2 ** (bits - 1)) % 2**bits - 2 ** (bits - 1)


@pytest.mark.parametrize("bits", [32, 64])
def test_sums_that_have_a_closed_form_wrap(bits):
    """LLVM's usual pipelines compute these on integers of 33 or 65 bits, which other tools do not take."""

    @triton.jit
    def kernel(Out, Bounds):
        total = squares = tl.load(Bounds) * 0
        for j in range(tl.load(Bounds), tl.load(Bounds + 1)):
            total += j
            squares += j * j
        tl.store(Out, total)
        tl.store(Out + 1, squares)

    dtype = getattr(torch, f"int{bits}")
    for start, end in ((0, 100), (2 ** (bits - 1) - 1001, 2 ** (bits - 1) - 1), (5, -5)):
        out = blank((2,), dtype)
        compiled = kernel[(1,)](out, dev(torch.tensor([start, end], dtype=dtype)))
        same(out, [wrapped(sum(j**power for j in range(start, end)), bits) for power in (1, 2)])
    assert f"i{bits + 1}" not in compiled.asm["llir"]


@pytest.mark.parametrize("dtype", [torch.int8, torch.int16, torch.int32, torch.int64, torch.float32])
def test_the_grid_on_every_axis_narrowed_and_widened(dtype):
    @triton.jit
    def kernel(Out):
        place = (tl.program_id(2) * tl.num_programs(1) + tl.program_id(1)) * tl.num_programs(0) + tl.program_id(0)
        for axis in tl.static_range(3):
            tl.store(Out + place.to(tl.int64) * 6 + axis, tl.program_id(axis).to(Out.dtype.element_ty))
            tl.store(Out + place * 6 + 3 + axis, tl.num_programs(axis).to(Out.dtype.element_ty))

    for grid in ((130, 3, 2), (2, 130, 3), (3, 2, 130)):
        out = blank((780, 6), dtype)
        kernel[grid](out, num_warps=1)
        same(out, torch.tensor([(*ids[::-1], *grid) for ids in itertools.product(*map(range, grid[::-1]))]))


@pytest.mark.parametrize("factor", [2, 3, 8])
def test_unrolled_loops_make_the_same_trips(factor):
    @triton.jit(do_not_specialize=["start", "end", "step"])
    def kernel(Out, start, end, step, FACTOR: tl.constexpr):
        count = 0
        for i in tl.range(start, end, step, loop_unroll_factor=FACTOR):
            tl.store(Out + count, i)
            count += 1
        for i in tl.range(start, end, 7 << 25, loop_unroll_factor=FACTOR):
            tl.store(Out + count, i)
            count += 1

    top = 2**31 - 1
    for bounds in [
        (0, 0, 1),
        (5, -5, 1),
        (0, 1, 1),
        (0, 24, 1),
        (3, 26, 2),
        (9, -9, -2),
        (top - 7, top, 3),
        (-top, top, 2**28),
    ]:
        out, trips = blank((64,)), [*range(*bounds), *range(*bounds[:2], 7 << 25)]
        kernel[(1,)](out, *bounds, factor)
        same(out, trips + [77] * (64 - len(trips)))


def test_an_invariant_load_is_not_made_if_its_loop_does_not_run():
    @triton.jit
    def kernel(Out, X, far, trips):
        total = 0
        for _ in range(trips):
            total += tl.load(X + far) // trips
        tl.store(Out, total)

    out = blank((1,))
    kernel[(1,)](out, dev(torch.tensor([12], dtype=torch.int32)), 2**30, 0)
    same(out, [0])
    kernel[(1,)](out, dev(torch.tensor([12], dtype=torch.int32)), 0, 5)
    same(out, [10])


def test_offsets_are_widened_one_by_one():
    @triton.jit
    def kernel(Out, X):
        moved = X + 2147483647 + 2147483647
        tl.store(Out, moved.to(tl.int64) - X.to(tl.int64))

    out = blank((1,), torch.int64)
    kernel[(1,)](out, blank((1,), torch.int8))
    same(out, [2 * 2147483647])


@pytest.mark.parametrize(("precision", "bits"), [("tf32x3", 19), ("bf16x3", 14), ("bf16x6", 20)])
def test_expanded_dots_keep_their_bits_and_their_infinities(precision, bits):
    @triton.jit
    def kernel(A, B, Out, PRECISION: tl.constexpr):
        tile = tl.arange(0, 32)[:, None] * 32 + tl.arange(0, 32)[None, :]
        tl.store(Out + tile, tl.dot(tl.load(A + tile), tl.load(B + tile), input_precision=PRECISION))

    a, b, out = normal((32, 32)), normal((32, 32), seed=1), blank((32, 32), torch.float32)
    a[0, 3], a[1, 4] = np.inf, np.nan
    kernel[(1,)](dev(a), dev(b), out, precision)
    want = a.double() @ b.double()
    same(out[:2], want[:2])
    assert ((out.cpu() - want).abs() / (a.abs() @ b.abs()))[2:].max() < 2.0**-bits
