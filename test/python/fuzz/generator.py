"""Builds a random kernel from a seed, one statement at a time."""

import math
from contextlib import contextmanager
from random import Random

import numpy as np

from . import oracle
from .expressions import MAX_ELEMENTS, NUMBERS, Expressions, Variable, along, linear_index, plain_value
from .oracle import (
    FP8,
    INTEGERS,
    Pointer,
    Tile,
    bfloat16,
    float16,
    float32,
    float64,
    int8,
    int32,
    int64,
    uint32,
    uint64,
)
from .program import HELPERS, INPUT_SIZE, Program, Statement, make_buffer

MAX_OUTPUT_SIZE = 1 << 18


class Statements(Expressions):
    """Each public method gives the statements of one random step, or none if it finds no operand."""

    def __init__(self, random, grid):
        super().__init__(random)
        self.grid = grid
        self.output_size = 16
        self.names = 0
        self.depth = 0

    def _name(self, prefix="v"):
        self.names += 1
        return f"{prefix}{self.names}"

    def _define(self, text, *types):
        variables = [Variable(self._name(), tuple(shape), dtype) for shape, dtype in types]
        self.variables += variables
        names = ", ".join(map(str, variables))
        plainer = ", ".join(plain_value(shape, dtype) for shape, dtype in types)
        return [Statement(f"{names} = {text}", plainer=f"{names} = {plainer}")]

    def _tile(self, dtypes=None):
        """A tile's text, shape and type."""
        source = self.variable(lambda variable: variable.shape)
        shape = source.shape if source and self.chance(0.85) else self.shape(self.pick(1, 2, 2, 3, 4))
        dtype = source.dtype if source and (not dtypes or source.dtype in dtypes) else self.pick(*dtypes or NUMBERS)
        return self.value(shape, dtype), shape, dtype

    def _reserve(self, dtype, size, shared=False, aligned=False):
        """A part of an output that no other statement uses: one for each program, unless `shared`."""
        size = -(-size // 16) * 16
        start = self.output_size + (0 if aligned else self.pick(0, 0, 0, 1, 4))
        self.output_size += size * (1 if shared else self.grid) + 16
        return f"out_{dtype.name} + {start}" + ("" if shared else f" + pid * {size}")

    def new_value(self):
        shape, dtype = self.shape(), self.dtype()
        return self._define(self.load(shape, dtype), (shape, dtype))

    def arithmetic(self):
        source = self.variable()
        shape = source.shape if source and self.chance(0.85) else self.shape()
        dtype = source.dtype if source and self.chance(0.6) else self.dtype()
        return self._define(self.elementwise(shape, dtype), (shape, dtype))

    def rearrange(self):
        text, shape, dtype = self._tile()
        size, axis = math.prod(shape), self.random.randrange(len(shape))
        kind = self.pick("permute", "permute", "reshape", "widen", "widen", "join", "split", "gather", "flip")
        if kind == "permute":
            order = tuple(self.random.sample(range(len(shape)), len(shape)))
            return self._define(f"tl.permute({text}, {order})", ([shape[dim] for dim in order], dtype))
        if kind == "reshape":
            first = 1 << self.random.randrange(size.bit_length())
            second = 1 << self.random.randrange((size // first).bit_length())
            result = self.pick((size,), (first, size // first), (first, second, size // first // second))
            return self._define(f"tl.reshape({text}, {result})", (result, dtype))
        if kind == "widen" and len(shape) < 4:
            axis = self.random.randint(0, len(shape))
            result = (
                *shape[:axis],
                1 << self.random.randrange((MAX_ELEMENTS // size).bit_length() or 1),
                *shape[axis:],
            )
            return self._define(f"tl.broadcast_to(tl.expand_dims({text}, {axis}), {result})", (result, dtype))
        if kind == "join" and len(shape) < 4 and size < MAX_ELEMENTS:
            return self._define(f"tl.join({text}, {self.value(shape, dtype)})", ((*shape, 2), dtype))
        if kind == "split" and shape[-1] > 1:
            half = (*shape[:-1], shape[-1] // 2)
            return self._define(f"tl.split(tl.reshape({text}, {(*half, 2)}))", (half, dtype), (half, dtype))
        if kind == "gather":
            result = (*shape[:axis], self.pick(1, 2, shape[axis], shape[axis]), *shape[axis + 1 :])
            index = f"{self.value(result, int32)} & {shape[axis] - 1}"
            return self._define(f"tl.gather({text}, {index}, {axis})", (result, dtype))
        return self._define(f"tl.flip({text}, {axis})", (shape, dtype)) if dtype in NUMBERS else []

    def reduce(self):
        text, shape, dtype = self._tile(NUMBERS)
        axis, keep = self.random.randrange(len(shape)), self.chance(0.3)
        if dtype in INTEGERS and self.chance(0.2):
            other, result = self.pick(*NUMBERS), shape[:axis] + shape[axis + 1 :]
            call = f"tl.reduce(({text}, {self.value(shape, other)}), {axis}, sum_and_max)"
            return self._define(call, (result, dtype), (result, other))
        name = self.pick("sum", "sum", "max", "min", "argmax", "argmin", "xor_sum" if dtype in INTEGERS else "sum")
        result = (*shape[:axis], *[1] * keep, *shape[axis + 1 :])
        if not keep and self.chance(0.2) and not name.startswith("arg"):
            axis, result = None, ()
        dtype = int32 if name.startswith("arg") else dtype
        return self._define(f"tl.cast(tl.{name}({text}, {axis}, keep_dims={keep}), {dtype})", (result, dtype))

    def scan(self):
        text, shape, dtype = self._tile(NUMBERS)
        axis, reverse = self.random.randrange(len(shape)), self.chance(0.4)
        if dtype in INTEGERS and self.chance(0.5):
            call = f"tl.associative_scan(({text} | 1, {self.value(shape, dtype)}), {axis}, compose, reverse={reverse})"
            return self._define(call, (shape, dtype), (shape, dtype))
        if shape[-1] <= 32 and math.prod(shape) <= 512 and self.chance(0.2):
            return self._define(f"tl.sort({text}, descending={reverse})", (shape, dtype))
        if len(shape) == 1 and self.chance(0.3):
            bins = self.pick(1, 2, 16, 64, 256)
            return self._define(f"tl.histogram({self.value(shape, int32)} & {bins - 1}, {bins})", ((bins,), int32))
        return self._define(f"tl.cast(tl.cumsum({text}, {axis}, reverse={reverse}), {dtype})", (shape, dtype))

    def _dot_types(self):
        operand = self.pick(float16, float16, float16, bfloat16, float32, float32, int8, float64, *FP8)
        total = {int8: int32, float64: float64, float16: self.pick(float32, float32, float16)}.get(operand, float32)
        options = f"out_dtype={total}"
        if operand == float32:
            options += f", input_precision={self.pick('tf32', 'tf32', 'ieee', 'tf32x3', 'bf16x3')!r}"
        return operand, total, options

    def dot(self):
        operand, total, options = self._dot_types()
        left = self.variable(lambda variable: len(variable.shape) in (2, 3) and max(variable.shape) <= 64)
        *batch, m, k = left.shape if left and self.chance(0.6) else [self.pick(2, 8, 16, 16, 32, 32, 64) for _ in "mk"]
        n = self.pick(1, 8, 16, 16, 32) if math.prod([*batch, max(m, k)]) <= 64 else 2
        a, b, c = (*batch, m, k), (*batch, k, n), (*batch, m, n)
        start = self.pick(f"tl.full({c}, 0, {total})", self.value(c, total))
        return self._define(
            f"tl.dot({self.value(a, operand)}, {self.value(b, operand)}, {start}, {options})", (c, total)
        )

    def dot_loop(self, start="pid"):
        """The loop of a matrix product, which is what the pipeliner works on."""
        operand, total, options = self._dot_types()
        m, n, k = self.pick(16, 32, 64, 64, 128), self.pick(16, 32, 64), self.pick(16, 32, 32, 64)
        depth = self.number(self.pick(0, k, 2 * k, 4 * k, 3 * k - 16, 5 * k - 3))
        counter, before, body, operands = self._name("k"), [], [], []
        for shape, axis in (((m, k), 1), ((k, n), 0)):
            transposed = self.chance(0.3)
            shape, axis = (shape[::-1], 1 - axis) if transposed else (shape, axis)
            strides = [self.number(self.pick(64, 64, 80, 67)), self.pick("1", self.argument(1))]
            strides = strides[::-1] if self.chance(0.3) else strides
            name, tile = self._name("p"), self._name("t")
            offsets = " + ".join(f"{along(dim, shape)} * {strides[dim]}" for dim in (0, 1))
            before.append(Statement(f"{name} = in_{operand.name} + {start} * 64 + {offsets}"))
            masks = [f"({along(axis, shape)} < {depth} - {counter})", f"({along(axis, shape)} + {counter} < {depth})"]
            mask = self.pick("", *masks, *[f"{mask} & {self.mask(shape)}" for mask in masks])
            other = 0.0 if operand in FP8 else self.pick(0, 0, 0, 2)
            carried = self.chance(0.6)
            pointers = name if carried else f"{name} + {counter} * {strides[axis]}"
            if self.chance(0.25):
                sizes, starts = [self.number(self.pick(48, 128))] * 2, [f"{start} * 16"] * 2
                sizes[axis], starts[axis] = f"{depth} + 16", counter
                layout = f"[{', '.join(sizes)}], [{self.number(80)}, 1], {list(shape)}"
                before[-1] = Statement(f"{name} = tl.make_tensor_descriptor(in_{operand.name}, {layout})")
                body.append(Statement(f"{tile} = {name}.load([{', '.join(starts)}])"))
                operands.append(f"tl.permute({tile}, (1, 0))" if transposed else tile)
                continue
            body.append(Statement(f"{tile} = tl.load({pointers}{mask and f', mask={mask}, other={other}'})"))
            body += [Statement(f"{name} += {k} * {strides[axis]}")] * carried
            tile = f"-{tile}" if operand not in FP8 and self.chance(0.15) else tile
            operands.append(f"tl.permute({tile}, (1, 0))" if transposed else tile)
        before += self._define(f"tl.full({(m, n)}, 0, {total})", ((m, n), total))
        accumulator = self.variables[-1]
        body.append(Statement(f"{accumulator} = tl.dot({', '.join(operands)}, {accumulator}, {options})"))
        with self._scope(f"tl.cast({counter} // {k}, tl.int32)"):
            body += self.steps(self.pick(0, 0, 0, 2)) + (self.assign() if self.chance(0.2) else [])
        return [*before, Statement(f"for {counter} in tl.range(0, {depth}, {k}{self._loop_options()}):", tuple(body))]

    def loop_over_tiles(self):
        """A persistent kernel: each trip makes one product and stores it."""
        counter = self._name("i")
        trips = self.pick(self.number(self.pick(0, 1, 2, 3)), "3 - pid")
        with self._scope(f"tl.cast({counter}, tl.int32)"):
            body = self.dot_loop(start=f"(pid + {counter})")
            product = self.variables[-1]
        rows, columns = product.shape
        place = self._reserve(product.dtype, 3 * rows * columns, aligned=True)
        if self.chance(0.5):
            layout = f"[{self.number(3 * rows - self.pick(0, 5))}, {columns}], [{columns}, 1], {[rows, columns]}"
            store = f"tl.make_tensor_descriptor({place}, {layout}).store([{counter} * {rows}, 0], {product})"
        else:
            store = f"tl.store({place} + {counter} * {rows * columns} + {linear_index(product.shape)[0]}, {product})"
        return [
            Statement(f"for {counter} in tl.range(0, {trips}, flatten={self.chance(0.8)}):", (*body, Statement(store)))
        ]

    def descriptor_load(self):
        dtype = self.pick(*NUMBERS)
        shape = (self.pick(1, 4, 16, 32), self.pick(16, 32, 64))
        sizes = ", ".join(self.number(self.pick(5, 16, 48, 64)) for _ in shape)
        descriptor = f"tl.make_tensor_descriptor(in_{dtype.name}, [{sizes}], [{self.number(64)}, 1], {list(shape)})"
        starts = f"{self.small_scalar()} * {self.pick(1, 8)}, {self.small_scalar()} * 16"
        return self._define(f"{descriptor}.load([{starts}])", (shape, dtype))

    def store(self, source=None):
        if not (source := source or self.variable()):
            return []
        index, size = linear_index(source.shape, self.order(source.shape), self.pick(0, 0, 0, 1, 16))
        mask = f", mask={self.mask(source.shape)}" if self.chance(0.3) else ""
        return [Statement(f"tl.store({self._reserve(source.dtype, size)} + {index}, {source}{mask})")]

    def round_trip(self):
        """A store, and a load of the same memory in another arrangement, in either order."""
        text, shape, dtype = self._tile()
        place = self._reserve(dtype, math.prod(shape))
        index = linear_index(shape, self.order(shape))[0]
        other = self.pick(index, linear_index(shape, self.order(shape))[0], f"({math.prod(shape) - 1} - {index})")
        store = [Statement(f"tl.store({place} + {index}, {text})")]
        load = self._define(f"tl.load({place} + {other})", (shape, dtype))
        return store + load if self.chance(0.6) else load + store

    def atomic(self):
        source = self.variable()
        shape = source.shape if source else self.shape()
        dtype = self.pick(int32, int32, uint32, int64, uint64, float32, float16, float64)
        name = self.pick("add", "max", "min", "and", "or", "xor") if dtype in INTEGERS else "add"
        value, (index, size) = self.value(shape, dtype), linear_index(shape, self.order(shape))
        sem = self.pick("", "", ", sem='relaxed'", ", sem='acq_rel'")
        if self.chance(0.4):
            return self._define(
                f"tl.atomic_{name}({self._reserve(dtype, size)} + {index}, {value}{sem})", (shape, dtype)
            )
        # Programs and elements collide here, so the old values have no one order.
        index = self.pick(index, f"{index} % 8", f"{index} // 4")
        mask = f", mask={self.mask(shape)}" if self.chance(0.4) else ""
        return [Statement(f"tl.atomic_{name}({self._reserve(dtype, size, shared=True)} + {index}, {value}{mask}{sem})")]

    def check(self):
        text, _, _ = self._tile(INTEGERS)
        return [Statement(f"tl.device_assert(({text} & 5) != 2, 'cannot fail')")]

    def assign(self, targets=None):
        """Gives a variable a new value, which a loop or a branch then carries."""
        if not (target := self.variable(lambda variable: targets is None or variable in targets)):
            return []
        value = (
            self.elementwise(target.shape, target.dtype) if self.chance(0.5) else self.value(target.shape, target.dtype)
        )
        if target.dtype in NUMBERS and self.chance(0.6):
            value = f"{target} {self.pick('+', '+', '-')} ({value})"
        return [Statement(f"{target} = {value}")]

    @contextmanager
    def _scope(self, *counters):
        outer = self.variables, self.counters
        self.variables, self.counters = list(self.variables), [*self.counters, *counters]
        self.depth += 1
        yield
        self.depth -= 1
        self.variables, self.counters = outer

    def _block(self, *counters):
        outer = list(self.variables)
        with self._scope(*counters):
            body = self.steps(self.pick(0, 1, 2, 3)) + self.assign(outer)
            if counters and self.chance(0.2):
                body.append(Statement(f"if {self.mask(())}:", (Statement(self.pick("break", "continue")),)))
            return (*body, *(self.assign(outer) if self.chance(0.5) else []))

    def _loop_options(self):
        return self.pick("", "", f", num_stages={self.pick(1, 2, 3, 4)}", f", loop_unroll_factor={self.pick(2, 3)}")

    def branch(self):
        condition = self.mask(()) if self.chance(0.6) else self.value((), oracle.int1)
        if self.chance(0.05):
            return [Statement(f"if {condition} & (pid == 1):", (Statement("return"),))]
        return [Statement(f"if {condition}:", self._block(), self._block() if self.chance(0.5) else ())]

    def loop(self):
        counter = self._name("i")
        if self.chance(0.25):
            step = Statement(f"{counter} += 1")
            header = f"while {counter} < {self.small_scalar()} + 1:"
            return [Statement(f"{counter} = pid * 0"), Statement(header, (step, *self._block(counter)))]
        start, step = self.pick(0, 0, 1, -3), self.pick(1, 1, 1, 2, -1, -2)
        end = self.pick(self.number(start + step * self.pick(0, 1, 2, 3, 5)), f"{self.small_scalar()} + 2")
        header = f"for {counter} in tl.range({self.number(start)}, {end}, {self.number(step)}{self._loop_options()}):"
        return [Statement(header, self._block(f"tl.cast({counter}, tl.int32)"))]

    def steps(self, count):
        weights = {self.new_value: 3, self.arithmetic: 6, self.rearrange: 6, self.reduce: 4, self.scan: 2}
        weights |= {self.dot: 2, self.store: 1, self.round_trip: 1, self.atomic: 1, self.check: 0.3}
        weights |= {self.descriptor_load: 0.5}
        if self.depth < 2:
            weights |= {self.branch: 2, self.loop: 2, self.dot_loop: 1}
        if self.depth == 0:
            weights |= {self.loop_over_tiles: 1}
        chosen = self.random.choices(list(weights), list(weights.values()), k=count)
        return [statement for step in chosen for statement in step()]


class Rehearsal(dict):
    """One program's variables in NumPy, so that a step with no one answer can be dropped as it is made."""

    def __init__(self, pid, scalars, buffers, seed):
        super().__init__(pid=Tile(pid, int32))
        self.scalars, self.buffers, self.seed = scalars, buffers, seed

    def __missing__(self, name):
        if name in self.scalars:
            return Tile(self.scalars[name], int32)
        if not name.startswith(("in_", "out_")):
            raise KeyError(name)
        if name not in self.buffers:
            self.buffers[name] = make_buffer(name, INPUT_SIZE if name.startswith("in") else MAX_OUTPUT_SIZE, self.seed)
        return Pointer(self.buffers[name])


def generate(seed):
    """The program of this seed, and its answer."""
    random = Random(seed)
    while True:
        program = _attempt(seed, random)
        try:
            return program, program.evaluate()
        except oracle.Unspecified:
            continue


def _attempt(seed, random):
    grid = random.choice([1, 2, 3])
    builder, buffers, statements = Statements(random, grid), {}, []
    rehearsals = [Rehearsal(pid, builder.scalars, buffers, seed) for pid in range(grid)]
    scope = {"tl": oracle}
    exec("\n".join(HELPERS.values()), scope)

    def keep(step):
        variables, output_size, saved = list(builder.variables), builder.output_size, list(map(dict, rehearsals))
        made = step()
        text = "\n".join(line for statement in made for line in statement.lines())
        try:
            code = compile(text.replace("return", "pass"), "<step>", "exec")
            for rehearsal in rehearsals:
                with np.errstate(over="ignore"):
                    exec(code, scope, rehearsal)
            statements.extend(made)
        except oracle.Unspecified:
            builder.variables, builder.output_size = variables, output_size
            for rehearsal, values in zip(rehearsals, saved, strict=True):
                rehearsal.update(values)

    keep(builder.new_value)
    for _ in range(random.randint(1, 9)):
        keep(lambda: builder.steps(1))
    for variable in builder.variables[-6:]:
        keep(lambda variable=variable: builder.store(variable))
    options = {"num_warps": random.choice([1, 2, 4, 4, 8, 16]), "num_stages": random.choice([1, 2, 3, 4])}
    if any("device_assert" in line for statement in statements for line in statement.lines()):
        options |= {"debug": True, "sanitize_overflow": False}
    return Program(seed, tuple(statements), builder.scalars, builder.output_size, grid, options)
