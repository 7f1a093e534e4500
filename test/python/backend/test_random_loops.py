"""Seeded programs that mix what the other files test apart: pipelined dots, and accesses that must stay in order."""

import random
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from language.harness import blank, dev, ints, kernel_of, same

#: What a trip does with its factors, and the same in PyTorch.
STEPS = {
    "c = tl.dot(a, b, c)": lambda a, b, c, i: c + a @ b,
    "c = tl.dot(a, b, c) + tl.dot(b.T, a.T).T": lambda a, b, c, i: c + 2 * a @ b,
    "c = tl.dot(a, b, c) if i % 2 == 0 else c": lambda a, b, c, i: c + a @ b * (i % 2 == 0),
    "c = tl.dot(a, b, c) + tl.sum(a.to(tl.float32), 1)[:, None].to(c.dtype)": (
        lambda a, b, c, i: c + a @ b + a.sum(1, keepdim=True)
    ),
    "c = tl.dot(a, b, c); c -= tl.max(c, 1)[:, None]": lambda a, b, c, i: c + a @ b - (c + a @ b).amax(1, keepdim=True),
    "c = tl.dot(a, b, c); tl.store(out, c + 1)": lambda a, b, c, i: c + a @ b,
}


def random_factor(rng, name, trips, rows, columns):
    """What lies in memory, the expression that gives the factor of trip `i`, and all trips' factors."""
    x, padding = ints((trips, rows, columns), -2, 3, torch.float64, rng.randrange(99)), rng.choice([1, 2, 4, 8])
    row, column = f"tl.arange(0, {rows})[:, None]", f"tl.arange(0, {columns})[None, :]"
    start = f"{name} + i * {rows * columns}"
    pointers = f"{start} + {row} * {columns} + {column}"
    padded = f"{name} + (i * {rows} + {row}) * {columns + padding} + {column}"
    return rng.choice(
        [
            (x, f"tl.load({pointers})", x),
            (x.mT, f"tl.load({start} + {column}.T * {rows} + {row}.T).T", x),
            (x.mT, f"tl.load({start} + {row} + {column} * {rows})", x),
            (torch.nn.functional.pad(x, (0, padding)), f"tl.load({padded})", x),
            (x, f"tl.load({name} + {row} * {columns} + {column})", x[:1].expand(x.shape)),
            (x, f"tl.load({start} + {row} * 0 + {column})", x[:, :1].expand(x.shape)),
            (x, f"tl.load({start} + tl.arange(0, {rows * columns})).reshape({rows}, {columns})", x),
            (x, f"tl.load({pointers}, {row} < 3, 1.0)", x.where(torch.arange(rows)[:, None] < 3, 1)),
            (x, f"(tl.load({pointers}).to(tl.float32) * 2).to({name}.dtype.element_ty)", 2 * x),
        ]
    )


@pytest.mark.parametrize(
    "seed, target", [(seed, ["sm_80", "sm_90"][seed % 2]) for seed in range(40)], indirect=["target"]
)
def test_dot_loops(seed, target):
    rng = random.Random(seed)
    m, n, k, trips = 2 ** rng.randint(0, 7), 2 ** rng.randint(0, 6), 2 ** rng.randint(2, 6), rng.choice([0, 1, 2, 5])
    dtype = rng.choice([torch.float16, torch.float16, torch.bfloat16, torch.float32, torch.int8, torch.float8_e5m2])
    stored_a, load_a, a = random_factor(rng, "A", trips, m, k)
    stored_b, load_b, b = random_factor(rng, "B", trips, k, n)
    step = rng.choice(list(STEPS))
    source = f"""
        out = C + tl.arange(0, {m})[:, None] * {n} + tl.arange(0, {n})[None, :]
        c = tl.zeros(({m}, {n}), C.dtype.element_ty)
        for i in range(trips):
            a = {load_a}
            b = {load_b}
            {step}
        tl.store(out, c)
    """
    out = blank((m, n), torch.int32 if dtype == torch.int8 else torch.float32)
    options = {"num_stages": rng.randint(1, 4), "num_warps": 2 ** rng.randint(0, 3)}
    kernel_of("A, B, C, trips", source)[(1,)](dev(stored_a.to(dtype)), dev(stored_b.to(dtype)), out, trips, **options)
    want = torch.zeros(m, n).double()
    for i in range(trips):
        want = STEPS[step](a[i], b[i], want, i)
    same(out, want)


def random_accesses(rng, size, in_loop=False, depth=0):
    """Lines that load from `X` into `v` and store it. A load stands around each store, as two stores have no order."""

    def address():
        starts = ["0", "0", "1", "n", f"{size // 2}", f"{size}", f"n * {size}"]
        starts += ["i", "i * 16", f"i * {size}", f"i * n * {size}"] * in_loop
        return f"X + {rng.choice(starts)} + " + rng.choice(["r", "r", "r", f"({size - 1} - r)", "(r ^ 1)", "r * 2"])

    def nested(header, in_loop):
        return [header, *("    " + line for line in random_accesses(rng, size, in_loop, depth + 1))]

    lines = []
    for kind in (rng.random() for _ in range(rng.randint(1, 3) if depth else 4)):
        if kind < 0.2 and depth < 2 and not in_loop:
            lines += nested(f"for i in {rng.choice(['range(n)', 'range(n - 3)', 'tl.range(n, num_stages=3)'])}:", True)
        elif kind < 0.3 and depth < 2:
            lines += nested(f"if {'i' if in_loop else 'n'} % 2 == {rng.randrange(2)}:", in_loop)
        elif kind < 0.4:
            lines.append(rng.choice(["v += tl.sum(v)", "v += tl.cumsum(v, 0)", "v += tl.load(X + 5)"]))
        elif kind < 0.6:
            lines.append(f"v = v * 3 + tl.load({address()})")
        else:
            lines += [f"v += tl.load({address()})", f"tl.store({address()}, v)", f"v += tl.load({address()})"]
    return lines


@pytest.mark.parametrize("seed", range(24))
def test_loads_and_stores_through_one_argument(seed):
    rng = random.Random(seed)
    size = rng.choice([16, 128, 256, 512])
    source, before = "\n".join(random_accesses(rng, size)), ints(12 * size + 64, -9, 9)
    kernel = kernel_of("X, Out, n", f"r = tl.arange(0, {size})\nv = r\n{source}\ntl.store(Out + r, v)")
    kernel[(1,)](x := dev(before), out := blank((size,)), 3, num_warps=rng.choice([1, 2, 4]))

    memory = before.numpy().copy()
    language = SimpleNamespace(
        range=lambda n, num_stages: range(n),
        load=memory.__getitem__,
        store=memory.__setitem__,
        sum=lambda v: v.sum(dtype=np.int32),
        cumsum=lambda v, axis: v.cumsum(axis, np.int32),
    )
    exec(source, scope := {"tl": language, "X": 0, "n": 3, "r": np.arange(size), "v": np.arange(size, dtype=np.int32)})
    same(out, scope["v"])
    same(x, memory)
