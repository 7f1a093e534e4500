"""`for` and `while`."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache, partial
from typing import Any, NamedTuple, cast

from ..language import ranges
from ..language.arithmetic import add
from ..language.constants import unwrap
from ..language.dtypes import dtype
from ..language.promotion import to_tensor
from ..language.tensors import FALSE, TRUE, block_argument, emit_many, tensor
from .asking import members_of
from .blocks import run
from .branches import Action, choose, poison, truth, unless
from .counters import Counter, loop_attributes
from .dataflow import assigned_in, flows_into_trip, named_in, private_loop_variables
from .frame import BROKE, FLAGS, JUMPED, RESULT, RETURNED, Frame, Undefined, UnsupportedSyntax, handles
from .statements import assign
from .structure import describe, holds_aggregate, loosen, map_tensors, matches, tensors_in

_HAS_TRIP = "<has trip>"  # The range of a `for` that may break is not used up.


class _Carried(NamedTuple):
    """A variable's value before the loop, at the start of a trip, and at its end."""

    initial: Any
    entry: Any
    exit: Any


class _Loop:
    """A loop's traced body, and the variables that it carries from trip to trip."""

    def __init__(
        self,
        frame: Frame,
        node: ast.For | ast.While,
        counter_type: dtype | None = None,
        start_trip: Callable[[tensor], None] | None = None,
    ) -> None:
        self.frame, self.node, self.before = frame, node, frame.names
        self.counter_type, self.start_trip = counter_type, start_trip
        private = private_loop_variables(frame.definition)
        self.assigned = [name for name in assigned_in(node) if name not in private]
        if frame.trace.has_aggregates:
            self.assigned += [
                name for name, x in self.before.items() if holds_aggregate(x) and name not in self.assigned
            ]
        # Compile-time values are assumed to stay as they are. Where one does not, the body is traced again.
        while not self._trace():
            pass
        self._carry_flags()

    def _trace(self) -> bool:
        frame, builder = self.frame, self.frame.builder
        loosened = frame.loosened.setdefault(self.node, set())
        bound = [name for name in self.assigned if type(self.before.get(name, Undefined(""))) is not Undefined]
        initial = {name: loosen(self.before[name]) if name in loosened else self.before[name] for name in bound}
        self.block = builder.native.new_block()
        self.counter: Any = self.counter_type and block_argument(self.block, self.counter_type)
        entry = {name: self._arguments(self.block, value) for name, value in initial.items()}
        frame.names = self.before | {name: map_tensors(value, lambda x: x) for name, value in entry.items()}
        with builder.inside(self.block):
            if self.start_trip:
                self.start_trip(cast(tensor, self.counter))
            with frame.rejoining(BROKE), frame.rejoining(JUMPED):
                run(frame, self.node.body)
            builder.node = self.node
            self.end = frame.names
            self.carried: dict[str, _Carried] = {}
            self.lost: dict[str, Undefined] = {}
            known_loosened = len(loosened)
            for name, value in entry.items():
                exit = value if self.end[RETURNED] is TRUE else self.end[name]
                exit = loosen(exit) if name in loosened else exit
                if not matches(value, exit):
                    if name not in loosened and matches(loosen(value), loosen(exit)):
                        loosened.add(name)
                    else:
                        self._lose(name, value, exit)
                    exit = value
                self.carried[name] = _Carried(initial[name], value, exit)
        return len(loosened) == known_loosened

    @staticmethod
    def _arguments(block: int, model: object) -> object:
        return map_tensors(model, lambda x: block_argument(block, x.type))

    def _lose(self, name: str, entry: object, exit: object) -> None:
        """A variable changes its type, which is harmless unless a later trip or later code reads it."""
        line = self.frame.line_of(self.node)
        reason = exit.reason if type(exit) is Undefined else (
            f"is {describe(entry)} before the loop at line {line} but {describe(exit)} after a trip; "
            "start it with that type, as with tl.zeros or tl.full, or convert it back with .to(...)"
        )  # fmt: skip
        if flows_into_trip(name, self.node):
            raise TypeError(f"Loop-carried variable {name!r} {reason}")
        self.lost[name] = Undefined(reason)

    def _carry_flags(self) -> None:
        broke, returned = self.end[BROKE], self.end[RETURNED]
        self.breaks = broke is not FALSE
        self.only_returns = self.breaks and returned is broke
        if self.breaks:
            self.carried[BROKE] = _Carried(FALSE, self._arguments(self.block, FALSE), broke)
        if returned is not FALSE and not self.only_returns:
            self.carried[RETURNED] = _Carried(FALSE, self._arguments(self.block, FALSE), returned)
        if RESULT in self.end:
            result = self.end[RESULT]
            self.carried[RESULT] = _Carried(map_tensors(result, poison), self._arguments(self.block, result), result)

    def _flat(self, field: str) -> list[tensor]:
        return [x for variable in self.carried.values() for x in tensors_in(getattr(variable, field))]

    def _named(self, flat: Sequence[tensor]) -> dict[str, Any]:
        remaining = iter(flat)
        return {name: map_tensors(value.entry, lambda _: next(remaining)) for name, value in self.carried.items()}

    def _close_body(self, leading: Sequence[tensor]) -> None:
        builder = self.frame.builder
        with builder.inside(self.block):
            builder.create("scf.yield", [*leading, *self._flat("exit")])

    def emit_for(self, counter: Counter, attributes: str) -> None:
        if self.breaks:
            return self._emit_for_that_breaks(counter, attributes)
        self._close_body(())
        initial = self._flat("initial")
        operands = [*counter.bounds, *initial]
        self._leave(emit_many("scf.for", operands, [x.type for x in initial], attributes, [self.block]))

    def _emit_for_that_breaks(self, counter: Counter, attributes: str) -> None:
        start, end, step = counter.bounds
        with self.frame.builder.inside(self.block):
            has_next = counter.has_next(self.counter)
        self.carried[_HAS_TRIP] = _Carried(start < end, self._arguments(self.block, FALSE), has_next)
        self.emit_while(lambda: self.frame.names[_HAS_TRIP], lambda: attributes, start, step)
        del self.frame.names[_HAS_TRIP]

    def emit_while(
        self, proceeds: Action, attributes: Action, start: tensor | None = None, step: tensor | None = None
    ) -> None:
        """Loop while `proceeds` holds. With a `start`, the loop also counts."""
        frame, builder = self.frame, self.frame.builder
        counters = [] if start is None else [start]
        with builder.inside(self.block):
            self._close_body([] if step is None else [add(self.counter, step, False)])
        initial = [*counters, *self._flat("initial")]
        head = builder.native.new_block()
        arguments = [block_argument(head, x.type) for x in initial]
        variables = self._named(arguments[len(counters) :])
        frame.names = self.before | {name: x for name, x in variables.items() if name not in (*FLAGS, RESULT)}
        with builder.inside(head):
            goes_on = choose(frame, variables[BROKE], lambda: FALSE, proceeds) if self.breaks else proceeds()
            builder.node = self.node
            builder.create("scf.condition", [to_tensor(goes_on), *arguments])
        results = emit_many("scf.while", initial, [x.type for x in initial], attributes(), [head, self.block])
        self._leave(results[len(counters) :])

    def _leave(self, results: Sequence[tensor]) -> None:
        passes = zip(self._flat("initial"), self._flat("entry"), self._flat("exit"), results, strict=True)
        names = self.before | self._named([first if exit is entry else last for first, entry, exit, last in passes])
        line = self.frame.line_of(self.node)
        local = Undefined(f"is assigned only inside the loop at line {line}; give it a value before the loop")
        names |= {name: local for name in self.assigned if name not in self.carried} | self.lost
        returned = names[BROKE] if self.only_returns else names[RETURNED]
        self.frame.names = names | dict.fromkeys(FLAGS, returned)


def _refuse_else(node: ast.For | ast.While) -> None:
    if node.orelse:
        raise UnsupportedSyntax("a loop cannot have an `else` in a kernel; set a variable before `break` and test it")


@lru_cache(maxsize=256)
def _with_test_in_body(node: ast.While) -> ast.While:
    """A test that assigns with `:=` has to run where variables are carried."""
    if not any(named_in(node.test)):
        return node
    test = ast.If(node.test, [ast.Pass()], [ast.Break()])
    return ast.fix_missing_locations(ast.copy_location(ast.While(ast.Constant(True), [test, *node.body], []), node))


@handles(ast.While)
def _while(frame: Frame, node: ast.While) -> None:
    _refuse_else(node)
    node = _with_test_in_body(node)
    loop = _Loop(frame, node)
    tested: list[Any] = []

    def proceeds() -> bool | tensor:
        value = frame.visit(node.test)
        tested.extend((isinstance(value, ranges.condition) and value.disable_licm, truth(frame, node.test, value)))
        return tested[1]

    loop.emit_while(proceeds, lambda: "tt.disable_licm" if tested[0] else "")
    if tested[1] is True and loop.only_returns:
        frame.names.update(dict.fromkeys(FLAGS, TRUE))


@handles(ast.For)
def _for(frame: Frame, node: ast.For) -> None:
    _refuse_else(node)
    iterable = frame.visit(node.iter)
    frame.builder.node = node.iter
    if not isinstance(iterable, ranges.range):
        return _unroll(frame, node, members_of(iterable))
    if type(node.target) is not ast.Name:
        raise TypeError("a loop over a range has one variable")
    name = node.target.id
    counter, attributes = Counter(iterable), loop_attributes(iterable)
    if type(frame.names.get(name, Undefined(""))) is Undefined:
        frame.names[name] = counter.first_index

    def start_trip(count: tensor) -> None:
        frame.builder.node = node
        frame.names[name] = counter.index_at(count)

    _Loop(frame, node, counter.bounds[0].type, start_trip).emit_for(counter, attributes)


def _unroll(frame: Frame, node: ast.For, items: Iterable[object]) -> None:
    def trip(value: object) -> None:
        frame.names[JUMPED] = FALSE
        assign(frame, node.target, unwrap(value))
        with frame.rejoining(JUMPED):
            run(frame, node.body)

    with frame.rejoining(BROKE):
        for value in items:
            broke = frame.names[BROKE]
            if broke is TRUE:
                break
            if broke is FALSE:
                trip(value)
            else:
                frame.builder.node = node
                unless(frame, broke, partial(trip, value))
    frame.names.update(dict.fromkeys(FLAGS, frame.names[RETURNED]))
