"""Errors from compiling, tuning and loading kernels. All of them survive pickling."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    import ast

    from ._C.libtriton import UserError

# A long chain, as after runaway recursion, is shown by this many calls at each end.
_SHOWN_CALLS = 5


class TritonError(Exception):
    """Base of the errors that compiling, tuning or loading a kernel raises."""


class _MessageError(TritonError):
    _prefix = ""

    def __init__(self, error_message: str | None = None) -> None:
        super().__init__(error_message)
        self.error_message = error_message

    def __str__(self) -> str:
        return self._prefix + (self.error_message or "")


class InterpreterError(_MessageError):
    """Never raised, as TRITON_INTERPRET runs the compiled kernel in the simulator; programs still catch it."""


class PTXASError(_MessageError):
    """`ptxas` is missing or refused the PTX."""

    _prefix = "PTXAS error: "


class AutotunerError(_MessageError):
    """The autotuner has no configuration to choose."""

    _prefix = "Autotuner error: "


class OutOfResources(TritonError):
    """The kernel needs more of the resource `name` than the device has."""

    def __init__(self, required: int, limit: int, name: str) -> None:
        super().__init__(required, limit, name)
        self.required = required
        self.limit = limit
        self.name = name

    def __str__(self) -> str:
        # Other projects parse the first sentence.
        cure = "fewer warps" if self.name == "threads" else "smaller blocks or a lower `num_stages`"
        return f"out of resource: {self.name}, Required: {self.required}, Hardware limit: {self.limit}. Try {cure}."


class SourceLine(NamedTuple):
    """A place in a kernel. `line` and `column` count from one; `text` is the line from the character at `margin` on."""

    file: str
    line: int
    column: int
    function: str
    text: str
    margin: int = 0

    def __str__(self) -> str:
        where = f"{self.file}:{self.line}:{self.column}" + (f", in {self.function}" if self.function else "")
        code = self.text.strip()
        if not code:
            return where
        before = self.text[: self.column - 1 - self.margin].lstrip()
        padding = "".join(character if character == "\t" else " " for character in before)
        return f"{where}\n    {code}\n    {padding}^"


def characters(text: str, byte_count: int) -> int:
    """How many characters the first bytes of `text` hold; Python's syntax trees count columns in bytes."""
    return len(text.encode()[:byte_count].decode(errors="ignore"))


class CompilationError(TritonError):
    """A kernel cannot be compiled. `call_chain` leads from the kernel to the line at fault."""

    def __init__(
        self,
        src: str | None,
        node: ast.AST | None,
        error_message: str | None = None,
        call_chain: Sequence[SourceLine] = (),
    ) -> None:
        self.src, self.node, self.error_message, self.call_chain = src, node, error_message, list(call_chain)
        shown = list(map(str, call_chain))
        if len(shown) > 2 * _SHOWN_CALLS + 1:
            shown[_SHOWN_CALLS:-_SHOWN_CALLS] = [f"... {len(shown) - 2 * _SHOWN_CALLS} more calls ..."]
        self.message = "\n".join([*shown, error_message or ""])
        super().__init__(self.message)

    @classmethod
    def from_native(cls, error: UserError) -> CompilationError:
        """A `libtriton.UserError`, whose `call_chain` lists `(file, line, byte column)` innermost first."""
        import linecache

        message, chain = str(error), []
        for path, line, column in error.call_chain:
            file = os.fsdecode(path)
            message = message.removeprefix(f"{file}:{line}:{column}: ")
            text = linecache.getline(file, line)
            chain.append(SourceLine(file, line, characters(text, column - 1) + 1 if text else column, "", text))
        return cls(None, None, message, chain[::-1])

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.src, self.node, self.error_message, self.call_chain)


class CompileTimeAssertionFailure(CompilationError):
    """A `tl.static_assert` failed."""


class UnsupportedLanguageConstruct(CompilationError):
    """The kernel uses Python syntax that has no meaning on a GPU."""


# Tracebacks show these paths, and programs search their logs for them.
for _kind in (InterpreterError, PTXASError, AutotunerError, OutOfResources):
    _kind.__module__ = "triton.runtime.errors"
for _source_kind in (CompilationError, CompileTimeAssertionFailure, UnsupportedLanguageConstruct):
    _source_kind.__module__ = "triton.compiler.errors"
