"""Blocks of statements, and `if` with its `elif`s.

Each `elif`, and whatever follows a jump, belongs inside the branch before it. Generated code has hundreds of them, so
past a few levels they follow that branch instead, under a flag.
"""

from __future__ import annotations

import ast
from collections.abc import Sequence
from functools import partial

from ..language.tensors import FALSE, TRUE, tensor
from .branches import Action, Branch, truth, unless
from .dataflow import named_in, next_clause
from .frame import JUMPED, UNDECIDED, Frame, Undefined

_MAX_LEVELS = 16


def run(frame: Frame, statements: Sequence[ast.stmt]) -> None:
    """Trace statements in order, each only where no jump has been taken."""
    _Block(frame, statements).trace(_MAX_LEVELS)


class _Block:
    def __init__(self, frame: Frame, statements: Sequence[ast.stmt]) -> None:
        self.frame, self.remaining = frame, list(reversed(statements))

    def trace(self, levels: int) -> None:
        """Trace the remaining statements, or stop at one that would lie more than `levels` branches deep."""
        frame = self.frame
        deeper = partial(self.trace, levels - 1) if levels else None
        while self.remaining and (jumped := frame.names[JUMPED]) is not TRUE:
            frame.builder.node = self.remaining[-1]
            frame.builder.spend()
            if jumped is not FALSE:
                if deeper is None:
                    return
                unless(frame, jumped, deeper)
            elif type(statement := self.remaining.pop()) is ast.If:
                _Clauses(frame, statement).trace(deeper)
            else:
                frame.visit(statement)


class _Clauses:
    """An `if` and its `elif`s."""

    def __init__(self, frame: Frame, node: ast.If) -> None:
        self.frame, self.node = frame, node
        self.untested: ast.If | None = node
        self.tests: list[ast.expr] = []

    def trace(self, rest: Action | None) -> None:
        """Trace the statement, and with it the `rest` of its block if that saves a flag."""
        frame, before = self.frame, self.frame.names
        self._nest(_MAX_LEVELS, rest)

        def go_on() -> None:
            lost = Undefined("is assigned by `:=` in a chain of `elif`s that is too long; assign it before the `if`")
            frame.names = frame.copy_of(before) | dict.fromkeys(named_in(*self.tests), lost)
            self._nest(_MAX_LEVELS)

        while self.untested:
            frame.builder.node = self.node
            Branch(frame, frame.names[UNDECIDED], go_on, lambda: frame.names.update({UNDECIDED: FALSE})).merge()

    def _nest(self, levels: int, rest: Action | None = None) -> None:
        """Trace clauses up to the `levels`th run-time test. Where all of those fail, UNDECIDED is set."""
        frame = self.frame
        while clause := self.untested:
            frame.builder.spend()
            self.untested = next_clause(clause)
            self.tests.append(clause.test)
            condition = truth(frame, clause.test, frame.visit(clause.test))
            if isinstance(condition, tensor):
                return self._branch(clause, condition, levels, rest)
            if condition or not self.untested:
                self.untested = None
                run(frame, clause.body if condition else clause.orelse)

    def _branch(self, clause: ast.If, condition: tensor, levels: int, rest: Action | None) -> None:
        frame = self.frame

        def otherwise() -> None:
            if not self.untested:
                run(frame, clause.orelse)
            elif levels > 1:
                self._nest(levels - 1)
            else:
                frame.names[UNDECIDED] = TRUE

        branch = Branch(frame, condition, partial(run, frame, clause.body), otherwise)
        live = [index for index, arm in enumerate(branch.arms) if arm.names[JUMPED] is not TRUE]
        if rest and len(live) == 1 and not self.untested:
            # Only one arm reaches what follows, so that goes into the arm.
            branch.resume(live[0], rest)
        branch.merge()
