"""Kernels for sm_90 whose loops are likely to get warp roles, inferred tensor copies and clusters."""

from .expressions import along
from .oracle import FP8, bfloat16, float16, float32, int8, int32, int64
from .products import Products


class Roles(Products):
    grids = (1, 2, 2, 2, 3, 4)

    def weights(self):
        others = {self.arithmetic: 1, self.reduce: 0.5, self.store: 0.5, self.early_return: 0.3}
        if self.depth == 0:
            return others | {self.product: 1, self.branch: 0.3, self.loop: 0.3}
        return others | ({self.dot_loop: 1.5} if self.depth == 1 else {})

    def product(self):
        return self.pick(self.dot_loop, self.dot_loop, self.attention_loop, self.loop_over_tiles)()

    def first_steps(self):
        return [self.product, *[lambda: self.steps(1)] * self.pick(0, 0, 1, 2)]

    def launch_options(self):
        request = self.pick({"auto_schedule": True}, {"auto_schedule": True}, {"num_ctas": 2}, {"num_ctas": 2}, {})
        return {"num_warps": self.pick(4, 4, 8), "num_stages": self.pick(2, 3, 4)} | request

    def _loop_options(self):
        return self.pick(", warp_specialize=True", ", warp_specialize=True", ", num_stages=2, warp_specialize=True", "")

    def _rows(self):
        return self.pick(64, 64, 128)

    def _dot_types(self):
        operand = self.pick(float16, float16, float16, float16, bfloat16, bfloat16, float32, int8, *FP8)
        total = int32 if operand == int8 else float32
        return operand, total, f"out_dtype={total}"

    def _dequantised(self, loop, dtype, shape, axis):
        source = super()._dequantised if self.chance(0.3) else self._through_pointers
        return source(loop, dtype, shape, axis)

    def _through_pointers(self, loop, dtype, shape, axis):
        """A box of a strided array, which neighbouring programs may share."""
        if self.chance(0.04):
            return super()._through_pointers(loop, dtype, shape, axis)
        # A negative stride suits no tensor map, which only the launch can know.
        stride = self.pick(64, 64, 64, 80, 80, 80, 16, -16)
        strides = [self.number(stride), "1"]
        strides = strides[::-1] if self.chance(0.2) else strides
        start = self.pick("0", f"{loop.start} * 16")
        across = f"({start} + tl.cast({along(1 - axis, shape)}, {self.pick(int32, int32, int64)}))"
        inner, counter = along(axis, shape), loop.counter
        masks = [self.pick(f"({inner} < {loop.depth} - {counter})", f"({inner} + {counter} < {loop.depth})")]
        masks += [f"({across} < {self.number(self.pick(16, 48, 112))})", f"({counter} != {self.number(loop.step)})"]
        mask = " & ".join(each for each in masks if self.chance(0.4))
        mask = mask and f", mask={mask}, other={0.0 if dtype in FP8 else 0}"
        first = f"in_{dtype.name} + {8192 * (stride < 0)} + {across} * {strides[1 - axis]}"
        return self._load_each_trip(loop, f"{first} + {inner} * {strides[axis]}", strides[axis], mask, 0.5)
