"""Statements that tempt the compiler to believe too much of an index: signed factors and steps, and local hints."""

from .oracle import float16, float32, int8, int32
from .program import INPUT_SIZE, Statement
from .statements import Statements


class Indices(Statements):
    def weights(self):
        return super().weights() | ({self.signed_indices: 2, self.hinted: 3} if self.depth < 2 else {})

    def _total(self):
        """A row that is long enough for vectors, and the statement that starts it at zero."""
        shape, dtype = (self.size(64, 256, 512, 1024, 1024),), self.pick(float32, float32, float16, int32, int8)
        return self._define(f"tl.full({shape}, 0, {dtype})", (shape, dtype)), self.variables[-1]

    def _add(self, total, offsets, mask=None):
        mask = f", mask={mask}, other=0" if mask else ""
        return Statement(f"{total} += tl.load(in_{total.dtype.name} + {INPUT_SIZE // 2} + {offsets}{mask})")

    def signed_indices(self):
        """Quotients and remainders of a sum of products, which only an argument's sign makes negative."""
        before, total = self._total()
        (size,), start, counter = total.shape, self._name("s"), self._name("i")
        factor = self.argument(self.pick(-64, -16, -16, -16, -3, 16, 48))
        rotates = self.chance(0.2)
        divisor = self.number(size if rotates else self.pick(16, 32, 64, 256, 48, 5, -16, -64))
        index = f"({start} + tl.arange(0, {size}))"
        wrapped = f"({index} % {divisor} + {divisor}) % {divisor}"
        row_and_column = f"{index} // {divisor} * {self.number(self.pick(16, 64))} + {index} % {divisor}"
        offsets = self.pick(f"{index} % {divisor}", f"{index} // {divisor}", wrapped, row_and_column)
        use = self._add(total, offsets, self.pick(None, None, None, f"{index} >= 0", f"{index} % {divisor} < 32"))
        if rotates:
            use = Statement(f"{total} += tl.load(in_{total.dtype.name} + tl.arange(0, {size}))")
        uses = [use, *[Statement(f"tl.store({self._reserve(total.dtype, size)} + {wrapped}, {total})")] * rotates]
        form = self.pick("product", "product", "guarded", "returns", *["counter", "carried"] * (not rotates))
        if form == "counter":
            header = f"for {start} in tl.range({self.pick(0, 'pid * 16')}, {factor} * 3, {factor}):"
            return [*before, Statement(header, tuple(uses))]
        if form == "carried":
            body = [*uses, Statement(f"{start} += {factor}")]
            return [*before, Statement(f"{start} = pid * 16"), *self._repeat(counter, body)]
        product = self.pick(f"pid * {factor}", f"(pid + 1) * {factor}", f"pid * {factor} % {divisor}")
        before.append(Statement(f"{start} = {product}{self.pick('', '', ' + 16')}"))
        if form == "guarded":
            return [*before, Statement(f"if {start} >= 0:", tuple(uses))]
        return [*before, *[Statement(f"if {start} < 0:", (Statement("return"),))] * (form == "returns"), *uses]

    def _same(self, text):
        """`text`, in a form that the compiler may fold back to it."""
        one = self.pick("1", self.argument(1))
        return self.pick(text, f"({text} * {one})", f"({text} + 0)", f"({text} // {one})", f"tl.cast({text}, tl.int32)")

    def _promise(self, total, scalar, unit):
        """The statements of an access with a hint, and without. The hint is true if `unit` divides `scalar` >= 0."""
        (size,), before = total.shape, []
        row, same = f"tl.arange(0, {size})", self._same(scalar)
        index, kind = f"({scalar} + {row})", self.pick("start", "start", "bound", "runs", "steps", "sign", "assumed")
        if kind == "start":
            hinted, plain = (f"tl.multiple_of({same}, {unit}) + {row}",), (index,)
        elif kind == "bound":
            hinted, plain = (row, f"{row} < tl.multiple_of({same}, {unit})"), (row, f"{row} < {scalar}")
        elif kind == "runs":
            runs = self.pick(index, f"({index} % {self.number(4 * unit)})")
            hinted, plain = (f"tl.max_contiguous(tl.multiple_of({self._same(runs)}, {unit}), {unit})",), (runs,)
        elif kind == "steps":
            steps, bound = f"({index} // {self.argument(unit)})", self.number(self.pick(1, 3, 6))
            hinted = row, f"tl.max_constancy({self._same(steps)}, {unit}) < {bound}"
            plain = row, f"{steps} < {bound}"
        else:
            before = [Statement(f"tl.assume({same} >= 0)" if kind == "sign" else f"tl.assume({same} % {unit} == 0)")]
            hinted = plain = (f"{index} {self.pick('%', '//')} {self.number(32)}" if kind == "sign" else index,)
        return (*before, self._add(total, *hinted)), self._add(total, *plain)

    def hinted(self):
        """A hint that is true where it is given, beside the same access with none where it would be false."""
        before, total = self._total()
        scalar, counter, unit = self._name("s"), self._name("i"), self.pick(4, 8, 16, 16)
        hinted, plain = self._promise(total, scalar, unit)
        form = self.pick("branch", "branch", "trips", "carried", "returns", "always")
        if form == "always":
            return [*before, Statement(f"{scalar} = (tl.load(in_int32 + pid) & 7) * {self.argument(unit)}"), *hinted]
        # No argument is a multiple of 16, which the compiler would know.
        first, step = self.argument(unit + 1), self.argument(self.pick(5, 3, -21, -unit - 1))
        holds = f"({scalar} % {unit} == 0) & ({scalar} >= 0)"
        if form == "carried":
            body = (*hinted, Statement(f"{scalar} = {scalar} + tl.where({counter} == 1, {step}, {unit})"))
            loop = Statement(f"for {counter} in tl.range(0, {self.number(2)}):", body)
            return [*before, Statement(f"{scalar} = {first} - 1"), loop, plain]
        value = self.pick(f"{first} - 1 + pid * {step}", f"{first} - 1 + (pid - 1) * {step}", f"{step} * {first}")
        before.append(Statement(f"{scalar} = {value}"))
        if form == "returns":
            leave = Statement(f"if ~({holds}):", (Statement("return"),))
            return [*before, plain, *self.store(total), leave, *hinted]
        if form == "trips":
            guarded = Statement(f"for {counter} in tl.range(0, tl.where({holds}, 2, 0)):", hinted)
        else:
            guarded = Statement(f"if {holds}:", hinted, (plain,) * self.chance(0.5))
        return before + self.pick([guarded, plain], [plain, guarded])
