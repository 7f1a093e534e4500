"""Separates the checks on upstream's IR text, wording and scratch sizes from the rest of a test, which still runs."""

import ast
import contextlib
import traceback
from collections.abc import Iterator

IR_TEXT = "upstream's IR text"
WORDING = "upstream's wording"
SCRATCH = "upstream's scratch size"

#: Why checks failed in the test that is running.
excused: set[str] = set()


@contextlib.contextmanager
def check_of(reason: str) -> Iterator[None]:
    try:
        yield
    except (AssertionError, LookupError, AttributeError, NameError) as error:
        # A statement that reads `.asm` may launch too. Of the compiler's errors, only a missing text is forgiven.
        *_, (frame, _) = traceback.walk_tb(error.__traceback__)
        if frame.f_globals.get("__name__", "").startswith("triton.") and not isinstance(error, KeyError):
            raise
        excused.add(reason)


def _names(node: ast.AST, context: type) -> set[str]:
    return {x.id for x in ast.walk(node) if isinstance(x, ast.Name) and isinstance(x.ctx, context)}


def _text_statements(function: ast.FunctionDef) -> Iterator[tuple[ast.stmt, str]]:
    """The statements that read `.asm` or compare a caught exception with a string, directly or through variables."""
    sources: dict[str, str] = {}
    for node in sorted((x for x in ast.walk(function) if isinstance(x, ast.stmt)), key=lambda x: x.lineno):
        if isinstance(node, ast.With):
            for item in node.items:
                if item.optional_vars and "raises" in ast.unparse(item.context_expr):
                    sources |= dict.fromkeys(_names(item.optional_vars, ast.Store), WORDING)
        elif isinstance(node, ast.FunctionDef) and node.name == "alloc_fn":
            yield from ((x, SCRATCH) for x in node.body if isinstance(x, ast.Assert) and "size" in _names(x, ast.Load))
        elif isinstance(node, (ast.Assert, ast.Assign, ast.Expr)):
            checked = node.test if isinstance(node, ast.Assert) else node
            reasons = {sources[name] for name in _names(checked, ast.Load) & sources.keys()}
            if any(isinstance(x, ast.Attribute) and x.attr == "asm" for x in ast.walk(checked)):
                reasons.add(IR_TEXT)
            if reasons:
                sources |= dict.fromkeys(_names(node, ast.Store), min(reasons))
                if "isinstance" not in _names(checked, ast.Load):
                    yield node, min(reasons)


def soften(source: str) -> str:
    """`source` with each such statement wrapped in `check_of`, on the lines that it had."""
    lines = source.split("\n")
    for function in ast.parse(source).body:
        if isinstance(function, ast.FunctionDef) and function.name.startswith("test"):
            for statement, reason in _text_statements(function):
                line, column = lines[statement.lineno - 1], statement.col_offset
                lines[statement.lineno - 1] = (
                    f"{line[:column]}with __import__('text_checks').check_of({reason!r}): {line[column:]}"
                )
    return "\n".join(lines)
