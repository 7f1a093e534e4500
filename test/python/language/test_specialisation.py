"""What a kernel is compiled for never changes its result."""

import numpy as np
import pytest
import torch

import triton
from language.harness import blank, dev, kernel_of, same


@triton.constexpr_function
def quarter(x):
    return x // 4


@pytest.mark.parametrize(
    "expression, want",
    [
        ("divmod(n - 2, 4)[0]", 0),
        ("divmod(n - 2, 4)[1]", np.fmod(-1, 4)),
        ("divmod(-7, n + 3)[1]", np.fmod(-7, 4)),
        ("pow(n + 2, 21) // 7", np.int64(3**21).astype(np.int32) // 7),
        ("sum((n, -8)) // 2", -3),
        ("triton.cdiv(n - 7, 4)", 0),
        ("quarter(n - 2)", 0),
        ("(-7 if n == 1 else 3) // 2", -3),
        ("(n + 2147483647) // 2", -(2**30)),
    ],
)
def test_an_argument_of_one_is_an_int32_like_any_other(expression, want):
    function = kernel_of("Out, n", f"tl.store(Out, {expression})", quarter=quarter).fn
    for kept in ["n"], []:
        triton.jit(function, do_not_specialize=kept)[(1,)](out := blank((1,), torch.int64), 1)
        same(out, [want])


def test_an_argument_of_one_may_still_be_a_size():
    kernel_of("Out, n", "tl.store(Out + tl.arange(0, quarter(16 * n)), n)", quarter=quarter)[(1,)](
        out := blank((5,)), 1
    )
    same(out, [1, 1, 1, 1, 77])


@pytest.mark.parametrize("scale", [100.0, np.sqrt(10000)], ids=type)
def test_a_variable_that_is_set_from_a_float_is_fp32(scale):
    kernel = kernel_of("X, Out, SCALE: tl.constexpr", "scale = SCALE\ntl.store(Out, tl.load(X) * scale)")
    kernel[(1,)](dev(torch.tensor([1000.0]).half()), out := blank((1,), torch.float32), scale)
    same(out, [100000])
