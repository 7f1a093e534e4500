"""Expressions. Each gives a bare value: a tensor, a tuple, an aggregate or a Python object, never a `constexpr`."""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial, reduce
from typing import Any

from ..language import arithmetic
from ..language.constants import Tuple, is_aggregate, static_int, unwrap
from ..language.debugging import static_assert
from ..language.tensors import known, tensor
from ..source.constexpr_function import BoundConstexprFunction
from ..source.kernel_function import KernelInterface
from .asking import ask, is_surely_true, is_true, members_of, readings
from .attributes import attribute
from .calls import call, to_python
from .dataflow import named_in
from .frame import Frame, handles
from .names import lookup
from .operators import binary, comparison, unary
from .statements import assign
from .structure import as_variable


@handles(ast.Constant)
def _literal(frame: Frame, node: ast.Constant) -> object:
    return node.value


@handles(ast.Name)
def _name(frame: Frame, node: ast.Name) -> object:
    frame.builder.node = node
    return lookup(frame, node.id)


@handles(ast.NamedExpr)
def _named_expression(frame: Frame, node: ast.NamedExpr) -> object:
    assign(frame, node.target, value := as_variable(frame.visit(node.value)))
    return value


@handles(ast.Attribute)
def _attribute(frame: Frame, node: ast.Attribute) -> object:
    owner = frame.visit(node.value)
    frame.builder.node = node
    return attribute(owner, node.attr)


@handles(ast.BinOp)
def _binary(frame: Frame, node: ast.expr) -> object:
    # Generated code has sums of thousands of terms, which must not cost a Python frame each.
    chain = []
    while type(node) is ast.BinOp:
        chain.append(node)
        node = node.left
    value = frame.visit(node)
    for node in reversed(chain):
        right = frame.visit(node.right)
        frame.builder.node = node
        value = binary(node.op, value, right)
    return value


@handles(ast.UnaryOp)
def _unary(frame: Frame, node: ast.UnaryOp) -> object:
    operand = frame.visit(node.operand)
    frame.builder.node = node
    return unary(node.op, operand)


def _connect(frame: Frame, node: ast.expr, operands: Iterable[object], is_and: bool) -> object:
    """`and` or `or`. A compile-time operand short-circuits as in Python; tensors combine element by element."""
    tensors = []
    for operand in operands:
        frame.builder.node = node
        if isinstance(operand, tensor):
            tensors.append(operand)
        elif is_true(operand) != is_and:
            return operand
    return reduce(arithmetic.logical_and if is_and else arithmetic.logical_or, tensors) if tensors else operand


@handles(ast.BoolOp)
def _boolean(frame: Frame, node: ast.BoolOp) -> object:
    return _connect(frame, node, map(frame.visit, node.values), type(node.op) is ast.And)


@handles(ast.Compare)
def _compare(frame: Frame, node: ast.Compare) -> object:
    def outcomes() -> Iterator[object]:
        left = frame.visit(node.left)
        for op, comparator in zip(node.ops, node.comparators, strict=True):
            right = frame.visit(comparator)
            frame.builder.node = node
            yield comparison(op, left, right)
            left = right

    return _connect(frame, node, outcomes(), is_and=True)


def _members(frame: Frame, nodes: Sequence[ast.expr]) -> list[object]:
    values: list[Any] = []
    for node in nodes:
        if type(node) is ast.Starred:
            values += members_of(frame.visit(node.value))
        else:
            values.append(frame.visit(node))
    return values


@handles(ast.Tuple, ast.List)
def _tuple(frame: Frame, node: ast.Tuple) -> Tuple:
    return Tuple(_members(frame, node.elts))


@handles(ast.ListComp, ast.GeneratorExp)
def _comprehension(frame: Frame, node: ast.ListComp) -> Tuple:
    values = []

    def expand(clauses: Sequence[ast.comprehension], finish: Callable[[], object]) -> None:
        if not clauses:
            values.append(finish())
            return
        for value in members_of(frame.visit(clauses[0].iter)):
            frame.builder.spend()
            assign(frame, clauses[0].target, value)
            if all(is_true(frame.visit(test)) for test in clauses[0].ifs):
                expand(clauses[1:], finish)

    outer, frame.names = frame.names, dict(frame.names)
    expand(node.generators, partial(frame.visit, node.elt))
    frame.names = outer | {name: frame.names[name] for name in named_in(node) if name in frame.names}
    return Tuple(values)


@handles(ast.Slice)
def _slice(frame: Frame, node: ast.Slice) -> slice:
    return slice(*(part and known(frame.visit(part)) for part in (node.lower, node.upper, node.step)))


@handles(ast.Subscript)
def _subscript(frame: Frame, node: ast.Subscript) -> object:
    owner, index = frame.visit(node.value), frame.visit(node.slice)
    frame.builder.node = node
    if isinstance(owner, KernelInterface):
        raise TypeError("a kernel cannot launch another; call it as a function, without a grid")
    if is_aggregate(owner):
        return call(frame, attribute(owner, "__getitem__"), (index,), {})
    if isinstance(owner, tuple) and not isinstance(index, slice):
        is_asked = readings().is_opaque(index)
        index = ask(operator.index, index) if is_asked else static_int(index, "an index into a tuple")
        if not readings().is_opaque(owner):
            return unwrap(owner[index])
    return unwrap(ask(operator.getitem, owner, to_python(index)))


def _keywords(mapping: object) -> dict[str, object]:
    """What `**mapping` passes."""
    return {name: unwrap(ask(operator.getitem, mapping, name)) for name in members_of(mapping)}


@handles(ast.Call)
def _call(frame: Frame, node: ast.Call) -> object:
    function, args = frame.visit(node.func), _members(frame, node.args[:1])
    if function is static_assert and args and is_surely_true(args[0]):
        frame.last_callee = function
        return None  # As with Python's `assert`, the message is evaluated only if it is needed.
    args += _members(frame, node.args[1:])
    kwargs: dict[str, object] = {}
    for keyword in node.keywords:
        value = frame.visit(keyword.value)
        kwargs.update({keyword.arg: value} if keyword.arg else _keywords(value))
    frame.builder.node = node
    result = call(frame, function, args, kwargs)
    frame.last_callee = function.__func__ if isinstance(function, BoundConstexprFunction) else function
    return result


@handles(ast.JoinedStr)
def _f_string(frame: Frame, node: ast.JoinedStr) -> str:
    return "".join(map(frame.visit, node.values))


@handles(ast.FormattedValue)
def _formatted(frame: Frame, node: ast.FormattedValue) -> str:
    value = known(frame.visit(node.value))
    specification = frame.visit(node.format_spec) if node.format_spec else ""
    frame.builder.node = node.value
    if isinstance(value, tensor):
        raise TypeError(f"an f-string is built at compile time and cannot show a run-time {value}; use tl.device_print")
    conversions: dict[int, Callable[[Any], Any]] = {ord("r"): repr, ord("s"): str, ord("a"): ascii}
    return ask(format, ask(conversions[node.conversion], value) if node.conversion > 0 else value, specification)
