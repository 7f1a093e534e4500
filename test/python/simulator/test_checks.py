"""Each check of TRITON_SIM_CHECKS on planted bugs, beside their corrected twins."""

import linecache
import sys

import numpy as np
import pytest
import torch

import triton
import triton.language as tl
from triton.language.extra import libdevice
from triton.sim import KernelFault
from triton.tools.tensor_descriptor import TensorDescriptor


@pytest.fixture(autouse=True)
def every_check(simulator, monkeypatch):
    monkeypatch.setenv("TRITON_SIM_CHECKS", "all")
    monkeypatch.setenv("TRITON_SIM_PTXAS", "0")
    monkeypatch.delenv("TRITON_SIM_GLOBAL_RACES")


@pytest.fixture(params=["sm_80", "sm_90"])
def each_target(request, monkeypatch):
    monkeypatch.setenv("TRITON_SIMULATE", request.param)


def expect_fault(launch, kind, *marks):
    """The report must name the line that ends in each of `marks`."""
    with pytest.raises(KernelFault) as caught:
        launch()
    assert caught.value.kind == kind, caught.value
    for mark in marks:
        lines = [n for n, text in enumerate(linecache.getlines(__file__), 1) if text.endswith(f"# {mark}\n")]
        assert any(f"{__file__}:{line}" in str(caught.value) for line in lines), caught.value
    return caught.value


def zeros(count, dtype=torch.int32):
    return torch.zeros(count, dtype=dtype)


def unwritten(*shape, dtype=torch.float32):
    """What `torch.empty` gives on the simulated GPU."""
    with triton.sim.cuda():
        return torch.empty(shape, dtype=dtype, device="cuda")


# Races


@triton.jit
def accumulate(x, total, ATOMIC: tl.constexpr, SCOPE: tl.constexpr = "gpu"):
    part = tl.sum(tl.load(x + tl.program_id(0) * 64 + tl.arange(0, 64)))
    if ATOMIC:
        tl.atomic_add(total, part, sem="relaxed", scope=SCOPE)  # adds atomically
    else:
        before = tl.load(total)  # reads the total
        tl.store(total, before + part)  # writes the total


def test_missing_atomic():
    x, total = torch.arange(512, dtype=torch.int32), zeros(1)
    accumulate[(8,)](x, total, True)
    assert total == x.sum()
    expect_fault(lambda: accumulate[(8,)](x, total, False), "race", "reads the total", "writes the total")
    expect_fault(lambda: accumulate[(8,)](x, total, True, "cta"), "race", "adds atomically")


def test_races_between_programs_are_found_only_on_request(monkeypatch):
    monkeypatch.setenv("TRITON_SIM_CHECKS", "views")
    monkeypatch.setenv("TRITON_SIM_GLOBAL_RACES", "1")
    monkeypatch.setenv("TRITON_SIM_THREADS", "1")
    x, total = torch.arange(512, dtype=torch.int32), zeros(1)
    accumulate[(8,)](x, total, False)
    assert total == x.sum()


@triton.jit
def locked_sum(lock, sums, TAKE: tl.constexpr, GIVE: tl.constexpr):
    while tl.atomic_cas(lock, 0, 1, sem=TAKE) == 1:
        pass
    i = tl.arange(0, 256)
    before = tl.load(sums + i)  # reads under the lock
    tl.store(sums + i, before + i + 1)  # writes under the lock
    tl.atomic_xchg(lock, 0, sem=GIVE)


@pytest.mark.parametrize("take, give", [("acquire", "release"), (None, None)])
def test_correct_lock(take, give):
    sums = zeros(256)
    locked_sum[(200,)](zeros(1), sums, take, give)
    assert torch.equal(sums, 200 * torch.arange(1, 257, dtype=torch.int32))


@pytest.mark.parametrize("take, give", [("relaxed", "release"), ("acquire", "relaxed"), (None, "relaxed")])
def test_relaxed_lock(take, give):
    launch = lambda: locked_sum[(4,)](zeros(1), zeros(256), take, give)  # noqa: E731
    expect_fault(launch, "race", "reads under the lock", "writes under the lock")


@triton.jit
def chained_scan(x, prefixes, flags, WAITS: tl.constexpr, BACKWARDS: tl.constexpr = False):
    me = tl.program_id(0)
    previous = me + 1 if BACKWARDS else me - 1
    total = tl.load(x + me)
    if 0 <= previous and previous < tl.num_programs(0):
        if WAITS:
            while tl.atomic_add(flags + previous, 0, sem="acquire") == 0:
                pass
        total += tl.load(prefixes + previous)  # reads its neighbour's
    tl.store(prefixes + me, total)  # publishes
    tl.atomic_xchg(flags + me, 1, sem="release")


def test_trust_in_the_order_of_programs():
    x, prefixes = torch.arange(1, 101, dtype=torch.int32), zeros(100)
    chained_scan[(100,)](x, prefixes, zeros(100), True)
    assert torch.equal(prefixes, x.cumsum(0).int())
    launch = lambda: chained_scan[(100,)](x, zeros(100), zeros(100), False)  # noqa: E731
    expect_fault(launch, "race", "reads its neighbour's", "publishes")


def test_programs_that_wait_for_later_ones_take_linear_work():
    def instructions(count):
        x, prefixes = torch.ones(count, dtype=torch.int32), zeros(count)
        with triton.sim.record() as launches, triton.knobs.simulator.scope():
            triton.knobs.simulator.threads = 1
            chained_scan[(count,)](x, prefixes, zeros(count), True, True)
        assert torch.equal(prefixes, torch.arange(count, 0, -1, dtype=torch.int32))
        return launches[0].counters.instructions

    assert instructions(400) < 12 * instructions(40)


@triton.jit
def exchange(values, out, arrived, SEM: tl.constexpr):
    me, count = tl.program_id(0), tl.num_programs(0)
    i = tl.arange(0, 128)
    tl.store(values + me * 128 + i, me + i + 1)  # before the barrier
    tl.atomic_add(arrived, 1, sem=SEM)
    while tl.atomic_add(arrived, 0, sem=SEM) < count:
        pass
    tl.store(out + me * 128 + i, tl.load(values + (me + 1) % count * 128 + 127 - i))  # after the barrier


def test_grid_barrier():
    out = zeros(20 * 128)
    exchange[(20,)](zeros(20 * 128), out, zeros(1), "acq_rel")
    assert torch.equal(out.view(20, 128), ((torch.arange(20) + 1) % 20)[:, None].int() + torch.arange(128, 0, -1).int())
    launch = lambda: exchange[(20,)](zeros(20 * 128), out, zeros(1), "relaxed")  # noqa: E731
    expect_fault(launch, "race", "before the barrier", "after the barrier")


@triton.jit
def last_one_sums(parts, tickets, total):
    tl.store(parts + tl.program_id(0), tl.program_id(0) + 1)
    if tl.atomic_add(tickets, 1) == tl.num_programs(0) - 1:
        tl.store(total, tl.sum(tl.load(parts + tl.arange(0, 256))))
        tl.store(tickets, 0)


def test_last_program_may_read_all_and_reset_the_counter():
    total = zeros(1)
    last_one_sums[(256,)](zeros(256), zeros(1), total)
    assert total == 256 * 257 // 2


@triton.jit
def scatter(out, indices, values, N: tl.constexpr):
    i = tl.program_id(0) * N + tl.arange(0, N)
    tl.store(out + tl.load(indices + i), tl.load(values + i))  # scatters


@pytest.mark.parametrize("twin", [1, 4, 200, 700], ids=["one thread", "one warp", "one program", "two programs"])
def test_duplicate_addresses_in_a_scatter(twin):
    indices, values = torch.randperm(1024).int(), torch.arange(1, 1025, dtype=torch.int32)
    out = zeros(1024)
    scatter[(2,)](out, indices, values, 512)
    assert torch.equal(out[indices], values)
    indices[twin] = indices[0]
    expect_fault(lambda: scatter[(2,)](zeros(1024), indices, values, 512), "race", "scatters")
    values[twin] = values[0]
    scatter[(2,)](zeros(1024), indices, values, 512)


@triton.jit
def update(x, out, SHIFT: tl.constexpr, N: tl.constexpr):
    i = tl.arange(0, N)
    value = tl.load(x + (i + SHIFT) % N)  # reads one name
    tl.store(out + i, value + 1)  # writes the other


@pytest.mark.parametrize("size", [4, 32, 512])
def test_tensor_passed_twice_may_be_updated_in_place(size):
    x = torch.arange(size, dtype=torch.int32)
    update[(1,)](x, x, 0, size)
    assert torch.equal(x, torch.arange(1, size + 1, dtype=torch.int32))


def test_tensor_passed_twice_may_not_be_shifted():
    x = torch.arange(512, dtype=torch.int32)
    expect_fault(lambda: update[(1,)](x, x, 256, 512), "race", "reads one name", "writes the other")


# Undefined values


@triton.jit
def reduce_row(x, out, n, HOW: tl.constexpr):
    i = tl.arange(0, 256)
    row = tl.load(x + i, i < n, 0) if HOW == "other" else tl.load(x + i, i < n)  # loads a row
    if HOW == "where":
        row = tl.where(i < n, row, 0)
    tl.store(out, tl.max(row.to(tl.float32)))  # stores its maximum


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.int8, torch.int64])
def test_masked_lanes_with_no_other(dtype):
    x, out = torch.arange(100).to(dtype), zeros(1, torch.float32)
    for how in ("other", "where"):
        reduce_row[(1,)](x, out.zero_(), 99, how)
        assert out == 98
    expect_fault(lambda: reduce_row[(1,)](x, out, 99, "neither"), "undefined", "loads a row", "stores its maximum")


@triton.jit
def elementwise(x, out, n):
    i = tl.arange(0, 256)
    value = tl.load(x + i, i < n)
    wide = (value * value + value).to(tl.float32)
    result = libdevice.pow(wide, 1.5) + libdevice.sin(wide) + 1000 // wide.to(tl.int64)
    tl.store(out + i, result.to(tl.float16) + value, i < n)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32])
def test_lanes_that_are_dropped_again(dtype):
    x, out = (torch.arange(101) % 3 + 1).to(dtype), zeros(101, dtype)
    elementwise[(1,)](x, out, 101)
    wide = (x * x + x).float()
    torch.testing.assert_close(out, ((wide**1.5 + wide.sin() + 1000 // wide).half() + x).to(dtype), rtol=1e-2, atol=0)


@triton.jit
def product(a, b, c, m, n, k, MASKS_K: tl.constexpr):
    i, j, r = tl.arange(0, 64)[:, None], tl.arange(0, 64)[None, :], tl.arange(0, 32)
    total = tl.zeros((64, 64), tl.float32)
    for start in range(0, k, 32):
        steps = start + r
        left = tl.load(a + i * k + steps[None, :], (i < m) & (steps[None, :] < k))  # loads a factor
        right = tl.load(b + steps[:, None] * n + j, (j < n) & (steps[:, None] < k))  # loads a factor
        if MASKS_K:
            left, right = tl.where(steps[None, :] < k, left, 0), tl.where(steps[:, None] < k, right, 0)
        total = tl.dot(left, right, total)
    tl.store(c + i * n + j, total, (i < m) & (j < n))  # stores the product


@pytest.mark.parametrize("dtype", [torch.float16, torch.float32])
def test_dot_spoils_only_rows_and_columns(each_target, dtype):
    a, b, c = torch.randint(4, (37, 70)).to(dtype), torch.randint(4, (70, 51)).to(dtype), torch.zeros(37, 51)
    product[(1,)](a, b, c, 37, 51, 70, True)
    assert torch.equal(c, a.float() @ b.float())
    expect_fault(lambda: product[(1,)](a, b, c, 37, 51, 70, False), "undefined", "loads a factor", "stores the product")


@triton.jit
def pipelined(a, b, c, rows):
    i, r = tl.arange(0, 64), tl.arange(0, 32)
    total = tl.zeros((64, 64), tl.float32)
    for start in range(0, 128, 32):
        left = tl.load(a + i[:, None] * 128 + start + r[None, :])  # copies to shared memory
        total = tl.dot(left, tl.load(b + (start + r[:, None]) * 64 + i[None, :]), total)
    tl.store(c + i[:, None] * 64 + i[None, :], total, i[:, None] < rows)  # keeps some rows


def test_unwritten_memory_through_a_pipeline(each_target):
    a, b, c = unwritten(64, 128, dtype=torch.float16), torch.ones(128, 64).half(), torch.zeros(64, 64)
    a[:41] = 1
    pipelined[(1,)](a, b, c, 41)
    assert (c[:41] == 128).all()
    fault = expect_fault(
        lambda: pipelined[(1,)](a, b, c, 42), "undefined", "copies to shared memory", "keeps some rows"
    )
    assert "`a`" in str(fault)


@triton.jit
def copy_block(source, destination):
    destination.store([0, 0], source.load([0, 0]))  # copies a block


def test_unwritten_memory_through_descriptors(each_target):
    x, y = unwritten(16, 32), torch.zeros(16, 32)
    descriptors = [TensorDescriptor.from_tensor(each, [16, 32]) for each in (x, y)]
    x[:15] = 2
    expect_fault(lambda: copy_block[(1,)](*descriptors), "undefined", "copies a block")
    x[15] = 2
    copy_block[(1,)](*descriptors)
    assert (y == 2).all()


@triton.jit
def use(x, table, out, HOW: tl.constexpr):
    value = tl.load(x)  # reads the value
    if HOW == "store":
        tl.store(out, value == 7)  # uses it
    elif HOW == "address":
        tl.store(out, tl.load(table + value))  # uses it
    elif HOW == "atomic":
        tl.atomic_add(x, 1)  # uses it
    elif HOW == "loop":
        for step in range(value):  # uses it
            tl.store(out + step, 1)
    elif value > 0:  # uses it
        tl.store(out, 1)


@pytest.mark.parametrize("how", ["store", "address", "atomic", "loop", "branch"])
def test_unwritten_memory(how):
    x, table, out = unwritten(1, dtype=torch.int32), zeros(8), zeros(8)
    expect_fault(lambda: use[(1,)](x, table, out, how), "undefined", "uses it")
    use[(1,)](x.fill_(7), table + 1, out, how)
    assert (x == 8) if how == "atomic" else (out[0] == 1)


# Views


@triton.jit
def copy_rows(x, out, stride, step, COLUMNS: tl.constexpr):
    i = tl.arange(0, COLUMNS)
    row = tl.load(x + tl.program_id(0) * stride + i * step)  # reads a row
    tl.store(out + tl.program_id(0) * COLUMNS + i, row)


@pytest.mark.parametrize("make", [torch.tensor, np.array])
def test_elements_outside_a_view(make):
    whole, out = make(np.arange(1024, dtype=np.float32).reshape(16, 64)), make(np.zeros((8, 32), np.float32))
    for view, stride, step in [(whole[4:12, :32], 64, 1), (whole[::2, 1::2], 128, 2)]:
        copy_rows[(8,)](view, out, stride, step, 32)
        assert (out == view).all()
    for view, stride in [(whole[:8, :32], 32), (whole[:8, :31], 64), (whole[:7, :32], 64), (whole[:8, ::2], 64)]:
        expect_fault(lambda: copy_rows[(8,)](view, out, stride, 1, 32), "out-of-bounds", "reads a row")  # noqa: B023


def test_expanded_overlapping_and_reversed_views():
    whole, out = torch.arange(1024.0), torch.zeros(8, 32)
    for view in (whole[5:37].expand(8, 32), whole.unfold(0, 32, 3)[:8], whole[:256].view(32, 8).T):
        copy_rows[(8,)](view, out, *view.stride(), 32)
        assert torch.equal(out, view)
    backwards = whole.numpy().reshape(16, 64)[9:1:-1, :32]
    copy_rows[(8,)](backwards, out, -64, 1, 32)
    assert (out.numpy() == backwards).all()


# Arithmetic


@triton.jit
def far_row(x, out, row, stride, HOW: tl.constexpr):
    if HOW == "hash":
        offset = (row * stride * 40503 + 5) & 7
    elif HOW == "loop":
        offset = 0
        for _ in range(row):
            offset += stride  # may wrap
    else:
        offset = row * stride  # may wrap
    tl.store(out, tl.load(x + offset, HOW != "masked" or row < 0, 0))  # goes far


@pytest.mark.parametrize("how", ["product", "loop"])
def test_offset_that_wraps_back_into_the_tensor(how):
    x, out = torch.arange(8, dtype=torch.int32), zeros(1)
    far_row[(1,)](x, out, 3, 2, how)
    assert out == 6
    expect_fault(lambda: far_row[(1,)](x, out, 4, 2**30, how), "overflow", "may wrap", "goes far")


@pytest.mark.parametrize("how, want", [("hash", 5), ("masked", 0)])
def test_harmless_wrapping(how, want):
    out = zeros(1) - 1
    far_row[(1,)](torch.arange(8, dtype=torch.int32), out, 4, 2**30, how)
    assert out == want


@triton.jit
def divide(x, y, out, n):
    i = tl.arange(0, 64)
    quotient = tl.load(x + i, i < n, 0) // tl.load(y + i, i < n, 0)  # divides
    tl.store(out + i, quotient, i < n)


@pytest.mark.parametrize("dtype", [torch.int16, torch.int32, torch.int64])
def test_division_by_zero(dtype):
    x, y, out = torch.arange(100, 150).to(dtype), torch.arange(1, 51).to(dtype), zeros(50, dtype)
    divide[(1,)](x, y, out, 50)
    assert torch.equal(out, x // y)
    y[33] = 0
    expect_fault(lambda: divide[(1,)](x, y, out, 50), "division-by-zero", "divides")


@triton.jit
def shift(x, out, n):
    i = tl.arange(0, 64)
    tl.store(out + i, tl.gather(tl.load(x + i), i + 1, 0), i < n)  # gathers


def test_gather_out_of_range():
    x, out = torch.rand(64), torch.zeros(64)
    shift[(1,)](x, out, 63)
    assert torch.equal(out[:63], x[1:])
    expect_fault(lambda: shift[(1,)](x, out, 64), "gather", "gathers")


@triton.jit
def promising(x, out, start, n, WHAT: tl.constexpr):
    i = start + tl.arange(0, 64)
    if WHAT == "scalar":
        tl.multiple_of(start, 8)  # promises
    elif WHAT == "runs":
        i = tl.multiple_of(i, 8)  # promises
    elif WHAT == "pointers":
        tl.multiple_of(x + i[None, :] + tl.arange(0, 2)[:, None] * 64, (1, 32))  # promises
    elif WHAT == "contiguous":
        i = tl.max_contiguous(i % n, 8)  # promises
    elif WHAT == "constant":
        tl.max_constancy(i // 8, 8)  # promises
    elif WHAT == "assume":
        tl.assume(start % 8 == 0)  # promises
    else:
        assert start % 8 == 0  # promises
    tl.store(out + tl.arange(0, 64), tl.load(x + i))


@pytest.mark.parametrize("what", ["scalar", "runs", "pointers", "contiguous", "constant", "assume", "assert"])
def test_false_promises(what):
    x, out = torch.rand(128), torch.zeros(64)
    promising[(1,)](x, out, 8, 40, what)
    assert torch.equal(out, x[(torch.arange(64) + 8) % (40 if what == "contiguous" else 128)])
    expect_fault(
        lambda: promising[(1,)](x, out, 12, 40, what), "assert" if what == "assert" else "false-hint", "promises"
    )


def test_checks_are_chosen_by_name(monkeypatch):
    x, out = torch.rand(128), torch.zeros(64)
    monkeypatch.setenv("TRITON_SIM_CHECKS", "races, hints")
    promising[(1,)](x, out, 12, 40, "assert")
    expect_fault(lambda: promising[(1,)](x, out, 12, 40, "assume"), "false-hint")
    monkeypatch.setenv("TRITON_SIM_CHECKS", "hint")
    with pytest.raises(ValueError, match="TRITON_SIM_CHECKS takes 'all' or any of races.*not 'hint'"):
        promising[(1,)](x, out, 8, 40, "assume")


def test_ptxas_accepts_what_the_checks_add():
    kernel = reduce_row[(1,)](torch.rand(9), torch.zeros(1), 9, "where")
    assert "n_regs" not in vars(kernel.metadata)
    assert kernel.n_regs > 0 and kernel.asm["cubin"].startswith(b"\x7fELF")


# Debugging


@triton.jit
def stopping(x, out, SCALE: tl.constexpr):
    i = tl.arange(0, 4)[:, None] * 8 + tl.arange(0, 8)[None, :]
    total = 0.0
    for trip in range(2):
        tile = tl.load(x + (tl.program_id(0) * 2 + trip) * 32 + i)
        pair = (tile > 0, -trip)  # noqa: F841
        breakpoint()  # stops
        total += tl.sum(tile.to(tl.float32)) * SCALE
    tl.store(out + tl.program_id(0), total)


def test_breakpoint_shows_the_variables(monkeypatch):
    seen = []

    def hook():
        frame = sys._getframe(1)
        assert linecache.getline(frame.f_code.co_filename, frame.f_lineno).endswith("# stops\n")
        seen.append(frame.f_locals | {"program": frame.f_globals["program_id"]})

    monkeypatch.setattr(sys, "breakpointhook", hook)
    x, out = torch.randn(3, 2, 4, 8).bfloat16(), torch.zeros(3)
    stopping[(3,)](x, out, 2)
    assert [(names["program"][0], names["trip"]) for names in seen] == [(p, t) for p in range(3) for t in range(2)]
    for names, tile in zip(seen, x.float().view(6, 4, 8).numpy(), strict=True):
        assert (names["tile"] == tile).all() and (names["pair"][0] == (tile > 0)).all()
        assert names["pair"][1] == -names["trip"] and names["SCALE"] == 2 and names["x"] == x.data_ptr()
    torch.testing.assert_close(out, 2 * x.float().sum((1, 2, 3)))


def test_leaving_the_debugger_ends_the_launch(monkeypatch):
    monkeypatch.setattr(sys, "breakpointhook", lambda: sys.exit(3))
    out = torch.zeros(3)
    with pytest.raises(SystemExit):
        stopping[(3,)](torch.ones(192), out, 2)
    assert not out.any()


def test_breakpoint_on_a_gpu_is_an_error(cuda):
    with pytest.raises(RuntimeError, match=r"test_checks.py:\d+: breakpoint\(\) cannot stop a kernel on a GPU"):
        stopping.warmup(torch.float32, torch.float32, 2, grid=(1,))._init_handles()


@triton.jit
def printing():
    print("label")
    print("scalar", tl.program_id(0))
    print("tile", tl.arange(0, 4))


def test_print_shows_each_element_once(capsys):
    printing[(1,)]()
    lines = ["label", "idx () scalar: 0", *(f"idx ({i}) tile: {i}" for i in range(4))]
    assert capsys.readouterr().out.splitlines() == [f"pid (0, 0, 0) {line}" for line in lines]
