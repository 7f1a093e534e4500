"""What sm_90 does in its own way: dots on `wgmma`, and descriptors on the tensor memory accelerator."""

import re

import numpy as np
import pytest
import torch

import triton
import triton.language as tl
from language.harness import blank, dev, ints, kernel_of, offsets, same
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource
from triton.tools.tensor_descriptor import TensorDescriptor

pytestmark = pytest.mark.usefixtures("hopper")


def uses(compiled, instruction):
    return instruction in compiled.asm["ptx"]


@triton.jit
def load_factor(X, trip, ROWS: tl.constexpr, COLUMNS: tl.constexpr, TRANSPOSED: tl.constexpr):
    X += trip * ROWS * COLUMNS
    return tl.load(X + offsets((COLUMNS, ROWS))).T if TRANSPOSED else tl.load(X + offsets((ROWS, COLUMNS)))


@triton.jit(do_not_specialize=["trips"])
def matmul(
    A, B, C, trips, M: tl.constexpr, N: tl.constexpr, K: tl.constexpr, TRANSPOSED: tl.constexpr = (False, False)
):
    total = tl.full((M, N), 3, C.dtype.element_ty)
    for trip in range(trips):
        a, b = load_factor(A, trip, M, K, TRANSPOSED[0]), load_factor(B, trip, K, N, TRANSPOSED[1])
        total = tl.dot(a, b, total, out_dtype=total.dtype if total.dtype.is_floating() else tl.float32)
    tl.store(C + offsets((M, N)), total)


def check_matmul(m, n, k, dtype=torch.float16, result=torch.float32, transposed=(False, False), **options):
    for trips in 0, 1, 5:
        a, b = ints((trips, m, k), -2, 3, torch.float64), ints((trips, k, n), -2, 3, torch.float64, 1)
        stored = [dev((x.mT if flipped else x).to(dtype)) for x, flipped in zip((a, b), transposed, strict=True)]
        compiled = matmul[(1,)](*stored, c := blank((m, n), result), trips, m, n, k, transposed, **options)
        same(c, 3 + (a @ b).sum(0))
    assert uses(compiled, "wgmma.mma_async")
    return compiled


def test_copies_are_fenced_before_wgmma_reads_them():
    waits = re.findall(r"cp.async.wait_group.*?bar(?:rier)?\.", check_matmul(64, 64, 64).asm["ptx"], re.DOTALL)
    assert waits and all("fence.proxy.async" in text for text in waits)


@pytest.mark.parametrize("transposed", [(False, False), (False, True), (True, False)])
@pytest.mark.parametrize(
    "dtype, result",
    [
        (torch.float16, torch.float16),
        (torch.bfloat16, torch.float32),
        (torch.float32, torch.float32),
        (torch.int8, torch.int32),
        (torch.float8_e4m3fn, torch.float32),
    ],
)
@pytest.mark.parametrize("has_roles", [False, True])
def test_every_type_in_rows_and_in_columns(dtype, result, transposed, has_roles):
    assert uses(check_matmul(64, 32, 64, dtype, result, transposed, auto_schedule=has_roles), "setmaxnreg") == has_roles


@pytest.mark.parametrize(
    "m, n, k, num_warps, stages",
    [
        (64, 8, 16, 4, 1),
        (64, 8, 16, 8, 2),
        (64, 64, 128, 16, 3),
        (256, 16, 32, 4, 4),
        (128, 256, 16, 8, 5),
        (64, 512, 16, 8, 2),
    ],
)
def test_shapes_warps_and_stages(m, n, k, num_warps, stages):
    check_matmul(m, n, k, num_warps=num_warps, num_stages=stages)


#: Trips that use a product while the next may still be running, and the same in PyTorch.
TRIPS = {
    "c = tl.dot(a, b, c); d += c": lambda a, b, c, d: (c + a @ b, d + c + a @ b),
    "d += c; c = tl.dot(a, b, c)": lambda a, b, c, d: (c + a @ b, d + c),
    "c = tl.dot(a, b, c); d = tl.dot(b, a, d)": lambda a, b, c, d: (c + a @ b, d + b @ a),
    "c, d = tl.dot(a, b, d), c": lambda a, b, c, d: (d + a @ b, c),
    "c = tl.dot(a, b, c); d = d.T + a": lambda a, b, c, d: (c + a @ b, d.T + a),
    "d = tl.dot(tl.dot(a, a).to(tl.float16), b, c)": lambda a, b, c, d: (c, c + a @ a @ b),
    "c, d = tl.dot(tl.dot(a, a).to(tl.float16), b, d), c": lambda a, b, c, d: (d + a @ a @ b, c),
    "c = tl.dot(a, tl.dot(a, b).to(tl.float16), c)": lambda a, b, c, d: (c + a @ a @ b, d),
    "c = tl.dot(a, b, c); d = tl.dot(b + b, a, d)": lambda a, b, c, d: (c + a @ b, d + 2 * b @ a),
}


@pytest.mark.parametrize("trip", TRIPS)
def test_results_are_waited_for_however_they_are_used(trip):
    source = f"""
        tile = offsets((64, 64))
        c, d = tl.full((64, 64), 1, tl.float32), tl.full((64, 64), 2, tl.float32)
        for i in range(n):
            a, b = tl.load(A + i * 4096 + tile), tl.load(B + i * 4096 + tile)
            {trip}
        tl.store(Out + tile, c)
        tl.store(Out + 4096 + tile, d)
    """
    kernel = kernel_of("A, B, Out, n", source, offsets=offsets)
    for trips in 0, 2, 5:
        a, b = ints((trips, 64, 64), -1, 2, torch.float32), ints((trips, 64, 64), -1, 2, torch.float32, 1)
        kernel[(1,)](dev(a.half()), dev(b.half()), out := blank((2, 64, 64), torch.float32), trips)
        c, d = torch.full((64, 64), 1.0), torch.full((64, 64), 2.0)
        for i in range(trips):
            c, d = TRIPS[trip](a[i], b[i], c, d)
        same(out, torch.stack([c, d]))


@triton.jit
def copy_block(Source, Target, Seen, at):
    block = Source.load(at)
    tl.store(Seen + offsets(block.shape), block)
    Target.store(at, block)


@triton.jit
def copy_block_on_device(X, Y, Seen, at, shape, strides, BLOCK: tl.constexpr, PADDING: tl.constexpr):
    source = tl.make_tensor_descriptor(X, shape, strides, BLOCK, padding_option=PADDING)
    copy_block(source, tl.make_tensor_descriptor(Y, shape, strides, BLOCK), Seen, at)


@pytest.mark.parametrize("on_host", [False, True])
@pytest.mark.parametrize(
    "dtype, shape, block, at, padding",
    [
        (torch.float32, (700,), (512,), (256,), "nan"),
        (torch.int8, (9, 48), (4, 16), (7, 32), "zero"),
        (torch.bool, (9, 80), (8, 64), (4, 32), "zero"),
        (torch.float16, (20, 200), (16, 256), (8, 16), "nan"),
        (torch.bfloat16, (600, 16), (512, 16), (100, 0), "zero"),
        (torch.float64, (3, 5, 6), (2, 8, 4), (2, 0, 4), "nan"),
        (torch.int64, (3, 3, 3, 34), (2, 1, 4, 32), (0, 2, 1, 4), "zero"),
        (torch.int16, (2, 3, 2, 3, 40), (2, 2, 2, 2, 32), (1, 0, 0, 2, 16), "zero"),
    ],
)
def test_blocks_of_every_rank_are_padded_and_clipped(dtype, shape, block, at, padding, on_host):
    values = ints(shape, -70, 70) > 0 if dtype == torch.bool else ints(shape, -70, 70, dtype)
    x, y, seen = dev(values), blank(shape, dtype), blank(block, dtype)
    if on_host:
        descriptors = TensorDescriptor.from_tensor(x, block, padding), TensorDescriptor.from_tensor(y, block)
        compiled = copy_block[(1,)](*descriptors, seen, at)
    else:
        compiled = copy_block_on_device[(1,)](x, y, seen, at, shape, x.stride(), block, padding)
    window = tuple(slice(start, start + size) for start, size in zip(at, block, strict=True))
    padded, copied = torch.full(block, torch.nan if padding == "nan" else 0).to(dtype), torch.full(shape, 77).to(dtype)
    padded[tuple(map(slice, values[window].shape))] = copied[window] = values[window]
    same(seen, padded)
    same(y, copied)
    assert uses(compiled, "cp.async.bulk.tensor")


REDUCTIONS = {"add": np.add, "min": np.minimum, "max": np.maximum, "and": np.bitwise_and, "xor": np.bitwise_xor}


@pytest.mark.parametrize(
    "kind, dtype",
    [("add", np.float16), ("add", np.float32), ("max", np.float16), ("min", np.int32), ("max", np.uint32),
     ("min", np.int64), ("add", np.uint64), ("and", np.int64), ("xor", np.int32)],
)  # fmt: skip
def test_reductions_from_several_programs(kind, dtype):
    body = f"Sums.atomic_{kind}((0, 0), tl.load(X + tl.program_id(0) * 512 + offsets((8, 64))))"
    x, before = ints((3, 8, 64), -99, 99).numpy().astype(dtype), ints((6, 48), -99, 99, seed=1).numpy().astype(dtype)
    sums = dev(before)
    compiled = kernel_of("X, Sums", body, offsets=offsets)[(3,)](dev(x), TensorDescriptor.from_tensor(sums, (8, 64)))
    same(sums, REDUCTIONS[kind].reduce([before, *x[:, :6, :48]], dtype=dtype))
    assert uses(compiled, "cp.reduce.async.bulk")


@pytest.mark.parametrize("kind", ["min", "max"])
def test_half_reductions_of_a_tensor_that_is_also_read(kind):
    """Its accesses must keep their order, so they go through pointers, where the hardware has no such atomic."""
    body = f"t = offsets((8, 64)); tl.store(Y + t, Sums.load((8, 0))); Sums.atomic_{kind}((0, 0), tl.load(X + t))"
    x, before = (ints(shape, -99, 99, seed=shape[0]).numpy().astype(np.float16) for shape in [(8, 64), (16, 64)])
    sums, y = dev(before), dev(x)
    kernel_of("X, Y, Sums", body, offsets=offsets)[(1,)](dev(x), y, TensorDescriptor.from_tensor(sums, (8, 64)))
    same(sums[:8], REDUCTIONS[kind](before[:8], x))
    same(y, before[8:])


@triton.jit
def add_up_groups(X, Out, Rows, groups):
    """Each trip makes its descriptors anew, in the same places."""
    for group in range(tl.program_id(0), groups, tl.num_programs(0)):
        rows = tl.load(Rows + group)
        source = tl.make_tensor_descriptor(X + group * 2048, (rows, 32), (32, 1), (8, 32))
        total = tl.zeros((8, 32), tl.int32)
        for row in tl.range(0, rows, 8, num_stages=3):
            total += source.load((row, 0))
        tl.make_tensor_descriptor(Out + group * 256, (8, 32), (32, 1), (8, 32)).store((0, 0), total)


def test_an_accumulator_that_is_never_stored_takes_no_product():
    kernel = kernel_of(
        "A, Out, trips",
        """
        kept, unused = tl.zeros((64, 64), tl.float32), tl.zeros((64, 8), tl.float32)
        for i in range(trips):
            a = tl.load(A + i * 4096 + offsets((64, 64)))
            kept, unused = tl.dot(a, a, kept), tl.dot(a, tl.load(A + offsets((64, 8))), unused)
        tl.store(Out + offsets((64, 64)), kept)
        """,
        offsets=offsets,
    )
    a, out = ints((3, 64, 64), -2, 3, torch.float16), blank((64, 64), torch.float32)
    compiled = kernel[(1,)](dev(a), out, 3)
    same(out, (a.float() @ a.float()).sum(0))
    assert uses(compiled, "m64n64k16") and not uses(compiled, "m64n8k16")


def test_descriptors_that_a_loop_makes():
    rows, x = torch.tensor([64, 3, 20, 8, 41], dtype=torch.int32), ints((5, 64, 32), -99, 99)
    compiled = add_up_groups[(2,)](dev(x), out := blank((5, 8, 32)), dev(rows), 5)
    same(out, (x * (torch.arange(64) < rows[:, None])[..., None]).view(5, 8, 8, 32).sum(1))
    assert uses(compiled, "tensormap.replace")


@triton.jit
def overwrite(Out, trips):
    for trip in range(trips):
        Out.store((0, 0), offsets((32, 32)).T + trip)
    Out.atomic_add((0, 0), offsets((32, 32)))


@pytest.mark.parametrize("columns", [8, 16, 32, 64])
def test_blocks_smaller_than_a_row_of_banks_in_a_pipelined_loop(columns):
    kernel = kernel_of(
        "rows, Out, count, COLUMNS: tl.constexpr",
        """
        total = tl.zeros((1, COLUMNS), tl.float16)
        for row in tl.range(count, num_stages=3):
            total += rows.load([row, 0])
        tl.store(Out + tl.arange(0, COLUMNS)[None, :], total)
        """,
    )
    x, out = ints((8, columns), -5, 5, torch.float16), blank((1, columns), torch.float16)
    kernel[(1,)](TensorDescriptor.from_tensor(dev(x), [1, columns]), out, 8, columns)
    same(out, x.sum(0, keepdim=True))


def test_stores_through_one_descriptor_keep_their_order():
    out, positions = blank((32, 32)), torch.arange(1024).view(32, 32)
    overwrite[(1,)](TensorDescriptor.from_tensor(out, (32, 32)), 4)
    same(out, positions.T + 3 + positions)


#: Stores of blocks of 32 rows, whether any has to wait for another to land, and what each block then holds.
BLOCK_STORES = {
    "in passes": ("for i in range(n):\n  for j in range(2):\n    D.store((j * 32, 0), zero + i)", True, [2, 2, 0]),
    "at equal offsets": ("D.store((n - 3, 0), zero + 1)\nD.store((0, 0), zero + 2)", True, [2, 0, 0]),
    "in a branch": ("D.store((32, 0), zero + 1)\nif n > 0:\n  D.store((32, 0), zero + 2)", True, [0, 2, 0]),
    "in a while loop": ("while n > 0:\n  D.store((n // 2 * 32, 0), zero + n)\n  n -= 1", True, [1, 2, 0]),
    "then added to": ("D.store((0, 0), zero + 1)\nD.atomic_add((0, 0), zero + 2)", True, [3, 0, 0]),
    "a block for each trip": ("for i in range(n):\n  D.store((i * 32, 0), zero + i)", False, [0, 1, 2]),
    "side by side": ("D.store((0, 0), zero + 1)\nD.store((32, 0), zero + 2)", False, [1, 2, 0]),
}


@pytest.mark.parametrize("name", BLOCK_STORES)
def test_a_tensor_store_waits_only_for_those_that_it_may_meet(name):
    (body, waits, blocks), out = BLOCK_STORES[name], dev(torch.zeros(96, 32, dtype=torch.int32))
    kernel = kernel_of("D, n", "zero = tl.zeros((32, 32), tl.int32)\n" + body)
    compiled = kernel[(1,)](TensorDescriptor.from_tensor(out, (32, 32)), 3)
    same(out, torch.tensor(blocks).repeat_interleave(1024).view(96, 32))
    assert uses(compiled, "cp.async.bulk.tensor") and uses(compiled, "cp.async.bulk.wait_group 0") == waits


def test_a_pointer_store_follows_a_descriptor_store():
    body = "tl.make_tensor_descriptor(X, (32, 32), (32, 1), (32, 32)).store((0, 0), tl.zeros((32, 32), tl.int32))"
    kernel_of("X", body + "\ntl.store(X + 1023 - tl.arange(0, 512), 5)")[(1,)](out := blank((2, 512)))
    same(out, [[0] * 512, [5] * 512])


@triton.jit
def transpose_in_place(X, trips):
    for _ in tl.range(trips, num_stages=3):
        X.store((0, 0), X.load((0, 0)).T + 1)


def test_a_descriptor_that_is_read_and_written_keeps_its_order():
    x = dev(before := ints((32, 32), -99, 99))
    transpose_in_place[(1,)](TensorDescriptor.from_tensor(x, (32, 32)), 3)
    same(x, before.T + 3)


@triton.jit
def described_matmul(A, B, C, depth):
    total = tl.zeros((128, 128), tl.float32)
    for k in range(0, depth, 64):
        total = tl.dot(A.load((0, k)), B.load((k, 0)), total)
    C.store((0, 0), total.to(tl.float16))


@triton.jit
def attention(Q, K, V, Out, length):
    q = Q.load((0, 0))
    total, peak = tl.zeros((128, 64), tl.float32), tl.zeros((128,), tl.float32)
    for start in range(0, length, 64):
        scores = tl.dot(q, K.load((start, 0)).T)
        higher = tl.maximum(peak, tl.max(scores, 1))
        total *= tl.exp2(peak - higher)[:, None]
        total, peak = tl.dot(tl.exp2(scores - higher[:, None]).to(tl.float16), V.load((start, 0)), total), higher
    Out.store((0, 0), total.to(tl.float16))


@pytest.mark.parametrize(
    "kernel, blocks",
    [(described_matmul, [[128, 64], [64, 128], [128, 128]]), (attention, [[128, 64], [64, 64], [64, 64], [128, 64]])],
    ids=["matmul", "attention"],
)
def test_the_machine_code_keeps_its_products_asynchronous(kernel, blocks):
    signature = dict(zip(kernel.arg_names, [*(f"tensordesc<fp16{block}>" for block in blocks), "i32"], strict=True))
    compiled = triton.compile(ASTSource(kernel, signature), target=GPUTarget("cuda", 90, 32), options={"num_warps": 8})
    sass = compiled.asm["sass"]
    assert "UTMALDG" in sass and "UTMASTG" in sass and "STL" not in sass
    # Where `ptxas` has to serialise them, it waits after each.
    assert 2 * sass.count("WARPGROUP.DEPBAR") <= sass.count("HGMMA") > 0


@triton.jit
def limited_sums(A, B, Out, trips, LIMIT: tl.constexpr):
    total = tl.zeros((64, 64), tl.float32)
    for trip in range(trips):
        at = trip * 4096 + offsets((64, 64))
        total = tl.dot(tl.load(A + at), tl.load(B + at), total, max_num_imprecise_acc=LIMIT)
    tl.store(Out + offsets((64, 64)), total)


@pytest.mark.parametrize("limit", [32, 64, None])
def test_a_limit_on_imprecise_sums_keeps_a_pipelined_dot_off_wgmma(limit):
    a, b = (ints((3, 64, 64), -2, 3, torch.float32, seed) for seed in (0, 1))
    factors = (dev(x.to(torch.float8_e5m2)) for x in (a, b))
    compiled = limited_sums[(1,)](*factors, out := blank((64, 64), torch.float32), 3, limit)
    same(out, (a @ b).sum(0))
    assert uses(compiled, "wgmma.mma_async") == (limit is None)
