"""A run-time choice between two pieces of code, and the merging of their variables."""

from __future__ import annotations

import ast
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, TypeVar

from ..language import ranges
from ..language.casts import convert
from ..language.dtypes import int1
from ..language.shapes import item
from ..language.tensors import FALSE, TRUE, Constant, emit, known, size, tensor
from .asking import is_true
from .frame import BROKE, FLAGS, JUMPED, RESULT, RETURNED, UNDECIDED, Frame, Undefined, handles
from .structure import as_variable, describe, loosen, map_tensors, matches, zip_tensors

Action = Callable[[], Any]
T = TypeVar("T")

_CHOICE = "<choice>"  # The value of a conditional expression.
_UNBOUND = Undefined("was never assigned")


class _Arm(NamedTuple):
    block: int
    names: dict[str, Any]


def truth(frame: Frame, node: ast.expr, value: object) -> bool | tensor:
    """The truth of a condition: a Python bool if it is known, else a boolean scalar."""
    frame.builder.node = node
    if isinstance(value, ranges.condition):
        value = value.condition
    if not isinstance(value, tensor):
        return is_true(value)
    if size(value) > 1:
        raise TypeError(f"a condition must be one value, not a {value}; use tl.where, or reduce it with tl.max")
    return bool(value) if type(value) is Constant else convert(item(value), int1)


def unless(frame: Frame, flag: tensor, action: Action) -> None:
    """Trace `action` where one of the jump flags, which is known only at run time, is false."""

    def skip() -> None:
        frame.names.update({name: TRUE for name in FLAGS if name == JUMPED or frame.names[name] is flag})

    def proceed() -> None:
        frame.names.update(dict.fromkeys(FLAGS, FALSE))
        frame.names.pop(RESULT, None)
        action()

    Branch(frame, flag, skip, proceed).merge()


def choose(frame: Frame, condition: tensor, if_true: Action, if_false: Action) -> object:
    """The value of one of two expressions, of which only the chosen one runs."""

    def keep(action: Action) -> Action:
        def trace() -> None:
            value = as_variable(action())
            frame.names[_CHOICE] = value

        return trace

    Branch(frame, condition, keep(if_true), keep(if_false)).merge()
    return frame.names.pop(_CHOICE)


@handles(ast.IfExp)
def _conditional_expression(frame: Frame, node: ast.IfExp) -> object:
    condition = truth(frame, node.test, known(frame.visit(node.test)))
    if not isinstance(condition, tensor):
        return frame.visit(node.body if condition else node.orelse)
    return choose(frame, condition, lambda: frame.visit(node.body), lambda: frame.visit(node.orelse))


def poison(x: tensor) -> tensor:
    """A stand-in for `x` on a path that never reads it."""
    return emit("ub.poison", (), x.type)


class Branch:
    """An `scf.if` in the making: two traced arms, whose variables `merge` joins."""

    def __init__(self, frame: Frame, condition: tensor, if_true: Action, if_false: Action) -> None:
        self.frame, self.condition, self.before = frame, condition, frame.names
        self.node = frame.builder.node
        self.first_inner_handle = frame.builder.native.num_values()
        self.results: dict[Any, tuple[tensor, tensor, tensor]] = {}
        self.arms: list[_Arm] = []
        for index, action in enumerate((if_true, if_false)):
            self.arms.append(_Arm(frame.builder.native.new_block(), frame.copy_of(self.before)))
            self.resume(index, action)

    def resume(self, index: int, action: Action) -> None:
        block, self.frame.names = self.arms[index]
        with self.frame.builder.inside(block):
            action()
        self.arms[index] = _Arm(block, self.frame.names)

    def merge(self) -> None:
        builder = self.frame.builder
        builder.node = self.node
        true, false = (arm.names for arm in self.arms)
        if true[RETURNED] is TRUE and false[RETURNED] is TRUE:
            merged, changed = self.before | dict.fromkeys(FLAGS, TRUE), [RESULT, UNDECIDED]
        else:
            merged = true | false
            changed = [name for name in merged if true.get(name, self) is not false.get(name, self)]
        for name in changed:
            merged[name] = self._merge_variable(name)
        self.frame.names = {name: value for name, value in merged.items() if value is not _UNBOUND}

        results = list(self.results.values())
        for index, arm in enumerate(self.arms):
            with builder.inside(arm.block):
                builder.create("scf.yield", [result[index] for result in results])
        types = [result[2].type for result in results]
        first = builder.create("scf.if", (self.condition,), types, regions=[arm.block for arm in self.arms])
        for index, result in enumerate(results):
            result[2].handle = first + index

    def _merge_variable(self, name: str) -> object:
        values = [arm.names.get(name, _UNBOUND) for arm in self.arms]
        unread = [self._is_unread(arm.names, name) for arm in self.arms]
        if values[0] is values[1]:
            return values[0]
        if unread[0] != unread[1]:
            live = unread.index(False)
            # The back end learns more from two real tensors than from one and a stand-in.
            if type(values[live]) is Constant or not matches(*values):
                return self._only_from(live, values[live])
        if Undefined not in map(type, values):
            if not matches(*values):
                loosened = [self._in_arm(index, loosen, value) for index, value in enumerate(values)]
                values = loosened if matches(*loosened) else values
            if matches(*values):
                return zip_tensors(values[0], values[1], self._join)
        conflict = self._conflict(name, values)
        jumped = [arm.names[JUMPED] is TRUE for arm in self.arms]
        if jumped[0] != jumped[1] and type(values[live := jumped.index(False)]) is not Undefined:
            # Until the jump lands, only the other arm runs.
            if values[1 - live] is not _UNBOUND:
                self.frame.lost_by[BROKE if self.arms[1 - live].names[BROKE] is TRUE else JUMPED][name] = conflict
            return self._only_from(live, values[live])
        return conflict

    @staticmethod
    def _is_unread(names: dict[str, object], name: str) -> bool:
        """Whether nothing after the branch can read the value that `name` has at the end of an arm."""
        if name == UNDECIDED:
            return False
        if names[UNDECIDED] is TRUE:
            return True
        return name not in names if name == RESULT else names[RETURNED] is TRUE and name not in FLAGS

    def _only_from(self, index: int, value: object) -> object:
        return map_tensors(value, partial(self._join_with_poison, index))

    def _conflict(self, name: str, values: list[object]) -> Undefined:
        """Say why two values cannot be merged. If they are results, that is an error at once."""
        line = self.frame.line_of(self.node)
        if undefined := [value for value in values if type(value) is Undefined]:
            earlier = next((value for value in undefined if value is not _UNBOUND), None)
            return earlier or Undefined(f"is assigned in only one branch at line {line}; give it a value before that")
        types = f"{describe(values[0])} in one branch at line {line} and {describe(values[1])} in the other"
        if name == RESULT:
            self.frame.builder.node = self.frame.last_return
            raise TypeError(f"the returned value is {types}; both need one type")
        if name == _CHOICE:
            raise TypeError(f"the value is {types}; both need one type")
        return Undefined(f"is {types}; give both one type with .to(...) or tl.full")

    def _in_arm(self, index: int, function: Callable[[T], T], value: T) -> T:
        with self.frame.builder.inside(self.arms[index].block):
            return function(value)

    def _join(self, a: tensor, b: tensor) -> tensor:
        if type(a) is Constant and type(b) is Constant:
            if repr(a.value) == repr(b.value):
                return a
            if a.type is int1 and a.value:
                return self.condition
        if a.handle == b.handle:
            return a
        # The handle is filled in once the operation exists.
        return self.results.setdefault((a.handle, b.handle, a.type), (a, b, tensor(-1, a.type)))[2]

    def _join_with_poison(self, index: int, x: tensor) -> tensor:
        if type(x) is Constant or x.handle < self.first_inner_handle:
            return x
        filler = self._in_arm(1 - index, poison, x)
        return self._join(filler, x) if index else self._join(x, filler)
