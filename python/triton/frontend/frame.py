"""The state of one inlined call, and dispatch on syntax."""

from __future__ import annotations

import ast
import contextlib
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, cast

from ..errors import SourceLine, characters
from ..language.builder import Builder
from ..language.tensors import FALSE
from .structure import copy_aggregates

if TYPE_CHECKING:
    from ..source.kernel_function import KernelFunction
    from ..source.readings import Readings

# TTIR has no jumps, so `continue`, `break` and `return` set flags, which are kept with the variables and merged like
# them. Each flag implies the ones before it, and all are FALSE wherever a statement runs.
JUMPED = "<jumped>"  # Skip the rest of this trip or function.
BROKE = "<broke>"  # Leave the innermost loop.
RETURNED = "<returned>"  # Leave the function.
FLAGS = (JUMPED, BROKE, RETURNED)
RESULT = "<result>"  # The returned value, which is bound only where RETURNED may be true.
UNDECIDED = "<undecided>"  # No clause of a long `if` has been taken yet. It too is FALSE wherever a statement runs.

Syntax = ast.expr | ast.stmt
Handler = Callable[["Frame", Any], Any]
_HANDLERS: dict[type, Handler] = {}

_ADVICE = {
    ast.Lambda: "define a @triton.jit function outside the kernel",
    ast.FunctionDef: "define it outside the kernel, with @triton.jit",
    ast.Dict: "use a named tuple",
    ast.Raise: "use tl.static_assert or tl.device_assert",
    ast.Import: "import at the top of the file",
    ast.ImportFrom: "import at the top of the file",
}


class UnsupportedSyntax(Exception):
    """Becomes an `UnsupportedLanguageConstruct`."""


class Undefined:
    """Stands for a variable that has no single meaning here. It is an error only if it is read."""

    def __init__(self, reason: str) -> None:
        self.reason = reason


def handles(*kinds: type) -> Callable[[Handler], Handler]:
    """Register the function that traces these kinds of syntax."""

    def register(handler: Handler) -> Handler:
        _HANDLERS.update(dict.fromkeys(kinds, handler))
        return handler

    return register


def _refuse(frame: Frame, node: Syntax) -> None:
    frame.builder.node = node
    advice = _ADVICE.get(type(node), "move it to the host, or into a @triton.constexpr_function")
    raise UnsupportedSyntax(f"Python's `{type(node).__name__}` syntax is not supported in a kernel; {advice}")


class Trace:
    """What all the frames of one kernel share."""

    def __init__(self, readings: Readings) -> None:
        self.readings = readings
        self.frame: Any = None
        self.has_aggregates = False  # Their Python methods may change them in place, which no assignment shows.


class Frame:
    """One call of a jit function."""

    def __init__(self, function: KernelFunction, builder: Builder, trace: Trace, variables: dict[str, object]) -> None:
        self.function, self.builder, self.trace = function, builder, trace
        self.definition = cast(ast.FunctionDef, function.parse().body[0])
        self.captured: dict[str, Any] = function.get_capture_scope()
        self.names: dict[str, Any] = self.copy_of(variables) | dict.fromkeys((*FLAGS, UNDECIDED), FALSE)
        self.caller: Frame | None = trace.frame
        self.call_node = builder.node
        self.depth: int = self.caller.depth + 1 if self.caller else 0
        self.last_callee: Any = None
        self.last_return: Any = None
        self.reaches_end = False  # Whether some path leaves the function without a `return`.
        self.loosened: dict[ast.AST, set[str]] = {}  # For each loop, the compile-time variables that it changes.
        # The variables that have no single meaning once the paths that set JUMPED, or BROKE, rejoin the others.
        self.lost_by: dict[str, dict[str, Undefined]] = {JUMPED: {}, BROKE: {}}

    def visit(self, node: Syntax) -> Any:
        """Trace an expression, and give its value, or a statement."""
        return _HANDLERS.get(type(node), _refuse)(self, node)

    def copy_of(self, names: dict[str, object]) -> dict[str, object]:
        """Variables that can change without changing `names`."""
        if self.trace.has_aggregates:
            return {name: copy_aggregates(value) for name, value in names.items()}
        return dict(names)

    @contextlib.contextmanager
    def rejoining(self, flag: str) -> Iterator[None]:
        """Surrounds a trip (JUMPED) or a whole loop (BROKE)."""
        outer, self.lost_by[flag] = self.lost_by[flag], {}
        yield
        self.names.update(self.lost_by[flag])
        self.lost_by[flag] = outer

    def line_of(self, node: Syntax) -> int:
        return self.function.starting_line_number + node.lineno - 1

    def call_chain(self, node: Syntax) -> list[SourceLine]:
        """The calls that lead to `node` in this frame, outermost first."""
        function = self.function
        text = function.src.split("\n")[node.lineno - 1]
        column = function.indent + characters(text, node.col_offset) + 1
        here = SourceLine(function.file_name, self.line_of(node), column, function.__name__, text, function.indent)
        return [*(self.caller.call_chain(self.call_node) if self.caller else ()), here]
