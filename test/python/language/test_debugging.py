"""Asserts, the overflow sanitizer and prints, also inside reductions and scans."""

import re

import pytest
import torch

import triton
import triton.language as tl
from language.harness import DEVICE, blank, check, dev, ints, kernel_of, same, trace

# On a GPU a failed assert would end the process's CUDA context.
simulated = pytest.mark.usefixtures("simulator")
DEBUG = {"debug": True}


def failure_of(kernel, *args, **options):
    with pytest.raises(triton.sim.KernelFault) as caught:
        kernel[(1,)](*args, **options)
    assert caught.value.kind == "assert"
    return str(caught.value)


def test_checks_cost_nothing_without_debug():
    kernel = kernel_of("n", "assert n + n > 0\ntl.device_assert(n * n > 0)")
    plain = trace(kernel, n="i32")
    assert "tt.assert" not in plain and "i64" not in plain
    assert trace(kernel, options=DEBUG, n="i32").count("tt.assert") == 4
    assert trace(kernel, options=DEBUG | {"sanitize_overflow": False}, n="i32").count("tt.assert") == 2


@simulated
@pytest.mark.parametrize("statement", ["tl.device_assert(x < 90, M)", "assert x < 90, M", "assert tl.max(x) < 90, M"])
def test_a_failed_assert_shows_its_message_and_line(statement):
    message = '100% "sûr" %s %n \\ {x}'
    kernel = kernel_of("p", f"x = tl.load(p + tl.arange(0, 256))\n{statement}", M=tl.constexpr(message))
    x = ints(256, 0, 90)
    kernel[(1,)](x, debug=True)
    x[201] = 90
    kernel[(1,)](x)
    report = failure_of(kernel, x, debug=True)
    assert message in report and f"{kernel.file_name}:4" in report


@simulated
def test_a_masked_assert_ignores_the_other_elements():
    kernel = kernel_of("n", "i = tl.arange(0, 64)\ntl.device_assert(i < 40, 'too far', mask=i < n)")
    kernel[(1,)](40, debug=True)
    assert "too far" in failure_of(kernel, 41, debug=True)


@simulated
def test_debug_from_the_decorator_and_the_environment(monkeypatch):
    assert "n < 0" in failure_of(triton.jit(kernel_of("n", "assert n < 0").fn, debug=True), 5)
    monkeypatch.setenv("TRITON_DEBUG", "1")
    assert "n < 2" in failure_of(kernel_of("n", "assert n < 2"), 5)


@simulated
@pytest.mark.parametrize(
    "expression, dtype, safe, overflowing",
    [
        ("x + y", torch.int32, (2**31 - 2, 1), (2**31 - 1, 1)),
        ("x - y", torch.int32, (-(2**31) + 1, 1), (-(2**31), 1)),
        ("x * y", torch.int32, (-(2**30), 2), (2**30, 2)),
        ("-x", torch.int8, (-127, 0), (-128, 0)),
        ("x + y", torch.uint8, (254, 1), (255, 1)),
        ("x - y", torch.uint16, (1, 1), (0, 1)),
        ("x * y", torch.uint32, (2**16 + 1, 2**16 - 1), (2**32 - 1, 2**32 - 1)),
        ("tl.mul(x, y, sanitize_overflow=False) + 1", torch.int16, (300, 300), (-32767, -1)),
    ],
)
def test_overflow_sanitizer(expression, dtype, safe, overflowing):
    kernel = kernel_of("p", f"x, y = tl.load(p), tl.load(p + 1)\ntl.store(p, {expression})")
    kernel[(1,)](torch.tensor(safe).to(dtype), debug=True)
    assert "overflow" in failure_of(kernel, torch.tensor(overflowing).to(dtype), debug=True)


@triton.jit
def checked_add(a, b):
    # The one-element tensor is how PyTorch's helpers ask for a type.
    promoted = a + tl.zeros((1,), tl.int1)
    tl.static_assert(promoted.shape == [1] and promoted[:, None].shape == [1, 1])
    tl.device_assert((promoted > 0) & (b > 0), "not positive")
    return tl.sum(promoted) + b


@triton.jit
def plain_add(a, b):
    return a + b


@triton.jit
def combine(x, out, function: tl.constexpr, scan: tl.constexpr, size: tl.constexpr):
    i = tl.arange(0, size)
    if scan:
        tl.store(out + i, tl.associative_scan(tl.load(x + i), 0, function))
    else:
        tl.store(out, tl.reduce(tl.load(x + i), 0, function))


def barriers(compiled):
    return len(re.findall(r"\b(?:bar|barrier)\.(?!warp)", compiled.asm["ptx"]))


@pytest.mark.parametrize("scan", [False, True])
@pytest.mark.parametrize(
    "size, num_warps", [(8, 1), (128, 1), (8, 2), (128, 4), (1024, 4), (64, 8), (8, 16), (1024, 16)]
)
def test_an_assert_in_a_combiner_adds_no_barrier_and_sees_only_real_operands(scan, size, num_warps):
    x, out = ints(size, 1, 9), blank((size if scan else 1,))
    plain = combine[(1,)](dev(x), out, plain_add, scan, size, num_warps=num_warps, debug=True, sanitize_overflow=False)
    out.zero_()
    checked = combine[(1,)](dev(x), out, checked_add, scan, size, num_warps=num_warps, debug=True)
    same(out, x.cumsum(0) if scan else [x.sum()])
    assert barriers(checked) == barriers(plain)
    if DEVICE == "cpu":
        x[size // 2 + 1] = 0
        report = failure_of(combine, dev(x), out, checked_add, scan, size, num_warps=num_warps, debug=True)
        assert "not positive" in report


@pytest.mark.parametrize("dtype", [torch.int8, torch.int32, torch.float32])
def test_pytorchs_helpers_in_debug_mode(dtype):
    from torch._inductor.runtime import triton_helpers

    x = ints((2, 128), -99, 99, dtype)
    index = torch.arange(128, dtype=torch.int32).expand(2, 128)
    check(
        "h.max2(x, 1), *h.min_with_index(x, index, 1), tl.associative_scan(x, 1, h.maximum), h.promote_to_tensor(3)",
        *(x.amax(1), x.amin(1), x.argmin(1).int(), x.cummax(1).values, torch.tensor([3], dtype=torch.int32)),
        x=x,
        index=index,
        h=triton_helpers,
        options=DEBUG,
    )


def test_static_print(capsys):
    trace(kernel_of("n", "tl.static_print('size', 2 * 4, n, tl.arange(0, 4), tl.float16, sep='|')"), n="i32")
    assert capsys.readouterr().out == "size|8|int32[]|int32[4]|fp16\n"


@simulated
@pytest.mark.parametrize(
    "statement, line",
    [
        ("tl.device_print('x', -i)", lambda i: f"idx ({i:2}) x: {-i}"),
        ("print('x: ', i.to(tl.uint8) + 200)", lambda i: f"idx ({i:2}) x: {i + 200}"),
        ("tl.device_print('5% \"é\" %s', i / 4)", lambda i: f'idx ({i:2}) 5% "é" %s: {i / 4:f}'),
        ("tl.device_print('x', i, hex=True)", lambda i: f"idx ({i:2}) x: 0x{i:08x}"),
        ("print(i.reshape(4, 8))", lambda i: f"idx ({i // 8}, {i % 8}): {i}"),
    ],
)
def test_device_print(statement, line, capfd):
    kernel_of("", f"i = tl.arange(0, 32)\n{statement}")[(1,)](num_warps=1)
    assert sorted(capfd.readouterr().out.splitlines()) == sorted(f"pid (0, 0, 0) {line(i)}" for i in range(32))


def test_pytorchs_max_in_debug_mode_has_one_barrier():
    """Its helper adds a one-element tensor in the region, which upstream checks behind a barrier that can hang."""
    from torch._inductor.runtime.triton_helpers import max2

    kernel = kernel_of("X, Out", "tl.store(Out, max2(tl.load(X + tl.arange(0, 128)), 0))", max2=max2)
    x = ints(128, -999, 999)
    compiled = kernel[(1,)](dev(x), out := blank((1,)), debug=True, num_warps=4)
    same(out, x.max()[None])
    assert compiled.asm["ptx"].count("bar.sync") == 1
