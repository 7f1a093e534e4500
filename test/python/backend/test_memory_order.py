"""The order of a program's global accesses, what it costs, and scalars that steer all threads alike."""

import pytest
import torch

import triton
import triton.language as tl
from backend.machine import barriers_of
from language.harness import blank, dev, ints, kernel_of, same

N = 512
R = torch.arange(N)


def in_place(body):
    return kernel_of("X, n", f"r = tl.arange(0, {N})\n" + body)


#: Kernels in which each address belongs to one thread, and what they make of `X`, which has 4 rows.
PRIVATE = {
    "one tile": ("tl.store(X + r, tl.load(X + r) + 1)", lambda x: x[0].add_(1)),
    "masked": ("tl.store(X + r, tl.load(X + r, r < n) + 1, r < n)", lambda x: x[0, :4].add_(1)),
    "at a run-time offset": (
        "p = X + (tl.program_id(0) + 1) * n\ntl.store(p + r, tl.load(p + r) + 1)",
        lambda x: x.view(-1)[4 : N + 4].add_(1),
    ),
    "read back": ("tl.store(X + r, r)\ntl.store(X + r, tl.load(X + r) * 2)", lambda x: x[0].copy_(2 * R)),
    "two dimensions": (
        "p = X + tl.arange(0, 4)[:, None] * 512 + tl.arange(0, 128)[None, :]\ntl.store(p, -tl.load(p))",
        lambda x: x[:, :128].neg_(),
    ),
    "another row": ("tl.store(X + 512 + r, tl.load(X + r))", lambda x: x[1].copy_(x[0])),
    "row by row": (
        "for i in range(n):\n  tl.store(X + i * 512 + r, tl.load(X + i * 512 + r) + i)",
        lambda x: x.add_(torch.arange(4)[:, None]),
    ),
    "carried pointers": (
        "p = X + r\nfor i in range(1, n):\n  tl.store(p + 512, tl.load(p) + tl.load(p + 512))\n  p += 512",
        lambda x: x.copy_(x.cumsum(0)),
    ),
    "an atomic after a store": (
        "p = X + tl.arange(0, 128)\ntl.store(p, 4)\ntl.atomic_add(p, 1)",
        lambda x: x[0, :128].fill_(5),
    ),
    "a scalar beside a tile": (
        "tl.store(X + r, r)\ntl.store(X + 512, 3)",
        lambda x: (x[0].copy_(R), x[1, 0].fill_(3)),
    ),
    "two atomics": ("tl.atomic_add(X + r, 1)\ntl.atomic_add(X + 511 - r, r)", lambda x: x[0].add_(512 - R)),
}


@pytest.mark.parametrize("name", PRIVATE)
def test_updates_in_place_cost_no_barrier(name, simulator):
    (body, update), x = PRIVATE[name], ints((4, N), -99, 99)
    update(want := x.clone())
    assert barriers_of(in_place(body), x, 4) == 0
    same(x, want)


def repeat(times, update):
    def run(x):
        for i in range(times):
            update(x.view(-1), i)

    return run


#: Kernels in which one thread reads what another writes.
SHARED = {
    "shift": ("tl.store(X + 1 + r, tl.load(X + r))", repeat(1, lambda x, i: x[1 : N + 1].copy_(x[:N].clone()))),
    "shift by half a tile": (
        "tl.store(X + 256 + r, tl.load(X + r))",
        repeat(1, lambda x, i: x[256 : N + 256].copy_(x[:N].clone())),
    ),
    "reversal": ("tl.store(X + 511 - r, tl.load(X + r))", lambda x: x[0].copy_(x[0].flip(0))),
    "spread": ("tl.store(X + 2 * r, tl.load(X + r))", lambda x: x.view(-1)[: 2 * N : 2].copy_(x[0].clone())),
    "replicas": (
        "p = X + tl.arange(0, 8)\ntl.store(p, tl.load(p) + 1)\ntl.store(X + 512 + r, tl.sum(tl.load(p)))",
        lambda x: x[1].fill_(x[0, :8].add_(1).sum()),
    ),
    "scalar after tile": (
        "tl.store(X + r, r)\ntl.store(X + 512 + r, tl.load(X + 300))",
        lambda x: (x[0].copy_(R), x[1].fill_(300)),
    ),
    "tile after scalar": (
        "tl.store(X + 300, 5)\ntl.store(X + 512 + r, tl.load(X + r))",
        lambda x: (x[0, 300].fill_(5), x[1].copy_(x[0])),
    ),
    "window that slides between trips": (
        "for i in range(n):\n  p = X + i * 48 + r\n  tl.store(p, tl.load(p) * 2 + i)",
        repeat(4, lambda x, i: x[48 * i : 48 * i + N].mul_(2).add_(i)),
    ),
    "window in a while loop": (
        "while n > 0:\n  p = X + r + n * 48\n  tl.store(p, tl.load(p) * 2 + n)\n  n -= 1",
        repeat(4, lambda x, i: x[48 * (4 - i) :][:N].mul_(2).add_(4 - i)),
    ),
    "window in a pipelined loop": (
        "for i in tl.range(n, num_stages=3):\n  tl.store(X + i * 256 + 256 + r, tl.load(X + i * 256 + r) + 1)",
        repeat(4, lambda x, i: x[256 * i + 256 :][:N].copy_(x[256 * i :][:N] + 1)),
    ),
    "store in a branch": (
        "if n > 0:\n  tl.store(X + 511 - r, r)\ntl.store(X + 512 + r, tl.load(X + r))",
        lambda x: x[:2].copy_(R.flip(0)),
    ),
    "past a loop that does not run": (
        "tl.store(X + 511 - r, r)\nfor i in range(n, 4):\n  tl.debug_barrier()\ntl.store(X + 512 + r, tl.load(X + r))",
        lambda x: x[:2].copy_(R.flip(0)),
    ),
    "narrower view": (
        "p = X.to(tl.pointer_type(tl.int8))\ntl.store(X + r, r)\ntl.store(X + 512 + r, tl.load(p + r))",
        lambda x: (x[0].copy_(R), x[1].copy_(x[0].view(torch.int8)[:N])),
    ),
    "through an integer": (
        "p = (X.to(tl.int64) + 2044).to(X.dtype)\ntl.store(p - r, r)\ntl.store(X + 512 + r, tl.load(X + r))",
        lambda x: x[:2].copy_(R.flip(0)),
    ),
    "two stores through one tile whose pointers collide": (
        "p = X + tl.zeros_like(r)\ntl.store(p, r, r == 511)\ntl.store(p, r, r == 3)",
        lambda x: x[0, 0].fill_(3),
    ),
    "bins that are cleared and then counted": (
        "tl.store(X + tl.arange(0, 8), 0)\ntl.atomic_add(X + (tl.load(X + 512 + r) & 7), 1)",
        lambda x: x[0, :8].copy_((x[1] & 7).bincount()),
    ),
    "atomics in a loop after a store": (
        "tl.store(X + 511 - r, r)\nfor i in range(n):\n  tl.atomic_add(X + r, i, sem='relaxed')",
        lambda x: x[0].copy_(R.flip(0) + 6),
    ),
    "a load after an atomic": (
        "tl.atomic_max(X + 511 - r, r + 99)\ntl.store(X + 512 + r, tl.load(X + r))",
        lambda x: x[:2].copy_(R.flip(0) + 99),
    ),
    "an atomic after a load": (
        "x = tl.load(X + r)\ntl.atomic_add(X + 511 - r, x)",
        lambda x: x[0].add_(x[0].flip(0)),
    ),
    "a store after an exchange": (
        "tl.atomic_cas(X + 511 - r, r * 0, r)\ntl.store(X + r, r)",
        lambda x: x[0].copy_(R),
    ),
    "a scalar store over a tile": (
        "tl.store(X + r, r)\ntl.store(X + 300, -1)",
        lambda x: x[0].copy_(R)[300].fill_(-1),
    ),
    "a tile over a scalar store": ("tl.store(X + 300, -1)\ntl.store(X + r, r)", lambda x: x[0].copy_(R)),
    "a smaller tile over a larger": (
        "tl.store(X + r, r)\ntl.store(X + 100 + tl.arange(0, 64), -1)",
        lambda x: x[0].copy_(R)[100:164].fill_(-1),
    ),
    "a square over a row": (
        "tl.store(X + r, r)\ntl.store(X + tl.arange(0, 16)[:, None] + 16 * tl.arange(0, 32)[None, :], -1)",
        lambda x: x[0].fill_(-1),
    ),
}


@pytest.mark.parametrize("name", SHARED)
def test_accesses_through_one_argument_keep_their_order(name):
    (body, update), want = SHARED[name], ints((4, N), -99, 99)
    in_place(body)[(1,)](x := dev(want), 4, num_warps=8)
    update(want)
    same(x, want)


@triton.jit
def choose_then_read(X, Y, Out, first):
    r = tl.arange(0, 512)
    tl.store(tl.where(first != 0, X, Y) + 511 - r, r)
    tl.store(Out + r, tl.load(X + r) - tl.load(Y + r))


@pytest.mark.parametrize("first, sign", [(0, -1), (2, 1)])
def test_a_select_derives_from_both_its_inputs(first, sign):
    choose_then_read[(1,)](blank((N,)), blank((N,)), out := blank((N,)), first)
    same(out, sign * (R.flip(0) - 77))


@triton.jit
def dereference(pointer):
    return tl.load(pointer)


@triton.jit
def read_back_by_element(X, Out):
    r = tl.arange(0, 512)
    tl.store(X + r, r)
    tl.store(Out + r, tl.map_elementwise(dereference, X + 511 - r))


def test_a_load_in_a_mapped_function_sees_earlier_stores():
    read_back_by_element[(1,)](blank((N,)), out := blank((N,)))
    same(out, R.flip(0))


@triton.jit
def reverse_between(X, Y, BARRIER: tl.constexpr):
    r = tl.arange(0, 512)
    x = tl.load(X + r)
    if BARRIER:
        tl.debug_barrier()
    tl.store(Y + 511 - r, x)


def test_different_arguments_are_ordered_only_on_request(simulator):
    x = R.int()
    assert barriers_of(reverse_between, x, torch.zeros_like(x), False) == 0
    assert barriers_of(reverse_between, x, x, True) == 1
    same(x, R.flip(0))


@triton.jit
def publish(Data, Flags, SEM: tl.constexpr):
    r = tl.arange(0, 128)
    tl.store(Data + r, r)
    tl.atomic_add(Flags + r, 1, sem=SEM)
    tl.store(Data + 128 + r, r)


@pytest.mark.parametrize("sem, barriers", [(None, 0), ("relaxed", 0), ("release", 1), ("acquire", 1), ("acq_rel", 2)])
def test_a_tile_atomic_orders_the_program_only_as_its_explicit_sem_says(sem, barriers, simulator):
    data, flags = torch.zeros(256, dtype=torch.int32), torch.zeros(128, dtype=torch.int32)
    assert barriers_of(publish, data, flags, sem) == barriers
    same(flags, torch.ones(128))


@triton.jit
def last_one_sums(Parts, Seen, Count, Out):
    r = tl.arange(0, 256)
    tl.store(Parts + tl.program_id(0) * 256 + r, r * tl.program_id(0))
    if tl.atomic_add(Count, 1) == tl.num_programs(0) - 1:
        total = tl.zeros_like(r)
        for part in tl.range(tl.num_programs(0), num_stages=3):
            total += tl.load(Seen + part * 256 + 255 - r, cache_modifier=".cg")
        tl.store(Out + r, total)


def test_a_scalar_atomic_publishes_the_stores_of_all_threads():
    parts = blank((6, 256))
    last_one_sums[(6,)](parts, parts, dev(torch.zeros(1).int()), out := blank((256,)))
    same(out, 15 * torch.arange(256).flip(0))


@triton.jit
def take_tickets(Next, X, Sums, jobs):
    job = tl.atomic_add(Next, 1)
    while job < jobs:
        tl.store(Sums + job, tl.sum(tl.load(X + job * 512 + tl.arange(0, 512))))
        job = tl.atomic_add(Next, 1)


@pytest.mark.parametrize("num_warps", [1, 8])
def test_an_atomics_result_steers_all_threads_alike(num_warps):
    x, tickets = ints((9, N), -99, 99), dev(torch.zeros(1).int())
    take_tickets[(3,)](tickets, dev(x), sums := blank((9,)), 9, num_warps=num_warps)
    same(sums, x.sum(1))
    same(tickets, [12])


@triton.jit
def count_down(Left, X, VOLATILE: tl.constexpr):
    r = tl.arange(0, 512)
    x = tl.load(X + r)
    left = tl.load(Left, volatile=VOLATILE)
    while left > 0:
        tl.store(Left, left - 1)
        x += tl.max(x)
        left = tl.load(Left, volatile=VOLATILE)
    tl.store(X + r, x)


@pytest.mark.parametrize("volatile", [False, True])
@pytest.mark.parametrize("num_warps", [1, 8])
def test_a_scalar_that_the_kernel_overwrites_steers_all_threads_alike(num_warps, volatile):
    count_down[(1,)](left := dev(torch.tensor([3])), x := dev(R.int()), volatile, num_warps=num_warps)
    same(x, R + 7 * 511)
    same(left, [0])


@triton.jit
def add_rows(X, Sums, Old, ROWS: tl.constexpr):
    """The atomic takes a reduction's result, which many threads hold."""
    rows, columns = tl.arange(0, ROWS), tl.arange(0, 64)
    x = tl.load(X + rows[:, None] * 64 + columns[None, :])
    old = tl.atomic_add(Sums + rows, tl.sum(x, 1).to(x.dtype), rows != 1)
    tl.store(Old + rows[:, None] * 64 + columns[None, :], x + old[:, None], rows[:, None] != 1)


@pytest.mark.parametrize("target", ["sm_80", "sm_90"], indirect=True)
@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32, torch.int64])
@pytest.mark.parametrize("rows, num_warps", [(2, 8), (32, 1)])
def test_replicas_update_once_and_all_learn_the_old_value(rows, num_warps, dtype, target):
    x, before = ints((rows, 64), -2, 3, dtype), ints(rows, -9, 9, dtype, 1)
    add_rows[(1,)](dev(x), sums := dev(before), old := blank((rows, 64), dtype), rows, num_warps=num_warps)
    runs = torch.arange(rows) != 1
    same(sums, before + x.sum(1) * runs)
    same(old, (x + before[:, None]).where(runs[:, None], 77))


@triton.jit
def accumulate(X, Sums, Old, n, SPREAD: tl.constexpr):
    r = tl.arange(0, 1024)
    tl.store(Old + r, tl.atomic_add(Sums + r // SPREAD, tl.load(X + r), r < n, sem="relaxed"), r < n)


@pytest.mark.parametrize("target", ["sm_80", "sm_90"], indirect=True)
@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32])
@pytest.mark.parametrize("n", [1001, 1008])
def test_vector_atomics_stop_at_their_mask(n, dtype, target):
    x, before = ints(1024, -9, 9, dtype), ints(n, -9, 9, dtype, 1)
    accumulate[(1,)](dev(x), sums := dev(before), old := blank((n,), dtype), n, 1)
    same(sums, before + x[:n])
    same(old, before)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.int32])
def test_elements_with_one_address_each_get_an_old_value_of_their_own(dtype):
    sums, old = dev(torch.zeros(64, dtype=dtype)), blank((64, 16), dtype)
    accumulate[(1,)](dev(torch.ones(1024, dtype=dtype)), sums, old, 1024, 16)
    same(sums, torch.full((64,), 16))
    same(old.sort().values, torch.arange(16).expand(64, 16))
