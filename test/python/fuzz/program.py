"""A random kernel: its text, its arguments and its right answer."""

import functools
import re
import types
from dataclasses import dataclass, field
from random import Random

import numpy as np

from . import oracle
from .oracle import Pointer, Tile

DTYPES = [oracle.int1, *oracle.INTEGERS, *oracle.FLOATS, *oracle.FP8]
INPUT_SIZE = 1 << 15
MAX_OUTPUT_SIZE = 1 << 19
NOT_FINITE = [np.nan, np.inf, -np.inf]

HELPERS = {
    "compose": """def compose(m0, c0, m1, c1):
    return m0 * m1, c0 * m1 + c1
""",
    "halve_while_even": """def halve_while_even(x):
    while (x & 1 == 0) & (x != 0):
        x = x >> 1
    return x
""",
    "sum_and_max": """def sum_and_max(s0, m0, s1, m1):
    return s0 + s1, tl.where(m0 > m1, m0, m1)
""",
}


@dataclass(frozen=True)
class Statement:
    """One line of a kernel, with the lines indented under it."""

    text: str
    body: tuple["Statement", ...] = ()
    otherwise: tuple["Statement", ...] = ()
    #: A plainer line that defines the same variables with the same types, for shrinking.
    plainer: str | None = None

    def lines(self):
        yield self.text
        if self.text.endswith(":"):
            yield from indented(self.body)
        if self.otherwise:
            yield "else:"
            yield from indented(self.otherwise)


def indented(statements):
    return ["    " + line for statement in statements for line in statement.lines()] or ["    pass"]


@functools.cache
def _random_numbers(dtype):
    """Every buffer is a stretch of these, which are made once as that takes longer than a small kernel's compile."""
    random, size = np.random.default_rng([*DTYPES, *oracle.FRACTIONS].index(dtype)), 2 * MAX_OUTPUT_SIZE
    if dtype.rounds:
        numbers = random.normal(size=size) * 2.0 ** random.choice([0, 0, 0, 0, -12, -4, 4, 12, 30], size)
        return np.where(random.random(size) < 0.03, random.choice([*NOT_FINITE, 0.0, -0.0, 0.5, 2.5], size), numbers)
    if dtype in oracle.INTEGERS:
        wide = np.frombuffer(random.bytes(size * dtype.storage.itemsize), dtype.storage)
        return wide >> random.integers(0, 8 * dtype.storage.itemsize, size).astype(dtype.storage)
    return random.integers(0, 2, size) if dtype == oracle.int1 else random.integers(-4, 5, size, np.int8)


def make_buffer(name, size, seed):
    """The first contents of `in_<dtype>` or `out_<dtype>`."""
    dtype, start = getattr(oracle, name.partition("_")[2]), Random(f"{name} {seed}").randrange(MAX_OUTPUT_SIZE)
    with np.errstate(all="ignore"):
        buffer = Tile(np.resize(_random_numbers(dtype)[start : start + size], size), dtype)
    if name.startswith("in") and dtype in oracle.FLOATS and seed % 5 == 4:
        # Few enough that most sums stay finite.
        random = np.random.default_rng(start)
        buffer.data[random.integers(0, size, size // 500)] = random.choice(NOT_FINITE, size // 500)
    return buffer


@dataclass(frozen=True)
class Program:
    seed: int
    statements: tuple[Statement, ...]
    #: The values of the integer arguments, by name.
    scalars: dict[str, int]
    #: The descriptors that the host makes, by name: a buffer's name, the shape, the strides and the block's shape.
    descriptors: dict[str, tuple]
    output_size: int
    grid: int
    options: dict[str, int] = field(default_factory=dict)

    @property
    def body(self):
        return "\n".join(indented(self.statements))

    @property
    def parameters(self):
        return sorted(set(re.findall(r"\b(?:(?:in|out)_\w+\d\w*|[nd]\d+)\b", self.body)))

    def source(self, decorator="@triton.jit\n"):
        helpers = [text for name, text in HELPERS.items() if name in self.body]
        kernel = f"def kernel({', '.join(self.parameters)}):\n    pid = tl.program_id(0)\n{self.body}\n"
        return "\n\n".join(decorator + function for function in [*helpers, kernel])

    def make_buffers(self):
        names = {self.descriptors.get(name, (name,))[0] for name in self.parameters if name not in self.scalars}
        return {
            name: make_buffer(name, INPUT_SIZE if name[0] == "i" else self.output_size, self.seed) for name in names
        }

    def make_arguments(self, pointers, make_scalar, make_descriptor):
        def argument(name):
            if name in self.descriptors:
                buffer, *layout = self.descriptors[name]
                return make_descriptor(pointers[buffer], *layout)
            return make_scalar(self.scalars[name]) if name in self.scalars else pointers[name]

        return [argument(name) for name in self.parameters]

    def evaluate(self):
        """The buffers after the launch, by NumPy. Raises `oracle.Unspecified` if there is no one answer."""
        buffers = self.make_buffers()
        pointers = {name: Pointer(buffer) for name, buffer in buffers.items()}
        arguments = self.make_arguments(pointers, lambda n: Tile(n, oracle.int32), oracle.make_tensor_descriptor)
        language = types.SimpleNamespace(**vars(oracle))
        scope = {"tl": language}
        exec(self.source(decorator=""), scope)
        for pid in range(self.grid):
            language.program_id = lambda axis, pid=pid: Tile(pid, oracle.int32)
            with np.errstate(all="ignore"):
                scope["kernel"](*arguments)
        return buffers
