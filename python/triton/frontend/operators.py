"""Python's operators, on any mix of tensors and compile-time values."""

from __future__ import annotations

import ast
import operator
from typing import Any

from ..language import arithmetic
from ..language.builder import MAX_STEPS, current
from ..language.constants import is_aggregate
from ..language.math import power
from ..language.matmul import dot
from ..language.tensors import known, tensor
from .asking import ask, members_of, readings
from .attributes import attribute

_NAMES = {
    ast.Add: "add",
    ast.Sub: "sub",
    ast.Mult: "mul",
    ast.Div: "truediv",
    ast.FloorDiv: "floordiv",
    ast.Mod: "mod",
    ast.Pow: "pow",
    ast.MatMult: "matmul",
    ast.BitAnd: "and",
    ast.BitOr: "or",
    ast.BitXor: "xor",
    ast.LShift: "lshift",
    ast.RShift: "rshift",
    ast.Eq: "eq",
    ast.NotEq: "ne",
    ast.Lt: "lt",
    ast.LtE: "le",
    ast.Gt: "gt",
    ast.GtE: "ge",
}
_ON_TENSORS: dict[type, Any] = {
    kind: (arithmetic.OPERATORS | {"pow": power, "matmul": dot})[name] for kind, name in _NAMES.items()
}
_ON_CONSTANTS = {kind: getattr(operator, f"__{name}__") for kind, name in _NAMES.items()}
_UNARY: dict[type, tuple[Any, Any]] = {
    ast.USub: (arithmetic.negate, operator.neg),
    ast.UAdd: (lambda x: x, operator.pos),
    ast.Invert: (arithmetic.invert, operator.invert),
    ast.Not: (arithmetic.logical_not, operator.not_),
}
_OPERANDS = (tensor, int, float)
_MIRRORED = {"eq": "eq", "ne": "ne", "lt": "gt", "gt": "lt", "le": "ge", "ge": "le"}


def _own_method(value: object, name: str) -> object:
    """The special method that an aggregate's class has for an operator, if any."""
    special = f"__{name}__"
    is_defined = is_aggregate(value) and any(special in vars(base) for base in type(value).__mro__[:-1])
    return attribute(value, special) if is_defined else None


def binary(op: ast.AST, left: object, right: object) -> object:
    kind = type(op)
    if is_aggregate(left) or is_aggregate(right):
        reflected = _MIRRORED.get(_NAMES[kind], f"r{_NAMES[kind]}")
        if method := _own_method(left, _NAMES[kind]):
            return current().tracer.call(method, [right])
        if method := _own_method(right, reflected):
            return current().tracer.call(method, [left])
    if kind is ast.Pow:
        _refuse_explosion(kind, known(left), known(right))
    if isinstance(left, tensor) or isinstance(right, tensor):
        if isinstance(left, _OPERANDS) and isinstance(right, _OPERANDS):
            return _ON_TENSORS[kind](left, right)
        left, right = known(left), known(right)
        if left is None or right is None:
            if kind in (ast.Eq, ast.NotEq):
                return kind is ast.NotEq
            raise TypeError("an operand is None; if it is an optional argument, test it with `is not None` first")
    _refuse_explosion(kind, left, right)
    return ask(_ON_CONSTANTS[kind], left, right)


def _length(value: object) -> int:
    """The bits of an integer after its first, or the members of a tuple or string."""
    return value.bit_length() - 1 if isinstance(value, int) else len(value) if isinstance(value, (tuple, str)) else 0


def _refuse_explosion(kind: type, left: object, right: object) -> None:
    """A compile-time value that would take minutes or gigabytes to build is a mistake."""
    if kind is ast.Mult and isinstance(right, (tuple, str)):
        left, right = right, left
    repeats = kind is ast.Pow or (kind is ast.Mult and isinstance(left, (tuple, str)))
    if type(right) is int and (repeats or kind is ast.LShift):
        length = _length(left) * right if repeats else right
    else:
        length = _length(left) + _length(right) if kind in (ast.Add, ast.Mult) else 0
    if length > MAX_STEPS:
        raise ValueError(f"this compile-time value would have over {MAX_STEPS} bits or members")


def _identical(left: object, right: object) -> bool:
    if type(left) is type(right) and type(left) in (int, str):
        return left == right
    return ask(operator.is_, left, right) if all(map(readings().is_opaque, (left, right))) else left is right


def _contains(members: object, value: Any) -> object:
    operands = (value, *members) if isinstance(members, tuple) else (value,)
    if not any(isinstance(known(x), tensor) for x in operands):
        return ask(operator.contains, members, known(value))
    found: Any = arithmetic.logical_and(value, False)
    for member in members_of(members):
        found |= binary(ast.Eq(), value, member)
    return found


def comparison(op: ast.cmpop, left: object, right: object) -> object:
    kind = type(op)
    if kind in (ast.Is, ast.IsNot):
        return _identical(known(left), known(right)) == (kind is ast.Is)
    if kind in (ast.In, ast.NotIn):
        return _contains(right, left) if kind is ast.In else unary(ast.Not(), _contains(right, left))
    return binary(op, left, right)


def unary(op: ast.unaryop, operand: object) -> object:
    on_tensor, on_constant = _UNARY[type(op)]
    if method := _own_method(operand, on_constant.__name__):
        return current().tracer.call(method, [])
    return on_tensor(operand) if isinstance(operand, tensor) else ask(on_constant, operand)
