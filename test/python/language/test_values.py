"""Tuples, aggregates, functions and compile-time values."""

import math
import pickle
from typing import NamedTuple

import numpy as np
import pytest
import torch

import triton
import triton.language as tl
from language.harness import blank, check, dev, ints, kernel_of, same, trace


class View(NamedTuple):
    pointer: object
    stride: object


@triton.jit
def read(view, count: tl.constexpr = 8, *, shift=0):
    return tl.load(view.pointer + tl.arange(0, count) * view.stride) + shift


@pytest.mark.parametrize("stride", [1, 3])
def test_named_and_nested_tuples_as_arguments(stride):
    @triton.jit
    def kernel(views, out):
        (first, nothing), *rest = views
        tl.static_assert(nothing is None and len(rest) == 2)
        second = View(stride=rest[1], pointer=rest[0])
        tl.store(out + tl.arange(0, 8), read(first) * read(second._replace(pointer=second.pointer + 1), shift=5))

    x, out = ints(32, 0, 99), blank((8,))
    kernel[(1,)](((View(dev(x), stride), None), dev(x), 2), out)
    same(out, x[::stride][:8] * (x[1::2][:8] + 5))


def test_tuples_through_loops_and_branches():
    @triton.jit
    def kernel(out, n):
        state = (0, (1, tl.zeros((4,), tl.int32)), "label")
        for _ in range(n):
            a, (b, history), label = state
            state = (b, (a + b, history * 2 + a), label) if a < 10 else state
        tl.static_assert(state[2] == "label")
        tl.store(out + tl.arange(0, 4), state[1][1] * 100 + state[0])

    a, b, history = 0, 1, 0
    while a < 10:
        a, b, history = b, a + b, history * 2 + a
    out = blank((4,))
    kernel[(1,)](out, 20)
    same(out, [history * 100 + a] * 4)


def test_comprehensions_and_python_builtins():
    x = ints(8, 0, 9)
    check(
        "sum([x * i + w for i, w in enumerate((5, 6, 7)) if i != 1]), max(x, 3, 4), x + len((1, 2)[::-1] + (3,) * 2)",
        *(2 * x + 12, x.clamp(min=4), x + 4),
        x=x,
    )


def test_python_operators_and_builtins_on_run_time_values():
    x = ints(8, 0, 9)
    check(
        "3 in (x, x + 1), 3 not in (x, None), pow(x, 2), x**0, *divmod(x, 4)",
        *((x == 3) | (x == 2), x != 3, x * x, x**0, x // 4, x % 4),
        x=x,
    )


def test_a_power_of_a_known_tensor_keeps_its_width():
    check("tl.full((), 3, tl.int64) ** 2 * 2**30", np.int64(9 * 2**30))
    check("tl.full((), 0.1, tl.float64) ** 2", np.float64(0.1) ** 2)


@pytest.mark.parametrize("name", ["int8", "uint8", "int32", "int64"])
def test_a_known_float_saturates_in_an_integer_type(name):
    limits = np.iinfo(name)
    check(
        f"[tl.full((2,), value, tl.{name}) for value in (float('inf'), 1e30, float('-inf'), float('nan'), 2.9)]",
        *(np.full(2, value, name) for value in (limits.max, limits.max, limits.min, 0, 2)),
    )


def test_an_integer_beyond_64_bits_can_fill_a_float_tile():
    check("tl.full((2,), 2**70, tl.float32)", np.full(2, 2.0**70, "float32"))


def test_the_message_of_an_assert_that_holds_is_not_evaluated():
    body = "tl.static_assert(n.dtype == tl.int32, f'{n} {missing}')\nassert n is not None, f'{n}'"
    assert "tt.assert" not in trace(kernel_of("n", body), options={"debug": True}, n="i32")


@tl.core._aggregate
class Accumulator:
    total: tl.tensor
    weight: tl.constexpr

    def __init__(self, total, weight):
        self.total, self.weight = total, weight

    @triton.jit
    def plus(self, x):
        return Accumulator(self.total + x * self.weight, self.weight)

    @triton.constexpr_function
    def doubled_weight(self):
        return 2 * self.weight

    def negate(self, _semantic=None):
        self.total = tl.sub(0, self.total, _semantic=_semantic)


def test_aggregates_through_calls_loops_and_branches():
    @triton.jit
    def kernel(x, out, n):
        state = Accumulator(tl.zeros((8,), tl.int32), 3)
        for row in range(n):
            state = state.plus(tl.load(x + row * 8 + tl.arange(0, 8)))
            if row == 1:
                state.negate()
        tl.store(out + tl.arange(0, 8), state.total + state.doubled_weight())

    x, out = ints((4, 8), 0, 99), blank((8,))
    kernel[(1,)](dev(x), out, 4)
    same(out, 3 * (x[2:].sum(0) - x[:2].sum(0)) + 6)


def test_an_aggregate_in_a_tuple_that_a_loop_changes_in_place():
    @triton.jit
    def kernel(out, n):
        states = (Accumulator(tl.arange(0, 8), 1), None)
        for _ in range(n):
            states[0].negate()
        tl.store(out + tl.arange(0, 8), states[0].total)

    for n in (2, 3):
        out = blank((8,))
        kernel[(1,)](out, n)
        same(out, torch.arange(8) * (-1) ** n)


@triton.constexpr_function
def bits_for(count):
    return math.ceil(math.log2(count))


OFFSET = tl.constexpr(7)


def test_closures_globals_and_constexpr_functions():
    scale, dtype = tl.constexpr(3), tl.int64

    @triton.jit
    def helper(x):
        width: tl.constexpr = triton.next_power_of_2(bits_for(100))
        return (x * scale + OFFSET + tl.arange(0, width)).to(dtype)

    x = ints(8, 0, 9)
    check("helper(x)", x * 3 + 7 + torch.arange(8), x=x, helper=helper)


def test_functions_as_values_and_recursion():
    @triton.jit(noinline=True)
    def fold(combine, x):
        if x.numel == 1:
            return x
        return fold(combine, combine(*x.reshape(x.numel // 2, 2).split()))

    x = ints(16, 0, 99)
    check("fold(tl.maximum, x), fold(tl.add, x)", x.max()[None], x.sum()[None].int(), x=x, fold=fold)


def test_an_assigned_number_is_a_tensor_yet_can_be_a_size():
    body = """
        size = 2 * 4
        size *= 2
        tl.static_assert(size.dtype is tl.int32 and (tl.zeros((1,), tl.int8) + size).dtype is tl.int32)
        tl.store(out + tl.arange(0, size), size.to(tl.float32) / 32)
    """
    out = blank((16,), torch.float32)
    kernel_of("out", body)[(1,)](out)
    same(out, [0.5] * 16)


@pytest.mark.parametrize("n", [1, 2])
def test_an_argument_of_one_behaves_like_any_other(n):
    @triton.jit
    def kernel(x, out, n):
        tl.static_assert(n.dtype is tl.int32 and n.shape == ())
        tl.store(out, tl.load(x) + n)
        for _ in range(3):
            n = n * 3
        tl.store(out + 1, -n // 2)

    out = blank((2,))
    kernel[(1,)](dev(torch.tensor([127], dtype=torch.int8)), out, n)
    same(out, [127 + n, -(27 * n // 2)])


def test_builtins_written_by_users_see_constexprs():
    @tl.core.builtin
    def ramp(count, scale=None, _semantic=None):
        assert isinstance(count, tl.constexpr) and scale.value is None
        return tl.arange(0, count, _semantic=_semantic).__mul__(count, _semantic=_semantic)

    check("ramp(4, scale=None)", np.arange(4, dtype="int32") * 4, ramp=ramp)


def test_questions_about_the_target():
    body = """
        tl.static_assert(tl.target_info.is_cuda() and not tl.target_info.is_hip())
        tl.static_assert(tl.target_info.cuda_capability_geq(8) and not tl.target_info.cuda_capability_geq(8, 6))
        tl.static_assert(tl.extra.cuda.num_threads() == 256)
    """
    trace(kernel_of("", body), options={"num_warps": 8})


def test_types_are_interned_even_through_pickle():
    for type in (tl.bfloat16, tl.pointer_type(tl.int8, const=True), tl.block_type(tl.float32, [2, 4])):
        assert pickle.loads(pickle.dumps(type)) is type
    assert tl.dtype("fp16") is tl.float16 and tl.constexpr(tl.float16) == tl.float16
    assert tl.str_to_ty("*kfp32", None) is tl.pointer_type(tl.float32, const=True)


def test_constexprs_compute_on_the_host():
    assert (2 ** tl.constexpr(3) - 1).value == 7 and list(range(tl.constexpr(2))) == [0, 1]
    assert tl.constexpr(tl.constexpr((4, 5)))[1] == 5


def test_the_language_is_refused_outside_a_kernel():
    with pytest.raises(ValueError, match="did you forget @triton.jit"):
        tl.arange(0, 4)
