"""Finds the names that a function may read from outside itself."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import Any

DottedName = tuple[str, ...]


def _uses(statement: ast.stmt) -> Iterator[tuple[DottedName, bool]]:
    """The names in a statement in the order of evaluation, and whether each is being bound."""
    pending: list[Any] = [statement]
    while pending:
        node = pending.pop()
        attributes = []
        while type(node) is ast.Attribute:
            attributes.append(node.attr)
            node = node.value
        if type(node) is ast.Name:
            yield (node.id, *reversed(attributes)), type(node.ctx) is ast.Store
        elif type(node) is ast.Assign:
            pending += [*node.targets, node.value]
        elif type(node) is ast.AnnAssign or type(node) is ast.NamedExpr:
            pending += [node.target, node.value]
        elif type(node) is ast.AugAssign and type(node.target) is ast.Name:
            pending += [node.target, node.value, ast.Name(node.target.id, ast.Load())]
        elif type(node) is ast.For:
            pending += [*reversed(node.body + node.orelse), node.target, node.iter]
        elif type(node) is ast.comprehension:
            # Its target hides nothing outside the comprehension. Taking it for a capture is harmless.
            pending += [*node.ifs, node.iter]
        elif node is not None and type(node) is not ast.Constant:
            pending += reversed(list(ast.iter_child_nodes(node)))


def outer_names(function: ast.FunctionDef) -> dict[DottedName, bool]:
    """The names that may be read before the function has bound them, and whether each is sure to be.

    A branch or a loop may be left out at compile time, and a name that it would have bound is then the outer one.
    """
    bound = {arg.arg for arg in ast.walk(function.args) if isinstance(arg, ast.arg)}
    maybe_bound: set[str] = set()
    names: dict[DottedName, bool] = {}
    for statement in function.body:
        for name, binds in _uses(statement):
            if binds:
                (maybe_bound if hasattr(statement, "body") else bound).add(name[0])
            elif name[0] not in bound:
                names.setdefault(name, name[0] not in maybe_bound)
    return names
