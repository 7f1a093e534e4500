"""A decorated function and its source text."""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import cached_property
from types import CellType, FunctionType
from typing import TYPE_CHECKING, Any, NamedTuple

from .._package import PACKAGE_DIR

if TYPE_CHECKING:
    import ast
    from types import CodeType

    from .outer_names import DottedName


class _Definition(NamedTuple):
    text: str
    line: int
    indent: int


def _lines_of_file(fn: FunctionType) -> list[str]:
    import linecache

    linecache.checkcache(fn.__code__.co_filename)
    return linecache.getlines(fn.__code__.co_filename, fn.__globals__)


def _without_form_feeds(line: str) -> str:
    """Python counts a line's indentation from its last form feed."""
    return line[line.rfind("\f", 0, len(line) - len(line.lstrip())) + 1 :] if "\f" in line else line


def _cut_at(lines: list[str], first_line: int) -> tuple[_Definition, ast.Module] | None:
    """The function whose `def` starts `lines`, without the indentation that it has in its file."""
    import ast

    head = _without_form_feeds(lines[0])
    margin = head[: -len(head.lstrip())]
    inside = margin + " ", margin + "\t"
    block: list[str] = []
    # The function ends before a line that is not indented under it, unless that line continues a string or a
    # bracket. The parser can tell, and far sooner than the tokenizer that `inspect` uses.
    for line in map(_without_form_feeds, [*lines, "end"]):
        if block and not line.startswith(inside) and line.strip()[:1] not in ("", "#", "\\"):
            try:
                tree = ast.parse("".join(block))
                return _Definition("".join(block[: tree.body[0].end_lineno]), first_line, len(margin)), tree
            except SyntaxError:
                pass
        block.append(line.removeprefix(margin))
    return None


def _cut_definition(lines: list[str], first_line: int, code: CodeType) -> tuple[_Definition, ast.Module]:
    """The text of `code` from `def` on. `lines` start at `first_line`, which may be that of a decorator."""
    last_line = max(line or 0 for _, _, line in code.co_lines())
    for number, line in enumerate(lines, first_line):
        if line.replace("\\", " ").split(None, 1)[:1] != ["def"]:
            continue
        if (found := _cut_at(lines[number - first_line :], number)) is None:
            continue
        definition, tree = found
        # A text that ends before the bytecode does would compile, to a kernel that does less.
        if number + len(definition.text.rstrip("\n").split("\n")) > last_line:
            if number <= last_line or getattr(tree.body[0], "name", None) == code.co_name:
                return found
            break  # This is some later function.
    raise ValueError(f"cannot find the definition of {code.co_name}; has its file changed since it was imported?")


class FunctionSource:
    """A Python function that the compiler reads. Its source is parsed only when something needs it."""

    #: Whether a trace calls it as ordinary Python, where it would otherwise inline it.
    runs_as_python = False
    #: The attributes that the constructor gives.
    _own_attributes: frozenset[str]

    def __init__(self, fn: Callable[..., object]) -> None:
        defined: Any = fn
        while hasattr(defined, "__wrapped__"):
            defined = defined.__wrapped__
        if not hasattr(defined, "__code__") or defined.__name__ == "<lambda>":
            raise TypeError(f"expected a function defined with `def`, not {fn!r}")
        self.fn = fn
        self.__name__: str = fn.__name__
        self.__qualname__: str = fn.__qualname__
        self.__module__ = fn.__module__
        self.__doc__ = fn.__doc__
        self.__globals__: dict[str, Any] = defined.__globals__
        self.file_name: str = defined.__code__.co_filename
        #: The last `cache_key`, for a copy that PyTorch has pickled without its globals.
        self.hash: str | None = None
        #: How each captured value looked when a launch first compiled this function.
        self.used_global_vals: dict[str, tuple[Any, Any]] = {}
        self._hash_lock = None  # PyTorch assigns to it.
        self._defined = defined
        self._patched_src: str | None = None
        # A user's file may be edited or deleted before the first launch, so its lines are held from now.
        self._file_lines = None if self.file_name.startswith(PACKAGE_DIR + os.sep) else _lines_of_file(defined)
        if self._file_lines == []:
            self._definition, self._tree = self._ask_inspect()

    def _ask_inspect(self) -> tuple[_Definition, ast.Module]:
        import inspect

        try:
            return _cut_definition(*inspect.getsourcelines(self._defined), self._defined.__code__)
        except OSError as error:
            raise ValueError(
                f"the source of {self.__name__} is not available; define kernels in a Python file or a notebook"
            ) from error

    @cached_property
    def _definition(self) -> _Definition:
        first = self._defined.__code__.co_firstlineno
        lines = self._file_lines or _lines_of_file(self._defined)
        definition, tree = _cut_definition(lines[first - 1 :], first, self._defined.__code__)
        if self._patched_src is None:
            self._tree = tree
        return definition

    @property
    def src(self) -> str:
        """The source from `def` on."""
        return self._definition.text if self._patched_src is None else self._patched_src

    @src.setter
    def src(self, text: str) -> None:
        self._unsafe_update_src(text)

    @property
    def starting_line_number(self) -> int:
        return self._definition.line

    @property
    def indent(self) -> int:
        """The columns that `src` has lost on the left."""
        return self._definition.indent

    def _unsafe_update_src(self, new_src: str) -> None:
        """Replace the source. This function and its callers are compiled again at their next launch."""
        self._patched_src = new_src
        self.__dict__.pop("_tree", None)
        self.__dict__.pop("outer_names", None)
        self.used_global_vals = {}
        self.hash = None

    @cached_property
    def _tree(self) -> ast.Module:
        import ast

        text = self.src  # Reading it for the first time parses it too.
        return self.__dict__.get("_tree") or ast.parse(text, self.file_name)

    def parse(self) -> ast.Module:
        """The syntax tree of `src`. Every caller gets the same tree, so none may change it."""
        return self._tree

    def closure_cells(self) -> dict[str, CellType]:
        return dict(zip(self._defined.__code__.co_freevars, self._defined.__closure__ or (), strict=True))

    def get_capture_scope(self) -> dict[str, Any]:
        """The globals and the variables of enclosing functions."""
        enclosing = {}
        for name, cell in self.closure_cells().items():
            try:
                enclosing[name] = cell.cell_contents
            except ValueError:  # Not assigned yet.
                continue
        return self.__globals__ | enclosing if enclosing else self.__globals__

    @cached_property
    def outer_names(self) -> dict[DottedName, bool]:
        """The names that it may read from outside itself, and whether each is sure to be no variable of its own."""
        from .outer_names import outer_names

        return outer_names(self.parse().body[0])  # type: ignore[arg-type]

    def added_attributes(self) -> list[str]:
        """The names of what a program has hung on the function, where a kernel can read it."""
        return [name for name in vars(self) if name not in self._own_attributes and not hasattr(type(self), name)]

    def __deepcopy__(self, memo: dict[int, object]) -> FunctionSource:
        return self

    def __getstate__(self) -> dict[str, object]:
        """PyTorch pickles kernels after removing `fn` and `__globals__`; what is derived from them goes too."""
        state = {**self.__dict__, "_definition": self._definition, "_file_lines": None}
        state.pop("_tree", None)
        if self.fn is None:
            state["_defined"] = None
        return state


FunctionSource._own_attributes = frozenset(vars(FunctionSource(_lines_of_file)))
