"""Branches, loops and jumps. The reference is the same function run by Python itself."""

import itertools
import random

import pytest
import torch

import triton
import triton.language as tl
from language.harness import blank, define, dev, ints, kernel_of, same, trace
from triton.frontend import blocks


@triton.jit
def on_each_row(function: tl.constexpr, rows, out, count: tl.constexpr):
    row = tl.program_id(0)
    tl.store(out + row, function(*[tl.load(rows + row * count + i) for i in range(count)]))


def agrees_with_python(function, rows, reference=None, dtype=torch.int32):
    rows = [row if isinstance(row, tuple) else (row,) for row in rows]
    out = blank((len(rows),), torch.int64)
    on_each_row[(len(rows),)](function, dev(torch.tensor(rows, dtype=dtype)), out, len(rows[0]), num_warps=1)
    same(out, [(reference or function.fn)(*row) for row in rows])


def test_range_with_any_run_time_step():
    @triton.jit
    def trail(start, stop, step):
        digits, v = 0, 55
        for v in range(start, stop, step):
            digits = (digits * 7 + v + 10) % 10007
        return digits * 100 + v

    agrees_with_python(trail, itertools.product((-4, 0, 9), (-5, 0, 8), (-3, -1, 1, 2, 20)))


@pytest.mark.parametrize("step", [-4, -1, 3])
def test_range_with_a_constant_step(step):
    body = f"total = 0\nfor v in range(start, stop, {step}):\n    total = total * 3 + v\nreturn total"
    agrees_with_python(kernel_of("start, stop", body), itertools.product((-4, 0, 9), (-5, 0, 8)))


@pytest.mark.parametrize("dtype, bits", [(torch.int8, 8), (torch.int32, 32), (torch.int64, 64)])
def test_range_at_the_limits_of_its_type(dtype, bits):
    @triton.jit
    def trips(start, stop, step):
        count = 0
        for _ in range(start, stop, step):
            count += 1
        return count

    low, high = -(2 ** (bits - 1)), 2 ** (bits - 1) - 1
    rows = [(low, high, high // 2), (high, low, low // 2), (high - 2, high, 5), (low + 2, low, -5), (low, low, -1)]
    agrees_with_python(trips, rows, dtype=dtype)


@pytest.mark.parametrize("jump", ["pass", "break"])
def test_a_constant_step_past_the_largest_integer(jump):
    body = f"""
        count = 0
        for _ in range(start, stop, 2**30):
            count = count * 2 + 1
            if count > 99:
                {jump}
        return count
    """
    agrees_with_python(kernel_of("start, stop", body), [(2**31 - 7, 2**31 - 2), (-(2**31), 2**31 - 1), (5, 0)])


def test_unsigned_range_past_the_signed_limit():
    @triton.jit
    def last(stop):
        for v in range(stop - 3, stop):  # noqa: B007
            pass
        return v

    agrees_with_python(last, [2**31 + 1, 2**32 - 1, 3], dtype=torch.uint32)


@pytest.mark.parametrize("bounds", ["unsigned, -1, -1", "-2, unsigned", "-signed, unsigned, 2"])
@pytest.mark.parametrize("dtype", ["uint32", "uint64"])
def test_range_between_an_unsigned_and_a_negative_bound(bounds, dtype):
    body = f"""
        unsigned, total = signed.to(tl.{dtype}), 0
        for v in range({bounds}):
            total = total * 3 + v.to(tl.int32)
        return total
    """

    def reference(n):
        return sum(v * 3**i for i, v in enumerate(reversed(eval(f"range({bounds})", {"signed": n, "unsigned": n}))))

    agrees_with_python(kernel_of("signed", body), range(5), reference)


def test_break_continue_and_return_in_nested_loops():
    @triton.jit
    def search(n, target):
        steps = 0
        for i in range(n):
            if i % 3 == 1:
                continue
            for j in range(n):
                steps += 1
                if i * j == target:
                    return i * 1000 + j * 100 + steps
                if j > i:
                    break
            if steps > 20:
                break
        return -steps

    agrees_with_python(search, itertools.product(range(10), (0, 6, 15, 97)))


def test_endless_while_left_by_return():
    @triton.jit
    def collatz(n):
        steps = 0
        while True:
            if n == 1:
                return steps
            n = n // 2 if n % 2 == 0 else 3 * n + 1
            steps += 1

    agrees_with_python(collatz, range(1, 30))


def test_the_test_of_a_while_does_not_run_after_break():
    @triton.jit
    def kernel(counter):
        while tl.atomic_add(counter, 1) < 100:
            if tl.load(counter, volatile=True) == 3:
                break

    counter = dev(torch.zeros(1, dtype=torch.int32))
    kernel[(1,)](counter)
    same(counter, [3])


def test_jumps_carry_tiles_and_skip_stores():
    @triton.jit
    def kernel(x, out, limit, rows):
        i = tl.arange(0, 64)
        total = tl.zeros((64,), tl.int32)
        for row in range(rows):
            values = tl.load(x + i)
            x += 64
            if row % 2:
                continue
            total += values
            if tl.max(total) > limit:
                break
        if limit < 0:
            return
        tl.store(out + i, total)

    x = ints((9, 64), 0, 10)
    sums = x[::2].cumsum(0)
    for limit, want in ((1000, sums[-1]), (int(sums[1].max()), sums[2]), (-2, torch.full((64,), 77))):
        out = blank((64,))
        kernel[(1,)](dev(x), out, limit, 9)
        same(out, want)


def test_a_constant_argument_that_a_loop_changes():
    @triton.jit
    def halve(n, value, first):
        for _ in range(n):
            value = value + 100 if first else value // 2
            first = False
        return value

    agrees_with_python(
        kernel_of("n", "return halve(n, 60, True)", halve=halve), range(5), lambda n: halve.fn(n, 60, True)
    )


def test_a_temporary_may_change_its_type_in_a_loop():
    body = """
        t = 1.5
        total = 0
        for i in range(n):
            t = i * 2
            total += t
        return total
    """
    agrees_with_python(kernel_of("n", body), range(4))


def test_a_loop_variable_assigned_in_an_inner_loop():
    @triton.jit
    def total(n):
        result = 0
        for i in range(n):
            for j in range(n - 2):
                i = j * 5
            result += i
        return result

    agrees_with_python(total, range(6))


def test_a_loop_variable_that_had_no_single_value():
    body = "if n < 9:\n    i = 50\nfor i in range(2, n):\n    pass\nreturn i"
    agrees_with_python(kernel_of("n", body), range(5), lambda n: max(n - 1, 2))


def test_nested_loops_are_traced_once(capsys):
    lines = [f"{'    ' * depth}for i{depth} in range(n):" for depth in range(12)]
    trace(kernel_of("n", "\n".join(["s = 0", *lines, "    " * 12 + "s += 1; tl.static_print('body')"])), n="i32")
    assert capsys.readouterr().out == "body\n"


@pytest.mark.parametrize(
    "clause, ending",
    [
        ("elif n == {0}:\n    y = {0} * n", "else:\n    y = -n\nreturn y"),
        ("elif n == {0}:\n    return {0} * n", "else:\n    y = -n\nreturn y"),
        ("if n == {0}:\n    return y\ny = {0} * n", "return -y"),
        ("elif {0} > 290:\n    y = {0} * n", "return y"),
    ],
    ids=["elif", "elif that returns", "early returns", "compile-time elif"],
)
def test_hundreds_of_clauses(clause, ending):
    first = "y = 7\nif n < 0:\n    y = 9" if clause.startswith("if") else "if n < 0:\n    y = 9"
    body = "\n".join([first, *map(clause.format, range(300)), ending])
    agrees_with_python(kernel_of("n", body), [-1, 0, 14, 15, 16, 17, 31, 32, 200, 299, 300])


def test_a_size_that_is_set_after_an_early_return():
    body = """
        size = 2
        if n >= 0:
            if n == 3:
                return 0
            size = 8
        else:
            size = 8
        return tl.sum(tl.arange(0, size))
    """
    agrees_with_python(kernel_of("n", body), [-1, 2, 3], lambda n: 0 if n == 3 else 28)


def random_program(seed):
    """A function of two integers that is full of jumps. Every value stays in 0..1008, where % means one thing."""
    rng = random.Random(seed)
    loops = itertools.count()

    def value():
        return f"({rng.choice('abxy')} * {rng.randint(2, 9)} + {rng.choice(['a', 'b', 'x', 'y', '3'])}) % 1009"

    def condition():
        return rng.choice([f"{value()} % 3 == 0"] * 5 + ["True", "False"])

    def block(depth, in_loop):
        lines = []
        for _ in range(rng.randint(1, 3)):
            kind = rng.choice(["assign"] * 2 + ["if", "if", "range", "static", "while"] * (depth < 3))
            if kind == "assign":
                lines.append(f"{rng.choice('xy')} = {value()}")
                continue
            if kind == "if":
                lines.append(f"if {condition()}:")
            elif kind == "while":
                counter = f"w{next(loops)}"
                lines += [f"{counter} = 0", f"while {counter} < {rng.choice('abx')} % 4:", f"    {counter} += 1"]
            else:
                bounds = "static_range(2)" if kind == "static" else f"range({rng.choice('aby')} % 4)"
                lines.append(f"for {rng.choice('__x')} in {bounds}:")
            lines += ["    " + line for line in block(depth + 1, in_loop or kind != "if")]
            while kind == "if" and rng.random() < 0.4:
                lines += [f"elif {condition()}:", *("    " + line for line in block(depth + 2, in_loop))]
            if kind == "if" and rng.random() < 0.4:
                lines += ["else:", *("    " + line for line in block(depth + 1, in_loop))]
        if depth and rng.random() < 0.45:
            lines.append(rng.choice([f"return {value()}"] + ["break", "continue"] * 2 * in_loop))
        return lines

    body = ["x, y = 1, b", *block(0, False), *block(0, False), "return x * 1009 + y"]
    return "def program(a, b):\n" + "".join(f"    {line}\n" for line in body)


@pytest.mark.parametrize("seed", range(40))
def test_random_programs(seed, monkeypatch):
    monkeypatch.setattr(blocks, "_MAX_LEVELS", (1, 2, 16)[seed % 3])  # So that short chains are cut up as well.
    source = random_program(seed)
    function = define("@triton.jit\n" + source, static_range=tl.static_range)["program"]
    agrees_with_python(function, itertools.product(range(8), repeat=2), define(source, static_range=range)["program"])
