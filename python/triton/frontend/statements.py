"""Assignments, jumps and the other simple statements."""

from __future__ import annotations

import ast

from ..language.constants import Tuple, constexpr
from ..language.debugging import device_assert
from ..language.tensors import TRUE
from .asking import is_surely_true, members_of
from .frame import BROKE, FLAGS, JUMPED, RESULT, Frame, UnsupportedSyntax, handles
from .operators import binary
from .structure import as_variable

# Ends every function, so that branches which reach the end need not merge their variables.
END_OF_FUNCTION = ast.Return(value=None, lineno=1, col_offset=0)


def assign(frame: Frame, target: ast.expr, value: object) -> None:
    if type(target) is ast.Name:
        frame.names[target.id] = value
        return
    frame.builder.node = target
    if not isinstance(target, (ast.Tuple, ast.List)):
        raise UnsupportedSyntax(
            "values in a kernel cannot be changed in place; build a new one, with tl.where for a tensor, "
            "and write memory with tl.store"
        )
    targets, values = list(target.elts), list(members_of(value))
    for index, member in enumerate(targets):
        if type(member) is ast.Starred and len(values) >= len(targets) - 1:
            gathered = slice(index, index + len(values) - len(targets) + 1)
            targets[index], values[gathered] = member.value, [Tuple(values[gathered])]
    if len(values) != len(targets):
        raise ValueError(f"cannot unpack {len(values)} values into {len(targets)} variables")
    for member, member_value in zip(targets, values, strict=True):
        assign(frame, member, member_value)


@handles(ast.Assign)
def _assignment(frame: Frame, node: ast.Assign) -> None:
    value = as_variable(frame.visit(node.value))
    for target in node.targets:
        assign(frame, target, value)


def _names_constexpr(frame: Frame, annotation: ast.expr) -> bool:
    if type(annotation) is ast.Constant:
        return str(annotation.value).endswith("constexpr")
    if type(annotation) is ast.Name:
        return annotation.id == "constexpr" or frame.captured.get(annotation.id) is constexpr
    return type(annotation) is ast.Attribute and annotation.attr == "constexpr"


@handles(ast.AnnAssign)
def _annotated_assignment(frame: Frame, node: ast.AnnAssign) -> None:
    if _names_constexpr(frame, node.annotation):
        assign(frame, node.target, node.value and frame.visit(node.value))
    elif node.value is not None:
        assign(frame, node.target, as_variable(frame.visit(node.value)))


@handles(ast.AugAssign)
def _augmented_assignment(frame: Frame, node: ast.AugAssign) -> None:
    left, right = frame.visit(node.target), frame.visit(node.value)
    frame.builder.node = node
    assign(frame, node.target, as_variable(binary(node.op, left, right)))


@handles(ast.Expr)
def _expression_statement(frame: Frame, node: ast.Expr) -> None:
    frame.visit(node.value)
    if type(node.value) is ast.Call and (advice := getattr(frame.last_callee, "_must_use_result", False)):
        message = f"The result of {ast.unparse(node.value.func)} is not being used."
        raise ValueError(message if advice is True else f"{message} {advice}")


@handles(ast.Pass)
def _pass(frame: Frame, node: ast.Pass) -> None:
    pass


@handles(ast.Assert)
def _assert(frame: Frame, node: ast.Assert) -> None:
    holds = frame.visit(node.test)
    if is_surely_true(holds) or not frame.builder.checks_asserts:
        return
    message = "" if node.msg is None else frame.visit(node.msg)
    frame.builder.node = node
    frame.trace.readings.escape(message)
    device_assert(holds, message or ast.unparse(node.test))


@handles(ast.Continue)
def _continue(frame: Frame, node: ast.Continue) -> None:
    frame.names[JUMPED] = TRUE


@handles(ast.Break)
def _break(frame: Frame, node: ast.Break) -> None:
    frame.names[JUMPED] = frame.names[BROKE] = TRUE


@handles(ast.Return)
def _return(frame: Frame, node: ast.Return) -> None:
    if node is not END_OF_FUNCTION:
        value = None if node.value is None else as_variable(frame.visit(node.value))
        frame.names[RESULT], frame.last_return = value, node
    else:
        frame.reaches_end = True
    frame.names.update(dict.fromkeys(FLAGS, TRUE))
