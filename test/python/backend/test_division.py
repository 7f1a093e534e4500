"""Accesses at `index % n` and `index // n`: vectors where the index is not negative, and right where it is."""

import numpy as np
import pytest
import torch

import triton
import triton.language as tl
from backend.machine import build, counted
from backend.test_addresses import check_indices
from language.harness import blank, dev, ints, kernel_of, same

BOTH = pytest.mark.parametrize("target", ["sm_80", "sm_90"], indirect=True)


@triton.jit
def copy_columns(X, Out, columns, stride):
    i = tl.program_id(0) * 1024 + tl.arange(0, 1024)
    tl.store(Out + i, tl.load(X + i // columns * stride + i % columns))


def test_an_index_from_program_ids_gives_vectors_with_no_branch(simulator):
    x, out = ints((64, 80), -99, 99), torch.zeros(64, 48, dtype=torch.int32)
    assert counted(copy_columns, (3,), x, out, 48, 80).global_sectors == 2 * out.nbytes // 32
    same(out, x[:, :48])
    ptx = copy_columns[(3,)](x, out, 48, 80).asm["ptx"]
    assert "ld.global.v4" in ptx and not any(word in ptx for word in ("bra", "trap", "call"))


@pytest.mark.parametrize(
    "walk",
    [
        "for _ in range(n):\n  p += 16",
        "while n > 0:\n  p += 16\n  n -= 1",
        "if n > 0:\n  p += 32",
        "for k in range(9):\n  if k == n:\n    break\n  p += 16",
    ],
)
def test_such_pointers_keep_their_vectors_through_loops_and_branches(walk):
    body = f"i = tl.program_id(0) * 512 + tl.arange(0, 512)\np = X + i % m\n{walk}\ntl.store(Out + i, tl.load(p))"
    compiled = kernel_of("X, Out, m, n", body)[(2,)](dev(x := ints(80, -99, 99)), out := blank((1024,)), 48, 2)
    same(out, x[32 + torch.arange(1024) % 48])
    assert "ld.global.v4" in compiled.asm["ptx"]


@pytest.mark.parametrize("a, b", [(-48, -1), (-16, -16), (48, 16), (-1024, 48)])
def test_indices_that_a_valid_program_makes_negative(a, b):
    expressions = ["(pid // b * 512 + r) % 64", "(pid * a % 256 + r) % 256", "(pid * a // 2 * 16 + r) // 16"]
    expressions.append("(((pid + 65535) << 16) + r) % 48")
    check_indices([*expressions, "(pid * a + r) % b", "(pid * a + r) % 256 // 32", "(a + r).to(tl.int64) % b"], a, b)


@triton.jit
def rotate(X, Y, Out, start, n, BLOCK: tl.constexpr):
    r = tl.arange(0, BLOCK)
    i = (start + r) % n
    tl.store(Out + r, tl.load(X + n + i, (start + r) // 32 != -1, r % 7))
    tl.store(Y + n + i, r % 100, r < n // 2)


@pytest.mark.parametrize("dtype", [torch.int8, torch.float16, torch.float32, torch.int64])
@pytest.mark.parametrize("block, num_warps", [(64, 4), (2048, 1)])
def test_loads_and_stores_keep_their_vectors_beside_a_slow_path(block, num_warps, dtype):
    n, r = block - 32, np.arange(block)
    for start in 32, -32, -n, -3 * n - 16:
        x, y, out = ints(2 * n, -99, 99, dtype), blank((2 * n,), dtype), blank((block,), dtype)
        compiled = rotate[(1,)](dev(x), y, out, start, n, block, num_warps=num_warps)
        i = np.fmod(start + r, n)
        same(out, np.where(np.trunc((start + r) / 32) != -1, x.numpy()[n + i], r % 7))
        want = np.full(2 * n, 77)
        want[n + i[: n // 2]] = r[: n // 2] % 100
        same(y, want)
    assert block == 64 or "ld.global.v" in compiled.asm["ptx"] and "st.global.v" in compiled.asm["ptx"]


@triton.jit
def wrapped_matmul(A, Rows, B, C, shift, N, K):
    r = tl.arange(0, 64)
    columns = (tl.program_id(0) * shift + r) % N
    a = A + tl.load(Rows + r)[:, None] * K + r[None, :]
    b = B + N + tl.load(Rows + r)[:, None] * 2 * N + columns[None, :]
    total = tl.zeros((64, 64), tl.float32)
    for _ in range(0, K, 64):
        total = tl.dot(tl.load(a), tl.load(b, r[:, None] != 5, 0), total)
        a += 64
        b += 128 * N
    tl.store(C + tl.program_id(0) * 4096 + r[:, None] * 64 + r[None, :], total)


@BOTH
@pytest.mark.parametrize("stages", [1, 2, 3, 4])
def test_a_pipelined_load_has_a_slow_path(stages, target):
    a, b, rows = ints((64, 320), -3, 3, torch.float16), ints((5, 64, 96), -3, 3, torch.float16), ints(64, 0, 64)
    c = blank((4, 64, 64), torch.float32)
    compiled = wrapped_matmul[(4,)](dev(a), dev(rows), dev(b), c, -32, 48, 320, num_stages=stages)
    b = (b[:, rows].float() * (torch.arange(64) != 5)[:, None]).reshape(320, 96)
    same(c, torch.stack([a[rows].float() @ b[:, 48 + np.fmod(np.arange(64) - 32 * pid, 48)] for pid in range(4)]))
    assert stages == 1 or compiled.asm["ptx"].count("cp.async.cg") == 16


@triton.jit
def grouped_matmul(A, B, C, M, N, K, BLOCK: tl.constexpr, GROUP: tl.constexpr):
    pid, r = tl.program_id(0), tl.arange(0, BLOCK)
    in_group = GROUP * tl.cdiv(N, BLOCK)
    first = pid // in_group * GROUP
    size = min(tl.cdiv(M, BLOCK) - first, GROUP)
    pid_m, pid_n = first + pid % in_group % size, pid % in_group // size
    rows, columns = (pid_m * BLOCK + r) % M, (pid_n * BLOCK + r) % N
    if pid_m * BLOCK >= M:
        return
    total = tl.zeros((BLOCK, BLOCK), tl.float32)
    for k in range(0, K, BLOCK):
        total += tl.dot(tl.load(A + rows[:, None] * K + k + r[None, :]), tl.load(B + (k + r[:, None]) * N + columns))
    tl.store(C + rows[:, None] * N + columns, total)


@BOTH
def test_spare_programs_may_compute_a_negative_index(target):
    a, b = ints((96, 64), -3, 3, torch.float16), ints((64, 64), -3, 3, torch.float16, 1)
    grouped_matmul[(16,)](dev(a), dev(b), c := blank((96, 64), torch.float32), 96, 64, 64, 32, 4)
    same(c, a.float() @ b.float())


def test_the_slow_path_leaves_wgmma_asynchronous():
    compiled = build(grouped_matmul, 90, {"A": "*fp16", "B": "*fp16", "C": "*fp32"}, {"BLOCK": 64, "GROUP": 8})
    products = [line for line in compiled.asm["sass"].splitlines() if "HGMMA" in line]
    assert "call" not in compiled.asm["ptx"] and sum("gsb0" in line for line in products) < len(products)


#: The index overflows in the second half of program 1, and wholly in program 2.
OVERFLOW = "pid, r = tl.program_id(0), tl.arange(0, 512)\ni = (pid * 32767 + pid // 2) * 65536 + pid % 2 * 65280 + r\n"
INDEX = (torch.tensor([[0], [2**31 - 256], [2**32 - 65536]]) + torch.arange(512)).int()


@pytest.mark.parametrize(
    "body, runs",
    [
        ("tl.store(at, tl.load(X + i % 48, pid * 512 + r < 768, 77))", INDEX >= 0),
        ("tl.store(at, tl.load(X + i % 48, (i // 16 != 7777) & (pid < 1), 77))", torch.arange(3)[:, None] < 1),
        ("j = i % 48\nif pid > 0:\n  return\ntl.store(at, tl.load(X + j))", torch.arange(3)[:, None] < 1),
    ],
    ids=["masked lanes", "masked programs", "early return"],
)
def test_an_overflow_that_reaches_no_access_is_harmless(body, runs):
    x, out, remainders = ints(48, -99, 99), blank((3, 512)), blank((3, 512))
    body = f"{OVERFLOW}at = Out + pid * 512 + r\ntl.store(Remainders + pid * 512 + r, i % 48)\n{body}"
    kernel_of("X, Out, Remainders", body)[(3,)](dev(x), out, remainders)
    same(remainders, INDEX.fmod(48))
    same(out, x[INDEX % 48].where(runs, 77))


@pytest.mark.parametrize("access", ["tl.load(X + 48 + i % 48)", "tl.load(X + r, i // 16 < 0, 0)"])
def test_an_overflow_that_reaches_an_access_stops_the_kernel_at_its_line(access, simulator):
    kernel = kernel_of("X, Out", f"{OVERFLOW}tl.store(Out + pid * 512 + r, {access})")
    x, out = torch.zeros(512).int(), torch.zeros(3, 512).int()
    with pytest.raises(triton.sim.KernelFault, match=">:5"):
        kernel[(3,)](x, out)
    with pytest.raises(triton.sim.KernelFault, match="(?s)>:4.*overflow|overflow.*>:4"):
        kernel[(3,)](x, out, debug=True)


@pytest.mark.parametrize("dtype", [torch.bool, torch.int32])
def test_the_slow_path_takes_offsets_that_were_loaded(dtype):
    body = """
        rows, r = tl.arange(0, 128), tl.arange(0, 32)[None, :]
        at = X + tl.load(Rows + rows)[:, None] * 96 + 48 + (start + r) % 48
        tl.store(Out + rows[:, None] * 32 + r, tl.load(at))
    """
    x, rows = ints((64, 96), 0, 2, dtype), ints(128, 0, 64)
    kernel_of("X, Rows, Out, start", body)[(1,)](dev(x), dev(rows), out := blank((128, 32), dtype), -48, num_warps=1)
    same(out, x[rows][:, 48 + np.fmod(np.arange(32) - 48, 48)])
