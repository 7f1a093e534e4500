"""A progress bar for work that may take a while."""

from __future__ import annotations

import sys

_WIDTH = 24


class ProgressBar:
    """Shows on standard error if that is a terminal, and erases itself at the end."""

    def __init__(self, title: str, total: int) -> None:
        self._title = title[:40]
        self._total = total
        self._done = 0

    def __enter__(self) -> ProgressBar:
        self._draw()
        return self

    def __exit__(self, *details: object) -> None:
        self._show("")

    def advance(self) -> None:
        self._done += 1
        self._draw()

    def _draw(self) -> None:
        bar = "#" * (_WIDTH * self._done // self._total)
        self._show(f"{self._title} [{bar:{_WIDTH}}] {self._done}/{self._total}")

    def _show(self, line: str) -> None:
        if sys.stderr is not None and sys.stderr.isatty():
            print(f"\r\x1b[K{line}", end="", file=sys.stderr, flush=True)
