"""Calls `sys.breakpointhook` for a program that waits at a `breakpoint()`."""

from __future__ import annotations

import ast
import itertools
import json
import re
import sys
from collections import defaultdict
from types import FunctionType

_ELEMENT = re.compile(r"idx \(([\d, ]*)\) \x01(\d+): 0x(\w+)")
_STOP = re.compile(r"pid \((\d+), (\d+), (\d+)\) \x01stop (\w+)")


def _read_variables(text: str, described: dict[str, object]) -> dict[str, object]:
    import numpy as np

    elements = defaultdict(list)
    for index, number, bits in _ELEMENT.findall(text):
        elements[int(number)].append((tuple(map(int, index.replace(",", " ").split())), int(bits, 16)))
    numbers = itertools.count()

    def read(description: object) -> object:
        if isinstance(description, list):
            return tuple(map(read, description))
        if not isinstance(description, dict):
            return description
        name = description["type"]
        kind = np.dtype("bool" if name == "int1" else name.replace("fp", "float"))
        array = np.zeros(description["shape"], f"u{kind.itemsize}")
        for index, bits in elements[next(numbers)]:
            array[index] = bits
        return array.view(kind)

    return {name: read(description) for name, description in described.items()}


def pause(text: str) -> None:
    """The hook is called from a frame that stands at the kernel's line, with its variables and `program_id`."""
    *program, header = _STOP.findall(text)[-1]
    file, line, name, described = json.loads(bytes.fromhex(header))
    variables = _read_variables(text, described)
    # A debugger stops at the statement after the call.
    tree = ast.parse(f"def kernel({', '.join(variables)}): __breakpointhook__(); return")
    code = compile(ast.increment_lineno(tree, line - 1), file, "exec").co_consts[0].replace(co_name=name)
    scope = {"__name__": name, "__breakpointhook__": sys.breakpointhook, "program_id": tuple(map(int, program))}
    FunctionType(code, scope)(**variables)
