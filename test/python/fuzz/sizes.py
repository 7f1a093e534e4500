"""Kernels whose tiles have any size, with slices and the other operations that make such tiles."""

import math

from .expressions import NUMBERS
from .generator import Builder
from .oracle import int32


def resized(shape, axis, size):
    return (*shape[:axis], size, *shape[axis + 1 :])


class Sizes(Builder):
    def size(self, *powers):
        power = self.pick(*powers)
        unit = max(1, power // self.pick(4, 8, power, power))
        return power if self.chance(0.3) else self.random.randrange(power // 2 + unit, power + 1, unit)

    def weights(self):
        return super().weights() | {self.slice: 6, self.cat: 2, self.ranks: 1, self.dot_with_vector: 0.5}

    def launch_options(self):
        return super().launch_options() | ({"wide_offsets": True} if self.chance(0.2) else {})

    def _subscript(self, size):
        """An index along an axis of this size, and the sizes that it leaves."""
        if self.chance(0.25):
            position = f"({self.small_scalar()} + {self.random.randrange(-size, size)}) % {size}"
            return self.pick(position, str(self.random.randrange(-size, size))), ()
        while True:
            bounds = [self.pick(None, size // 2, size // 4, self.random.randint(-size - 1, size + 1)) for _ in "ab"]
            bounds.append(self.pick(None, None, None, None, 2, 2, 3, 4, 6, -1, -2))
            if count := len(range(size)[slice(*bounds)]):
                return ":".join("" if bound is None else str(bound) for bound in bounds), (count,)

    def slice(self):
        text, shape, dtype = self._tile()
        indices, sizes = zip(
            *(self._subscript(size) if self.chance(0.7) else (":", (size,)) for size in shape), strict=True
        )
        return self._define(f"{text}[{', '.join(indices)}]", (sum(sizes, ()), dtype))

    def cat(self):
        text, shape, dtype = self._tile()
        axis = self.random.randrange(len(shape))
        more = self.pick(shape[axis], max(1, shape[axis] // 2), self.random.randint(1, shape[axis]))
        pair = ", ".join(self.random.sample([text, self.value(resized(shape, axis, more), dtype)], 2))
        result = resized(shape, axis, shape[axis] + more)
        return self._define(f"tl.cat({pair}, dim={axis})", (result, dtype)) if math.prod(result) <= 4096 else []

    def ranks(self):
        text, shape, dtype = self._tile(NUMBERS)
        axis = self.random.randrange(len(shape))
        if shape[axis] > 64 or math.prod(shape) > 512:
            return []
        k, how = self.random.randint(1, shape[axis]), f"dim={axis}, descending={self.chance(0.5)}"
        top, result = f"tl.topk({text}, {k}, {how}", resized(shape, axis, k)
        if self.chance(0.3):
            return self._define(f"tl.argsort({text}, {how})", (shape, int32))
        if self.chance(0.5) and dtype.bits >= 32:
            return self._define(f"{top}, return_indices=True)", (result, dtype), (result, int32))
        return self._define(f"tl.cast({top}), {dtype})", (result, dtype))

    def dot_with_vector(self):
        (operand, total, options), depth, other = self._dot_types(), self.size(4, 16, 64), self.size(2, 16, 64)
        a, b, c = self.pick(
            ((other, depth), (depth,), (other,)), ((depth,), (depth, other), (other,)), ((depth,), (depth,), ())
        )
        factors = f"{self.value(a, operand)}, {self.value(b, operand)}"
        return self._define(f"tl.dot({factors}, {self.value(c, total)}, {options})", (c, total))
