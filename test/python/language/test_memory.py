"""Loads, stores, atomics, block pointers and tensor descriptors."""

import pytest
import torch
import torch.nn.functional as F

import triton
import triton.language as tl
from language.harness import blank, dev, ints, kernel_of, normal, offsets, same
from triton.tools.tensor_descriptor import TensorDescriptor


@pytest.mark.parametrize("dtype", [torch.bool, torch.int8, torch.bfloat16, torch.float8_e5m2, torch.float64])
def test_masks_and_fill_values(dtype):
    @triton.jit
    def kernel(x, out, n):
        i = tl.arange(0, 64)
        tl.store(out + i, tl.load(x + i, i < n, other=2), i < n + 8)

    x, out = ints(50, 0, 3, dtype), blank((64,), dtype)
    want = torch.cat((x.float(), torch.full((8,), 2), torch.full((6,), 77)))
    kernel[(1,)](dev(x), out, 50)
    same(out, want)


@pytest.mark.parametrize(
    "load, store",
    [
        ("cache_modifier='.ca'", "cache_modifier='.wb'"),
        ("cache_modifier='.cg'", "cache_modifier='.cs'"),
        ("cache_modifier='.cv'", "cache_modifier='.wt'"),
        ("eviction_policy='evict_first'", "eviction_policy='evict_last'"),
        ("volatile=True", "cache_modifier='.cg'"),
    ],
)
def test_cache_hints_change_no_value(load, store):
    x, out = normal(256), blank((256,), torch.float32)
    kernel_of("x, out", f"i = tl.arange(0, 256)\ntl.store(out + i, tl.load(x + i, {load}), {store})")[(1,)](dev(x), out)
    same(out, x)


def test_promises_allow_wide_accesses():
    @triton.jit
    def kernel(x, start, out, promise: tl.constexpr):
        first = tl.load(start)
        if promise:
            tl.assume(first >= 0)
            first = tl.multiple_of(first, 8)
        tl.store(out + tl.arange(0, 512), tl.load(x + first + tl.arange(0, 512)))

    x = normal(1024)
    for promise in (False, True):
        out = blank((512,), torch.float32)
        ptx = kernel[(1,)](dev(x), dev(torch.tensor([24], dtype=torch.int32)), out, promise).asm["ptx"]
        same(out, x[24:536])
        assert any("ld.global" in line and ".v4" in line for line in ptx.splitlines()) == promise


def test_a_promise_about_pointers_that_a_loop_carries():
    @triton.jit
    def kernel(x, start, out, rows):
        pointers = x + tl.load(start) + tl.arange(0, 512)
        total = tl.zeros((512,), tl.int32)
        for _ in range(rows):
            tl.multiple_of(pointers, 16)
            total += tl.load(pointers)
            pointers += tl.load(start)
        tl.store(out + tl.arange(0, 512), total)

    x, out = ints(1024, 0, 99), blank((512,))
    ptx = kernel[(1,)](dev(x), dev(torch.tensor([12], dtype=torch.int32)), out, 2).asm["ptx"]
    same(out, x[12:524] + x[24:536])
    assert any("ld.global" in line and ".v4" in line for line in ptx.splitlines())


UPDATES = {
    "add": torch.add,
    "max": torch.maximum,
    "min": torch.minimum,
    "xchg": lambda old, new: new,
    "and": torch.bitwise_and,
    "or": torch.bitwise_or,
    "xor": torch.bitwise_xor,
}


@pytest.mark.parametrize(
    "kind, dtype",
    [(kind, dtype) for kind in UPDATES for dtype in (torch.int32, torch.int64)]
    + [(kind, dtype) for kind in list(UPDATES)[:4] for dtype in (torch.float32, torch.float64)]
    + [("add", torch.float16), ("add", torch.bfloat16)],
)
def test_atomic_updates(kind, dtype):
    body = f"""
        i = tl.arange(0, 64)
        tl.store(old + i, tl.atomic_{kind}(x + i, tl.load(y + i), i % 4 != 0), i % 4 != 0)
    """
    x, y, old = ints(64, -50, 50, dtype), ints(64, -50, 50, dtype, seed=1), blank((64,), dtype)
    memory, chosen = dev(x), torch.arange(64) % 4 != 0
    kernel_of("x, y, old", body)[(1,)](memory, dev(y), old)
    same(memory, torch.where(chosen, UPDATES[kind](x, y), x))
    same(old, torch.where(chosen, x, 77))


@pytest.mark.parametrize("sem, scope", [("relaxed", "cta"), ("acquire", "gpu"), ("release", "sys"), ("acq_rel", None)])
def test_atomic_orderings(sem, scope):
    @triton.jit
    def kernel(x, sem: tl.constexpr, scope: tl.constexpr):
        tl.atomic_max(x + tl.arange(0, 4), 0x90000000, sem=sem, scope=scope)

    x = dev(torch.tensor([1, 2**31, 2**32 - 1, 0]).to(torch.uint32))
    ptx = kernel[(1,)](x, sem, scope).asm["ptx"]
    same(x, [0x90000000, 0x90000000, 2**32 - 1, 0x90000000])
    assert f".{sem}" in ptx and f".{scope or 'gpu'}" in ptx


@pytest.mark.parametrize("dtype", [torch.int16, torch.int32, torch.float32, torch.int64])
def test_compare_and_swap(dtype):
    x, old = ints(64, 0, 3, dtype), blank((64,), dtype)
    memory = dev(x)
    kernel_of("x, old", "i = tl.arange(0, 64)\ntl.store(old + i, tl.atomic_cas(x + i, 2, i))")[(1,)](memory, old)
    same(memory, torch.where(x == 2, torch.arange(64), x))
    same(old, x)


@pytest.mark.parametrize("padding, fill", [("zero", 0.0), ("nan", float("nan"))])
def test_block_pointers_pad_and_clip(padding, fill):
    @triton.jit
    def kernel(x, out, clipped, rows, columns, padding: tl.constexpr):
        source = tl.make_block_ptr(x, (rows, columns), (columns, 1), (-3, 4), (16, 32), (1, 0))
        block = tl.load(source, boundary_check=(0, 1), padding_option=padding)
        tl.store(out + offsets((16, 32)), block)
        turned = tl.make_block_ptr(clipped, (10, 20), (1, 10), (0, 0), (16, 32), (0, 1))
        turned.store(block, boundary_check=(0, 1))

    x, out, clipped = normal((10, 25)), blank((16, 32), torch.float32), blank((20, 10), torch.float32)
    kernel[(1,)](dev(x), out, clipped, 10, 25, padding)
    want = F.pad(x[:, 4:], (0, 11, 3, 3), value=fill)
    same(out, want)
    same(clipped, want[:10, :20].T)


@pytest.mark.parametrize("switch_at", [2, 99])
def test_block_pointers_through_loops_and_branches(switch_at):
    @triton.jit
    def kernel(x, y, out, n, switch_at):
        block = tl.make_block_ptr(x, (n,), (1,), (0,), (16,), (0,))
        total = tl.zeros((16,), tl.int32)
        for trip in range(tl.cdiv(n, 16)):
            if trip == switch_at:
                block = tl.make_block_ptr(y, (n.to(tl.int64),), (2,), (0,), (16,), (0,))
            total += tl.load(block, boundary_check=(0,), padding_option="zero")
            block = block.advance((16,))
        tl.store(out + tl.arange(0, 16), total)

    x, y, out = ints(70, 0, 99), ints(140, 0, 99, seed=1), blank((16,))
    kernel[(1,)](dev(x), dev(y), out, 70, switch_at)
    visited = torch.cat((x[:32], y[::2][:48])) if switch_at == 2 else F.pad(x, (0, 10))
    same(out, visited.reshape(5, 16).sum(0))


@pytest.mark.parametrize("on_host", [False, True])
def test_descriptors_pad_and_clip(on_host):
    @triton.jit
    def describe(x):
        return x if isinstance(x, tl.tensor_descriptor) else tl.make_tensor_descriptor(x, (20, 40), (40, 1), (16, 32))

    @triton.jit
    def kernel(x, y, out):
        x, y = describe(x), describe(y)
        tl.store(out + offsets(x.block_shape), x.load((8, 16)))
        for row in range(0, x.shape[0], 16):
            y.store((row, 32), tl.load_tensor_descriptor(x, (row, 0)) * 2)

    x, y, out = normal((20, 40), torch.float16), blank((20, 40), torch.float16), blank((16, 32), torch.float16)
    kernel[(1,)](*(TensorDescriptor.from_tensor(t, [16, 32]) if on_host else t for t in (dev(x), y)), out)
    same(out, F.pad(x[8:, 16:], (0, 8, 0, 4)))
    same(y, F.pad(x[:, :8] * 2, (32, 0), value=77))


@pytest.mark.parametrize("kind", ["add", "min", "xor"])
def test_descriptor_updates(kind):
    body = f"tl.make_tensor_descriptor(x, (6, 8), (8, 1), (8, 8)).atomic_{kind}((0, 0), offsets((8, 8)) - 20)"
    x = ints((6, 8), -30, 30)
    memory = dev(x)
    kernel_of("x", body, offsets=offsets)[(1,)](memory)
    same(memory, UPDATES[kind](x, torch.arange(48, dtype=torch.int32).reshape(6, 8) - 20))


def test_descriptor_gather_and_scatter():
    @triton.jit
    def kernel(x, y, picks):
        rows = tl.load(picks + tl.arange(0, 8))
        block = tl.make_tensor_descriptor(x, (16, 32), (32, 1), (1, 16)).gather(rows, 16)
        tl.make_tensor_descriptor(y, (8, 16), (16, 1), (1, 16)).scatter(block, 7 - tl.arange(0, 8), 0)

    x, y, picks = normal((16, 32)), blank((8, 16), torch.float32), ints(8, 0, 16)
    kernel[(1,)](dev(x), y, dev(picks))
    same(y, x[picks, 16:].flip(0))


@pytest.mark.parametrize("first", [True, False])
def test_where_chooses_a_block_pointer(first):
    @triton.jit
    def kernel(x, y, out, first):
        a = tl.make_block_ptr(x, (6,), (1,), (0,), (8,), (0,))
        b = tl.make_block_ptr(y, (7,), (2,), (3,), (8,), (0,))
        tl.store(out + tl.arange(0, 8), tl.load(tl.where(first, a, b), boundary_check=(0,), padding_option="zero"))

    x, y, out = ints(6, 1, 99), ints(14, 1, 99, seed=1), blank((8,))
    kernel[(1,)](dev(x), dev(y), out, first)
    same(out, torch.cat([x if first else y[6::2], torch.zeros(8)])[:8])


def test_atomic_extremes_order_zeros_and_nans_by_their_bits():
    @triton.jit
    def kernel(highs, lows, values):
        i = tl.arange(0, 4)
        tl.atomic_max(highs + i, tl.load(values + i))
        tl.atomic_min(lows + i, tl.load(values + i))

    start, values = torch.tensor([-0.0, 0.0, torch.inf, -torch.inf]), torch.tensor([0.0, -0.0, torch.nan, -torch.nan])
    highs, lows = dev(start), dev(start)
    kernel[(1,)](highs, lows, dev(values))
    for got, want in ((highs, [0.0, 0.0, torch.nan, -torch.inf]), (lows, [-0.0, -0.0, torch.inf, -torch.nan])):
        same(got.view(torch.int32), torch.tensor(want).view(torch.int32))


@pytest.mark.parametrize(
    "arguments, want",
    [
        ("i[None, None, :]", range(8)),
        ("i[:, None] * 8 + i[None, :], i[:, None] == i[None, :]", range(0, 64, 9)),
        ("i[:, None] + i[None, :], i[:, None] == 3", range(3, 11)),
        ("tl.zeros((4, 8), tl.int32)", [0] * 8),
    ],
    ids=["axes of size 1", "a diagonal", "a row", "one value"],
)
def test_a_store_may_have_more_axes_than_its_pointers(arguments, want):
    kernel_of("Out", f"i = tl.arange(0, 8)\ntl.store(Out + i, {arguments})")[(1,)](out := blank((8,)))
    same(out, list(want))
