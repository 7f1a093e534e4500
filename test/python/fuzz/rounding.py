"""Statements on floats that are rounded, among them NaN and the infinities."""

from .expressions import Variable, linear_index
from .oracle import FP8, FRACTIONS, int32
from .program import Statement
from .statements import Statements

CONSTANTS = ["0.0", "1.0", "-1.0", "0.5", "3.0", "0.375", "float('inf')", "float('-inf')", "float('nan')"]


class Fractions(Statements):
    def __init__(self, random):
        super().__init__(random)
        #: Whether the compiler may merge a product and a sum, so that a kernel with both has two right answers.
        self.fuses = self.chance(0.6)

    def weights(self):
        return super().weights() | {self.fractions: 2.5}

    def _fraction(self, shape, dtype):
        return f"tl.load(in_{dtype.name} + {self.input_offsets(shape)})"

    def _unary(self, x, shape, dtype):
        """A function of `x` that rounds at most once."""
        other = self.pick(*FRACTIONS, *FP8 * (dtype.bits < 64))
        forms = [f"-{x}", f"tl.abs({x})", f"tl.cast(tl.cast({x}, {other}), {dtype})", f"tl.where({x} != {x}, 2.0, {x})"]
        if dtype.bits >= 32:
            forms += [f"tl.floor({x})", f"tl.ceil({x})"]
        if dtype.bits == 32:
            forms += [f"tl.sqrt_rn({x})", f"tl.div_rn({self._fraction(shape, dtype)}, tl.abs({x}))"]
        if shape:
            axis = self.random.randrange(len(shape))
            extreme = f"tl.cast(tl.{self.pick('max', 'min')}({x}, {axis}, keep_dims=True), {dtype})"
            forms += [f"tl.flip({x}, {axis})", f"tl.broadcast_to({extreme}, {shape})"]
        return self.pick(*forms)

    def _choice(self, x, y, dtype):
        nan = self.pick("", "", ", propagate_nan=tl.PropagateNan.ALL")
        extreme = f"tl.cast(tl.{self.pick('minimum', 'maximum')}({x}, {y}{nan}), {dtype})"
        comparison = f"({x} {self.pick('<', '<=', '>', '>=', '==', '!=')} {y})"
        return self.pick(extreme, f"tl.where({self.pick('', '~')}{comparison}, {x}, {y})")

    def _below_the_peak(self, body, x, shape, dtype):
        """As in a softmax. The product has several uses, so it is rounded before the subtraction."""
        product = self._bind(body, f"{x} * {self._fraction(self.pick((), shape), dtype)}")
        axis = self.random.randrange(len(shape))
        return f"{product} - tl.cast(tl.max({product}, {axis}, keep_dims=True), {dtype})"

    def fractions(self):
        """A chain of operations with one right answer each, and the stores of what it gives."""
        shape, dtype, body = self.shape(), self.pick(*FRACTIONS, FRACTIONS[2], FRACTIONS[2]), []
        x, may_fuse = self._bind(body, self._fraction(shape, dtype)), False
        for _ in range(self.pick(1, 2, 3, 5)):
            kind = self.pick("unary", "unary", "choice", "*", *["+", "-", *["peak"] * bool(shape)] * (not may_fuse))
            if kind == "unary":
                text = self._unary(x, shape, dtype)
            elif kind == "choice":
                text = self._choice(x, self._bind(body, self._fraction(shape, dtype)), dtype)
            elif kind == "peak":
                text = self._below_the_peak(body, x, shape, dtype)
            else:
                text = f"{x} {kind} {self.pick(x, self.pick(*CONSTANTS), *[self._fraction(shape, dtype)] * 3)}"
            x, may_fuse = self._bind(body, text), may_fuse or (kind == "*" and self.fuses)
        if dtype.bits < 64 and self.chance(0.3):
            whole = f"tl.store({self._reserve(int32, linear_index(shape)[1])} + {linear_index(shape)[0]}, "
            body.append(Statement(f"{whole}tl.cast({x}, tl.int32))"))
        return body + self.store(Variable(x, shape, dtype))
