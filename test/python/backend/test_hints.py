"""A hint widens the accesses in the block where it is given, and no others."""

import pytest
import torch

from language.harness import blank, dev, ints, kernel_of, same

R = torch.arange(512)
START = "r, n = tl.arange(0, 512), tl.load(N)\n"

#: Each stores 1 in the first `n` places, and gives a hint only where 16 divides `n`.
PREFIXES = {
    "another branch": "if n % 16 == 0:\n  tl.store(Out + r, 1, r < tl.multiple_of(n * one, 16))\nelse:\n  §",
    "a statement": "if n % 16 == 0:\n  tl.multiple_of(n, 16)\n  §\nif n % 16 != 0:\n  §",
    "a late fold": "if n % 16 == 0:\n  tl.store(Out + r, 1, r < tl.multiple_of(n + (n - n), 16))\nelse:\n  §",
    "before a return": "if n % 16 != 0:\n  §\n  return\nn = tl.multiple_of(n, 16)\n§",
    "a loop with no trips": "for _ in range(n % 16, 1):\n  tl.multiple_of(n, 16)\n  §\nif n % 16 != 0:\n  §",
    "a conditional expression": "m = tl.multiple_of(n, 16) if n % 16 == 0 else 0\ntl.store(Out + r, 1, r < m)\n"
    "if m == 0:\n  §",
    "a tile": "j = r - n\nif n % 16 == 0:\n  tl.store(Out + r, 1, tl.multiple_of(j, 16) < 0)\nelse:\n"
    "  tl.store(Out + r, 1, j < 0)",
}


@pytest.mark.parametrize("name", PREFIXES)
def test_a_hint_holds_only_where_it_is_given(name):
    kernel = kernel_of("Out, N, one", START + PREFIXES[name].replace("§", "tl.store(Out + r, 1, r < n)"))
    for n in 5, 48:
        compiled = kernel[(1,)](out := blank((512,)), dev([n]).int(), 1)
        same(out, torch.where(R < n, 1, 77))
    assert name == "a late fold" or "st.global.v4" in compiled.asm["ptx"]


@pytest.mark.parametrize("trips, step", [(0, 3), (1, 3), (3, 4)])
def test_a_hint_on_carried_pointers_ends_with_the_loop(trips, step):
    body = """
        r, first = tl.arange(0, 512), tl.load(N)
        p, total = X + first + r, tl.zeros((512,), tl.int32)
        for _ in range(trips):
            p = tl.multiple_of(p, 16)
            total += tl.load(p)
            p += step
        tl.store(Out + r, total + tl.load(p))
    """
    x, first = ints(600, -99, 99), 8 if trips else 5
    compiled = kernel_of("X, N, Out, trips, step", body)[(1,)](dev(x), dev([first]), out := blank((512,)), trips, step)
    same(out, sum(x[first + trip * step :][:512] for trip in range(trips + 1)))
    assert trips == 1 or "ld.global.v4" in compiled.asm["ptx"]
