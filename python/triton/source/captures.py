"""Refuses a launch once a global constant has changed under a function that was compiled with it."""

from __future__ import annotations

from ..language.constants import shown
from .constexpr_function import ConstexprFunction
from .dependencies import Contents
from .readings import Readings

_ADVICE = "Pass a value that changes as a tl.constexpr argument"


def check_captures(readings: Readings) -> None:
    containers = {}
    for function, name, value, state in readings.describer.captures:
        if isinstance(state, Contents):
            containers[name] = state
            continue
        first_state, first = function.used_global_vals.setdefault(name, (state, shown(value)))
        if state != first_state:
            now = shown(value)
            change = f"has value {now}, but {function.__name__} was compiled while it was {first}"
            if now == first:
                change = f"has changed since {function.__name__} was compiled"
            raise RuntimeError(f"Global variable {name} {change}. {_ADVICE}")
    # A constexpr function may keep notes in a container, or read only part of it. So that has changed only if a
    # result has too.
    for callee, arguments, answer in readings.plain_calls() if containers else ():
        if isinstance(callee, ConstexprFunction):
            first_answer, earlier = callee.used_global_vals.setdefault(arguments, (answer, containers))
            changed = [name for name, contents in earlier.items() if containers.get(name, contents) != contents]
            if answer != first_answer and changed:
                raise RuntimeError(
                    f"Global variable {' or '.join(changed)} has changed since {callee.__name__} was compiled, "
                    f"and so has the function's result. {_ADVICE}"
                )
