"""Statements whose accesses overlap, so that their result rests on the order that the language promises."""

import math

from .expressions import linear_index
from .oracle import INTEGERS, float16, float32, int32, int64, uint32
from .program import Statement
from .statements import Statements


class Orders(Statements):
    def weights(self):
        weights = super().weights() | {self.overlapping_accesses: 3}
        return weights | ({self.descriptor_passes: 0.5} if self.depth < 2 else {})

    def _places(self, shape, room):
        """A different offset below `room` for each element."""
        size, index = math.prod(shape), linear_index(shape, self.order(shape))[0]
        index = self.pick(index, index, f"({size - 1} - {index})")
        return f"{self.number(self.pick(0, 0, room - size, self.random.randint(0, room - size)))} + {index}"

    def overlapping_accesses(self):
        """Loads, stores and atomics on one part of an output.

        Stores of one shape are ordered only through one tile of pointers. Two atomics have no order, so all are of one
        kind, and only a lone one gives its old values.
        """
        dtype = self.pick(int32, int32, int32, uint32, int64, float32, float16)
        update = self.pick("add", "add", "max", "min", "and", "or", "xor") if dtype in INTEGERS else "add"
        shapes = [self.shape(self.pick(0, 1, 1, 1, 2, 2)) for _ in range(self.pick(1, 2, 2, 3))]
        # Whether an axis of size 1 makes a shape another one is not promised.
        shapes = list({tuple(size for size in shape if size > 1): shape for shape in shapes}.values())
        room = max(map(math.prod, shapes))
        place, before, body, tiles = self._reserve(dtype, room), [], [], {}
        kinds = self.random.choices(["load", "store", "store", "atomic", "atomic"], k=self.pick(2, 2, 3, 4))
        repeats = self.depth < 2 and self.chance(0.3)
        for kind in kinds:
            shape = self.pick(*shapes)
            if shape not in tiles:
                tiles[shape] = self._bind(before, f"{place} + {self._places(shape, room)}")
            pointers = tiles[shape]
            if kind != "store" and self.chance(0.5):
                pointers = f"{place} + {self._places(shape, room)}"
            value, mask = self.value(shape, dtype), self.pick("", "", f", mask={self.mask(shape)}")
            if kind == "store":
                body.append(Statement(f"tl.store({pointers}, {value}{mask})"))
                continue
            sem = self.pick("", "", ", sem='relaxed'", ", sem='acq_rel'")
            if kind == "load":
                result = f"tl.load({pointers})"
            elif kinds.count("atomic") == 1 and not repeats and self.chance(0.4):
                result = f"tl.atomic_{update}({pointers}, {value}{sem})"
            else:
                scattered = f"{place} + (tl.load(in_int32 + {linear_index(shape)[0]}) & {min(room, 64) - 1})"
                pointers = self.pick(pointers, pointers, scattered)
                body.append(Statement(f"tl.atomic_{update}({pointers}, {value}{mask}{sem})"))
                continue
            before += self._define(f"tl.full({shape}, 0, {dtype})", (shape, dtype))
            body.append(Statement(f"{self.variables[-1]} += {result}"))
        return before + (self._repeat(self._name("i"), body) if repeats else body)

    def descriptor_passes(self):
        """Each pass stores the same blocks through one descriptor again, and pointers may read them afterwards."""
        dtype, rows, columns = self.pick(int32, float32, float16), self.size(8, 16, 32), self.pick(16, 32, 64)
        place, before = self._reserve(dtype, 3 * rows * columns, aligned=True), []
        layout = f"[{3 * rows}, {columns}], [{columns}, 1], {[rows, columns]}"
        blocks = self._bind(before, f"tl.make_tensor_descriptor({place}, {layout})")
        outer, inner, shape = self._name("i"), self._name("i"), (rows, columns)
        value = f"{self.value(shape, dtype)} + tl.cast({outer}, {dtype})"
        body = self._repeat(inner, [Statement(f"{blocks}.store([{inner} * {rows}, 0], {value})")])
        if self.chance(0.3):
            body = [Statement(f"{blocks}.store([0, 0], {each})") for each in (self.value(shape, dtype), value)]
        read = f"tl.load({place} + {linear_index(shape, self.order(shape))[0]})"
        return before + self._repeat(outer, body) + (self._define(read, (shape, dtype)) if self.chance(0.3) else [])
