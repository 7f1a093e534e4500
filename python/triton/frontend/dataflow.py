"""What the syntax alone says about variables. Knowing it up front lets a loop's body be traced once."""

from __future__ import annotations

import ast
import functools
from collections.abc import Iterator, Sequence
from typing import Any


def _names_in(node: Any, context: type) -> Iterator[str]:
    pending = [node]
    while pending:
        node = pending.pop()
        kind = type(node)
        if kind is ast.Name:
            if type(node.ctx) is context:
                yield node.id
        elif kind is list:
            pending += reversed(node)
        elif kind is not ast.Constant and isinstance(node, ast.AST):
            if isinstance(node, ast.AugAssign) and type(node.target) is ast.Name:
                yield node.target.id
            pending += reversed(vars(node).values())


def next_clause(clause: ast.If) -> ast.If | None:
    """The `elif` that follows an `if` or an `elif`."""
    return clause.orelse[0] if len(clause.orelse) == 1 and type(clause.orelse[0]) is ast.If else None


def _parts(statement: ast.AST) -> tuple[list[ast.AST], list[list[ast.stmt]]]:
    """What a statement evaluates itself, and the blocks of which it then runs one. An `if` includes its `elif`s."""
    if type(statement) is ast.If:
        clauses = [statement]
        while clause := next_clause(clauses[-1]):
            clauses.append(clause)
        return [clause.test for clause in clauses], [*(clause.body for clause in clauses), clauses[-1].orelse]
    if isinstance(statement, ast.For | ast.While):
        header = statement.iter if isinstance(statement, ast.For) else statement.test
        return [header], [statement.body, statement.orelse]
    return [statement], []


def _targets(statement: ast.AST) -> Iterator[str]:
    return _names_in(getattr(statement, "targets", None) or getattr(statement, "target", None), ast.Store)


def named_in(*nodes: ast.AST) -> Iterator[str]:
    """The variables that `:=` may assign."""
    return (part.target.id for node in nodes for part in ast.walk(node) if type(part) is ast.NamedExpr)


def _assignments(statements: Sequence[ast.stmt]) -> Iterator[str]:
    for statement in statements:
        yield from _targets(statement)
        for block in _parts(statement)[1]:
            yield from _assignments(block)


@functools.lru_cache(maxsize=1024)
def assigned_in(node: ast.For | ast.While | ast.FunctionDef) -> tuple[str, ...]:
    """The variables that a loop or a function may assign, a loop's own included, in the order of the source."""
    return tuple(dict.fromkeys([*_targets(node), *_assignments(node.body), *named_in(node)]))


@functools.lru_cache(maxsize=256)
def private_loop_variables(function: ast.FunctionDef) -> frozenset[str]:
    """The variables of `for` loops that are not read outside such a loop nor assigned in it, so need no carrying."""
    targets: set[str] = set()
    escaping: set[str] = set()

    def scan(statements: Sequence[ast.stmt], bound: set[str]) -> None:
        for statement in statements:
            inner = bound
            if type(statement) is ast.For:
                own = set(_targets(statement))
                targets.update(own)
                inner = bound | own
            header, blocks = _parts(statement)
            escaping.update(set(_names_in(header, ast.Load)) - bound, set(_targets(statement)) & bound)
            for block in blocks:
                scan(block, inner)

    scan(function.body, set())
    return frozenset(targets - escaping - {*named_in(function)})


def _first_use(name: str, statements: Sequence[ast.stmt]) -> type | None:
    """`ast.Load` if `name` may be read before it is assigned, `ast.Store` if it is surely assigned first."""
    for statement in statements:
        header, blocks = _parts(statement)
        if name in _names_in(header, ast.Load):
            return ast.Load
        if not blocks:
            if name in _targets(statement):
                return ast.Store
        elif not (type(statement) is ast.For and name in _targets(statement)):
            uses = {_first_use(name, block) for block in blocks}
            if ast.Load in uses:
                return ast.Load
            if uses == {ast.Store}:
                return ast.Store
    return None


def flows_into_trip(name: str, loop: ast.For | ast.While) -> bool:
    """Whether a trip of `loop` may read the value that `name` had before that trip."""
    if type(loop) is ast.For:
        return name not in _targets(loop) and _first_use(name, loop.body) is ast.Load
    return _first_use(name, [loop]) is ast.Load
