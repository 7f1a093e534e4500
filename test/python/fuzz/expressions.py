"""Random well-typed expressions: values from the kernel's variables, and addresses."""

import math
from dataclasses import dataclass

from .oracle import FLOATS, FP8, INTEGERS, DType, int1, int32, uint32
from .program import DTYPES, INPUT_SIZE

NUMBERS = INTEGERS + FLOATS
LOAD_MODIFIERS, STORE_MODIFIERS = (".ca", ".cg", ".cv"), (".cg", ".wb", ".cs", ".wt")


@dataclass(frozen=True)
class Variable:
    name: str
    shape: tuple[int, ...]
    dtype: DType

    def __str__(self):
        return self.name


def along(axis, shape, start=0):
    """The positions along one axis, ready to broadcast to `shape`."""
    text = f"tl.arange({start}, {start + shape[axis]})"
    slices = ", ".join(":" if other == axis else "None" for other in range(len(shape)))
    return text if len(shape) == 1 else f"{text}[{slices}]"


def linear_index(shape, order=None, padding=0):
    """A different offset for each element, with `order[0]` varying fastest; and the span of those offsets."""
    terms, stride = [], 1
    for axis in order or reversed(range(len(shape))):
        terms.append(along(axis, shape) + (f" * {stride}" if stride > 1 else ""))
        stride = stride * shape[axis] + (padding if len(terms) < len(shape) else 0)
    return f"({' + '.join(reversed(terms)) or 0})", stride


def plain_value(shape, dtype):
    return f"tl.load(in_{dtype.name} + {linear_index(shape)[0]})"


class Expressions:
    def __init__(self, random):
        self.random = random
        self.variables = []
        self.scalars = {}
        self.descriptors = {}
        # Large tiles are slow to compile, but only they are converted in several rounds.
        self.max_elements = 16384 if self.chance(0.03) else 2048
        #: The names of the enclosing loops' counters, which are small.
        self.counters = []

    def chance(self, probability):
        return self.random.random() < probability

    def pick(self, *choices):
        return self.random.choice(choices)

    def size(self, *powers):
        """A size that is one of `powers`, or may be padded to it."""
        return self.pick(*powers) if len(powers) > 1 else powers[0]

    def shape(self, rank=None):
        rank = self.pick(0, 1, 1, 1, 2, 2, 2, 2, 3, 3, 4) if rank is None else rank
        bits = [0] * rank
        # Only a tile with more elements than threads is moved in vectors.
        least = self.pick(0, 0, 8)
        for _ in range(self.random.randrange(least, self.max_elements.bit_length()) if rank else 0):
            bits[self.random.randrange(rank)] += 1
        return tuple(self.size(1 << each) for each in bits)

    def dtype(self):
        return self.pick(*DTYPES, int32, int32, *FLOATS)

    def variable(self, accepts=lambda variable: True):
        """One that `accepts` takes, more likely a recent one; or None."""
        candidates = [variable for variable in self.variables if accepts(variable)]
        return candidates[-1 - int(self.random.expovariate(0.4)) % len(candidates)] if candidates else None

    def argument(self, value):
        """`value` as a kernel argument, which the compiler knows little about."""
        name = f"n{len(self.scalars)}"
        self.scalars[name] = value
        return name

    def number(self, value):
        """`value` as a literal or as a kernel argument."""
        return self.argument(value) if self.chance(0.5) and len(self.scalars) < 60 else str(value)

    def small_scalar(self):
        """An int32 scalar from -8 to 8 or so, which may differ by program, by trip or with the data."""
        scalar = self.variable(lambda variable: not variable.shape and variable.dtype in INTEGERS)
        if scalar and self.chance(0.3):
            return f"(tl.cast({scalar}, tl.int32) & 3)"
        return self.pick("pid", self.argument(self.random.randint(-2, 5)), *self.counters, *self.counters)

    def order(self, shape):
        return self.random.sample(range(len(shape)), len(shape)) if self.chance(0.4) else None

    def positions(self, axis, shape):
        """Integers along one axis, in the patterns that the contiguity analysis reasons about."""
        text = along(axis, shape, self.pick(0, 0, 0, 4, 16))
        if self.chance(0.15):
            # Quotients and remainders round toward zero, so their runs are different below it.
            start = f"{self.pick('pid', self.small_scalar())} * {self.number(self.pick(-16, 16, -3))}"
            offset = self.pick("", f" - {self.number(self.pick(0, 5, 16, 64))}")
            text = f"(({start} + {text}{offset}) {self.pick('//', '%')} "
            text += f"{self.number(self.pick(2, 3, 4, 16, 32))})"
        for _ in range(self.pick(0, 1, 1, 2, 3)):
            operator = self.pick("+", "+", "+", "-", "*", "//", "//", "%", "%", "&", "^", "|", ">>", "<<", "min", "max")
            if operator in "+-":
                value = self.pick(1, 2, 4, 8, 16, 16, 32, 48, 64, 512)
                operand = self.pick(self.number(value), f"{self.small_scalar()} * {value}")
            else:
                operand = self.number(
                    self.pick(1, 2) if operator in ("<<", ">>") else self.pick(1, 2, 3, 4, 7, 8, 16, 16, 32)
                )
            if operator in ("min", "max"):
                text = f"tl.{operator}imum({text}, {operand})"
            else:
                text = (
                    f"({operand} - {text})"
                    if operator == "-" and self.chance(0.3)
                    else f"({text} {operator} {operand})"
                )
        return text

    def input_offsets(self, shape):
        """Offsets that are probably inside an input."""
        middle = self.number(INPUT_SIZE // 2 + self.pick(0, 0, 0, 0, 1, 2, 4, 8))
        if self.chance(0.5):
            middle += f" + {self.small_scalar()} * {self.number(self.pick(1, 4, 16, 64, 64))}"
        if not shape or self.chance(0.4):
            return f"{middle} + {linear_index(shape, self.order(shape), self.pick(0, 0, 1, 8, 16))[0]}"
        if self.chance(0.15):
            return f"{middle} + ({self.value(shape, int32)} & 255)"
        strides = [self.pick(0, 1, 2, 16, 32, 48, 64) for _ in shape]
        strides[self.random.randrange(len(shape))] = 1
        terms = [f"{self.positions(axis, shape)} * {self.number(stride)}" for axis, stride in enumerate(strides)]
        total = " + ".join([middle, *terms])
        return self.pick(total, f"({total})", f"tl.cast({total}, tl.int64)")

    def mask(self, shape):
        """A condition that broadcasts to `shape`."""
        if not shape or self.chance(0.1):
            return f"({self.small_scalar()} {self.pick('<', '>', '!=')} 1)"
        if self.chance(0.2):
            return self.value(shape, int1)
        terms = []
        for axis in self.random.sample(range(len(shape)), self.random.randint(1, min(2, len(shape)))):
            unit = self.pick(1, 4, 16, 16)
            bound = self.number(unit * self.random.randint(0, shape[axis] // unit + 1))
            index = self.positions(axis, shape) if self.chance(0.4) else along(axis, shape)
            comparison = self.pick("<", "<", "<", "<=", ">", ">=", "==", "!=")
            terms.append(f"({index} {comparison} {bound})" if self.chance(0.8) else f"({bound} {comparison} {index})")
        return f"({self.pick(' & ', ' & ', ' | ').join(terms)})"

    def cache_hints(self, modifiers):
        """The last keywords of a load or a store."""
        eviction = f", eviction_policy={self.pick('evict_first', 'evict_last')!r}" if self.chance(0.25) else ""
        return eviction + (f", cache_modifier={self.pick(*modifiers)!r}" if self.chance(0.1) else "")

    def load(self, shape, dtype):
        pointers, hints = f"in_{dtype.name} + {self.input_offsets(shape)}", self.cache_hints(LOAD_MODIFIERS)
        if self.chance(0.5):
            return f"tl.load({pointers}{hints})"
        other = (
            0.0 if dtype in FP8 else self.pick(0, 1) if dtype == int1 else self.pick(0, 0, 3, self.value(shape, dtype))
        )
        return f"tl.load({pointers}, mask={self.mask(shape)}, other={other}{hints})"

    def converted(self, text, source, dtype):
        """`text` as a `dtype`, made small first where it might not fit."""
        if source == dtype:
            return text
        if source in FP8:
            return self.converted(f"tl.cast({text}, tl.float32)", FLOATS[2], dtype)
        if dtype == int1:
            return f"({text} > 1)"
        if source.exact and dtype in INTEGERS:
            return f"tl.cast(tl.cast({text}, tl.int64), {dtype})"
        if dtype.exact and source != int1 and (dtype in FP8 or not source.exact or self.chance(0.3)):
            text = f"{self.converted(text, source, int32)} % 5"
        if dtype in FP8:
            text = f"tl.cast({text}, {self.pick(*FLOATS[:3])})"
        return f"tl.cast({text}, {dtype})"

    def value(self, shape, dtype):
        """An expression of exactly this type, from a variable where one can be made to fit."""

        def broadcasts(variable):
            sizes = zip(reversed(variable.shape), reversed(shape), strict=False)
            return len(variable.shape) <= len(shape) and all(size in (1, wanted) for size, wanted in sizes)

        def reshapes(variable):
            return shape and variable.shape and math.prod(variable.shape) == math.prod(shape)

        source = self.variable(lambda variable: broadcasts(variable) or reshapes(variable))
        if source is None or self.chance(0.2):
            return self.load(shape, dtype) if self.chance(0.8) else self.computed(shape, dtype)
        text = self.converted(source.name, source.dtype, dtype)
        if source.shape == shape:
            return text
        if not broadcasts(source):
            return f"tl.reshape({text}, {shape})"
        for _ in range(len(shape) - len(source.shape)):
            text = f"tl.expand_dims({text}, 0)"
        return f"tl.broadcast_to({text}, {shape})"

    def computed(self, shape, dtype):
        """A value that comes from no memory."""
        text = f"tl.full({shape}, {self.pick(0, 1, 3, self.small_scalar())}, tl.int32)"
        if shape and self.chance(0.7):
            text = f"({text} + {self.positions(self.random.randrange(len(shape)), shape)})"
        return self.converted(text, int32, dtype)

    def elementwise(self, shape, dtype):
        a, b = self.value(shape, dtype), self.value(shape, dtype)
        if dtype in FP8 or self.chance(0.15):
            return f"tl.where({self.mask(shape)}, {a}, {b})"
        if dtype == int1:
            if self.chance(0.4):
                return self.pick(f"{a} & {b}", f"{a} | {b}", f"{a} ^ {b}", f"~{a}")
            compared = self.pick(*NUMBERS)
            comparison = self.pick("<", "<=", ">", ">=", "==", "!=")
            return f"{self.value(shape, compared)} {comparison} {self.value(shape, compared)}"
        forms = [f"{a} + {b}", f"{a} - {b}", f"{a} * {b}", f"{a} * {b} + {a}", f"{a} * 3 + 1", f"-{a}", f"tl.abs({a})"]
        forms += [f"tl.cast(tl.{name}({a}, {b}), {dtype})" for name in ("minimum", "maximum")]
        if dtype in INTEGERS:
            divisor = self.pick(f"({b} | 1)", f"(({b} & 7) + 2)", 3, 4, 16)
            forms += [f"{a} // {divisor}", f"{a} % {divisor}", f"{a} << ({b} & 7)", f"{a} >> ({b} & 7)"]
            forms += [f"tl.umulhi({a}, {b})"] * (dtype == uint32)
            forms += [f"{a} & {b}", f"{a} | {b}", f"{a} ^ {b}", f"~{a}"]
        return self.pick(*forms)
