"""Statements with dots and descriptors, in the loops that the pipeliner works on."""

import math
from dataclasses import dataclass, field

from .expressions import LOAD_MODIFIERS, along, linear_index
from .oracle import FP8, bfloat16, float16, float32, float64, int8, int32, int64
from .program import Statement
from .statements import Statements


@dataclass
class Loop:
    """A loop over `depth` positions, `step` at a time, while it is being written."""

    counter: str
    depth: str
    step: int
    #: A small scalar that tells this product from others.
    start: str
    before: list[Statement] = field(default_factory=list)
    body: list[Statement] = field(default_factory=list)


class Products(Statements):
    def weights(self):
        weights = super().weights() | {self.dot: 2, self.descriptor_load: 0.5, self.large_dot: 0.7}
        if self.depth < 2:
            weights |= {self.dot_loop: 1.2, self.attention_loop: 0.6, self.descriptor_copy: 1}
        if self.depth == 0:
            weights |= {self.loop_over_tiles: 1}
        return weights

    def _rows(self):
        return self.size(16, 32, 64, 64, 128)

    def _dot_types(self):
        operand = self.pick(float16, float16, float16, bfloat16, float32, float32, int8, float64, *FP8)
        total = {int8: int32, float64: float64, float16: self.pick(float32, float32, float16)}.get(operand, float32)
        options = f"out_dtype={total}"
        if operand == float32:
            options += f", input_precision={self.pick('tf32', 'tf32', 'tf32', 'ieee', 'tf32x3', 'bf16x3')!r}"
        return operand, total, options

    def dot(self):
        operand, total, options = self._dot_types()
        left = self.variable(lambda variable: len(variable.shape) in (2, 3) and max(variable.shape) <= 64)
        *batch, m, k = left.shape if left and self.chance(0.6) else [self.size(2, 8, 16, 16, 32, 32, 64) for _ in "mk"]
        n = self.size(1, 8, 16, 16, 32) if math.prod([*batch, max(m, k)]) <= 64 else 2
        a, b, c = (*batch, m, k), (*batch, k, n), (*batch, m, n)
        start = self.pick(f"tl.full({c}, 0, {total})", self.value(c, total))
        return self._define(
            f"tl.dot({self.value(a, operand)}, {self.value(b, operand)}, {start}, {options})", (c, total)
        )

    def large_dot(self):
        """One that is large enough for a group of warps, outside any pipeline."""
        operand, total, options = self._dot_types()
        m, n, k = self.size(64, 64, 128, 256), self.size(8, 16, 32, 64, 128), self.size(8, 16, 32, 64, 128)
        if m * n * k > (1 << 19 if operand in (float16, bfloat16, int8) else 1 << 17):
            return []
        start = self.pick(f"tl.full({(m, n)}, 0, {total})", self.value((m, n), total))
        a, b = (
            f"tl.permute({self.value(shape[::-1], operand)}, (1, 0))"
            if self.chance(0.3)
            else self.value(shape, operand)
            for shape in ((m, k), (k, n))
        )
        return self._define(f"tl.dot({a}, {b}, {start}, {options})", ((m, n), total))

    def _descriptor(self, dtype, sizes, strides, block):
        """A descriptor of an input that the host or the kernel makes."""
        if self.chance(0.4):
            name = f"d{len(self.descriptors)}"
            self.descriptors[name] = (f"in_{dtype.name}", sizes, [*strides, 1], list(block))
            return name
        return self._made_descriptor(f"in_{dtype.name}", sizes, strides, block)

    def _made_descriptor(self, base, sizes, strides, block):
        sizes, strides = ", ".join(map(self.number, sizes)), ", ".join([*map(self.number, strides), "1"])
        return f"tl.make_tensor_descriptor({base}, [{sizes}], [{strides}], {list(block)})"

    def descriptor_load(self):
        dtype, shape = self.dtype(), (self.size(1, 4, 16, 32), max(16, self.size(16, 32, 64)))
        descriptor = self._descriptor(dtype, [self.pick(5, 16, 48, 64) for _ in shape], [64], shape)
        starts = f"{self.small_scalar()} * {self.pick(1, 8)}, {self.small_scalar()} * 16"
        return self._define(f"{descriptor}.load([{starts}])", (shape, dtype))

    def descriptor_copy(self):
        """A loop that moves blocks of any rank and size from one descriptor to another."""
        dtype, block = self.dtype(), list(self.shape(self.pick(1, 2, 2, 2, 3, 4)))
        block[-1] += -block[-1] % (128 // max(8, dtype.bits))
        if math.prod(block) > 4096:
            return []
        axis, counter = self.random.randrange(len(block)), self._name("i")
        room = [3 * size if dim == axis else size for dim, size in enumerate(block)]
        sizes = [max(1, size - self.pick(0, 0, 1, 3)) for size in room]
        strides = [math.prod(room[dim + 1 :]) for dim in range(len(block) - 1)]
        starts = ["0"] * len(block)
        starts[axis] = f"{counter} * {block[axis]}"
        place, before, body = self._reserve(dtype, math.prod(room), aligned=True), [], []
        source = self._bind(before, self._descriptor(dtype, sizes, strides, block))
        destination = self._bind(before, self._made_descriptor(place, sizes, strides, block))
        shifted = [f"{starts[0]} + {self.pick(0, 0, -1, 1) * (1 if strides else block[0])}", *starts[1:]]
        tile = self._bind(body, f"{source}.load([{', '.join(shifted)}])")
        tile = self.pick(tile, f"tl.where({self.mask(block)}, {tile}, {self.value(tuple(block), dtype)})")
        write = "atomic_add" if dtype in (float16, float32, int32) and self.chance(0.3) else "store"
        return before + self._repeat(
            counter, [*body, Statement(f"{destination}.{write}([{', '.join(starts)}], {tile})")]
        )

    # Each of these gives one trip's tile of a factor, whose `axis` the loop runs along.

    def _through_descriptor(self, loop, dtype, shape, axis):
        if shape[1] < 16:
            return self._through_pointers(loop, dtype, shape, axis)
        name, sizes, starts = self._name("p"), [self.pick(48, 128)] * 2, [f"{loop.start} * 16"] * 2
        sizes[axis], starts[axis] = self.pick(40, 128, 300), loop.counter
        loop.before.append(Statement(f"{name} = {self._descriptor(dtype, sizes, [80], shape)}"))
        return f"{name}.load([{', '.join(starts)}])"

    def _through_block_pointer(self, loop, dtype, shape, axis):
        name, sizes, steps = self._name("p"), [self.number(self.pick(48, 128))] * 2, [0, 0]
        starts = [f"{loop.start} * 16"] * 2
        sizes[axis], starts[axis], steps[axis] = loop.depth, "0", loop.step
        layout = f"[{', '.join(sizes)}], [{self.number(self.pick(64, 67))}, 1], [{', '.join(starts)}], {shape}, (1, 0)"
        loop.before.append(Statement(f"{name} = tl.make_block_ptr(in_{dtype.name}, {layout})"))
        tile = self._bind(loop.body, f"tl.load({name}, boundary_check=(0, 1), padding_option='zero')")
        loop.body.append(Statement(f"{name} = tl.advance({name}, {steps})"))
        return tile

    def _across(self, loop, size):
        """The positions along the axis that the loop does not run along."""
        positions = f"({loop.start} * {size} + tl.arange(0, {size}))"
        wrapped = f"({positions} % {self.number(self.pick(48, 64, 100))})"
        hinted = f"tl.max_contiguous(tl.multiple_of({positions} % {self.number(2 * size)}, {size}), {size})"
        shifted = f"((pid * {self.argument(self.pick(-16, -48, 16))} + {positions}) % {self.number(64)} + 64)"
        listed = f"(tl.load(in_int32 + {positions}) & 63)"
        return self.pick(*[f"tl.arange(0, {size})"] * 4, wrapped, hinted, shifted, listed)

    def _through_pointers(self, loop, dtype, shape, axis):
        strides = [self.number(self.pick(64, 64, 64, 80, 67)), self.pick("1", self.argument(1))]
        strides = strides[::-1] if self.chance(0.3) else strides
        spread = ("[:, None]", "[None, :]")
        across = f"tl.cast({self._across(loop, shape[1 - axis])}, {self.pick(int32, int32, int64)})"
        first = f"in_{dtype.name} + {loop.start} * 64 + {across}{spread[1 - axis]} * {strides[1 - axis]}"
        inner, counter = along(axis, shape), loop.counter
        masks = [f"({inner} < {loop.depth} - {counter})", f"({inner} + {counter} < {loop.depth})"]
        mask = self.pick("", *masks, *[f"{mask} & {self.mask(shape)}" for mask in masks])
        mask = mask and f", mask={mask}, other={0.0 if dtype in FP8 else self.pick(0, 0, 0, 2)}"
        mask += self.cache_hints(LOAD_MODIFIERS)
        if self.chance(0.2):
            # A table says where each trip's block lies, or each of its rows.
            page = f"(tl.load(in_int32 + {counter} // {loop.step}) & 7) * 16 + {inner}"
            rows = f"(tl.load(in_int32 + {counter} + tl.arange(0, {shape[axis]})) & 127){spread[axis]}"
            return f"tl.load({first} + ({self.pick(page, rows)}) * {strides[axis]}{mask})"
        return self._load_each_trip(loop, f"{first} + {inner} * {strides[axis]}", strides[axis], mask, 0.4)

    def _load_each_trip(self, loop, pointers, stride, mask, chance_of_counter):
        """The pointers are computed from the loop's counter, or else carried."""
        name = self._bind(loop.before, pointers)
        if self.chance(chance_of_counter):
            return f"tl.load({name} + {loop.counter} * {stride}{mask})"
        tile = self._bind(loop.body, f"tl.load({name}{mask})")
        loop.body.append(Statement(f"{name} += {loop.step} * {stride}"))
        return tile

    def _dequantised(self, loop, dtype, shape, axis):
        shift = f"tl.cast({along(axis, shape)} % 2 * 4, tl.int8)"
        tile = f"(({self._through_pointers(loop, int8, shape, axis)} >> {shift}) & 3)"
        zero_point = f"tl.load(in_float16 + {loop.counter} + {along(1 - axis, shape)})"
        return tile if dtype == int8 else f"tl.cast(tl.cast({tile}, tl.float16) - {zero_point}, {dtype})"

    def _invariant(self, loop, dtype, shape, axis):
        return self._bind(loop.before, f"tl.load(in_{dtype.name} + {linear_index(shape, self.order(shape))[0]})")

    def _factor(self, loop, dtype, shape, axis, source=None):
        sources = [self._through_descriptor, self._through_block_pointer, self._dequantised, self._invariant]
        source = source or self.pick(*sources, self._through_descriptor, *[self._through_pointers] * 6)
        if self.chance(0.3):
            tile = f"tl.permute({self._bind(loop.body, source(loop, dtype, shape[::-1], 1 - axis))}, (1, 0))"
        else:
            tile = self._bind(loop.body, source(loop, dtype, shape, axis))
        return f"(-{tile})" if dtype not in FP8 and self.chance(0.1) else tile

    def _open(self, step, start):
        depth = self.number(self.pick(0, step, 2 * step, 4 * step, 3 * step - 16, 5 * step - 3))
        depth = f"(pid + 1) * {step}" if self.chance(0.15) else depth
        return Loop(self._name("k"), depth, step, start)

    def _accumulator(self, loop, shape, dtype, value=0):
        loop.before += self._define(f"tl.full({shape}, {value}, {dtype})", (shape, dtype))
        return self.variables[-1]

    def _close(self, loop):
        with self._scope(f"tl.cast({loop.counter} // {loop.step}, tl.int32)"):
            loop.body += self.steps(self.pick(0, 0, 0, 0, 2)) + (self.assign() if self.chance(0.15) else [])
        header = f"for {loop.counter} in tl.range(0, {loop.depth}, {loop.step}{self._loop_options()}):"
        return [*loop.before, Statement(header, tuple(loop.body))]

    def dot_loop(self, start="pid"):
        """The loop of a matrix product. A second product may share its first factor."""
        operand, total, options = self._dot_types()
        m, n, k = self._rows(), self.size(8, 16, 32, 64), self.size(16, 32, 32, 64)
        n = self.size(128, 256) if m >= 64 and operand in (float16, bfloat16, int8) and self.chance(0.1) else n
        loop = self._open(k, start)
        a = self._factor(loop, operand, (m, k), 1)
        for _ in range(self.pick(1, 1, 1, 1, 2)):
            b, product = self._factor(loop, operand, (k, n), 0), self._accumulator(loop, (m, n), total)
            step = Statement(f"{product} = tl.dot({a}, {b}, {product}, {options})")
            added = Statement(f"{product} += tl.dot({a}, {b}, tl.full({(m, n)}, 0, {total}), {options}) * 2")
            sometimes = Statement(f"if {loop.counter} != {k}:", (step,))
            loop.body.append(self.pick(*[step] * 6, added, sometimes))
        return self._close(loop)

    def attention_loop(self):
        """Two dots in a chain, with running row statistics between them."""
        operand = self.pick(float16, float16, bfloat16, float32)
        m, n, d = self._rows(), self.size(16, 32, 64), self.size(16, 32, 64)
        loop, zeros = self._open(n, "pid"), f"tl.full({(m, n)}, 0, tl.float32)"
        queries = self._factor(loop, operand, (m, d), 1, self._invariant)
        keys, values = self._factor(loop, operand, (d, n), 1), self._factor(loop, operand, (n, d), 0)
        peak, total = self._accumulator(loop, (m,), float32, -9), self._accumulator(loop, (m,), float32)
        product = self._accumulator(loop, (m, d), float32)
        scores = f"tl.dot({queries}, {keys}, {zeros})"
        if self.chance(0.4):
            scores = f"tl.where({along(0, (m, n))} >= {loop.counter} + {along(1, (m, n))}, {scores}, -9)"
        scores = self._bind(loop.body, scores)
        higher = self._bind(loop.body, f"tl.maximum({peak}, tl.max({scores}, 1, False))")
        weights = self._bind(loop.body, f"tl.maximum({scores} - {higher}[:, None] + 3, -1)")
        scale = self._bind(loop.body, f"1 - 2 * tl.cast({higher} > {peak}, tl.float32)")
        rescaled = self.pick(f"{product} * {scale}[:, None]", f"{product} * {scale}[:, None]", product)
        lines = [f"{total} = {total} * {scale} + tl.sum({weights}, 1, False)", f"{peak} = {higher}"]
        lines.insert(self.pick(0, 1, 2), f"{product} = tl.dot(tl.cast({weights}, {operand}), {values}, {rescaled})")
        if self.chance(0.25):
            # As in the backward pass, which multiplies by the transposed weights.
            gradient = self._accumulator(loop, (n, d), float32)
            lines.append(
                f"{gradient} = tl.dot(tl.permute(tl.cast({weights}, {operand}), (1, 0)), {queries}, {gradient})"
            )
        loop.body += map(Statement, lines)
        return self._close(loop)

    def loop_over_tiles(self):
        """A persistent kernel: each trip makes one product and stores it."""
        counter = self._name("i")
        trips = self.pick(self.number(self.pick(0, 1, 2, 3)), "3 - pid")
        with self._scope(f"tl.cast({counter}, tl.int32)"):
            body = self.dot_loop(start=f"(pid + {counter})")
            product = self.variables[-1]
        rows, columns = product.shape
        place = self._reserve(product.dtype, 3 * rows * columns, aligned=True)
        if self.chance(0.5) and columns % 8 == 0:
            layout = f"[{self.number(3 * rows - self.pick(0, 5))}, {columns}], [{columns}, 1], {[rows, columns]}"
            write = "atomic_add" if product.dtype in (float32, int32) and self.chance(0.3) else "store"
            store = f"tl.make_tensor_descriptor({place}, {layout}).{write}([{counter} * {rows}, 0], {product})"
        else:
            store = f"tl.store({place} + {counter} * {rows * columns} + {linear_index(product.shape)[0]}, {product})"
        return [
            Statement(f"for {counter} in tl.range(0, {trips}, flatten={self.chance(0.8)}):", (*body, Statement(store)))
        ]
