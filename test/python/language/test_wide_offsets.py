"""Offsets into tensors of over 2**31 elements. Only the pages that a test touches take memory."""

import numpy as np
import pytest
import torch

import triton
import triton.language as tl
from language.harness import DEVICE, blank, dev, ints, kernel_of, same

ROWS, WIDTH = 2**21 + 64, 1024


@pytest.fixture(params=["", "all"], ids=["default", "every check"])
def huge(request):
    """Its last 128 rows, half of which no int32 reaches, have values."""
    tensor = torch.empty(ROWS, WIDTH, dtype=torch.int8, device=DEVICE)
    tensor[-128:] = dev(ints((128, WIDTH), -5, 5, torch.int8))
    with triton.knobs.simulator.scope():
        triton.knobs.simulator.checks = request.param
        yield tensor


@triton.jit
def copy_rows(source, target, first, width, count, WIDTH: tl.constexpr):
    i = (first + tl.program_id(0)) * width + tl.arange(0, WIDTH)
    tl.store(target + tl.program_id(0) * width + tl.arange(0, WIDTH), tl.load(source + i, i < count, other=9))


def test_row_copy_and_its_mask(huge):
    wanted, out = huge[-128:].cpu().clone(), blank((128, WIDTH), torch.int8)
    copy_rows[(128,)](huge, out, ROWS - 128, WIDTH, huge.numel() - 16, WIDTH)
    wanted[-1, -16:] = 9
    same(out, wanted)


def test_embedding_lookup(huge):
    body = """
        row, column = tl.arange(0, 3), tl.arange(0, 1024)
        tl.store(out + row[:, None] * 1024 + column, tl.load(table + tl.load(ids + row)[:, None] * 1024 + column))
    """
    ids, out = dev(torch.tensor([ROWS - 1, ROWS - 128, 2**21], dtype=torch.int32)), blank((3, WIDTH), torch.int8)
    kernel_of("table, ids, out", body)[(1,)](huge, ids, out)
    same(out, huge[ids].cpu())


@pytest.mark.parametrize("carried", ["pointers", "offsets"])
def test_matmul(huge, carried):
    start, pointers = {"pointers": ("a + ", "at"), "offsets": ("", "a + at")}[carried]
    body = f"""
        m, n, k = first + tl.program_id(0) * 64 + tl.arange(0, 64), tl.arange(0, 64), tl.arange(0, 64)
        at, total = {start}(m % rows)[:, None] * depth + k, tl.zeros((64, 64), tl.int32)
        for start in range(0, depth, 64):
            total += tl.dot(tl.load({pointers}), tl.load(b + (start + k)[:, None] * 64 + n))
            at += 64
        tl.store(c + (m - first)[:, None] * 64 + n, total)
    """
    b, c = ints((WIDTH, 64), -3, 3, torch.int8), blank((128, 64))
    compiled = kernel_of("a, b, c, first, rows, depth", body)[(2,)](huge, dev(b), c, ROWS - 128, ROWS, WIDTH)
    same(c, huge[-128:].cpu().int() @ b.int())
    assert "cp.async" in compiled.asm["ptx"] or triton.knobs.simulator.checks


def test_a_loop_counts_beyond_an_int32(huge):
    body = """
        total = 0
        for start in range(row * 1024, (row + 128) * 1024, 1024):
            total += tl.sum(tl.load(x + start + tl.arange(0, 1024)))
        tl.store(out, total)
    """
    kernel_of("x, out, row", body)[(1,)](huge, out := blank(()), ROWS - 128)
    same(out, huge[-128:].sum().cpu())


@pytest.mark.parametrize("small", ["(key * 65599 >> 22) & 1023", "(key * 65599).to(tl.uint32) % 1000"])
def test_a_hash_still_wraps(huge, small):
    body = f"""
        key = tl.load(keys + tl.arange(0, 64))
        tl.store(out + tl.arange(0, 64), tl.load(x + row * 1024 + ({small}).to(tl.int32)))
    """
    keys, out = ints(64, 0, 2**31), blank(64, torch.int8)
    kernel_of("x, keys, out, row", body)[(1,)](huge, dev(keys), out, ROWS - 1)
    product = keys.long() * 65599 % 2**32
    same(out, huge[-1].cpu()[product >> 22 if "&" in small else product % 1000])


def test_only_a_tensor_that_reaches_so_far_gets_the_variant(simulator):
    huge, out = np.zeros((ROWS, WIDTH), np.int8), np.empty(WIDTH, np.int8)
    for whole in huge, torch.from_numpy(huge):
        views = whole[:1], whole[: 2**21], whole[: 2**21 + 1], whole[:: 2**21]
        small, largest, wide, strided = (copy_rows[(1,)](view, out, 0, WIDTH, WIDTH, WIDTH) for view in views)
        assert small is largest and wide is strided and small.asm["ptx"] != wide.asm["ptx"]
    assert copy_rows[(1,)](huge[:1], out, 0, WIDTH, WIDTH, WIDTH, wide_offsets=True).asm["ptx"] == wide.asm["ptx"]


@pytest.mark.parametrize(
    "offset", ["(row * 2048 + 2 * i) // 2", "(row * 1024 + i) // n * n + (row * 1024 + i) % n", "known * 1024 + i"]
)
def test_quotients_remainders_and_known_values(huge, offset):
    body = f"i = tl.arange(0, 64); known = {ROWS - 1}; tl.store(out + i, tl.load(x + ({offset})))"
    kernel_of("x, out, row, n", body)[(1,)](huge, out := blank(64, torch.int8), ROWS - 1, 1000)
    same(out, huge[-1, :64].cpu())
