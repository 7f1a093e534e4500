"""Finds out which kernel a specialised function means at this moment.

| Its names and constants hold | Its key is made of | It is traced |
|---|---|---|
| Nothing opaque | Their text | When it has to be compiled |
| Opaque objects that tracing only asks | That, and the answers | When no stored questions lead to a kernel |
| An object that escapes | That, and the TTIR | Whenever the key is needed |
"""

from __future__ import annotations

import contextlib
import json
from collections.abc import Iterator
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

from ..cache import store
from ..cache.fingerprint import triton_key
from ..cache.managers import CacheManager, get_cache_manager
from ..errors import CompilationError
from ..language.builder import active
from ..source.dependencies import Describer, digest
from ..source.readings import Question, Readings
from . import native
from .specialized import SpecializedFunction, traced_readings

if TYPE_CHECKING:
    from .._C.libtriton import ir
    from ..targets.backend import GPUTarget
    from ..targets.options import CUDAOptions

#: What a trace asks depends on the answers, so a kernel may have several lists of questions.
_MOST_LISTS = 16


class Identity:
    """The key of `source` for one target and set of options. `keys` works it out."""

    def __init__(self, source: SpecializedFunction, target: GPUTarget, options: CUDAOptions) -> None:
        self._source, self._target, self._options = source, target, options
        self._file_name = f"{store.file_stem(source.name)}.questions.json"
        self._traced: Any = None
        self._start_over()

    def _start_over(self) -> None:
        describer = Describer()
        self._outline = self.key = digest(self._source.outline(describer))
        self.readings = Readings(describer)

    def keys(self, may_replay: bool = True) -> Iterator[str]:
        """Keys to try in turn. One under which a kernel is stored is right, and so is the last."""
        if self.readings.describer.opaque:
            stored = self._load_questions()
            for questions in stored if may_replay else ():
                if self._replay(questions):
                    yield self._key_of(self.readings.transcript)
                self._start_over()
            self._trace(stored)
        yield self.key

    def module(self) -> ir.Module:
        """The TTIR for the last of `keys`."""
        if isinstance(self._traced, CompilationError):
            raise self._traced
        token = traced_readings.set(self.readings)
        try:
            return self._traced or self._source.make_ir(self._target, self._options, {}, {}, native.context())
        finally:
            traced_readings.reset(token)

    def _key_of(self, evidence: str) -> str:
        self.key = digest(f"{self._outline} {evidence}")
        return self.key

    def _replay(self, questions: list[Question]) -> bool:
        # A helper may ask `tl.target_info`, which must not answer for the active device.
        token = active.set(SimpleNamespace(target=self._target, options=self._options))  # type: ignore[arg-type]
        try:
            return self.readings.replay(questions)
        finally:
            active.reset(token)

    def _trace(self, stored: list[list[Question]]) -> None:
        try:
            self._traced = self.module()
            text = None if self.readings.is_complete else native.text_of(self._traced)
        except CompilationError as error:  # It is the compile's to report, which may be on another thread.
            self._traced = error
            self._key_of(f"{self.readings.transcript} {error}")
            return
        self._key_of(text or self.readings.transcript)
        if text is None and (questions := self.readings.questions) not in stored:
            with contextlib.suppress(OSError):  # Storing the kernel warns of the disk.
                self._manager().put(json.dumps([questions, *stored][:_MOST_LISTS]), self._file_name)

    def _manager(self) -> CacheManager:
        return get_cache_manager(digest(f"{triton_key()} {self._outline}"))

    def _load_questions(self) -> list[list[Question]]:
        """They need no checksum: damaged questions give a key under which nothing is stored."""
        try:
            with open(self._manager().get_file(self._file_name) or "", "rb") as file:
                return list(json.load(file))
        except (OSError, ValueError, TypeError):
            return []
