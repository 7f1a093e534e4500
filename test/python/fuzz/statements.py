"""The statements of a random kernel that every kind of kernel has: arithmetic, shapes, memory and control flow."""

import math
from contextlib import contextmanager

from . import oracle
from .expressions import NUMBERS, STORE_MODIFIERS, Expressions, Variable, linear_index, plain_value
from .oracle import INTEGERS, bfloat16, float16, float32, float64, int32, int64, uint32, uint64
from .program import INPUT_SIZE, Statement


def divisors(number):
    return [each for each in range(1, number + 1) if number % each == 0]


class Statements(Expressions):
    """Each public method gives the statements of one random step, or none if it finds no operand."""

    grids = (1, 2, 3)
    fuses = True

    def __init__(self, random):
        super().__init__(random)
        self.grid = self.pick(*self.grids)
        self.output_size = 16
        self.names = 0
        self.depth = 0
        #: The most elements that any variable has had.
        self.largest = 1

    def weights(self):
        """The steps that may come next, and how likely each is."""
        weights = {self.new_value: 3, self.arithmetic: 6, self.rearrange: 6, self.reduce: 4, self.scan: 2}
        weights |= {self.store: 1, self.round_trip: 1, self.atomic: 1, self.check: 0.3, self.per_element: 0.5}
        weights |= {self.early_return: 1}
        if self.depth < 2:
            weights |= {self.branch: 2, self.loop: 2, self.walk: 1, self.recurrence: 0.7}
        return weights

    def first_steps(self):
        return [self.new_value, *[lambda: self.steps(1)] * self.random.randint(1, 9)]

    def launch_options(self):
        # `ptxas` takes minutes over hundreds of values in each thread.
        num_warps = max(
            self.pick(1, 1, 2, 2, *[4] * 6, *[8] * 3, 16, 32), min(8, 1 << (self.largest // 4096).bit_length())
        )
        return {"num_warps": num_warps, "num_stages": self.pick(1, 2, 2, 3, 3, 4, 5)}

    def steps(self, count):
        weights = self.weights()
        chosen = self.random.choices(list(weights), list(weights.values()), k=count)
        return [statement for step in chosen for statement in step()]

    def _name(self, prefix="v"):
        self.names += 1
        return f"{prefix}{self.names}"

    def _define(self, text, *types):
        variables = [Variable(self._name(), tuple(shape), dtype) for shape, dtype in types]
        self.variables += variables
        self.largest = max(self.largest, *(math.prod(variable.shape) for variable in variables))
        names = ", ".join(map(str, variables))
        plainer = ", ".join(plain_value(shape, dtype) for shape, dtype in types)
        return [Statement(f"{names} = {text}", plainer=f"{names} = {plainer}")]

    def _bind(self, statements, text):
        name = self._name("t")
        statements.append(Statement(f"{name} = {text}"))
        return name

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

    def per_element(self):
        """A function that branches differently in each thread, or assembly that takes several elements at once."""
        text, shape, _ = self._tile([int32])
        if self.chance(0.5):
            return self._define(f"tl.map_elementwise(halve_while_even, {text})", (shape, int32))
        dtype, pack = self.pick((oracle.int8, 4), (oracle.uint16, 2), (int32, 1))
        operands = f"[{self.value(shape, dtype)}, {self.value(shape, dtype)}]"
        call = f"tl.inline_asm_elementwise('xor.b32 $0, $1, $2;', '=r,r,r', {operands}, {dtype}, True, {pack})"
        return self._define(call, (shape, dtype))

    def rearrange(self):
        text, shape, dtype = self._tile()
        size, axis = math.prod(shape), self.random.randrange(len(shape))
        kind = self.pick("permute", "permute", "reshape", "widen", "widen", "join", "split", "gather", "flip")
        if kind == "permute":
            order = tuple(self.random.sample(range(len(shape)), len(shape)))
            return self._define(f"tl.permute({text}, {order})", ([shape[dim] for dim in order], dtype))
        if kind == "reshape":
            first = self.pick(*divisors(size))
            second = self.pick(*divisors(size // first))
            result = self.pick((size,), (first, size // first), (first, second, size // first // second))
            return self._define(f"tl.reshape({text}, {result})", (result, dtype))
        if kind == "widen" and len(shape) < 4:
            axis = self.random.randint(0, len(shape))
            result = (
                *shape[:axis],
                self.size(1 << self.random.randrange((self.max_elements // size).bit_length() or 1)),
                *shape[axis:],
            )
            return self._define(f"tl.broadcast_to(tl.expand_dims({text}, {axis}), {result})", (result, dtype))
        if kind == "join" and len(shape) < 4 and size < self.max_elements:
            return self._define(f"tl.join({text}, {self.value(shape, dtype)})", ((*shape, 2), dtype))
        if kind == "split" and shape[-1] % 2 == 0:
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
            bins = self.size(1, 2, 16, 64, 256)
            return self._define(f"tl.histogram({self.value(shape, int32)} & {bins - 1}, {bins})", ((bins,), int32))
        return self._define(f"tl.cast(tl.cumsum({text}, {axis}, reverse={reverse}), {dtype})", (shape, dtype))

    def store(self, source=None):
        if not (source := source or self.variable()):
            return []
        index, size = linear_index(source.shape, self.order(source.shape), self.pick(0, 0, 0, 1, 16))
        mask = f", mask={self.mask(source.shape)}" if self.chance(0.3) else ""
        keywords = mask + self.cache_hints(STORE_MODIFIERS)
        return [Statement(f"tl.store({self._reserve(source.dtype, size)} + {index}, {source}{keywords})")]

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
        dtype = self.pick(int32, int32, uint32, int64, uint64, float32, float16, bfloat16, float64)
        name = self.pick("add", "max", "min", "and", "or", "xor") if dtype in INTEGERS else "add"
        value, (index, size) = self.value(shape, dtype), linear_index(shape, self.order(shape))
        sem = self.pick("", "", ", sem='relaxed'", ", sem='acq_rel'")
        if self.chance(0.4):
            if dtype in INTEGERS and self.chance(0.4):
                name, value = self.pick(("xchg", value), ("cas", f"{self.value(shape, dtype)} & 1, {value}"))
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
        return self.pick(
            "", "", ", num_stages=3", f", num_stages={self.pick(1, 2, 3, 4)}", f", loop_unroll_factor={self.pick(2, 3)}"
        )

    def _condition(self):
        return self.mask(()) if self.chance(0.6) else self.value((), oracle.int1)

    def early_return(self):
        condition = self.pick(self._condition(), f"{self._condition()} & (pid == 1)", f"pid >= {self.argument(2)}")
        return [Statement(f"if {condition}:", (*(self.store() if self.chance(0.5) else []), Statement("return")))]

    def branch(self):
        return [Statement(f"if {self._condition()}:", self._block(), self._block() if self.chance(0.5) else ())]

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

    def _repeat(self, counter, body):
        """Up to three trips of `body`, in any kind of loop."""
        trips = self.pick(self.number(self.pick(0, 1, 2, 3, 3)), "3 - pid")
        if self.chance(0.25):
            loop = Statement(f"while {counter} < {trips}:", (*body, Statement(f"{counter} += 1")))
            return [Statement(f"{counter} = pid * 0"), loop]
        return [Statement(f"for {counter} in tl.range(0, {trips}{self._loop_options()}):", tuple(body))]

    def walk(self):
        """A loop that carries its offsets or pointers, so that the analysis has to find what stays true of them."""
        shape, dtype = self.shape(), self.pick(*NUMBERS)
        place, counter, base = self._name("p"), self._name("i"), f"in_{dtype.name}"
        is_pointer = self.chance(0.6)
        offsets = self.pick(self.input_offsets(shape), f"{INPUT_SIZE // 2} + {linear_index(shape)[0]}")
        offsets = f"tl.cast({offsets}, {self.pick(int32, int64)})"
        before = [Statement(f"{place} = {base} + {offsets}" if is_pointer else f"{place} = {offsets}")]
        before += self._define(f"tl.full({shape}, 0, {dtype})", (shape, dtype))
        total, pointers = self.variables[-1], place if is_pointer else f"{base} + {place}"
        with self._scope(f"tl.cast({counter}, tl.int32)"):
            mask = self.pick("", f", mask={self.mask(shape)}, other={self.pick(0, 1)}")
            body = [Statement(f"{total} += tl.load({pointers}{mask})")]
            for _ in range(self.pick(1, 1, 2)):
                amount = self.pick(self.number(self.pick(1, 1, 2, 4, 16, 64, -16)), f"{self.small_scalar()} * 8")
                if shape and self.chance(0.3):
                    amount = self.positions(self.random.randrange(len(shape)), shape)
                step = Statement(f"{place} += {amount}")
                chosen = Statement(f"{place} = tl.where({self.mask(shape)}, {place} + {amount}, {place})")
                step = self.pick(step, step, chosen, Statement(f"if {self.mask(())}:", (step,)))
                body.insert(self.pick(0, 1, 1), step)
        after = self._define(f"tl.load({pointers})", (shape, dtype))
        return before + self._repeat(counter, body) + after

    def recurrence(self):
        """Each trip stores a block, and loads one that overlaps the blocks of other trips, or updates a window."""
        shape, dtype, counter = self.shape(), self.pick(*INTEGERS, float32), self._name("i")
        size, tile = math.prod(shape), self._name("t")
        place, index = self._reserve(dtype, 5 * size), linear_index(shape, self.order(shape))[0]
        if self.chance(0.3):
            window = f"{place} + {counter} * {self.number(self.pick(1, 16, size // 2))} % {size + 1} + {index}"
            return self._repeat(counter, [Statement(f"tl.store({window}, tl.load({window}) + 1)")])
        place += f" + {counter} * {size}"
        other = self.pick(index, index, linear_index(shape, self.order(shape))[0], f"({size - 1} - {index})")
        shift = self.number(self.pick(0, size, size, 2 * size, size // 2, size - 1, size + 1))
        body = [Statement(f"{tile} = tl.load({place} + {shift} + {other})")]
        if shape and self.chance(0.3):
            body.append(Statement(f"{tile} = tl.flip({tile}, {self.random.randrange(len(shape))})"))
        store = Statement(f"tl.store({place} + {size} + {index}, {tile} + 1{self.pick('', f', {self.mask(shape)}')})")
        return self._repeat(counter, [*body, store])
